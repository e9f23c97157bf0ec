//! Reductions of the slices that share a number.
//!
//! `ids` has a number for each slice of `x` along its first axis, and slice `k` of the result is
//! reduced from those whose number is `k`. A gradient op also returns a copy of `ids`.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_array::{ArrayError, SpecRef, View, ViewMut};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::segments::{Segments, Statistic};
use nd4rs_loops::copy;

macro_rules! sorted {
    ($(
        $(#[doc = $doc:expr])*
        $name:ident -> $rule:ident = $statistic:ident;
        $(#[doc = $gradient_doc:expr])*
        $gradient:ident;
    )*) => {$(
        custom_op! {
            $(#[doc = $doc])*
            ///
            /// `ids` numbers the slices of `x` along its first axis, and must be sorted. The result's
            /// shape depends on its values: there are segments up to the last.
            $name {
                inputs: [x: ANY, ids: INTEGERS], outputs: [z: $rule(x)],
                shape: Segments::Sorted.shape(x, ids)?, gradient: $gradient,
            }
            |launch| Statistic::$statistic.forward(launch, Segments::Sorted, x, ids, z)
        }

        custom_op! {
            $(#[doc = $gradient_doc])*
            $gradient {
                inputs: [x: ANY, ids: INTEGERS, g: FLOATS], outputs: [dx: same_as(g), dids: same_as(ids)],
                shape: Segments::Sorted.check_gradient(x, ids, g).map(|()| (x, ids))?,
            }
            |launch| backward(launch, Statistic::$statistic, Segments::Sorted, [x, ids, g], dx, dids)
        }
    )*};
}

macro_rules! unsorted {
    ($(
        $(#[doc = $doc:expr])*
        $name:ident -> $rule:ident = $statistic:ident;
        $(#[doc = $gradient_doc:expr])*
        $gradient:ident;
    )*) => {$(
        custom_op! {
            $(#[doc = $doc])*
            ///
            /// `ids` numbers the slices of `x` along its first axis, in any order, and below
            /// `num_segments`. As an input, that must have a known value.
            $name {
                inputs: [x: ANY, ids: INTEGERS, num_segments?: NUMERIC], outputs: [z: $rule(x)],
                i_args: [num_segments or input: usize],
                shape: Segments::Unsorted(num_segments?).shape(x, ids)?,
                gradient: $gradient(x, ids, upstream(z), num_segments) -> [x, ids],
            }
            |launch| Statistic::$statistic.forward(launch, Segments::Unsorted(num_segments), x, ids, z)
        }

        custom_op! {
            $(#[doc = $gradient_doc])*
            ///
            /// `num_segments` and `count`, where they are given, are the length of the first axis of `g`.
            $gradient {
                inputs: [x: ANY, ids: INTEGERS, g: FLOATS, count?: NUMERIC],
                outputs: [dx: same_as(g), dids: same_as(ids)],
                i_args: [num_segments: Option<usize> = None],
                shape: check_unsorted(x, ids, g, count, num_segments).map(|()| (x, ids))?,
            }
            |launch| backward(launch, Statistic::$statistic, Segments::of_gradient(g.spec()), [x, ids, g], dx, dids)
        }
    )*};
}

sorted! {
    /// The sum of each segment, and 0 for an empty one.
    segment_sum -> same_as = Sum;
    /// For each slice of `x`, the `g` of its segment.
    segment_sum_bp;
    /// The mean of each segment, and 0 for an empty one.
    segment_mean -> float_of = Mean;
    /// For each slice of `x`, the `g` of its segment over that segment's length.
    segment_mean_bp;
    /// The product of each segment, and 1 for an empty one.
    segment_prod -> same_as = Product;
    /// For each slice of `x`, the `g` of its segment times the other factors.
    segment_prod_bp;
    /// The largest values of each segment, and 0 for an empty one.
    segment_max -> same_as = Max;
    /// `g` for each value that is the largest of its segment, ties included, and else 0.
    segment_max_bp;
    /// The smallest values of each segment, and 0 for an empty one.
    segment_min -> same_as = Min;
    /// `g` for each value that is the smallest of its segment, ties included, and else 0.
    segment_min_bp;
}

unsorted! {
    /// The sum of each segment, and 0 for an empty one.
    unsorted_segment_sum -> same_as = Sum;
    /// For each slice of `x`, the `g` of its segment.
    unsorted_segment_sum_bp;
    /// The mean of each segment, and 0 for an empty one.
    unsorted_segment_mean -> float_of = Mean;
    /// For each slice of `x`, the `g` of its segment over that segment's length.
    unsorted_segment_mean_bp;
    /// The sum of each segment over the square root of its length, and 0 for an empty one.
    unsorted_segment_sqrt_n -> float_of = SqrtN;
    /// For each slice of `x`, the `g` of its segment over the square root of that segment's length.
    unsorted_segment_sqrt_n_bp;
    /// The product of each segment, and 1 for an empty one.
    unsorted_segment_prod -> same_as = Product;
    /// For each slice of `x`, the `g` of its segment times the other factors.
    unsorted_segment_prod_bp;
    /// The largest values of each segment. An empty one gives minus the type's largest finite value,
    /// or 0 in an unsigned type.
    unsorted_segment_max -> same_as = Max;
    /// `g` for each value that is the largest of its segment, ties included, and else 0.
    unsorted_segment_max_bp;
    /// The smallest values of each segment. An empty one gives the type's largest finite value.
    unsorted_segment_min -> same_as = Min;
    /// `g` for each value that is the smallest of its segment, ties included, and else 0.
    unsorted_segment_min_bp;
}

fn backward(
    launch: &LaunchContext,
    statistic: Statistic,
    segments: Segments,
    [x, ids, g]: [&View; 3],
    dx: &mut ViewMut,
    dids: &mut ViewMut,
) -> Result<(), ArrayError> {
    statistic.backward(launch, segments, [x, ids, g], dx)?;
    copy(launch, ids, dids)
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
