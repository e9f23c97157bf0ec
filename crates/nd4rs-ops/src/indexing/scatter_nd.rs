//! Updates of slices at tuples of indices.

use nd4rs_array::{ArrayError, Shape, SpecRef, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::broadcast::shape_in;
use nd4rs_helpers::indexing::Indexed::ByTuples;
use nd4rs_helpers::indexing::{
    Scattered, gather_rows, scatter, scatter_gradients, scatter_into_zeros, sparse_to_dense,
    sparse_to_dense_gradients,
};
use nd4rs_loops::Combine::{Add, Subtract};

use crate::known::check_upstream;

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
        gradient: scatter_nd_add_bp(x, indices, updates, upstream(z)) -> [x, updates],
    }
    |launch| scatter(launch, Some(Add), ByTuples { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_nd_add`: `g` for `x`, and its slices at `indices` for `updates`.
    scatter_nd_add_bp {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByTuples { from_end: negative_indices }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates], shape_only: [x, updates],
    }
    |launch| {
        let how = (Some(Add), ByTuples { from_end: negative_indices });
        scatter_gradients(launch, how, Scattered { x, updates }, indices, g, Scattered { x: dx, updates: dupdates })
    }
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
        gradient: scatter_nd_sub_bp(x, indices, updates, upstream(z)) -> [x, updates],
    }
    |launch| scatter(launch, Some(Subtract), ByTuples { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_nd_sub`: `g` for `x`, and minus its slices at `indices` for `updates`.
    scatter_nd_sub_bp {
        inputs: [x: NUMERIC, indices: INTEGERS, updates: NUMERIC, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByTuples { from_end: negative_indices }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates], shape_only: [x, updates],
    }
    |launch| {
        let how = (Some(Subtract), ByTuples { from_end: negative_indices });
        scatter_gradients(launch, how, Scattered { x, updates }, indices, g, Scattered { x: dx, updates: dupdates })
    }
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
        gradient: scatter_nd_update_bp(x, indices, updates, upstream(z)) -> [x, updates],
    }
    |launch| scatter(launch, None, ByTuples { from_end: negative_indices }, x_z, indices, updates)
}

custom_op! {
    /// The gradients of `scatter_nd_update`: `g` goes to the value that stays at each place.
    scatter_nd_update_bp {
        inputs: [x: ANY, indices: INTEGERS, updates: ANY, g: FLOATS],
        outputs: [dx: same_as(g), dupdates: same_as(g)],
        b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: ByTuples { from_end: negative_indices }.gradient_shapes(x, indices, updates, g)?,
        skippable: [dx, dupdates], shape_only: [x, updates],
    }
    |launch| {
        let how = (None, ByTuples { from_end: negative_indices });
        scatter_gradients(launch, how, Scattered { x, updates }, indices, g, Scattered { x: dx, updates: dupdates })
    }
}

custom_op! {
    /// `scatter_nd_add` into zeros of `shape`. As an input, `shape` must have known values.
    scatter_nd {
        inputs: [indices: INTEGERS, updates: NUMERIC, shape?: INTEGERS], outputs: [z: same_as(updates)],
        i_args: [shape or input: [usize]], b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: shape.and_then(|shape| ByTuples { from_end: negative_indices }.check(&shape, indices, updates).map(|()| Shape::from(&*shape)))?,
        gradient: scatter_nd_bp(indices, updates, shape, upstream(z)) -> [updates],
    }
    |launch| scatter_into_zeros(launch, ByTuples { from_end: negative_indices }, indices, updates, z)
}

custom_op! {
    /// The gradient of `scatter_nd`: the slices of `g` at `indices`.
    scatter_nd_bp {
        inputs: [indices: INTEGERS, updates: NUMERIC, shape?: INTEGERS, g: FLOATS], outputs: [dupdates: same_as(g)],
        i_args: [shape or input: [usize]], b_args: [lock = true, check_indices = true, negative_indices = false],
        shape: {
            check_upstream(g, || shape)?;
            ByTuples { from_end: negative_indices }.check(g.shape(), indices, updates).map(|()| updates)?
        },
        shape_only: [updates],
    }
    |launch| gather_rows(launch, ByTuples { from_end: negative_indices }, g, indices, dupdates)
}

custom_op! {
    /// An array of the values of `shape` that has `values` at `indices`, and `default`, or 0, elsewhere.
    ///
    /// `indices` has a whole index for each of `values`, one after another. The last of repeats wins.
    #[doc(alias("sparse_to_dense", "to_dense"))]
    compat_sparse_to_dense {
        inputs: [indices: INTEGERS, shape: INTEGERS, values: ANY, default?: ANY], outputs: [z: same_as(values)],
        shape: dense_shape(indices, shape, values, default)?,
        gradient: compat_sparse_to_dense_bp(indices, shape, values, default, upstream(z)) -> [values, default],
    }
    |launch| sparse_to_dense(launch, indices, values, default, z)
}

custom_op! {
    /// The gradients of `compat_sparse_to_dense`: `g` at the place of each of `values` that stays, and
    /// its sum over the other places for `default`.
    compat_sparse_to_dense_bp {
        inputs: [indices: INTEGERS, shape: INTEGERS, values: ANY, default?: ANY, g: FLOATS],
        outputs: [dvalues: same_as(g), ddefault?: same_as(g)],
        shape: check_upstream(g, || dense_shape(indices, shape, values, default)).map(|()| (values, default))?,
        skippable: [ddefault], shape_only: [values, default],
    }
    |launch| sparse_to_dense_gradients(launch, indices, g, dvalues, ddefault)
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
