//! Values by their order, and distinct values.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_array::resolve_axis;
use nd4rs_declarable::custom_op;
use nd4rs_helpers::indexing::{Indexed, scatter_into_zeros};
use nd4rs_helpers::ordering::{self, Sort, count_distinct_on, count_missing_on};

use crate::known::check_upstream;

custom_op! {
    /// The values of `x` in order along `axis`, and the index that each had.
    ///
    /// NaN is the largest value, and equal values keep their order, also if `descending`.
    sort {
        inputs: [x: ANY], outputs: [values: same_as(x), indices: of(I64)],
        i_args: [axis = -1], b_args: [descending = false],
        shape: resolve_axis(axis, x.rank()).map(|_| (x, x))?,
        skippable: [values, indices], gradient: sort_bp(output(indices), upstream(values)) -> [x],
    }
    |launch| Sort { axis, descending }.run(launch, x, values, indices)
}

custom_op! {
    /// The gradient of `sort`: each of `g` goes back to its place, by the `indices` that `sort` gave.
    sort_bp {
        inputs: [indices: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [axis = -1], b_args: [descending = false],
        shape: {
            resolve_axis(axis, indices.rank())?;
            g.require_shape("g", indices.shape())?;
            g
        },
    }
    |launch| scatter_into_zeros(launch, Indexed::ByElements { axis }, indices, g, dx)
}

custom_op! {
    /// The `indices` that `sort` gives.
    argsort {
        inputs: [x: ANY], outputs: [indices: of(I64)], i_args: [axis = -1], b_args: [descending = false],
        shape: resolve_axis(axis, x.rank()).map(|_| x)?,
    }
    |launch| Sort { axis, descending }.run(launch, x, None, Some(indices))
}

custom_op! {
    /// The `k` largest values along the last axis, and their indices.
    ///
    /// They come largest first if `sorted`, and else in their order in `x`. NaN is the largest
    /// value, and a tie goes to the lower index.
    top_k {
        inputs: [x: ANY, k?: NUMERIC], outputs: [values: same_as(x), indices: of(I64)],
        i_args: [k or input: usize = 1], b_args: [sorted = true],
        shape: ordering::top_k_shape(x, k?).map(|shape| (shape.clone(), shape))?,
        zero_gradient: [k], gradient: top_k_bp(x, k, output(indices), upstream(values)) -> [x],
    }
    |launch| ordering::top_k(launch, x, k, sorted, values, indices)
}

custom_op! {
    /// The gradient of `top_k`: `g` at the `indices` that it gave, and 0 elsewhere.
    top_k_bp {
        inputs: [x: ANY, k?: NUMERIC, indices: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [k or input: usize = 1], b_args: [sorted = true],
        shape: {
            check_upstream(g, || ordering::top_k_shape(x, k?))?;
            indices.require_shape("indices", g.shape()).map(|()| x)?
        },
        shape_only: [x],
    }
    |launch| scatter_into_zeros(launch, Indexed::ByElements { axis: -1 }, indices, g, dx)
}

custom_op! {
    /// Whether each row's target is among the indices that `top_k` gives for that row of `predictions`.
    in_top_k {
        inputs: [predictions: FLOATS, targets: INTEGERS], outputs: [z: of(Bool)], i_args: [k: usize],
        shape: ordering::in_top_k_shape(predictions, targets)?,
    }
    |launch| ordering::in_top_k(launch, predictions, targets, k, z)
}

custom_op! {
    /// The value that sorting the last axis would put at `n`, or NaN if there is one.
    ///
    /// `n` counts from 0, and from the smallest value unless `reverse`.
    #[doc(alias("kthvalue"))]
    nth_element {
        inputs: [x: ANY, n?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [reverse: bool = false, n or input: usize],
        // The shape is the same for any `n`, so one that is not known counts as the least.
        shape: ordering::nth_element_shape(x, n.unwrap_or(0))?,
        zero_gradient: [n], gradient: nth_element_bp(x, n, output(z), upstream(z)) -> [x],
    }
    |launch| ordering::nth_element(launch, x, n, reverse, z)
}

custom_op! {
    /// The gradient of `nth_element`: `g` at the first place in each row of `x` that has its result `z`.
    nth_element_bp {
        inputs: [x: ANY, n?: NUMERIC, z: ANY, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [reverse: bool = false, n or input: usize],
        shape: {
            let result = ordering::nth_element_shape(x, n.unwrap_or(0))?;
            z.require_shape("z", &result).and(g.require_shape("g", &result)).map(|()| x)?
        },
    }
    |launch| ordering::nth_element_gradient(launch, x, z, g, dx)
}

custom_op! {
    /// The distinct values of `x` in the order that they first appear, and the index among them of
    /// each value of `x`, as vectors.
    ///
    /// −0 equals 0, and each NaN is distinct. The shape of `values` depends on the values of `x`.
    unique {
        inputs: [x: ANY], outputs: [values: same_as(x), indices: of(I64)],
        shape(launch): ([count_distinct_on(launch, x)?], [x.len()]),
        gradient: unique_bp(x, output(indices), upstream(values)) -> [x],
    }
    |launch| ordering::unique(launch, x, values, indices, None)
}

custom_op! {
    /// The results of `unique`, and how often each distinct value appears.
    ///
    /// The shapes of `values` and `counts` depend on the values of `x`.
    unique_with_counts {
        inputs: [x: ANY], outputs: [values: same_as(x), indices: of(I64), counts: of(I64)],
        shape(launch): count_distinct_on(launch, x).map(|count| ([count], [x.len()], [count]))?,
        gradient: unique_bp(x, output(indices), upstream(values)) -> [x],
    }
    |launch| ordering::unique(launch, x, values, indices, Some(counts))
}

custom_op! {
    /// The gradient of `unique` and of `unique_with_counts`, by the `indices` that they gave: `g` at the
    /// first place of each distinct value, and 0 at its repeats.
    unique_bp {
        inputs: [x: ANY, indices: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)],
        shape: indices.require_shape("indices", &[x.len()]).and(g.require_shape("g", &[g.len()])).map(|()| x)?,
        shape_only: [x],
    }
    |launch| ordering::unique_gradient(launch, indices, g, dx)
}

custom_op! {
    /// The values of `x` that are not in `y`, in order and with repeats, and their indices in `x`.
    ///
    /// `x` and `y` are vectors of one type. NaN equals nothing. The results' shapes depend on the values.
    listdiff {
        inputs: [x: NUMERIC, y: NUMERIC], outputs: [values: same_as(x), indices: of(I64)],
        shape(launch): count_missing_on(launch, x, y).map(|count| ([count], [count]))?,
        zero_gradient: [y], gradient: listdiff_bp(x, output(indices), upstream(values)) -> [x],
    }
    |launch| ordering::listdiff(launch, x, y, values, indices)
}

custom_op! {
    /// The gradient of `listdiff`: `g` at the `indices` that it gave, and 0 elsewhere.
    listdiff_bp {
        inputs: [x: NUMERIC, indices: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", &BY_PLACE.list_shape(x.shape(), indices)?).map(|()| x)?, shape_only: [x],
    }
    |launch| scatter_into_zeros(launch, BY_PLACE, indices, g, dx)
}

const BY_PLACE: Indexed = Indexed::ByFirstAxis { from_end: false };
