//! Singular values, eigenvalues, and the square root of a matrix.
//!
//! The last two axes of an operand are a matrix, and the others a batch.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_declarable::custom_op;
use nd4rs_helpers::linalg::square_shape;
use nd4rs_helpers::spectral::{self, Eigenpairs, SvdFactors};

custom_op! {
    /// The singular value decomposition of each `m × n` matrix: `u·diag(s)·vᵀ` is `x`, the columns of `u`
    /// and `v` are orthonormal, and `s` falls from the largest value.
    ///
    /// `u` and `v` have `min(m, n)` columns, or with `full_matrices` are square. Without `compute_uv`
    /// only `s` is returned. A pair of vectors may have either sign. A matrix that is not finite gives
    /// NaN. `switch_size` has no effect: libnd4j chooses its algorithm by it.
    #[doc(alias("svdvals"))]
    svd {
        inputs: [x: FLOATS], outputs: [s: same_as(x), u?: same_as(x), v?: same_as(x)],
        i_args: [full_matrices: bool = false, compute_uv: bool = true, switch_size = 16],
        shape: spectral::svd_shapes(x, full_matrices, compute_uv)?,
    }
    |launch| spectral::svd(launch, x, SvdFactors { s, u, v })
}

custom_op! {
    /// The eigenvalues of each square matrix, and a column of norm 1 in `vectors` for each. A last axis
    /// of 2 has the real and the imaginary part.
    ///
    /// They come in any order, but for a complex one's conjugate, which follows it. A matrix that is not
    /// finite gives NaN. It computes in `f64`.
    #[doc(alias("eigvals"))]
    eig {
        inputs: [x: FLOATS], outputs: [values: same_as(x), vectors: same_as(x)],
        shape: spectral::eig_shapes(x)?,
    }
    |launch| spectral::eig(launch, x, Eigenpairs { values, vectors })
}

custom_op! {
    /// The principal square root of each square matrix: `z·z` is `x`, and no eigenvalue of `z` has a
    /// negative real part.
    ///
    /// It refuses a matrix with a negative eigenvalue, unless rounding alone can have made it so, and a
    /// singular one that has no such root. One that is not finite gives NaN. It computes in `f64`.
    sqrtm { inputs: [x: ANY], outputs: [z: float_of(x)], shape: square_shape("x", x)? }
    |launch| spectral::sqrtm(launch, x, z)
}
