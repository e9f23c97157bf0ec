//! Portable vectors. They are 64 bytes at every level: one AVX-512 register, or several narrower
//! ones, which also unrolls the loop.

mod float;
mod level;
mod registers;
mod several;
mod vector;

pub(crate) use float::{Float, VectorOf, Work};
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
pub(crate) use level::enter_with;
pub(crate) use level::{Baseline, Level, at_level, prefetch, vectorize};
pub(crate) use several::Several;
pub(crate) use vector::{AtLevel, step};
pub use vector::{Mask, Vector};
