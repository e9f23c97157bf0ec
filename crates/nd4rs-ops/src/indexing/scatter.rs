//! Updates of slices at their indices along the first axis.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::indexing::Indexed::ByFirstAxis;
use nd4rs_helpers::indexing::{Scattered, scatter, scatter_gradients};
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
        in_place: [x -> z as x_z],
        gradient: scatter_add_bp(x, indices, updates, upstream(z)) -> [x, updates], synonyms: [ScatterAdd],
    }
    |launch| scatter(launch, Some(Add), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_add`: `g` for `x`, and its slices at `indices` for `updates`.
    scatter_add_bp {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates], shape_only: [x, updates],
    }
    |launch| {
        let how = (Some(Add), ByFirstAxis { from_end: negative_indices });
        scatter_gradients(launch, how, Scattered { x, updates }, indices, g, Scattered { x: dx, updates: dupdates })
    }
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
        in_place: [x -> z as x_z],
        gradient: scatter_sub_bp(x, indices, updates, upstream(z)) -> [x, updates], synonyms: [ScatterSub],
    }
    |launch| scatter(launch, Some(Subtract), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_sub`: `g` for `x`, and minus its slices at `indices` for `updates`.
    scatter_sub_bp {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates], shape_only: [x, updates],
    }
    |launch| {
        let how = (Some(Subtract), ByFirstAxis { from_end: negative_indices });
        scatter_gradients(launch, how, Scattered { x, updates }, indices, g, Scattered { x: dx, updates: dupdates })
    }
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
        in_place: [x -> z as x_z],
        gradient: scatter_mul_bp(x, indices, updates, upstream(z)) -> [x, updates], synonyms: [ScatterMul],
    }
    |launch| scatter(launch, Some(Multiply), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_mul` for `x` and `updates`, also where some are 0.
    scatter_mul_bp {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates],
    }
    |launch| {
        let how = (Some(Multiply), ByFirstAxis { from_end: negative_indices });
        scatter_gradients(launch, how, Scattered { x, updates }, indices, g, Scattered { x: dx, updates: dupdates })
    }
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
        in_place: [x -> z as x_z],
        gradient: scatter_div_bp(x, indices, updates, upstream(z)) -> [x, updates], synonyms: [ScatterDiv],
    }
    |launch| scatter(launch, Some(Divide), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_div` for `x` and `updates`.
    scatter_div_bp {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates],
    }
    |launch| {
        let how = (Some(Divide), ByFirstAxis { from_end: negative_indices });
        scatter_gradients(launch, how, Scattered { x, updates }, indices, g, Scattered { x: dx, updates: dupdates })
    }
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
        in_place: [x -> z as x_z],
        gradient: scatter_max_bp(x, indices, updates, upstream(z)) -> [x, updates], synonyms: [ScatterMax],
    }
    |launch| scatter(launch, Some(Max), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_max`. At a tie, the earlier value gets `g`.
    scatter_max_bp {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates],
    }
    |launch| {
        let how = (Some(Max), ByFirstAxis { from_end: negative_indices });
        scatter_gradients(launch, how, Scattered { x, updates }, indices, g, Scattered { x: dx, updates: dupdates })
    }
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
        in_place: [x -> z as x_z],
        gradient: scatter_min_bp(x, indices, updates, upstream(z)) -> [x, updates], synonyms: [ScatterMin],
    }
    |launch| scatter(launch, Some(Min), ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_min`. At a tie, the earlier value gets `g`.
    scatter_min_bp {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates],
    }
    |launch| {
        let how = (Some(Min), ByFirstAxis { from_end: negative_indices });
        scatter_gradients(launch, how, Scattered { x, updates }, indices, g, Scattered { x: dx, updates: dupdates })
    }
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
        in_place: [x -> z as x_z],
        gradient: scatter_upd_bp(x, indices, updates, upstream(z)) -> [x, updates], synonyms: [ScatterUpdate],
    }
    |launch| scatter(launch, None, ByFirstAxis { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_upd`: `g` goes to the value that stays at each place.
    scatter_upd_bp {
        inputs: [x: ANY, indices: INTEGERS, updates: ANY, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByFirstAxis { from_end: negative_indices }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates], shape_only: [x, updates],
    }
    |launch| {
        let how = (None, ByFirstAxis { from_end: negative_indices });
        scatter_gradients(launch, how, Scattered { x, updates }, indices, g, Scattered { x: dx, updates: dupdates })
    }
}
