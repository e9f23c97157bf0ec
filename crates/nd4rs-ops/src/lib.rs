//! The op set of nd4rs. Each family is a module and a Cargo feature, and each op a static.
//!
//! ```
//! # #[cfg(feature = "activations")] {
//! use nd4rs_declarable::{Args, Array, LaunchContext};
//! use nd4rs_ops::activations::RELU6;
//!
//! let x = Array::from_vec(vec![-2, 3, 9], [3])?;
//! let outputs = RELU6.run(LaunchContext::global(), &[x.view()], &Args::new().t([0.0]))?;
//! assert_eq!(outputs[0].as_slice::<i32>()?, [0, 3, 6]);
//! # }
//! # Ok::<(), nd4rs_declarable::Error>(())
//! ```
//!
//! A program that finds these ops only by name needs `use nd4rs_ops as _;`, or the linker drops
//! them. The `nd4rs` crate does that for its users.
//!
//! Building with `ND4RS_OPS=relu6,hardtanh` in the environment registers only those ops.

#![forbid(unsafe_code)]

#[cfg(feature = "activations")]
pub mod activations;
#[cfg(feature = "dense")]
pub mod dense;
mod selection;

#[doc(hidden)]
pub use selection::IS_SELECTED;

/// The valid calls of `op` that its family supplies. A gradient op's follow from its forward op's.
#[cfg(feature = "samples")]
pub fn samples(op: &nd4rs_declarable::Op) -> Vec<nd4rs_verify::Sample> {
    let has_it_as_gradient = |other: &&nd4rs_declarable::Op| {
        other.gradient().is_some_and(|gradient| gradient.name() == op.name())
    };
    if let Some(forward) = nd4rs_declarable::all_ops().find(has_it_as_gradient) {
        return nd4rs_verify::gradient_samples(forward, &samples(forward));
    }
    match op.family() {
        #[cfg(feature = "activations")]
        "activations" => activations::samples::of(op),
        #[cfg(feature = "dense")]
        "dense" => dense::samples::of(op),
        _ => Vec::new(),
    }
}
