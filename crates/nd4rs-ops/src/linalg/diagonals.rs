//! Ops that read or write a diagonal.

use nd4rs_array::View;
use nd4rs_declarable::custom_op;
use nd4rs_helpers::linalg::diagonal::Diagonal::{OfHalves, OfMatrices};
use nd4rs_helpers::linalg::diagonal::{self, identity_shape, trace_shape};

custom_op! {
    /// An array with the axes of `x` twice, which is `x` where both lists of indices are equal, and 0
    /// elsewhere.
    ///
    /// A scalar, a single row or a single column counts as a vector, and gives a matrix.
    #[doc(alias("diagflat"))]
    diag {
        inputs: [x: ANY], outputs: [z: same_as(x)], shape: OfHalves.shape_around(x)?,
        gradient: diag_bp, synonyms: [MatrixDiag],
    }
    |launch| OfHalves.embed(launch, x, z)
}

custom_op! {
    /// The gradient of `diag`: the diagonal of `g`, in the shape of `x`.
    diag_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", &OfHalves.shape_around(x)?).map(|()| x)?, shape_only: [x],
    }
    |launch| OfHalves.extract(launch, g, dx)
}

custom_op! {
    /// The values of `x` whose first half of the indices equals the second. It undoes `diag`.
    diag_part {
        inputs: [x: ANY], outputs: [z: same_as(x)], shape: OfHalves.shape_in(x)?,
        view: |x| OfHalves.view(x)?, gradient: diag_part_bp, synonyms: [DiagPart],
    }
    |launch| OfHalves.extract(launch, x, z)
}

custom_op! {
    /// The gradient of `diag_part`: `g` on the diagonal, and 0 elsewhere.
    diag_part_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", &OfHalves.shape_in(x)?).map(|()| x)?, shape_only: [x],
    }
    |launch| OfHalves.embed(launch, g, dx)
}

custom_op! {
    /// For each vector along the last axis of `x`, the square matrix that has it on the diagonal, and 0
    /// elsewhere.
    #[doc(alias("diag_embed"))]
    matrix_diag {
        inputs: [x: ANY], outputs: [z: same_as(x)], shape: OfMatrices.shape_around(x)?,
        gradient: matrix_diag_bp,
    }
    |launch| OfMatrices.embed(launch, x, z)
}

custom_op! {
    /// The gradient of `matrix_diag`: the diagonals of `g`.
    matrix_diag_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", &OfMatrices.shape_around(x)?).map(|()| x)?, shape_only: [x],
    }
    |launch| OfMatrices.extract(launch, g, dx)
}

custom_op! {
    /// The diagonal of each matrix of `x`, which need not be square.
    #[doc(alias("diagonal"))]
    matrix_diag_part {
        inputs: [x: ANY], outputs: [z: same_as(x)], shape: OfMatrices.shape_in(x)?,
        view: |x| OfMatrices.view(x)?, gradient: matrix_diag_part_bp,
    }
    |launch| OfMatrices.extract(launch, x, z)
}

custom_op! {
    /// The gradient of `matrix_diag_part`: `g` on the diagonals, and 0 elsewhere.
    matrix_diag_part_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", &OfMatrices.shape_in(x)?).map(|()| x)?, shape_only: [x],
    }
    |launch| OfMatrices.embed(launch, g, dx)
}

custom_op! {
    /// `x`, with the diagonal of each matrix replaced by its vector of `diagonal`.
    #[doc(alias("diagonal_scatter", "fill_diagonal"))]
    matrix_set_diag {
        inputs: [x: ANY, diagonal: ANY], outputs: [z: same_as(x, diagonal)],
        shape: diagonal.require_shape("diagonal", &OfMatrices.shape_in(x)?).map(|()| x)?,
        in_place: [x -> z as x_z], gradient: matrix_set_diag_bp, synonyms: [MatrixSetDiag],
    }
    |launch| OfMatrices.replace(launch, x_z, diagonal)
}

custom_op! {
    /// The gradients of `matrix_set_diag`: `g` with diagonals of 0, and those diagonals.
    matrix_set_diag_bp {
        inputs: [x: ANY, diagonal: ANY, g: FLOATS], outputs: [dx: same_as(g), ddiagonal: same_as(g)],
        shape: {
            diagonal.require_shape("diagonal", &OfMatrices.shape_in(x)?)?;
            g.require_shape("g", x.shape())?;
            (x, diagonal)
        },
        in_place: [g -> dx as g_dx], shape_only: [x, diagonal],
    }
    |launch| {
        OfMatrices.extract(launch, &g_dx.input(), ddiagonal)?;
        OfMatrices.replace(launch, g_dx, &View::from_slice(&[0_u8], [])?)
    }
}

custom_op! {
    /// The sum of the diagonal of each matrix of `x`. Integers wrap.
    trace { inputs: [x: NUMERIC], outputs: [z: same_as(x)], shape: trace_shape(x)?, gradient: trace_bp }
    |launch| diagonal::trace(launch, x, z)
}

custom_op! {
    /// The gradient of `trace`: each value of `g` all along its matrix's diagonal, and 0 elsewhere.
    trace_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", trace_shape(x)?).map(|()| x)?, shape_only: [x],
    }
    |launch| OfMatrices.embed(launch, &g.insert_axis(g.rank())?, dx)
}

custom_op! {
    /// Matrices with 1 on the diagonal, and 0 elsewhere.
    ///
    /// `sizes` are the rows, then the columns if they differ, then the lengths of a batch. The inputs
    /// `columns` and `batch` continue that list. A leading −99 or −102 is libnd4j's choice of a memory
    /// layout, and changes no value.
    #[doc(alias("EyeLike"))]
    eye {
        inputs: [sizes?: INTEGERS, columns?: INTEGERS, batch?: INTEGERS], outputs: [z: of(dtype)],
        t_args: [dtype or d: DType = DType::F32], i_args: [sizes or input: [i64]],
        shape: identity_shape(&sizes?, [("columns", columns), ("batch", batch)])?,
    }
    |launch| OfMatrices.embed(launch, &View::from_slice(&[1_u8], [])?, z)
}
