//! Singular values, eigenvalues and the square root of a matrix: the decompositions that iterate.
//!
//! Each reduces a matrix by reflections, and then iterates on what is left. A matrix is first scaled
//! to about 1, so no square overflows. One that is not finite gives NaN, and is not iterated on.

mod bidiagonal;
mod complex_schur;
mod divide_and_conquer;
mod eig;
mod golub_kahan;
mod rotation;
mod scale;
mod schur;
mod secular;
mod sqrtm;
mod svd;

pub use eig::{Eigenpairs, eig, eig_shapes};
pub use sqrtm::sqrtm;
pub use svd::{SvdFactors, svd, svd_shapes};
