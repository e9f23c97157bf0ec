//! Segments whose slices come in any order.

use nd4rs_array::{ArrayError, SpecRef};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::segments::{Segments, Statistic};
use nd4rs_loops::copy;

custom_op! {
    /// The sum of each segment, and 0 for an empty one.
    ///
    /// `ids` numbers the slices of `x` along its first axis, in any order, and below
    /// `num_segments`. As an input, that must have a known value.
    unsorted_segment_sum {
        inputs: [x: ANY, ids: INTEGERS, num_segments?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [num_segments or input: usize],
        shape: Segments::Unsorted(num_segments?).shape(x, ids)?,
        zero_gradient: [num_segments],
        gradient: unsorted_segment_sum_bp(x, ids, upstream(z), num_segments) -> [x, ids],
    }
    |launch| Statistic::Sum.forward(launch, Segments::Unsorted(num_segments), x, ids, z)
}

custom_op! {
    /// For each slice of `x`, the `g` of its segment.
    ///
    /// `num_segments` and `count`, where they are given, are the length of the first axis of `g`.
    unsorted_segment_sum_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS, count?: NUMERIC],
        outputs: [dx: same_as(g), dids: same_as(ids)],
        i_args: [num_segments: Option<usize> = None],
        shape: check_unsorted(x, ids, g, count, num_segments).map(|()| (x, ids))?,
        skippable: [dids], shape_only: [x],
    }
    |launch| {
        Statistic::Sum.backward(launch, Segments::of_gradient(g.spec()), x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}

custom_op! {
    /// The mean of each segment, and 0 for an empty one.
    ///
    /// `ids` numbers the slices of `x` along its first axis, in any order, and below
    /// `num_segments`. As an input, that must have a known value.
    unsorted_segment_mean {
        inputs: [x: ANY, ids: INTEGERS, num_segments?: NUMERIC], outputs: [z: float_of(x)],
        i_args: [num_segments or input: usize],
        shape: Segments::Unsorted(num_segments?).shape(x, ids)?,
        zero_gradient: [num_segments],
        gradient: unsorted_segment_mean_bp(x, ids, upstream(z), num_segments) -> [x, ids],
    }
    |launch| Statistic::Mean.forward(launch, Segments::Unsorted(num_segments), x, ids, z)
}

custom_op! {
    /// For each slice of `x`, the `g` of its segment over that segment's length.
    ///
    /// `num_segments` and `count`, where they are given, are the length of the first axis of `g`.
    unsorted_segment_mean_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS, count?: NUMERIC],
        outputs: [dx: same_as(g), dids: same_as(ids)],
        i_args: [num_segments: Option<usize> = None],
        shape: check_unsorted(x, ids, g, count, num_segments).map(|()| (x, ids))?,
        skippable: [dids], shape_only: [x],
    }
    |launch| {
        Statistic::Mean.backward(launch, Segments::of_gradient(g.spec()), x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}

custom_op! {
    /// The sum of each segment over the square root of its length, and 0 for an empty one.
    ///
    /// `ids` numbers the slices of `x` along its first axis, in any order, and below
    /// `num_segments`. As an input, that must have a known value.
    unsorted_segment_sqrt_n {
        inputs: [x: ANY, ids: INTEGERS, num_segments?: NUMERIC], outputs: [z: float_of(x)],
        i_args: [num_segments or input: usize],
        shape: Segments::Unsorted(num_segments?).shape(x, ids)?,
        zero_gradient: [num_segments],
        gradient: unsorted_segment_sqrt_n_bp(x, ids, upstream(z), num_segments) -> [x, ids],
    }
    |launch| Statistic::SqrtN.forward(launch, Segments::Unsorted(num_segments), x, ids, z)
}

custom_op! {
    /// For each slice of `x`, the `g` of its segment over the square root of that segment's length.
    ///
    /// `num_segments` and `count`, where they are given, are the length of the first axis of `g`.
    unsorted_segment_sqrt_n_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS, count?: NUMERIC],
        outputs: [dx: same_as(g), dids: same_as(ids)],
        i_args: [num_segments: Option<usize> = None],
        shape: check_unsorted(x, ids, g, count, num_segments).map(|()| (x, ids))?,
        skippable: [dids], shape_only: [x],
    }
    |launch| {
        Statistic::SqrtN.backward(launch, Segments::of_gradient(g.spec()), x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}

custom_op! {
    /// The product of each segment, and 1 for an empty one.
    ///
    /// `ids` numbers the slices of `x` along its first axis, in any order, and below
    /// `num_segments`. As an input, that must have a known value.
    unsorted_segment_prod {
        inputs: [x: ANY, ids: INTEGERS, num_segments?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [num_segments or input: usize],
        shape: Segments::Unsorted(num_segments?).shape(x, ids)?,
        zero_gradient: [num_segments],
        gradient: unsorted_segment_prod_bp(x, ids, upstream(z), num_segments) -> [x, ids],
    }
    |launch| Statistic::Product.forward(launch, Segments::Unsorted(num_segments), x, ids, z)
}

custom_op! {
    /// For each slice of `x`, the `g` of its segment times the other factors.
    ///
    /// `num_segments` and `count`, where they are given, are the length of the first axis of `g`.
    unsorted_segment_prod_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS, count?: NUMERIC],
        outputs: [dx: same_as(g), dids: same_as(ids)],
        i_args: [num_segments: Option<usize> = None],
        shape: check_unsorted(x, ids, g, count, num_segments).map(|()| (x, ids))?, skippable: [dids],
    }
    |launch| {
        Statistic::Product.backward(launch, Segments::of_gradient(g.spec()), x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}

custom_op! {
    /// The largest values of each segment. An empty one gives minus the type's largest finite value,
    /// or 0 in an unsigned type.
    ///
    /// `ids` numbers the slices of `x` along its first axis, in any order, and below
    /// `num_segments`. As an input, that must have a known value.
    unsorted_segment_max {
        inputs: [x: ANY, ids: INTEGERS, num_segments?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [num_segments or input: usize],
        shape: Segments::Unsorted(num_segments?).shape(x, ids)?,
        zero_gradient: [num_segments],
        gradient: unsorted_segment_max_bp(x, ids, upstream(z), num_segments) -> [x, ids],
    }
    |launch| Statistic::Max.forward(launch, Segments::Unsorted(num_segments), x, ids, z)
}

custom_op! {
    /// `g` for each value that is the largest of its segment, ties included, and else 0.
    ///
    /// `num_segments` and `count`, where they are given, are the length of the first axis of `g`.
    unsorted_segment_max_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS, count?: NUMERIC],
        outputs: [dx: same_as(g), dids: same_as(ids)],
        i_args: [num_segments: Option<usize> = None],
        shape: check_unsorted(x, ids, g, count, num_segments).map(|()| (x, ids))?, skippable: [dids],
    }
    |launch| {
        Statistic::Max.backward(launch, Segments::of_gradient(g.spec()), x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}

custom_op! {
    /// The smallest values of each segment. An empty one gives the type's largest finite value.
    ///
    /// `ids` numbers the slices of `x` along its first axis, in any order, and below
    /// `num_segments`. As an input, that must have a known value.
    unsorted_segment_min {
        inputs: [x: ANY, ids: INTEGERS, num_segments?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [num_segments or input: usize],
        shape: Segments::Unsorted(num_segments?).shape(x, ids)?,
        zero_gradient: [num_segments],
        gradient: unsorted_segment_min_bp(x, ids, upstream(z), num_segments) -> [x, ids],
    }
    |launch| Statistic::Min.forward(launch, Segments::Unsorted(num_segments), x, ids, z)
}

custom_op! {
    /// `g` for each value that is the smallest of its segment, ties included, and else 0.
    ///
    /// `num_segments` and `count`, where they are given, are the length of the first axis of `g`.
    unsorted_segment_min_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS, count?: NUMERIC],
        outputs: [dx: same_as(g), dids: same_as(ids)],
        i_args: [num_segments: Option<usize> = None],
        shape: check_unsorted(x, ids, g, count, num_segments).map(|()| (x, ids))?, skippable: [dids],
    }
    |launch| {
        Statistic::Min.backward(launch, Segments::of_gradient(g.spec()), x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}

/// libnd4j's callers give the number of segments as an input and as an argument at once.
fn check_unsorted(
    x: SpecRef,
    ids: SpecRef,
    g: SpecRef,
    count: Option<SpecRef>,
    num_segments: Option<usize>,
) -> Result<(), ArrayError> {
    num_segments.map_or(Segments::of_gradient(g), Segments::Unsorted).check_gradient(x, ids, g)?;
    let Some(count) = count else { return Ok(()) };
    nd4rs_array::require_shape!(count.len() == 1, "count must have 1 value, but is {count}");
    let rows = g.shape()[0];
    match count.values("count").ok().and_then(|count| count.scalars().next()) {
        Some(value) if value.fit() != Some(rows as u64) => {
            Err(ArrayError::Value(format!("count must be {rows}, as g is {g}, but is {value}")))
        }
        _ => Ok(()),
    }
}
