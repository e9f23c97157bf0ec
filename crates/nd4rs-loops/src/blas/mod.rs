//! What decompositions are made of: typed parts of one matrix, and products that update them.
//!
//! Unlike the drivers, these take no views. A decomposition makes thousands of small calls on parts
//! of its own scratch memory, whose type and layout it knows.

mod gemm;
mod gemv;
mod matrix;

pub use gemm::{Update, gemm};
pub use gemv::{dot_rows, subtract_rows};
pub use matrix::{Matrix, MatrixMut};
use nd4rs_array::Element;
use nd4rs_array::ndarray::NdFloat;

use crate::simd::Work;

/// `f32` or `f64`.
#[allow(private_bounds, reason = "that seals it")]
pub trait Real: Element + NdFloat + Work {}

impl Real for f32 {}
impl Real for f64 {}
