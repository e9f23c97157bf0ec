//! An array in parts.

use std::iter::repeat_n;

use nd4rs_array::{ArrayError, SpecRef, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_declarable::expansion::Each;
use nd4rs_helpers::slicing::{
    self, check_leading_parts, equal_part_shape, part_shapes, rejoin, separate, torn_shape,
    unstacked_shape,
};

use super::axis_in;

custom_op! {
    /// `x` in `count` equal parts along `axis`, which is 0 unless it is given.
    ///
    /// The axis can also be a second input, after `x` or before it. The results' shapes then depend
    /// on its value.
    #[doc(alias("chunk"))]
    split {
        inputs: [x: ANY, axis_input?: ANY], outputs: [parts..: same_as(whole_and_axis(x, axis_input).0)],
        i_args: [count: usize, axis: Option<i64> = None],
        shape: {
            let (x, axis_input) = whole_and_axis(x, axis_input);
            repeat_n(equal_part_shape(x, count, axis_of(axis, axis_input)?)?, count)
        },
        gradient: split_bp(x, upstream(parts)) -> [x],
    }
    |launch| {
        let (x, axis_input) = whole_and_axis(x.spec(), axis_input.map(|input| input.spec()));
        separate(launch, &x.values("x")?, axis_of(axis, axis_input)?, parts)
    }
}

custom_op! {
    /// The gradient of `split`: `gs` joined again. Their shapes tell the axis.
    split_bp {
        inputs: [x: ANY, gs..: FLOATS], outputs: [dx: same_as(gs)],
        i_args: [count: usize, axis: Option<i64> = None],
        shape: require_count(gs, count).and(check_leading_parts(x, gs)).map(|()| x)?, shape_only: [x],
    }
    |launch| rejoin(launch, gs, dx)
}

/// A single value before an array that has axes is the axis.
fn whole_and_axis<'a>(
    first: SpecRef<'a>,
    second: Option<SpecRef<'a>>,
) -> (SpecRef<'a>, Option<SpecRef<'a>>) {
    match second {
        Some(second) if first.len() == 1 && second.rank() > 0 => (second, Some(first)),
        _ => (first, second),
    }
}

fn axis_of(argument: Option<i64>, input: Option<SpecRef>) -> Result<i64, ArrayError> {
    argument.map(Ok).or_else(|| input.map(axis_in)).unwrap_or(Ok(0))
}

custom_op! {
    /// Successive parts of `x` that have `sizes` along `axis`. One size may be −1, for what is left.
    ///
    /// Where `sizes` or `axis` is an input, the results' shapes depend on its values.
    #[doc(alias("split_with_sizes", "Split"))]
    split_v {
        inputs: [x: ANY, sizes?: INTEGERS, axis?: INTEGERS], outputs: [parts..: same_as(x)],
        i_args: [axis or input = 0, sizes or input: [i64]],
        shape: Each(part_shapes(x, sizes.as_deref().map_err(Clone::clone)?, axis?)?),
        gradient: split_v_bp(x, upstream(parts)) -> [x],
    }
    |launch| separate(launch, x, axis, parts)
}

custom_op! {
    /// The gradient of `split_v`: `gs` joined again, and 0 for whatever the parts left over.
    ///
    /// Their shapes tell the axis and the sizes.
    split_v_bp {
        inputs: [x: ANY, gs..: FLOATS], outputs: [dx: same_as(gs)], i_args: [axis = 0, sizes: [i64] = []],
        shape: check_leading_parts(x, gs).map(|()| x)?, shape_only: [x],
    }
    |launch| rejoin(launch, gs, dx)
}

custom_op! {
    /// The slices of `x` at each index along `axis`, without that axis.
    #[doc(alias("unbind"))]
    unstack {
        inputs: [x: ANY], outputs: [slices..: same_as(x)], i_args: [axis = 0],
        shape: unstacked_shape(x, axis).map(|(shape, count)| repeat_n(shape, count))?,
        gradient: stack(upstream(slices)) -> [x], synonyms: [unpack],
    }
    |launch| separate(launch, x, axis, slices)
}

custom_op! {
    /// The blocks of `x` that span `axes`, one for each index of its other axes, in row-major order.
    tear {
        inputs: [x: ANY], outputs: [blocks..: same_as(x)], i_args: [axes: [i64]],
        shape: torn_shape(x, &axes).map(|(shape, count)| repeat_n(shape, count))?, gradient: tear_bp,
    }
    |launch| slicing::tear(launch, x, &axes, blocks)
}

custom_op! {
    /// The gradient of `tear`: each of `gs` in the place of its block.
    tear_bp {
        inputs: [x: ANY, gs..: FLOATS], outputs: [dx: same_as(gs)], i_args: [axes: [i64]],
        shape: {
            let (block, count) = torn_shape(x, &axes)?;
            require_count(gs, count)?;
            gs.iter().try_for_each(|g| g.require_shape("each of gs", &block)).map(|()| x)?
        },
        shape_only: [x],
    }
    |launch| slicing::mend(launch, gs, &axes, dx)
}

fn require_count(gs: &[SpecRef], count: usize) -> Result<(), ArrayError> {
    require_shape!(gs.len() == count, "gs must be {count} arrays, but is {}", gs.len());
    Ok(())
}
