//! The same values in another shape.

use nd4rs_declarable::{configurable_op, custom_op};
use nd4rs_helpers::{broadcast, shapes};
use nd4rs_loops::copy;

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
        view: |x| x.reshape(z.shape())?,
    }
    |launch| shapes::reshape(launch, x, z)
}

custom_op! {
    /// The values of `x`, in row-major order, in the shape of `like`.
    #[doc(alias("view_as"))]
    reshapeas {
        inputs: [x: ANY, like: ANY], outputs: [z: same_as(x)],
        shape: shapes::reshaped_like(x, like)?,
        view: |x| x.reshape(z.shape())?, shape_only: [like], synonyms: [reshape_as],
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
    }
    |launch| shapes::reshape(launch, x, z)
}

custom_op! {
    /// `x` without those of `axes` that have length 1. With no `axes`, all of that length go.
    ///
    /// Where `axes` is an input, the result's shape depends on its values.
    squeeze {
        inputs: [x: ANY, axes?: NUMERIC], outputs: [z: same_as(x)], i_args: [axes or input: [i64] = []],
        shape: shapes::squeezed_shape(x, &axes?)?,
        view: |x| x.reshape(z.shape())?,
    }
    |launch| shapes::reshape(launch, x, z)
}

custom_op! {
    /// The values of each of `xs` in turn, as one vector.
    #[doc(alias("ravel"))]
    flatten {
        inputs: [xs..: ANY], outputs: [z: same_as(xs)], i_args: [order: Order = Order::Rows],
        shape: [xs.iter().map(|x| x.len()).fold(0, usize::saturating_add)],
    }
    |launch| shapes::flatten(launch, xs, order == Order::Columns, z)
}

custom_op! {
    /// `x` as a matrix: the axes before `axis` count its rows, and the others its columns.
    #[doc(alias("Flatten"))]
    flatten_2d {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [axis = 1],
        shape: shapes::matrix_shape(x, axis)?,
        view: |x| x.reshape(z.shape())?,
    }
    |launch| shapes::reshape(launch, x, z)
}

custom_op! {
    /// `x` with its axis `axes[i]` as axis `i`. With no `axes`, their order is reversed.
    ///
    /// Where `axes` is an input, the result's shape depends on its values.
    permute {
        inputs: [x: ANY, axes?: NUMERIC], outputs: [z: same_as(x)], i_args: [axes or input: [i64] = []],
        shape: shapes::permuted_shape(x, &axes?)?,
        view: |x| x.permute(shapes::permutation(x.spec(), &axes)?)?,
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
    }
    |launch| copy(launch, &x.permute(shapes::permutation(x.spec(), &axes)?)?, z)
}

custom_op! {
    /// `x` repeated to fill `shape`, by NumPy's rule.
    ///
    /// Where `shape` is an input, the result's shape depends on its values.
    #[doc(alias("expand"))]
    broadcast_to {
        inputs: [x: ANY, shape?: NUMERIC], outputs: [z: same_as(x)], i_args: [shape or input: [i64]],
        shape: broadcast::target_shape(x, &shape?)?, view: |x| x.broadcast(z.shape())?,
    }
    |launch| copy(launch, x, z)
}

configurable_op! {
    /// A copy of `x`. In libnd4j, `by_columns` chooses its layout in memory. Here it changes
    /// nothing: a new array is row-major, and a caller's output has the strides that it has.
    order {
        inputs: [x: ANY], outputs: [z: same_as(x)], i_args: [by_columns: bool],
        view: |x| x.clone(),
    }
    |launch| copy(launch, x, z)
}
