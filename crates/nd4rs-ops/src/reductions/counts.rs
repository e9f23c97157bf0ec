//! Reductions of truth values. Any number but 0 is true.

use nd4rs_helpers::reductions;

use super::reduction_op;

reduction_op! {
    /// Whether no value along `axes`, or along all, is 0.
    all(x: ANY, axes) -> z: of(Bool), new;
    |launch| reductions::all(launch, x, &axes, z)
}

reduction_op! {
    /// Whether any value along `axes`, or along all, is not 0.
    any(x: ANY, axes) -> z: of(Bool), new;
    |launch| reductions::any(launch, x, &axes, z)
}

reduction_op! {
    /// The number of values along `axes`, or along all, that are not 0.
    count_nonzero(x: ANY, axes) -> z: of(I64), new;
    |launch| reductions::count_nonzero(launch, x, &axes, z)
}
