//! Arrays that mark places along a new axis.

use nd4rs_declarable::custom_op;
use nd4rs_helpers::creation::{self, OneHot};

use super::require_single;
use crate::known::check_upstream;

custom_op! {
    /// `on_value` at each of `indices` along a new `axis` of length `depth`, and `off_value` elsewhere.
    ///
    /// An index out of range gives a lane that is all `off_value`.
    onehot {
        inputs: [indices: ANY, depth?: NUMERIC, on_value?: NUMERIC, off_value?: NUMERIC], outputs: [z: of(dtype)],
        t_args: [on_value or input = 1.0, off_value or input = 0.0], i_args: [axis = -1, depth or input: usize],
        d_args: [dtype = DType::F32],
        shape: creation::one_hot_shape(indices, axis, depth?)?,
        zero_gradient: [indices, depth],
        gradient: onehot_bp(indices, depth, on_value, off_value, upstream(z)) -> [on_value, off_value],
    }
    |launch| OneHot { axis, on: on_value, off: off_value }.apply(launch, indices, z)
}

custom_op! {
    /// The gradients of `onehot` for its inputs `on_value` and `off_value`: the sum of `g` over the
    /// places of each.
    onehot_bp {
        inputs: [indices: ANY, depth?: NUMERIC, on_value: NUMERIC, off_input?: NUMERIC, g: FLOATS],
        outputs: [don_value: same_as(g), doff_value?: same_as(g)],
        t_args: [off_value = 0.0], i_args: [axis = -1, depth or input: usize], d_args: [dtype = DType::F32],
        shape: {
            check_upstream(g, || creation::one_hot_shape(indices, axis, depth?))?;
            (require_single("on_value", on_value)?, off_input.map(|off| require_single("off_value", off)).transpose()?)
        },
        skippable: [don_value, doff_value], shape_only: [on_value, off_input],
    }
    |launch| {
        OneHot { axis, on: 1.0, off: 0.0 }.sum_where_set(launch, indices, g, don_value)?;
        OneHot { axis, on: 0.0, off: 1.0 }.sum_where_set(launch, indices, g, doff_value)
    }
}

custom_op! {
    /// For each of `lengths`, a row that is true in its first so many places.
    ///
    /// The rows have `width` places, or those of the longest if that is more, so the result's shape
    /// depends on the values.
    sequence_mask {
        inputs: [lengths: INTEGERS, width?: INTEGERS], outputs: [z: of(dtype)],
        i_args: [width or input: usize = 0, dtype or d: DType = DType::Bool],
        shape: creation::sequence_mask_shape(lengths, width?)?,
    }
    |launch| creation::sequence_mask(launch, lengths, z)
}
