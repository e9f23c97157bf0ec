//! Linear algebra: factorisations, solvers, determinants, diagonals and triangles.
//!
//! The last two axes of an operand are a matrix, and the others a batch.

mod cross;
mod determinants;
mod diagonals;
mod factorizations;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod solvers;
mod triangles;

pub use cross::*;
pub use determinants::*;
pub use diagonals::*;
pub use factorizations::*;
pub use solvers::*;
pub use triangles::*;
