//! Reductions by the order of the values.

use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::Reduction;
use nd4rs_helpers::reductions::{self, Extreme, Rounding};

custom_op! {
    /// The position of the first largest value along `axes`, or along all, or of the first NaN.
    ///
    /// It counts through those axes, in row-major order. An empty axis is an error.
    argmax {
        inputs: [x: NUMERIC, axes?: NUMERIC], outputs: [z: of(I64)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: Reduction::of_some(x, &axes?)?.shape(keep_dims),
    }
    |launch| reductions::position_of(launch, Extreme::Largest, x, &axes, z)
}

custom_op! {
    /// The position of the first smallest value along `axes`, or along all, or of the first NaN.
    ///
    /// It counts through those axes, in row-major order. An empty axis is an error.
    argmin {
        inputs: [x: NUMERIC, axes?: NUMERIC], outputs: [z: of(I64)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: Reduction::of_some(x, &axes?)?.shape(keep_dims),
    }
    |launch| reductions::position_of(launch, Extreme::Smallest, x, &axes, z)
}

custom_op! {
    /// The position of the first largest magnitude along `axes`, or along all, or of the first NaN.
    ///
    /// It counts through those axes, in row-major order. An empty axis is an error.
    argamax {
        inputs: [x: NUMERIC, axes?: NUMERIC], outputs: [z: of(I64)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: Reduction::of_some(x, &axes?)?.shape(keep_dims),
    }
    |launch| reductions::position_of(launch, Extreme::LargestMagnitude, x, &axes, z)
}

custom_op! {
    /// The position of the first smallest magnitude along `axes`, or along all, or of the first NaN.
    ///
    /// It counts through those axes, in row-major order. An empty axis is an error.
    argamin {
        inputs: [x: NUMERIC, axes?: NUMERIC], outputs: [z: of(I64)],
        i_args: [axes or input: [i64] = []], b_args: [keep_dims or t = false],
        shape: Reduction::of_some(x, &axes?)?.shape(keep_dims),
    }
    |launch| reductions::position_of(launch, Extreme::SmallestMagnitude, x, &axes, z)
}

choice! {
    /// Which value a percentile that lies between two is.
    pub enum Interpolation {
        /// The lower one.
        Lower = 0,
        /// The higher one.
        Higher = 1,
        /// The nearer one by rank, and the lower one at a tie.
        Nearest = 2,
    }
}

custom_op! {
    /// The value along `axes`, or along all, that `percent` of the others lie below, or NaN if there is one.
    percentile {
        inputs: [x: ANY], outputs: [z: same_as(x)],
        t_args: [percent, interpolation: Interpolation = Interpolation::Nearest, keep_dims: bool = false],
        i_args: [axes: [i64] = []],
        shape: Reduction::of_some(x, &axes)?.shape(keep_dims),
        gradient: percentile_bp(x, output(z), upstream(z)) -> [x],
    }
    |launch| reductions::percentile(launch, x, &axes, percent, interpolation.rounding(), z)
}

custom_op! {
    /// The gradient of `percentile`, from its result `z`: `g` at the first value that equals it, and 0
    /// elsewhere.
    percentile_bp {
        inputs: [x: ANY, z: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        t_args: [percent, interpolation: Interpolation = Interpolation::Nearest, keep_dims: bool = false],
        i_args: [axes: [i64] = []],
        shape: {
            let reduction = Reduction::of_some(x, &axes)?;
            reduction.require_result("z", z).and(reduction.require_result("g", g)).map(|()| x)?
        },
    }
    |launch| reductions::percentile_gradient(launch, x, &axes, z, g, dx)
}

impl Interpolation {
    fn rounding(self) -> Rounding {
        match self {
            Interpolation::Lower => Rounding::Lower,
            Interpolation::Higher => Rounding::Higher,
            Interpolation::Nearest => Rounding::Nearest,
        }
    }
}
