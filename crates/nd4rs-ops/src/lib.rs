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
#![cfg_attr(
    not(feature = "all"),
    allow(unused, reason = "each family uses a part of what they share")
)]

#[macro_use]
mod forms;
#[cfg(any(feature = "arithmetic", feature = "bitwise"))]
mod integers;
mod known;
mod left_out;
mod order;
#[cfg(feature = "samples")]
mod sampling;
mod selection;
#[cfg(any(feature = "convolution", feature = "images", feature = "pooling"))]
mod window;

#[cfg(feature = "activations")]
pub mod activations;
#[cfg(feature = "arithmetic")]
pub mod arithmetic;
#[cfg(feature = "attention")]
pub mod attention;
#[cfg(feature = "bitwise")]
pub mod bitwise;
#[cfg(feature = "clipping")]
pub mod clipping;
#[cfg(feature = "conversions")]
pub mod conversions;
#[cfg(feature = "convolution")]
pub mod convolution;
#[cfg(feature = "counting")]
pub mod counting;
#[cfg(feature = "creation")]
pub mod creation;
#[cfg(feature = "dense")]
pub mod dense;
#[cfg(feature = "detection")]
pub mod detection;
#[cfg(feature = "elementary")]
pub mod elementary;
#[cfg(feature = "fused")]
pub mod fused;
#[cfg(feature = "images")]
pub mod images;
#[cfg(feature = "indexing")]
pub mod indexing;
#[cfg(feature = "linalg")]
pub mod linalg;
#[cfg(feature = "logic")]
pub mod logic;
#[cfg(feature = "losses")]
pub mod losses;
#[cfg(feature = "normalization")]
pub mod normalization;
#[cfg(feature = "ordering")]
pub mod ordering;
#[cfg(feature = "pooling")]
pub mod pooling;
#[cfg(feature = "products")]
pub mod products;
#[cfg(feature = "quantization")]
pub mod quantization;
#[cfg(feature = "random")]
pub mod random;
#[cfg(feature = "rearranging")]
pub mod rearranging;
#[cfg(feature = "recurrent")]
pub mod recurrent;
#[cfg(feature = "reductions")]
pub mod reductions;
#[cfg(feature = "scans")]
pub mod scans;
#[cfg(feature = "segments")]
pub mod segments;
#[cfg(feature = "shapes")]
pub mod shapes;
#[cfg(feature = "signal")]
pub mod signal;
#[cfg(feature = "slicing")]
pub mod slicing;
#[cfg(feature = "special")]
pub mod special;
#[cfg(feature = "spectral")]
pub mod spectral;
#[cfg(feature = "updaters")]
pub mod updaters;

#[doc(hidden)]
pub use selection::IS_SELECTED;
#[cfg(any(feature = "convolution", feature = "pooling"))]
pub use window::{DataLayout, PaddingMode};

/// The valid calls of `op` that its family supplies. Those of an op that is only a gradient follow
/// from its forward ops'.
#[cfg(feature = "samples")]
pub fn samples(op: &nd4rs_declarable::Op) -> Vec<nd4rs_verify::Sample> {
    let has_it_as_gradient = |other: &&nd4rs_declarable::Op| {
        other.gradient().is_some_and(|gradient| gradient.name() == op.name())
    };
    let mut forwards = nd4rs_declarable::all_ops().filter(has_it_as_gradient).peekable();
    if op.gradient().is_some() || forwards.peek().is_none() {
        return samples_of_family(op);
    }
    forwards
        .flat_map(|forward| nd4rs_verify::gradient_samples(forward, &samples(forward)))
        .collect()
}

macro_rules! families {
    ($($family:ident $feature:literal,)*) => {
        mod every_op {
            $(#[cfg(feature = $feature)] #[allow(unused_imports)] pub(crate) use crate::$family::*;)*
        }

        #[cfg(feature = "samples")]
        fn samples_of_family(op: &nd4rs_declarable::Op) -> Vec<nd4rs_verify::Sample> {
            match op.family() {
                $(#[cfg(feature = $feature)] $feature => $family::samples::of(op),)*
                _ => Vec::new(),
            }
        }
    };
}

families! {
    activations "activations",
    arithmetic "arithmetic",
    attention "attention",
    bitwise "bitwise",
    clipping "clipping",
    conversions "conversions",
    convolution "convolution",
    counting "counting",
    creation "creation",
    dense "dense",
    detection "detection",
    elementary "elementary",
    fused "fused",
    images "images",
    indexing "indexing",
    linalg "linalg",
    logic "logic",
    losses "losses",
    normalization "normalization",
    ordering "ordering",
    pooling "pooling",
    products "products",
    quantization "quantization",
    random "random",
    rearranging "rearranging",
    recurrent "recurrent",
    reductions "reductions",
    scans "scans",
    segments "segments",
    shapes "shapes",
    signal "signal",
    slicing "slicing",
    special "special",
    spectral "spectral",
    updaters "updaters",
}
