//! Updates of slices at their indices.

use nd4rs_array::{ArrayError, Shape, SpecRef, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::broadcast::shape_in;
use nd4rs_helpers::indexing::Indexed::{ByFirstAxis, ByTuples};
use nd4rs_helpers::indexing::{scatter, scatter_into_zeros, sparse_to_dense};
use nd4rs_loops::Combine::{Add, Divide, Max, Min, Multiply, Subtract};

custom_op! {
    /// `x` with `x[indices[i]] += updates[i]`, along its first axis.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("index_add"))]
    scatter_add {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterAdd],
    }
    |launch| scatter(launch, Some(Add), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]] -= updates[i]`, along its first axis.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    scatter_sub {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterSub],
    }
    |launch| scatter(launch, Some(Subtract), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]] *= updates[i]`, along its first axis.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("index_reduce"))]
    scatter_mul {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterMul],
    }
    |launch| scatter(launch, Some(Multiply), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]] /= updates[i]`, along its first axis. Integers round towards zero.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    scatter_div {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterDiv],
    }
    |launch| scatter(launch, Some(Divide), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]]` raised to at least `updates[i]`, along its first axis.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("index_reduce"))]
    scatter_max {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterMax],
    }
    |launch| scatter(launch, Some(Max), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]]` lowered to at most `updates[i]`, along its first axis.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("index_reduce"))]
    scatter_min {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterMin],
    }
    |launch| scatter(launch, Some(Min), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]] = updates[i]`, along its first axis. The last of repeated indices wins.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("index_copy"))]
    scatter_upd {
        inputs: [x: ANY, indices: INTEGERS, updates: ANY], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterUpdate],
    }
    |launch| scatter(launch, None, ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// `scatter_add` at the tuples along the last axis of `indices`, which index the first axes of `x`.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    scatter_nd_add {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByTuples { from_end: negative_indices }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z],
    }
    |launch| scatter(launch, Some(Add), ByTuples { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// `scatter_sub` at the tuples along the last axis of `indices`, which index the first axes of `x`.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    scatter_nd_sub {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByTuples { from_end: negative_indices }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z],
    }
    |launch| scatter(launch, Some(Subtract), ByTuples { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// `scatter_upd` at the tuples along the last axis of `indices`, which index the first axes of `x`.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("ScatterND", "index_put"))]
    scatter_nd_update {
        inputs: [x: ANY, indices: INTEGERS, updates: ANY], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByTuples { from_end: negative_indices }.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z],
    }
    |launch| scatter(launch, None, ByTuples { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// `scatter_nd_add` into zeros of `shape`. As an input, `shape` must have known values.
    scatter_nd {
        inputs: [indices: INTEGERS, updates: NUMERIC, shape?: INTEGERS], outputs: [z: same_as(updates)],
        i_args: [shape or input: [usize]], b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: shape.and_then(|shape| ByTuples { from_end: negative_indices }.check(&shape, indices, updates).map(|()| Shape::from(&*shape)))?,
    }
    |launch| scatter_into_zeros(launch, ByTuples { from_end: negative_indices }, indices, updates, z)
}

custom_op! {
    /// An array of the values of `shape` that has `values` at `indices`, and `default`, or 0, elsewhere.
    ///
    /// `indices` has a whole index for each of `values`, one after another. The last of repeats wins.
    #[doc(alias("sparse_to_dense", "to_dense"))]
    compat_sparse_to_dense {
        inputs: [indices: INTEGERS, shape: INTEGERS, values: ANY, default?: ANY], outputs: [z: same_as(values)],
        shape: dense_shape(indices, shape, values, default)?,
    }
    |launch| sparse_to_dense(launch, indices, values, default, z)
}

fn dense_shape(
    indices: SpecRef,
    shape: SpecRef,
    values: SpecRef,
    default: Option<SpecRef>,
) -> Result<Shape, ArrayError> {
    require_shape!(
        values.len().checked_mul(shape.len()) == Some(indices.len()),
        "indices must have {} numbers for each of {} values, but is {indices}",
        shape.len(),
        values.len()
    );
    if let Some(default) = default {
        require_shape!(default.len() == 1, "default must be one value, but is {default}");
    }
    shape_in("shape", shape)
}
