//! The same values in another shape.

use nd4rs_declarable::{configurable_op, custom_op};
use nd4rs_helpers::{broadcast, shapes};
use nd4rs_loops::copy;

use crate::known::check_upstream;
pub use crate::order::Order;

custom_op! {
    /// The values of `x`, in row-major order, in `shape`. One length may be −1, for whatever fits.
    ///
    /// A leading −99 or −102 is libnd4j's choice of a memory layout, and changes no value. Where
    /// `shape` is an input, the result's shape depends on its values.
    #[doc(alias("view"))]
    reshape {
        inputs: [x: ANY, shape?: INTEGERS], outputs: [z: same_as(x)], i_args: [shape or input: [i64]],
        shape: shapes::reshaped_shape(x, &shape?)?,
        view: |x| x.reshape(z.shape())?, gradient: reshape_bp(x, shape, upstream(z)) -> [x],
    }
    |launch| shapes::reshape(launch, x, z)
}

custom_op! {
    /// The gradient of `reshape`: `g` in the shape of `x`.
    reshape_bp {
        inputs: [x: ANY, shape?: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)], i_args: [shape or input: [i64]],
        shape: check_upstream(g, || shapes::reshaped_shape(x, &shape?)).map(|()| x)?,
        view: |g| g.reshape(dx.shape())?, shape_only: [x],
    }
    |launch| shapes::reshape(launch, g, dx)
}

custom_op! {
    /// The values of `x`, in row-major order, in the shape of `like`.
    #[doc(alias("view_as"))]
    reshapeas {
        inputs: [x: ANY, like: ANY], outputs: [z: same_as(x)],
        shape: shapes::reshaped_like(x, like)?,
        view: |x| x.reshape(z.shape())?, shape_only: [like],
        gradient: reshapeas(upstream(z), x) -> [x], synonyms: [reshape_as],
    }
    |launch| shapes::reshape(launch, x, z)
}

custom_op! {
    /// `x` with a new `axis` of length 1.
    ///
    /// Where `axis` is an input, the result's shape depends on its value.
    #[doc(alias("unsqueeze"))]
    expand_dims {
        inputs: [x: ANY, axis?: NUMERIC], outputs: [z: same_as(x)], i_args: [axis or input],
        shape: shapes::expanded_shape(x, axis?)?,
        view: |x| x.reshape(z.shape())?,
        zero_gradient: [axis], gradient: expand_dims_bp(x, axis, upstream(z)) -> [x],
    }
    |launch| shapes::reshape(launch, x, z)
}

custom_op! {
    /// The gradient of `expand_dims`: `g` in the shape of `x`.
    expand_dims_bp {
        inputs: [x: ANY, axis?: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis or input],
        shape: check_upstream(g, || shapes::expanded_shape(x, axis?)).map(|()| x)?,
        view: |g| g.reshape(dx.shape())?, shape_only: [x],
    }
    |launch| shapes::reshape(launch, g, dx)
}

custom_op! {
    /// `x` without those of `axes` that have length 1. With no `axes`, all of that length go.
    ///
    /// Where `axes` is an input, the result's shape depends on its values.
    squeeze {
        inputs: [x: ANY, axes?: NUMERIC], outputs: [z: same_as(x)], i_args: [axes or input: [i64] = []],
        shape: shapes::squeezed_shape(x, &axes?)?,
        view: |x| x.reshape(z.shape())?,
        zero_gradient: [axes], gradient: squeeze_bp(x, axes, upstream(z)) -> [x],
    }
    |launch| shapes::reshape(launch, x, z)
}

custom_op! {
    /// The gradient of `squeeze`: `g` in the shape of `x`.
    squeeze_bp {
        inputs: [x: ANY, axes?: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axes or input: [i64] = []],
        shape: check_upstream(g, || shapes::squeezed_shape(x, &axes?)).map(|()| x)?,
        view: |g| g.reshape(dx.shape())?, shape_only: [x],
    }
    |launch| shapes::reshape(launch, g, dx)
}

custom_op! {
    /// The values of each of `xs` in turn, as one vector.
    #[doc(alias("ravel"))]
    flatten {
        inputs: [xs..: ANY], outputs: [z: same_as(xs)], i_args: [order: Order = Order::Rows],
        shape: shapes::flattened_shape(xs), gradient: flatten_bp,
    }
    |launch| shapes::flatten(launch, xs, order == Order::Columns, z)
}

custom_op! {
    /// The gradients of `flatten`: for each of `xs`, its part of `g` in its shape.
    flatten_bp {
        inputs: [xs..: ANY, g: FLOATS], outputs: [dxs..: same_as(g)], i_args: [order: Order = Order::Rows],
        shape: g.require_shape("g", &shapes::flattened_shape(xs)).map(|()| xs)?, shape_only: [xs],
    }
    |launch| shapes::unflatten(launch, g, order == Order::Columns, dxs)
}

