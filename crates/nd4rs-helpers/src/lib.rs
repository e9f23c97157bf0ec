//! The kernels of nd4rs as plain functions. They need no registry, and unused ones are not linked.
//!
//! ```
//! use nd4rs_helpers::{Array, InOut, LaunchContext};
//!
//! let x = Array::from_vec(vec![-2.0_f32, 3.0, 9.0], [3])?;
//! let mut g = Array::from_vec(vec![10.0_f32, 20.0, 30.0], [3])?;
//! let launch = LaunchContext::global();
//! nd4rs_helpers::relu6_derivative(launch, &x.view(), InOut::in_place(&mut g.view_mut()), 0.0)?;
//! assert_eq!(g.as_slice::<f32>()?, [0.0, 20.0, 0.0]);
//! # Ok::<(), nd4rs_helpers::ArrayError>(())
//! ```
//!
//! # Conventions
//!
//! - A parameter such as `x_z` is an [`InOut`]: the input `x` and the output `z`, which may be one
//!   array.
//! - A `*_derivative` function takes the forward **input** `x` and the upstream gradient `g`, and
//!   writes `g` times the slope. Where the slope is 0 by a condition, so is the result, even if `g`
//!   is NaN or infinite.
//! - Operands that differ in meaning come as a struct with named fields. It is generic, and so
//!   holds their views, their specs or their gradients.
//! - A *lane* is the values that differ only along the reduced axes, such as one row for a softmax.
//!   A *slope* is a derivative at one point.
//! - Operands have any strides, and may differ in type. Outputs and gradients are floats, unless a
//!   function says that it keeps integers.
//! - A function that returns an error has written nothing.
//!
//! Each family of kernels is a Cargo feature, and all are on by default. `activations` has each
//! function of libnd4j's `legacy_helpers.h`, and a search for its name finds it.

#![forbid(unsafe_code)]
#![cfg_attr(
    not(feature = "all"),
    allow(unused, reason = "each family uses a part of what they share")
)]

#[cfg(feature = "activations")]
mod activations;
#[cfg(feature = "attention")]
pub mod attention;
#[cfg(feature = "dense")]
mod bias;
#[doc(hidden)]
pub mod bilinear;
#[doc(hidden)]
pub mod broadcast;
#[doc(hidden)]
pub mod by_value;
#[doc(hidden)]
pub mod checks;
#[cfg(feature = "clipping")]
pub mod clipping;
#[cfg(feature = "conversions")]
pub mod conversions;
#[cfg(feature = "convolution")]
#[doc(hidden)]
pub mod convolution;
#[cfg(feature = "counting")]
pub mod counting;
#[cfg(feature = "creation")]
pub mod creation;
#[cfg(feature = "dense")]
mod dense;
#[cfg(feature = "detection")]
pub mod detection;
#[doc(hidden)]
pub mod domain;
#[cfg(feature = "elementary")]
#[doc(hidden)]
pub mod elementary;
mod elementwise;
mod exponentials;
#[cfg(feature = "fused")]
#[doc(hidden)]
pub mod fused;
#[cfg(feature = "images")]
#[doc(hidden)]
pub mod images;
#[cfg(feature = "indexing")]
pub mod indexing;
mod indices;
mod keys;
#[cfg(feature = "activations")]
mod legacy;
#[cfg(feature = "linalg")]
#[doc(hidden)]
pub mod linalg;
#[cfg(feature = "logic")]
pub mod logic;
#[cfg(feature = "losses")]
pub mod losses;
mod moments;
#[cfg(feature = "normalization")]
pub mod normalization;
mod norms;
#[cfg(feature = "ordering")]
pub mod ordering;
#[cfg(feature = "pooling")]
#[doc(hidden)]
pub mod pooling;
#[cfg(feature = "products")]
pub mod products;
#[cfg(feature = "quantization")]
#[doc(hidden)]
pub mod quantization;
#[cfg(feature = "random")]
pub mod random;
mod ranks;
#[cfg(feature = "rearranging")]
pub mod rearranging;
#[cfg(feature = "recurrent")]
#[doc(hidden)]
pub mod recurrent;
mod reduction;
#[cfg(feature = "reductions")]
pub mod reductions;
mod reshaped;
#[cfg(feature = "scans")]
pub mod scans;
#[cfg(feature = "segments")]
pub mod segments;
mod serial;
#[cfg(feature = "shapes")]
pub mod shapes;
#[cfg(feature = "signal")]
#[doc(hidden)]
pub mod signal;
#[cfg(feature = "slicing")]
pub mod slicing;
#[cfg(feature = "special")]
#[doc(hidden)]
pub mod special;
#[cfg(feature = "spectral")]
#[doc(hidden)]
pub mod spectral;
#[doc(hidden)]
pub mod totals;
mod views;
#[cfg(any(feature = "convolution", feature = "pooling"))]
#[doc(hidden)]
pub mod window;

#[cfg(feature = "activations")]
pub use activations::*;
#[cfg(feature = "dense")]
pub use bias::{bias_add, bias_add_derivative, bias_shape};
#[cfg(feature = "dense")]
pub use dense::{Dense, DenseOperands};
#[cfg(feature = "activations")]
pub use legacy::*;
pub use nd4rs_array::{Array, ArrayError, DType, InOut, Shape, SpecRef, View, ViewMut};
pub use nd4rs_execution::{LaunchContext, Scratch};
pub use nd4rs_loops::PackedWeights;
pub use reduction::Reduction;

type Result<T = ()> = std::result::Result<T, ArrayError>;
