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
        gradient: lu_bp(output(lu), output(permutation), upstream(lu)) -> [x],
    }
    |launch| linalg::lu(launch, x, LuFactors { lu, permutation })
}

custom_op! {
    /// The gradient of `lu`, from its results. It refuses a singular matrix, and computes in `f64`.
    lu_bp {
        inputs: [lu: FLOATS, permutation: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [dtype or d: DType = DType::I32],
        shape: {
            permutation.require_shape("permutation", &square_shape("lu", lu)?[..lu.rank() - 1])?;
            g.require_shape("g", lu.shape()).map(|()| lu)?
        },
    }
    |launch| linalg::lu_gradient(launch, LuFactors { lu, permutation }, g, dx)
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
        gradient: qr_bp(output(q), output(r), upstream(q), upstream(r)) -> [x],
    }
    |launch| linalg::qr(launch, x, QrFactors { q, r })
}

custom_op! {
    /// The gradient of `qr`, from its results.
    ///
    /// It refuses where there is none: if `r` has a 0 on its diagonal, or `g_q` is not 0 in the extra
    /// columns of `full_matrices`.
    qr_bp {
        inputs: [q: FLOATS, r: FLOATS, g_q: FLOATS, g_r: FLOATS], outputs: [dx: same_as(g_q, g_r)],
        b_args: [full_matrices = false], shape: linalg::qr_gradient_shape([q, g_q], [r, g_r], full_matrices)?,
    }
    |launch| linalg::qr_gradient(launch, [q, g_q], [r, g_r], dx)
}
