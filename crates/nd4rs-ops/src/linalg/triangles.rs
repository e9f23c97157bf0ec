//! Ops that keep a triangle or a band of each matrix.
//!
//! The main diagonal has the number 0. Those above it count up, and those below it down.

use nd4rs_array::{InOut, View};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::linalg::band::{Band, matrices_shape, repeated_shape};

custom_op! {
    /// The values of each matrix on and above a `diagonal`, and 0 below it. The main diagonal is 0, and
    /// those above it count up.
    ///
    /// A vector stands for the square matrix that has it in each row.
    #[doc(alias("Trilu"))]
    triu {
        inputs: [x: ANY, diagonal?: INTEGERS], outputs: [z: same_as(x)], i_args: [diagonal or input = 0],
        shape: repeated_shape(x)?, in_place: [x -> z as x_z],
        gradient: triu_summed_bp(x, upstream(z), diagonal) -> [x],
    }
    |launch| Band::from_diagonal(diagonal).keep(launch, x_z)
}

custom_op! {
    /// The gradient of `triu`: that triangle of `g`, or for a vector `x` the sum of its rows.
    triu_summed_bp {
        inputs: [x: ANY, g: FLOATS, diagonal?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [diagonal or input = 0],
        shape: g.require_shape("g", &repeated_shape(x)?).map(|()| x)?,
        in_place: [g -> dx as g_dx], shape_only: [x],
    }
    |launch| Band::from_diagonal(diagonal).keep_summed(launch, g_dx)
}

custom_op! {
    /// `triu_summed_bp` as libnd4j has it: for a vector `x`, the rows of the triangle are not summed.
    triu_bp {
        inputs: [x: ANY, g: FLOATS, diagonal?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [diagonal or input = 0],
        shape: g.require_shape("g", &repeated_shape(x)?).map(|()| g)?,
        in_place: [g -> dx as g_dx], shape_only: [x],
        no_gradient: "it is a gradient itself",
    }
    |launch| Band::from_diagonal(diagonal).keep(launch, g_dx)
}

custom_op! {
    /// The values of each matrix on and below a `diagonal`, and 0 above it. The main diagonal is 0, and
    /// those above it count up.
    #[doc(alias("Trilu"))]
    tril {
        inputs: [x: ANY, diagonal?: INTEGERS], outputs: [z: same_as(x)], i_args: [diagonal or input = 0],
        shape: matrices_shape(x)?, in_place: [x -> z as x_z],
        gradient: tril_bp(x, upstream(z), diagonal) -> [x],
    }
    |launch| Band::up_to_diagonal(diagonal).keep(launch, x_z)
}

custom_op! {
    /// The gradient of `tril`: that triangle of `g`.
    tril_bp {
        inputs: [x: ANY, g: FLOATS, diagonal?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [diagonal or input = 0],
        shape: g.require_shape("g", matrices_shape(x)?).map(|()| g)?,
        in_place: [g -> dx as g_dx], shape_only: [x],
    }
    |launch| Band::up_to_diagonal(diagonal).keep(launch, g_dx)
}

custom_op! {
    /// The main diagonal of each matrix, with `lower` diagonals below it and `upper` above it, and 0
    /// elsewhere. A negative count keeps all on that side.
    matrix_band_part {
        inputs: [x: ANY, lower?: INTEGERS, upper?: INTEGERS], outputs: [z: same_as(x)],
        i_args: [lower or input, upper or input],
        shape: matrices_shape(x)?, in_place: [x -> z as x_z],
        gradient: matrix_band_part_bp(x, upstream(z), lower, upper) -> [x], synonyms: [band_part],
    }
    |launch| Band::around_diagonal(lower, upper).keep(launch, x_z)
}

custom_op! {
    /// The gradient of `matrix_band_part`: that band of `g`.
    matrix_band_part_bp {
        inputs: [x: ANY, g: FLOATS, lower?: INTEGERS, upper?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [lower or input, upper or input],
        shape: g.require_shape("g", matrices_shape(x)?).map(|()| g)?,
        in_place: [g -> dx as g_dx], shape_only: [x],
    }
    |launch| Band::around_diagonal(lower, upper).keep(launch, g_dx)
}

custom_op! {
    /// A matrix with 1 on and below a `diagonal`, and 0 above it. Without `columns`, it is square.
    tri {
        inputs: [], outputs: [z: of(dtype)],
        i_args: [rows: usize, columns: Option<usize> = None, diagonal = 0], d_args: [dtype = DType::F32],
        shape: [rows, columns.unwrap_or(rows)],
    }
    |launch| Band::up_to_diagonal(diagonal).keep(launch, InOut::new(&View::from_slice(&[1_u8], [])?, z))
}