custom_op! {
    /// `x` as a matrix: the axes before `axis` count its rows, and the others its columns.
    #[doc(alias("Flatten"))]
    flatten_2d {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [axis = 1],
        shape: shapes::matrix_shape(x, axis)?,
        view: |x| x.reshape(z.shape())?, gradient: flatten_2d_bp,
    }
    |launch| shapes::reshape(launch, x, z)
}

custom_op! {
    /// The gradient of `flatten_2d`: `g` in the shape of `x`.
    flatten_2d_bp {
        inputs: [x: ANY, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axis = 1],
        shape: check_upstream(g, || shapes::matrix_shape(x, axis)).map(|()| x)?,
        view: |g| g.reshape(dx.shape())?, shape_only: [x],
    }
    |launch| shapes::reshape(launch, g, dx)
}

custom_op! {
    /// `x` with its axis `axes[i]` as axis `i`. With no `axes`, their order is reversed.
    ///
    /// Where `axes` is an input, the result's shape depends on its values.
    permute {
        inputs: [x: ANY, axes?: NUMERIC], outputs: [z: same_as(x)], i_args: [axes or input: [i64] = []],
        shape: shapes::permuted_shape(x, &axes?)?,
        view: |x| x.permute(shapes::permutation(x.spec(), &axes)?)?,
        zero_gradient: [axes], gradient: permute_bp(x, axes, upstream(z)) -> [x],
    }
    |launch| copy(launch, &x.permute(shapes::permutation(x.spec(), &axes)?)?, z)
}

custom_op! {
    /// `x` with its axes in reverse order. With `axes`, it is `permute`.
    ///
    /// Where `axes` is an input, the result's shape depends on its values.
    transpose {
        inputs: [x: ANY, axes?: NUMERIC], outputs: [z: same_as(x)], i_args: [axes or input: [i64] = []],
        shape: shapes::permuted_shape(x, &axes?)?,
        view: |x| x.permute(shapes::permutation(x.spec(), &axes)?)?,
        zero_gradient: [axes], gradient: permute_bp(x, axes, upstream(z)) -> [x],
    }
    |launch| copy(launch, &x.permute(shapes::permutation(x.spec(), &axes)?)?, z)
}

custom_op! {
    /// The gradient of `permute` and of `transpose`: `g` with its axes put back.
    permute_bp {
        inputs: [x: ANY, axes?: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axes or input: [i64] = []],
        shape: check_upstream(g, || shapes::permuted_shape(x, &axes?)).map(|()| x)?,
        view: |g| shapes::unpermuted(g, &axes)?, shape_only: [x],
    }
    |launch| copy(launch, &shapes::unpermuted(g, &axes)?, dx)
}

custom_op! {
    /// `x` repeated to fill `shape`, by NumPy's rule.
    ///
    /// Where `shape` is an input, the result's shape depends on its values.
    #[doc(alias("expand"))]
    broadcast_to {
        inputs: [x: ANY, shape?: NUMERIC], outputs: [z: same_as(x)], i_args: [shape or input: [i64]],
        shape: broadcast::target_shape(x, &shape?)?, view: |x| x.broadcast(z.shape())?,
        zero_gradient: [shape], gradient: broadcast_to_bp(x, shape, upstream(z)) -> [x],
    }
    |launch| copy(launch, x, z)
}

custom_op! {
    /// The gradient of `broadcast_to`: `g` summed to the shape of `x`.
    broadcast_to_bp {
        inputs: [x: ANY, shape?: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)], i_args: [shape or input: [i64]],
        shape: check_upstream(g, || broadcast::target_shape(x, &shape?)).map(|()| x)?,
        view: |g| shapes::unsummed(g, dx)?, shape_only: [x],
    }
    |launch| shapes::sum_as(launch, g, dx)
}

custom_op! {
    /// `x` summed over the axes along which `like` broadcasts to it, in the shape of `like`.
    #[doc(alias("sum_to_size"))]
    sum_as {
        inputs: [x: NUMERIC, like: ANY], outputs: [z: same_as(x)],
        shape: like.require_broadcasts_to("like", x.shape()).map(|()| like)?,
        view: |x| shapes::unsummed(x, z)?, shape_only: [like], gradient: sum_as_bp(x, upstream(z)) -> [x],
    }
    |launch| shapes::sum_as(launch, x, z)
}

custom_op! {
    /// The gradient of `sum_as`: `g` repeated to fill the shape of `x`.
    sum_as_bp {
        inputs: [x: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_broadcasts_to("g", x.shape()).map(|()| x)?,
        view: |g| g.broadcast(dx.shape())?, shape_only: [x],
    }
    |launch| copy(launch, g, dx)
}

configurable_op! {
    /// A copy of `x`. In libnd4j, `by_columns` chooses its layout in memory. Here it changes
    /// nothing: a new array is row-major, and a caller's output has the strides that it has.
    order {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [by_columns: bool],
        view: |x| x.clone(), gradient: order(upstream(z)) -> [x],
    }
    |launch| copy(launch, x, z)
}
