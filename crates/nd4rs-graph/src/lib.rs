//! Graphs of nd4rs ops, with gradients. A graph is built once, compiled once, and run many times.
//!
//! ```
//! use nd4rs_array::{DType, ndarray::array};
//! use nd4rs_graph::{Graph, Optimizer, Trainer, dims, inputs};
//! # use nd4rs_ops as _;
//!
//! let g = Graph::new();
//! let x = g.input("x", DType::F32, dims!["batch", 1]);
//! let y = g.input("y", DType::F32, dims!["batch", 1]);
//! let guess = g.output("guess", g.layers(0).linear("line", x, 1));
//! let loss = g.reduce_mean(g.square(guess - y));
//!
//! let (xs, ys) = (array![[0.0_f32], [1.0]], array![[1.0_f32], [3.0]]);
//! let mut trainer = Trainer::new(&g, loss, Optimizer::sgd(0.5))?;
//! for _ in 0..100 {
//!     trainer.step(inputs!["x" => &xs, "y" => &ys])?;
//! }
//!
//! let mut runner = g.compile()?.runner();
//! let guess: f32 = runner.run(inputs!["x" => &array![[2.0_f32]]])?.get("guess")?.item()?;
//! assert!((guess - 5.0).abs() < 1e-3);
//! # Ok::<(), nd4rs_graph::Error>(())
//! ```
//!
//! | Stage | When | What it does |
//! |---|---|---|
//! | [`Graph`] | once | holds inputs, weights, nodes and named outputs |
//! | [`Program`] | once | folds constants, drops dead and repeated nodes, fuses, and packs weights |
//! | [`Runner`] | for each new set of input shapes | lays every temporary out in one arena |
//!
//! This crate holds no kernel, and finds ops by name. A program that does not use the `nd4rs` crate
//! needs `use nd4rs_ops as _;`, or the linker drops them.

#![forbid(unsafe_code)]

mod build;
mod dims;
mod error;
mod file;
mod gradient;
mod ir;
mod optimize;
#[doc(hidden)]
pub mod outline;
mod program;
mod run;
mod seed;
mod train;

pub use build::{Graph, Layers, Operand, Value};
pub use dims::Dim;
pub use error::Error;
#[doc(hidden)]
pub use file::METADATA_KEY;
#[doc(hidden)]
pub use nd4rs_array::View;
pub use program::{CompileOptions, Program, Quantization};
pub use run::{Outputs, Runner};
pub use train::{Optimizer, Trainer};

/// The result of compiling, running or saving. `?` turns the errors of ops and arrays into it too.
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// The inputs of a run, by name: `inputs!["x" => &images, "labels" => &digits]`.
///
/// Each is an array by reference, or a view. Nothing is copied or allocated.
#[macro_export]
macro_rules! inputs {
    ($($name:expr => $array:expr),* $(,)?) => { &[$(($name, $crate::View::from($array))),*] };
}

#[cfg(test)]
use nd4rs_ops as _;
