//! Arrays made of parts.

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::slicing::{concat_shape, join, joined_axis, separate, stack_shape};
use nd4rs_loops::fill;

use super::axis_in;
use crate::known::check_if_known;

custom_op! {
    /// `xs` one after another along `axis`. A scalar counts as a vector.
    ///
    /// With `axis_is_last_input` the last of `xs` holds the axis, and the result's shape depends on
    /// its value.
    #[doc(alias("cat", "concatenate"))]
    concat {
        inputs: [xs..: ANY], outputs: [z: same_as(parts(xs, axis_is_last_input))],
        i_args: [axis = 0], b_args: [axis_is_last_input = false],
        shape: concat_shape(parts(xs, axis_is_last_input), axis_of(xs[xs.len() - 1], axis, axis_is_last_input)?)?,
        gradient: concat_parts_bp, synonyms: [ParallelConcat, concat_v2, concatv2],
    }
    |launch| {
        let axis = axis_of(xs[xs.len() - 1].spec(), axis, axis_is_last_input)?;
        join(launch, parts(xs, axis_is_last_input), axis, z)
    }
}

custom_op! {
    /// The gradients of `concat`: the part of `g` that belongs to each of `xs`.
    ///
    /// Unlike `concat_bp`, it always takes `g` last, and so needs only the shapes of `xs`. With
    /// `axis_is_last_input` those tell the axis, and the last gradient is 0.
    concat_parts_bp {
        inputs: [xs..: ANY, g: FLOATS], outputs: [dxs..: same_as(g)],
        i_args: [axis = 0], b_args: [axis_is_last_input = false],
        shape: {
            let parts = parts(xs, axis_is_last_input);
            let axis = if axis_is_last_input { joined_axis(g.shape(), parts.iter().map(|x| x.shape())) } else { axis };
            g.require_shape("g", &concat_shape(parts, axis)?).map(|()| xs)?
        },
        shape_only: [xs],
    }
    |launch| {
        let (dparts, daxis) = dxs.split_at_mut(parts(xs, axis_is_last_input).len());
        let axis = if axis_is_last_input { joined_axis(g.shape(), dparts.iter().map(|dx| dx.shape())) } else { axis };
        separate(launch, g, axis, dparts)?;
        daxis.iter_mut().try_for_each(|daxis| fill(launch, daxis, 0))
    }
}

custom_op! {
    /// The part of `g` that belongs to each of `xs`.
    ///
    /// With `axis_is_last_input` the inputs are the parts, the upstream gradient and then the axis.
    concat_bp {
        inputs: [xs..: ANY, g: ANY], outputs: [dxs..: float_of(*upstream(xs, &g, axis_is_last_input))],
        i_args: [axis = 0], b_args: [axis_is_last_input = false],
        shape: {
            let whole = || concat_shape(parts(xs, axis_is_last_input), axis_of(g, axis, axis_is_last_input)?);
            check_if_known(|| upstream(xs, &g, axis_is_last_input).require_shape("g", &whole()?))?;
            parts(xs, axis_is_last_input)
        },
        no_gradient: "it is a gradient itself",
    }
    |launch| separate(launch, upstream(xs, g, axis_is_last_input), axis_of(g.spec(), axis, axis_is_last_input)?, dxs)
}

fn parts<T>(xs: &[T], axis_is_last_input: bool) -> &[T] {
    &xs[..xs.len() - usize::from(axis_is_last_input)]
}

fn upstream<'a, T>(xs: &'a [T], g: &'a T, axis_is_last_input: bool) -> &'a T {
    xs.last().filter(|_| axis_is_last_input).unwrap_or(g)
}

fn axis_of(last_input: SpecRef, axis: i64, axis_is_last_input: bool) -> Result<i64, ArrayError> {
    if axis_is_last_input { axis_in(last_input) } else { Ok(axis) }
}

custom_op! {
    /// `xs`, which have one shape, one after another along a new `axis`.
    stack {
        inputs: [xs..: ANY], outputs: [z: same_as(xs)], i_args: [axis = 0],
        shape: stack_shape(xs, axis)?, gradient: unstack(upstream(z)) -> [xs], synonyms: [pack, Pack],
    }
    |launch| join(launch, xs, axis, z)
}

custom_op! {
    /// `stack` along a new first axis.
    parallel_stack {
        inputs: [xs..: ANY], outputs: [z: same_as(xs)], shape: stack_shape(xs, 0)?,
        gradient: unstack(upstream(z)) -> [xs],
    }
    |launch| join(launch, xs, 0, z)
}
