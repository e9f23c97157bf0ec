//! Segments whose slices are adjacent.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::segments::{Segments, Statistic};
use nd4rs_loops::copy;

custom_op! {
    /// The sum of each segment, and 0 for an empty one.
    ///
    /// `ids` numbers the slices of `x` along its first axis, and must be sorted. The result's
    /// shape depends on its values: there are segments up to the last.
    segment_sum {
        inputs: [x: ANY, ids: INTEGERS], outputs: [z: same_as(x)],
        shape: Segments::Sorted.shape(x, ids)?, gradient: segment_sum_bp,
    }
    |launch| Statistic::Sum.forward(launch, Segments::Sorted, x, ids, z)
}

custom_op! {
    /// For each slice of `x`, the `g` of its segment.
    segment_sum_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS], outputs: [dx: same_as(g), dids: same_as(ids)],
        shape: Segments::Sorted.check_gradient(x, ids, g).map(|()| (x, ids))?,
        skippable: [dids], shape_only: [x],
    }
    |launch| {
        Statistic::Sum.backward(launch, Segments::Sorted, x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}

custom_op! {
    /// The mean of each segment, and 0 for an empty one.
    ///
    /// `ids` numbers the slices of `x` along its first axis, and must be sorted. The result's
    /// shape depends on its values: there are segments up to the last.
    segment_mean {
        inputs: [x: ANY, ids: INTEGERS], outputs: [z: float_of(x)],
        shape: Segments::Sorted.shape(x, ids)?, gradient: segment_mean_bp,
    }
    |launch| Statistic::Mean.forward(launch, Segments::Sorted, x, ids, z)
}

custom_op! {
    /// For each slice of `x`, the `g` of its segment over that segment's length.
    segment_mean_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS], outputs: [dx: same_as(g), dids: same_as(ids)],
        shape: Segments::Sorted.check_gradient(x, ids, g).map(|()| (x, ids))?,
        skippable: [dids], shape_only: [x],
    }
    |launch| {
        Statistic::Mean.backward(launch, Segments::Sorted, x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}

custom_op! {
    /// The product of each segment, and 1 for an empty one.
    ///
    /// `ids` numbers the slices of `x` along its first axis, and must be sorted. The result's
    /// shape depends on its values: there are segments up to the last.
    segment_prod {
        inputs: [x: ANY, ids: INTEGERS], outputs: [z: same_as(x)],
        shape: Segments::Sorted.shape(x, ids)?, gradient: segment_prod_bp,
    }
    |launch| Statistic::Product.forward(launch, Segments::Sorted, x, ids, z)
}

custom_op! {
    /// For each slice of `x`, the `g` of its segment times the other factors.
    segment_prod_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS], outputs: [dx: same_as(g), dids: same_as(ids)],
        shape: Segments::Sorted.check_gradient(x, ids, g).map(|()| (x, ids))?, skippable: [dids],
    }
    |launch| {
        Statistic::Product.backward(launch, Segments::Sorted, x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}

custom_op! {
    /// The largest values of each segment, and 0 for an empty one.
    ///
    /// `ids` numbers the slices of `x` along its first axis, and must be sorted. The result's
    /// shape depends on its values: there are segments up to the last.
    segment_max {
        inputs: [x: ANY, ids: INTEGERS], outputs: [z: same_as(x)],
        shape: Segments::Sorted.shape(x, ids)?, gradient: segment_max_bp,
    }
    |launch| Statistic::Max.forward(launch, Segments::Sorted, x, ids, z)
}

custom_op! {
    /// `g` for each value that is the largest of its segment, ties included, and else 0.
    segment_max_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS], outputs: [dx: same_as(g), dids: same_as(ids)],
        shape: Segments::Sorted.check_gradient(x, ids, g).map(|()| (x, ids))?, skippable: [dids],
    }
    |launch| {
        Statistic::Max.backward(launch, Segments::Sorted, x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}

custom_op! {
    /// The smallest values of each segment, and 0 for an empty one.
    ///
    /// `ids` numbers the slices of `x` along its first axis, and must be sorted. The result's
    /// shape depends on its values: there are segments up to the last.
    segment_min {
        inputs: [x: ANY, ids: INTEGERS], outputs: [z: same_as(x)],
        shape: Segments::Sorted.shape(x, ids)?, gradient: segment_min_bp,
    }
    |launch| Statistic::Min.forward(launch, Segments::Sorted, x, ids, z)
}

custom_op! {
    /// `g` for each value that is the smallest of its segment, ties included, and else 0.
    segment_min_bp {
        inputs: [x: ANY, ids: INTEGERS, g: FLOATS], outputs: [dx: same_as(g), dids: same_as(ids)],
        shape: Segments::Sorted.check_gradient(x, ids, g).map(|()| (x, ids))?, skippable: [dids],
    }
    |launch| {
        Statistic::Min.backward(launch, Segments::Sorted, x, ids, g, dx)?;
        dids.map_or(Ok(()), |dids| copy(launch, ids, dids))
    }
}
