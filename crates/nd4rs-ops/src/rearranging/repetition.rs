//! Repeated values.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::broadcast::target_shape;
use nd4rs_helpers::rearranging::{Repetition, Tiling};
use nd4rs_loops::{Fold, copy, fold};

use crate::known::check_upstream;

custom_op! {
    /// The whole of `x`, `repeats[i]` times along each axis `i`. Each count is at least 1.
    ///
    /// Where `repeats` is an input, the result's shape depends on its values.
    #[doc(alias("repeat"))]
    tile {
        inputs: [x: ANY, repeats?: INTEGERS], outputs: [z: same_as(x)], i_args: [repeats or input: [i64]],
        shape: Tiling::new(x, &repeats?)?.shape(), gradient: tile_bp(x, repeats, upstream(z)) -> [x],
    }
    |launch| Tiling::new(x.spec(), &repeats)?.forward(launch, x, z)
}

custom_op! {
    /// The sum of the tiles of `g`.
    tile_bp {
        inputs: [x: ANY, repeats?: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)], i_args: [repeats or input: [i64]],
        shape: check_upstream(g, || Ok(Tiling::new(x, &repeats?)?.shape())).map(|()| x)?,
        shape_only: [x],
    }
    |launch| Tiling::new(x.spec(), &repeats)?.backward(launch, g, dx)
}

custom_op! {
    /// `x` repeated to fill `shape`, by NumPy's rule for broadcasting.
    tile_to_shape {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [shape: [i64]],
        shape: target_shape(x, &shape)?, gradient: tile_to_shape_bp,
    }
    |launch| copy(launch, x, z)
}

custom_op! {
    /// `g` summed to the shape of `x`. With no `shape`, that is the shape of `g`.
    tile_to_shape_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], i_args: [shape: [i64] = []],
        shape: match *shape {
            [] => x.require_broadcasts_to("x", g.shape()),
            _ => g.require_shape("g", &target_shape(x, &shape)?),
        }.map(|()| x)?,
        shape_only: [x],
    }
    |launch| fold(launch, Fold::Sum, g, dx)
}

custom_op! {
    /// Each slice of `x` along an axis, several times in a row.
    ///
    /// `counts_then_axis` has one count for all the slices or one for each, and then the axis.
    #[doc(alias("repeat_interleave"))]
    repeat {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [counts_then_axis: [i64]],
        shape: Repetition::new(x, &counts_then_axis)?.shape(), gradient: repeat_bp,
    }
    |launch| Repetition::new(x.spec(), &counts_then_axis)?.apply(launch, x, z)
}

custom_op! {
    /// The gradient of `repeat`: for each slice of `x`, the sum of `g` over its copies.
    repeat_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], i_args: [counts_then_axis: [i64]],
        shape: g.require_shape("g", &Repetition::new(x, &counts_then_axis)?.shape()).map(|()| x)?,
        shape_only: [x],
    }
    |launch| Repetition::new(x.spec(), &counts_then_axis)?.backward(launch, g, dx)
}
