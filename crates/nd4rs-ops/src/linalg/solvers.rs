//! Linear systems, least squares and the inverse.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::linalg::{self, Solver, System, square_shape};

custom_op! {
    /// The `x` for which `a·x = b`, or with `adjoint` `aᵀ·x = b`, for each square matrix of `a`.
    ///
    /// `b` has the batch of `a`, and a column for each right-hand side. It refuses an `a` whose LU
    /// factorisation has a pivot of 0. `ignored` has no effect: libnd4j's callers pass it.
    solve {
        inputs: [a: FLOATS, b: FLOATS], outputs: [x: same_as(b)], b_args: [adjoint = false, ignored = false],
        shape: Solver::output_shape(System { a, b })?,
        gradient: solve_bp(a, output(x), upstream(x)) -> [a, b],
    }
    |launch| Solver::general().transposed(adjoint).solve(launch, System { a, b }, x)
}

custom_op! {
    /// The gradients of `solve` for `a` and `b`, from its result `x`.
    solve_bp {
        inputs: [a: FLOATS, x: FLOATS, g: FLOATS], outputs: [da: same_as(g), db: same_as(g)],
        b_args: [adjoint = false, ignored = false],
        shape: Solver::gradient_shapes(a, x, g)?, skippable: [da, db],
    }
    |launch| Solver::general().transposed(adjoint).gradients(launch, a, x, g, (da, db))
}

custom_op! {
    /// `solve` for the `lower` or the upper triangle of `a`. The other values of `a` take no part.
    ///
    /// It refuses a 0 on the diagonal.
    #[doc(alias("solve_triangular"))]
    triangular_solve {
        inputs: [a: FLOATS, b: FLOATS], outputs: [x: same_as(b)], b_args: [lower = true, adjoint = false],
        shape: Solver::output_shape(System { a, b })?,
        gradient: triangular_solve_bp(a, output(x), upstream(x)) -> [a, b],
    }
    |launch| Solver::triangular(lower).transposed(adjoint).solve(launch, System { a, b }, x)
}

custom_op! {
    /// The gradients of `triangular_solve` for `a` and `b`, from its result `x`.
    triangular_solve_bp {
        inputs: [a: FLOATS, x: FLOATS, g: FLOATS], outputs: [da: same_as(g), db: same_as(g)],
        b_args: [lower = true, adjoint = false],
        shape: Solver::gradient_shapes(a, x, g)?, skippable: [da, db],
    }
    |launch| Solver::triangular(lower).transposed(adjoint).gradients(launch, a, x, g, (da, db))
}

custom_op! {
    /// The shortest `x` that minimises `‖a·x − b‖² + l2_regularizer·‖x‖²`, for each column of `b`.
    ///
    /// `a` may be tall or wide, and have any rank. A column of it counts as dependent on the others if
    /// less than `16·ε·√max(m, n)` of its own length lies outside their span. So an equation far smaller
    /// than the others can be lost: scale those of a consistent system alike. `fast` has no effect.
    lstsq {
        inputs: [a: FLOATS, b: FLOATS], outputs: [x: same_as(a)],
        t_args: [l2_regularizer = 0.0], b_args: [fast = true],
        shape: linalg::least_squares_shape(System { a, b }, l2_regularizer)?,
        gradient: lstsq_bp(a, b, output(x), upstream(x)) -> [a, b], synonyms: [MatrixSolveLs],
    }
    |launch| linalg::least_squares(launch, System { a, b }, l2_regularizer, x)
}

custom_op! {
    /// The gradients of `lstsq` and `solve_ls` for `a` and `b`, from their result `x`. Without
    /// `l2_regularizer`, that for `a` holds for changes that keep its rank.
    lstsq_bp {
        inputs: [a: FLOATS, b: FLOATS, x: FLOATS, g: FLOATS], outputs: [da: same_as(g), db: same_as(g)],
        t_args: [l2_regularizer = 0.0], b_args: [fast = true],
        shape: {
            x.require_shape("x", &linalg::least_squares_shape(System { a, b }, l2_regularizer)?)?;
            g.require_shape("g", x.shape()).map(|()| (a, b))?
        },
        skippable: [da, db],
    }
    |launch| linalg::least_squares_gradients(launch, System { a, b }, l2_regularizer, x, g, System { a: da, b: db })
}

custom_op! {
    /// The same as `lstsq`.
    solve_ls {
        inputs: [a: FLOATS, b: FLOATS], outputs: [x: same_as(a)],
        t_args: [l2_regularizer = 0.0], b_args: [fast = true],
        shape: linalg::least_squares_shape(System { a, b }, l2_regularizer)?,
        gradient: lstsq_bp(a, b, output(x), upstream(x)) -> [a, b],
    }
    |launch| linalg::least_squares(launch, System { a, b }, l2_regularizer, x)
}

custom_op! {
    /// The inverse of each square matrix. It refuses one whose LU factorisation has a pivot of 0.
    #[doc(alias("inv", "inverse"))]
    matrix_inverse {
        inputs: [x: ANY], outputs: [z: float_of(x)], shape: square_shape("x", x)?,
        in_place: [x -> z as x_z], gradient: matrix_inverse_bp(output(z), upstream(z)) -> [x],
    }
    |launch| linalg::inverse(launch, x_z)
}

custom_op! {
    /// The gradient of `matrix_inverse`, from its result `z`: `−zᵀ·g·zᵀ`.
    matrix_inverse_bp {
        inputs: [z: FLOATS, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", square_shape("z", z)?).map(|()| z)?,
    }
    |launch| linalg::inverse_gradient(launch, z, g, dx)
}
