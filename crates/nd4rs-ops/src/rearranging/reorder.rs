//! The same values in another order.

use nd4rs_array::{InOut, View};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::rearranging::{self, Roll, Sequences, reversed_axes};

use crate::known::check_if_known;

custom_op! {
    /// `x` backwards along each of `axes`. With none, it is `x`.
    #[doc(alias("flip"))]
    reverse {
        inputs: [x: ANY, axes?: INTEGERS], outputs: [z: same_as(x)], i_args: [axes or input: [i64] = []],
        shape: check_if_known(|| reversed_axes(x, &axes?)).map(|()| x)?, in_place: [x -> z as x_z],
        gradient: reverse_bp(x, axes, upstream(z)) -> [x], synonyms: [reverse_v2],
    }
    |launch| rearranging::reverse(launch, x_z, &axes)
}

custom_op! {
    /// `g` backwards along each of `axes`.
    reverse_bp {
        inputs: [x: ANY, axes?: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)], i_args: [axes or input: [i64] = []],
        shape: check_if_known(|| g.require_shape("g", x.shape()).and_then(|()| reversed_axes(x, &axes?))).map(|()| x)?,
        in_place: [g -> dx as g_dx],
        shape_only: [x],
    }
    |launch| rearranging::reverse(launch, g_dx, &axes)
}

custom_op! {
    /// For each index `i` along `batch_axis`, `x` with its first `lengths[i]` slices along
    /// `sequence_axis` backwards.
    reverse_sequence {
        inputs: [x: ANY, lengths: INTEGERS], outputs: [z: same_as(x)], i_args: [sequence_axis, batch_axis = 0],
        shape: Sequences::new(x, lengths, sequence_axis, batch_axis).map(|_| x)?,
        gradient: reverse_sequence(upstream(z), lengths) -> [x],
    }
    |launch| Sequences::new(x.spec(), lengths.spec(), sequence_axis, batch_axis)?.reverse(launch, x, lengths, z)
}

custom_op! {
    /// `x` moved by `shift` along each of `axes`. What passes the end comes back at the start.
    ///
    /// With no `axes`, all the values move as one vector. In place of `shift`, the input `shifts`
    /// can give one for each of `axes`.
    roll {
        inputs: [x: ANY, shifts?: INTEGERS, axes?: INTEGERS], outputs: [z: same_as(x)],
        i_args: [shift: Option<i64> = None, axes or input: [i64] = []],
        shape: check_if_known(|| Roll::new(x, shift, shifts, &axes?)).map(|()| x)?, in_place: [x -> z as x_z],
        gradient: roll_bp(x, shifts, axes, upstream(z)) -> [x],
    }
    |launch| Roll::new(x_z.input_spec(), shift, shifts.map(|shifts| shifts.spec()), &axes)?.apply(launch, x_z)
}

custom_op! {
    /// The gradient of `roll`: `g` moved the other way.
    roll_bp {
        inputs: [x: ANY, shifts?: INTEGERS, axes?: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [shift: Option<i64> = None, axes or input: [i64] = []],
        shape: {
            g.require_shape("g", x.shape())?;
            check_if_known(|| Roll::new(x, shift, shifts, &axes?)).map(|()| x)?
        },
        shape_only: [x],
    }
    |launch| Roll::new(x.spec(), shift, shifts.map(View::spec), &axes)?.inverse().apply(launch, InOut::new(g, dx))
}
