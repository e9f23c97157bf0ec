//! Evenly spaced parts of an array.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::slicing::{Masks, Ranges, Selection};

use crate::known::check_upstream;

custom_op! {
    /// Along each axis of `x`, `size` indices from `begin` on. A size of −1 takes all that remain.
    ///
    /// Where `begin` and `size` are inputs, the result's shape depends on their values.
    slice {
        inputs: [x: ANY, begin?: NUMERIC, size?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [begin or input: [i64], size or input: [i64]],
        shape: Selection::block(x, &begin?, &size?)?.shape(),
        view: |x| Selection::block(x.spec(), &begin, &size)?.view(x)?,
        zero_gradient: [begin, size], gradient: slice_bp(x, begin, size, upstream(z)) -> [x],
    }
    |launch| Selection::block(x.spec(), &begin, &size)?.read(launch, x, z)
}

custom_op! {
    /// `g` where `slice` takes its values from, and 0 elsewhere.
    slice_bp {
        inputs: [x: ANY, begin?: NUMERIC, size?: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [begin or input: [i64], size or input: [i64]],
        shape: check_upstream(g, || Ok(Selection::block(x, &begin?, &size?)?.shape())).map(|()| x)?,
        shape_only: [x],
    }
    |launch| Selection::block(x.spec(), &begin, &size)?.spread(launch, g, dx)
}

custom_op! {
    /// NumPy's `x[begin[0]:end[0]:strides[0], …]`. With no `strides`, each is 1.
    ///
    /// A negative bound counts from the end, bounds are clamped, and axes that are left are taken
    /// whole. Bit `i` of a mask changes entry `i`: `begin_mask` and `end_mask` leave a bound open,
    /// `ellipsis_mask` makes it `...`, `new_axis_mask` a new axis of length 1, and `shrink_axis_mask`
    /// the single index `begin[i]`, which drops its axis. Where the lists are inputs, the result's
    /// shape depends on their values.
    #[doc(alias("Slice"))]
    strided_slice {
        inputs: [x: ANY, begin?: NUMERIC, end?: NUMERIC, strides?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [
            begin_mask = 0, ellipsis_mask = 0, end_mask = 0, new_axis_mask = 0, shrink_axis_mask = 0,
            begin or input: [i64], end or input: [i64], strides or input: [i64] = [],
        ],
        shape: {
            let masks = Masks { begin_mask, ellipsis_mask, end_mask, new_axis_mask, shrink_axis_mask };
            Selection::strided(x, Ranges { begin: &begin?, end: &end?, strides: &strides? }, masks)?.shape()
        },
        view: |x| {
            let masks = Masks { begin_mask, ellipsis_mask, end_mask, new_axis_mask, shrink_axis_mask };
            Selection::strided(x.spec(), Ranges { begin: &begin, end: &end, strides: &strides }, masks)?.view(x)?
        },
        zero_gradient: [begin, end, strides],
        gradient: strided_slice_bp(x, upstream(z), begin, end, strides) -> [x],
        synonyms: [stridedslice],
    }
    |launch| {
        let masks = Masks { begin_mask, ellipsis_mask, end_mask, new_axis_mask, shrink_axis_mask };
        let ranges = Ranges { begin: &begin, end: &end, strides: &strides };
        Selection::strided(x.spec(), ranges, masks)?.read(launch, x, z)
    }
}

custom_op! {
    /// `g` where `strided_slice` takes its values from, and 0 elsewhere.
    strided_slice_bp {
        inputs: [x: ANY, g: FLOATS, begin?: NUMERIC, end?: NUMERIC, strides?: NUMERIC], outputs: [dx: same_as(g)],
        i_args: [
            begin_mask = 0, ellipsis_mask = 0, end_mask = 0, new_axis_mask = 0, shrink_axis_mask = 0,
            begin or input: [i64], end or input: [i64], strides or input: [i64] = [],
        ],
        shape: {
            let masks = Masks { begin_mask, ellipsis_mask, end_mask, new_axis_mask, shrink_axis_mask };
            let selection = || Selection::strided(x, Ranges { begin: &begin?, end: &end?, strides: &strides? }, masks);
            check_upstream(g, || Ok(selection()?.shape())).map(|()| x)?
        },
        shape_only: [x],
    }
    |launch| {
        let masks = Masks { begin_mask, ellipsis_mask, end_mask, new_axis_mask, shrink_axis_mask };
        let ranges = Ranges { begin: &begin, end: &end, strides: &strides };
        Selection::strided(x.spec(), ranges, masks)?.spread(launch, g, dx)
    }
}
