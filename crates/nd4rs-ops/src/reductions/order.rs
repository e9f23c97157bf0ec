//! Reductions by the order of the values.

use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::Reduction;
use nd4rs_helpers::reductions::{self, Extreme, Rounding};

use super::reduction_op;

macro_rules! positions {
    ($($name:ident $extreme:ident $text:literal,)*) => {$(
        reduction_op! {
            #[doc = concat!(" The position of the first ", $text, " along `axes`, or along all, or of the first NaN.")]
            ///
            /// It counts through those axes, last index fastest. An empty axis is an error.
            $name(x: NUMERIC, axes) -> z: of(I64), of_some;
            |launch| reductions::position_of(launch, Extreme::$extreme, x, &axes, z)
        }
    )*};
}

positions! {
    argmax Largest "largest value",
    argmin Smallest "smallest value",
    argamax LargestMagnitude "largest magnitude",
    argamin SmallestMagnitude "smallest magnitude",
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
    }
    |launch| reductions::percentile(launch, x, &axes, percent, interpolation.rounding(), z)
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
