//! Linear algebra on batches of matrices.
//!
//! An op loads its operands into a `Workspace`, runs a routine on the
//! matrices of each item, and stores the results. So the routines see one type and one layout, work
//! in place, and can refuse a matrix without having touched an output.
//!
//! Each factorisation leaves most of its work to `gemm`. What remains is on narrow panels, and is
//! *left-looking*: a row or column takes all its updates at once, when its turn comes. Batches of tiny
//! matrices are interleaved instead.

pub(crate) mod algebra;
pub mod band;
mod cholesky;
mod cross;
mod determinant;
pub mod diagonal;
mod factor_gradients;
pub(crate) mod householder;
mod interleaved;
mod items;
mod least_squares;
mod least_squares_gradients;
mod lu;
mod qr;
pub(crate) mod shapes;
mod solve;
mod triangular;
pub(crate) mod vectors;
pub(crate) mod workspace;

pub use cholesky::{cholesky, cholesky_gradient};
pub use cross::{cross, cross_gradients, cross_shape};
pub use determinant::Determinant;
pub use factor_gradients::{lu_gradient, qr_gradient, qr_gradient_shape};
pub use least_squares::{least_squares, least_squares_shape};
pub use least_squares_gradients::least_squares_gradients;
pub use lu::{LuFactors, lu, lu_shapes};
pub use qr::{QrFactors, qr, qr_shapes};
pub use shapes::square_shape;
pub use solve::{Solver, System, inverse, inverse_gradient};
