//! Singular values, eigenvalues and the square root of a matrix: the decompositions that iterate.
//!
//! Each reduces a matrix by reflections, and then iterates on what is left. A matrix is first scaled
//! to about 1, so no square overflows. One that is not finite gives NaN, and is not iterated on.

mod bidiagonal;
mod complex_schur;
mod divide_and_conquer;
mod eig;
mod eig_gradient;
mod golub_kahan;
mod rotation;
mod scale;
mod schur;
mod secular;
mod sqrtm;
mod svd;
mod svd_gradient;

pub use eig::{Eigenpairs, eig, eig_shapes};
pub use eig_gradient::eig_gradient;
pub use sqrtm::{sqrtm, sqrtm_gradient};
pub use svd::{SvdFactors, svd, svd_shapes};
pub use svd_gradient::svd_gradient;
