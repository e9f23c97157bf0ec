//! Reductions of truth values. Any number but 0 is true.

use nd4rs_helpers::reductions;

reduction_op! {
    /// Whether no value along `axes`, or along all, is 0.
    all { inputs: [x: ANY], outputs: [z: of(Bool)] }
    |launch, axes| reductions::all(launch, x, &axes, z);
}

reduction_op! {
    /// Whether any value along `axes`, or along all, is not 0.
    any { inputs: [x: ANY], outputs: [z: of(Bool)] }
    |launch, axes| reductions::any(launch, x, &axes, z);
}

reduction_op! {
    /// The number of values along `axes`, or along all, that are not 0.
    count_nonzero { inputs: [x: ANY], outputs: [z: of(I64)] }
    |launch, axes| reductions::count_nonzero(launch, x, &axes, z);
}
