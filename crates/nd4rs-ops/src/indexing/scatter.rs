//! Updates of slices at their indices.

use nd4rs_array::{InOut, Shape, View};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::indexing::Indexed::{ByFirstAxis, ByTuples};
use nd4rs_helpers::indexing::scatter;
use nd4rs_loops::Combine::{Add, Divide, Max, Min, Multiply, Subtract};

custom_op! {
    /// `x` with `x[indices[i]] += updates[i]`, along its first axis.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("index_add"))]
    scatter_add {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true],
        shape: ByFirstAxis.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterAdd],
    }
    |launch| scatter(launch, Some(Add), ByFirstAxis, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]] -= updates[i]`, along its first axis.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    scatter_sub {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true],
        shape: ByFirstAxis.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterSub],
    }
    |launch| scatter(launch, Some(Subtract), ByFirstAxis, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]] *= updates[i]`, along its first axis.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("index_reduce"))]
    scatter_mul {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true],
        shape: ByFirstAxis.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterMul],
    }
    |launch| scatter(launch, Some(Multiply), ByFirstAxis, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]] /= updates[i]`, along its first axis. Integers round towards zero.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    scatter_div {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true],
        shape: ByFirstAxis.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterDiv],
    }
    |launch| scatter(launch, Some(Divide), ByFirstAxis, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]]` raised to at least `updates[i]`, along its first axis.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("index_reduce"))]
    scatter_max {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true],
        shape: ByFirstAxis.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterMax],
    }
    |launch| scatter(launch, Some(Max), ByFirstAxis, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]]` lowered to at most `updates[i]`, along its first axis.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("index_reduce"))]
    scatter_min {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true],
        shape: ByFirstAxis.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterMin],
    }
    |launch| scatter(launch, Some(Min), ByFirstAxis, x_z, indices, updates)
}

custom_op! {
    /// `x` with `x[indices[i]] = updates[i]`, along its first axis. The last of repeated indices wins.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("index_copy"))]
    scatter_upd {
        inputs: [x: ANY, indices: INTEGERS, updates: ANY], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true],
        shape: ByFirstAxis.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [ScatterUpdate],
    }
    |launch| scatter(launch, None, ByFirstAxis, x_z, indices, updates)
}

custom_op! {
    /// `scatter_add` at the tuples along the last axis of `indices`, which index the first axes of `x`.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    scatter_nd_add {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true],
        shape: ByTuples.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z],
    }
    |launch| scatter(launch, Some(Add), ByTuples, x_z, indices, updates)
}

custom_op! {
    /// `scatter_sub` at the tuples along the last axis of `indices`, which index the first axes of `x`.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    scatter_nd_sub {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true],
        shape: ByTuples.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z],
    }
    |launch| scatter(launch, Some(Subtract), ByTuples, x_z, indices, updates)
}

custom_op! {
    /// `scatter_upd` at the tuples along the last axis of `indices`, which index the first axes of `x`.
    ///
    /// `updates` has a slice for each one that `indices` names, and they apply in order. In
    /// place, only those slices of `x` are touched.
    #[doc(alias("ScatterND", "index_put"))]
    scatter_nd_update {
        inputs: [x: ANY, indices: INTEGERS, updates: ANY], outputs: [z: same_as(x, updates)],
        b_args: [lock = true, check_indices = true],
        shape: ByTuples.check(x.shape(), indices, updates).map(|()| x)?,
        in_place: [x -> z as x_z],
    }
    |launch| scatter(launch, None, ByTuples, x_z, indices, updates)
}

custom_op! {
    /// `scatter_nd_add` into zeros of `shape`. As an input, `shape` must have known values.
    scatter_nd {
        inputs: [indices: INTEGERS, updates: NUMERIC, shape?: INTEGERS], outputs: [z: same_as(updates)],
        i_args: [shape or input: [usize]], b_args: [lock = true, check_indices = true],
        shape: shape.and_then(|shape| ByTuples.check(&shape, indices, updates).map(|()| Shape::from(&*shape)))?,
    }
    |launch| {
        let zero = View::from_slice(&[0_u8], [])?;
        scatter(launch, Some(Add), ByTuples, InOut::new(&zero, z), indices, updates)
    }
}
