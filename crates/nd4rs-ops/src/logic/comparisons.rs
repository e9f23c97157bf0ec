//! Comparisons. They go by value, whatever the two types are.

use nd4rs_array::{ArrayError, Shape, SpecRef, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::broadcast;
use nd4rs_helpers::logic::{Relation, compare, holds_for_neighbours};

custom_op! {
    /// Where `x = y`. The two broadcast.
    #[doc(alias("eq"))]
    equals {
        inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: broadcast::shape(x, y)?,
        elementwise: true, synonyms: [equal],
    }
    |launch| compare(launch, Relation::Equal, x, y, z)
}

custom_op! {
    /// Where `x ≠ y`. The two broadcast.
    #[doc(alias("ne", "not_equal"))]
    not_equals {
        inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: broadcast::shape(x, y)?, elementwise: true,
    }
    |launch| compare(launch, Relation::NotEqual, x, y, z)
}

custom_op! {
    /// Where `x < y`. The two broadcast.
    #[doc(alias("lt"))]
    less {
        inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: broadcast::shape(x, y)?, elementwise: true,
    }
    |launch| compare(launch, Relation::Less, x, y, z)
}

custom_op! {
    /// Where `x ≤ y`. The two broadcast.
    #[doc(alias("le", "LessOrEqual"))]
    less_equal {
        inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: broadcast::shape(x, y)?, elementwise: true,
    }
    |launch| compare(launch, Relation::LessOrEqual, x, y, z)
}

custom_op! {
    /// Where `x > y`. The two broadcast.
    #[doc(alias("gt"))]
    greater {
        inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: broadcast::shape(x, y)?, elementwise: true,
    }
    |launch| compare(launch, Relation::Greater, x, y, z)
}

custom_op! {
    /// Where `x ≥ y`. The two broadcast.
    #[doc(alias("ge", "GreaterOrEqual"))]
    greater_equal {
        inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: broadcast::shape(x, y)?, elementwise: true,
    }
    |launch| compare(launch, Relation::GreaterOrEqual, x, y, z)
}

custom_op! {
    /// Whether `x = y`, for one value of each.
    eq_scalar {
        inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: shape_of_scalars(x, y)?,
        synonyms: [Equals],
    }
    |launch| compare(launch, Relation::Equal, &x.reshape([])?, &y.reshape([])?, z)
}

custom_op! {
    /// Whether `x ≠ y`, for one value of each.
    neq_scalar {
        inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: shape_of_scalars(x, y)?,
        synonyms: [NotEquals, notequals],
    }
    |launch| compare(launch, Relation::NotEqual, &x.reshape([])?, &y.reshape([])?, z)
}

custom_op! {
    /// Whether `x < y`, for one value of each.
    lt_scalar { inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: shape_of_scalars(x, y)? }
    |launch| compare(launch, Relation::Less, &x.reshape([])?, &y.reshape([])?, z)
}

custom_op! {
    /// Whether `x ≤ y`, for one value of each.
    lte_scalar {
        inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: shape_of_scalars(x, y)?,
        synonyms: [LessOrEquals, lessorequals],
    }
    |launch| compare(launch, Relation::LessOrEqual, &x.reshape([])?, &y.reshape([])?, z)
}

custom_op! {
    /// Whether `x > y`, for one value of each.
    gt_scalar { inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: shape_of_scalars(x, y)? }
    |launch| compare(launch, Relation::Greater, &x.reshape([])?, &y.reshape([])?, z)
}

custom_op! {
    /// Whether `x ≥ y`, for one value of each.
    gte_scalar {
        inputs: [x: ANY, y: ANY], outputs: [z: of(Bool)], shape: shape_of_scalars(x, y)?,
        synonyms: [GreaterOrEquals, greaterOrEquals],
    }
    |launch| compare(launch, Relation::GreaterOrEqual, &x.reshape([])?, &y.reshape([])?, z)
}

fn shape_of_scalars(x: SpecRef, y: SpecRef) -> Result<Shape, ArrayError> {
    require_shape!(
        x.len() == 1 && y.len() == 1,
        "x and y must each have one value, but are {x} and {y}"
    );
    Ok(Shape::from([]))
}

custom_op! {
    /// Whether each value is at most the next, in row-major order.
    is_non_decreasing { inputs: [x: ANY], outputs: [z: of(Bool)], shape: [] }
    |launch| holds_for_neighbours(launch, Relation::LessOrEqual, x, z)
}

custom_op! {
    /// Whether each value is below the next, in row-major order.
    is_strictly_increasing { inputs: [x: ANY], outputs: [z: of(Bool)], shape: [] }
    |launch| holds_for_neighbours(launch, Relation::Less, x, z)
}
