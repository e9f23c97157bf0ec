//! The op framework of nd4rs. An op is declared once, in any crate, and is then found by name.
//!
//! ```
//! use nd4rs_declarable::{Args, Array, LaunchContext, custom_op};
//!
//! custom_op! {
//!     /// The numbers from 0 up, `step` apart.
//!     steps {
//!         inputs: [], outputs: [z: of(F64)], t_args: [step = 1.0], i_args: [count: usize],
//!         shape: [count],
//!     }
//!     |_launch| {
//!         let mut z = z.view_mut().into_ndarray::<f64>()?;
//!         z.iter_mut().zip(0..count).for_each(|(z, index)| *z = index as f64 * step);
//!         Ok(())
//!     }
//! }
//!
//! let args = Args::new().i([3]).named("step", 0.5);
//! let outputs = nd4rs_declarable::op("steps")?.run(LaunchContext::global(), &[], &args)?;
//! assert_eq!(outputs, [Array::from_vec(vec![0.0, 0.5, 1.0], [3])?]);
//! # Ok::<(), nd4rs_declarable::Error>(())
//! ```
//!
//! [`custom_op!`] describes the syntax. This crate holds no ops and no kernels of its own.

#![forbid(unsafe_code)]

mod args;
mod call;
mod check;
mod counts;
pub mod descriptor;
mod error;
#[doc(hidden)]
pub mod expansion;
mod macros;
mod op;
mod outputs;
mod prepared;
mod registry;
mod suggestion;

pub use args::{ArgValue, Args, CountedList};
pub use error::{Error, ErrorKind};
pub use nd4rs_array::{
    Array, ArrayError, DType, InOut, Shape, Spec, SpecRef, View, ViewMut, require_shape,
};
pub use nd4rs_execution::LaunchContext;
pub use op::Op;
#[doc(hidden)]
pub use prepared::Prepared;
pub use registry::{all_ops, op};

type Result<T = ()> = std::result::Result<T, Error>;
