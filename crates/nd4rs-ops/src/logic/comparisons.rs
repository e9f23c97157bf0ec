//! Comparisons. They go by value, whatever the two types are.

use nd4rs_array::{ArrayError, Shape, SpecRef, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::broadcast;
use nd4rs_helpers::logic::{Relation, compare, holds_for_neighbours};

/// Declares a relation for arrays that broadcast, and for two single values.
macro_rules! relations {
    ($($relation:ident $text:literal: $arrays:ident $([$($array_synonym:ident),+])?, $scalars:ident $([$($scalar_synonym:ident),+])?;)*) => {$(
        custom_op! {
            #[doc = concat!(" Where `x ", $text, " y`. The two broadcast.")]
            $arrays {
                inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: broadcast::shape(x, y)?,
                $(synonyms: [$($array_synonym),+],)?
            }
            |launch| compare(launch, Relation::$relation, x, y, z)
        }

        custom_op! {
            #[doc = concat!(" Whether `x ", $text, " y`, for one value of each.")]
            $scalars {
                inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: shape_of_scalars(x, y)?,
                $(synonyms: [$($scalar_synonym),+],)?
            }
            |launch| compare(launch, Relation::$relation, &x.reshape([])?, &y.reshape([])?, z)
        }
    )*};
}

relations! {
    Equal "=": equals [equal], eq_scalar [Equals];
    NotEqual "≠": not_equals, neq_scalar [NotEquals, notequals];
    Less "<": less, lt_scalar;
    LessOrEqual "≤": less_equal, lte_scalar [LessOrEquals, lessorequals];
    Greater ">": greater, gt_scalar;
    GreaterOrEqual "≥": greater_equal, gte_scalar [GreaterOrEquals, greaterOrEquals];
}

fn shape_of_scalars(x: SpecRef, y: SpecRef) -> Result<Shape, ArrayError> {
    require_shape!(
        x.len() == 1 && y.len() == 1,
        "x and y must each have one value, but are {x} and {y}"
    );
    Ok(Shape::from([]))
}

custom_op! {
    /// Whether each value is at most the next, last index fastest.
    is_non_decreasing { inputs: [x: ANY], outputs: [z: of(Bool)], shape: [] }
    |launch| holds_for_neighbours(launch, Relation::LessOrEqual, x, z)
}

custom_op! {
    /// Whether each value is below the next, last index fastest.
    is_strictly_increasing { inputs: [x: ANY], outputs: [z: of(Bool)], shape: [] }
    |launch| holds_for_neighbours(launch, Relation::Less, x, z)
}
