//! LU, Cholesky and QR.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::linalg::{self, LuFactors, QrFactors, square_shape};

custom_op! {
    /// The LU factorisation of each square matrix, with partial pivoting: row `i` of `L·U` is row
    /// `permutation[i]` of `x`.
    ///
    /// `lu` has `U` on and above its diagonal, and `L` below. The diagonal of `L` is all 1. A
    /// singular matrix leaves a 0 on that of `U`. `dtype` is `i32` or `i64`.
    #[doc(alias("lu_factor"))]
    lu {
        inputs: [x: FLOATS], outputs: [lu: same_as(x), permutation: of(dtype)],
        i_args: [dtype or d: DType = DType::I32],
        shape: linalg::lu_shapes(x, dtype)?,
    }
    |launch| linalg::lu(launch, x, LuFactors { lu, permutation })
}

custom_op! {
    /// The lower triangular `l` for which `l·lᵀ` is `x`, for each symmetric, positive definite matrix.
    ///
    /// It factors `(x + xᵀ)/2`, so rounding need not have kept `x` symmetric. It refuses a matrix that
    /// is not positive definite, or in which two mirrored values differ by more than a hundredth of
    /// the largest on the diagonal.
    cholesky {
        inputs: [x: ANY], outputs: [l: float_of(x)], shape: square_shape("x", x)?,
        in_place: [x -> l as x_l], gradient: cholesky_bp(output(l), upstream(l)) -> [x],
    }
    |launch| linalg::cholesky(launch, x_l)
}

custom_op! {
    /// The gradient of `cholesky`, from its result `l`. It is symmetric.
    cholesky_bp {
        inputs: [l: FLOATS, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", square_shape("l", l)?).map(|()| l)?,
    }
    |launch| linalg::cholesky_gradient(launch, l, g, dx)
}

custom_op! {
    /// The QR factorisation of each `m × n` matrix: `q·r` is `x`, the columns of `q` are orthonormal,
    /// and `r` is upper triangular.
    ///
    /// `q` has `min(m, n)` columns, or with `full_matrices` all `m`. The matrix may have any rank. The
    /// diagonal of `r` may have either sign.
    qr {
        inputs: [x: FLOATS], outputs: [q: same_as(x), r: same_as(x)], b_args: [full_matrices = false],
        shape: linalg::qr_shapes(x, full_matrices)?, skippable: [q, r],
    }
    |launch| linalg::qr(launch, x, QrFactors { q, r })
}
