//! Updates of slices at their indices.

use nd4rs_array::{InOut, Shape, View};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::indexing::Indexed::{ByFirstAxis, ByTuples};
use nd4rs_helpers::indexing::scatter;
use nd4rs_loops::Combine::{Add, Divide, Max, Min, Multiply, Subtract};

macro_rules! scatter_ops {
    ($(
        $(#[doc = $doc:expr])*
        $name:ident($types:ident, $indexed:ident) = $combine:expr $(, synonyms: $synonyms:tt)?;
    )*) => {$(
        custom_op! {
            $(#[doc = $doc])*
            ///
            /// `updates` has a slice for each one that `indices` names, and they apply in order. In
            /// place, only those slices of `x` are touched.
            $name {
                inputs: [x: $types, indices: INTEGERS, updates: $types], outputs: [z: same_as(x, updates)],
                b_args: [lock = true, check_indices = true],
                shape: $indexed.check(x.shape(), indices, updates).map(|()| x)?,
                in_place: [x -> z as x_z], $(synonyms: $synonyms,)?
            }
            |launch| scatter(launch, $combine, $indexed, x_z, indices, updates)
        }
    )*};
}

scatter_ops! {
    /// `x` with `x[indices[i]] += updates[i]`, along its first axis.
    scatter_add(NUMERIC, ByFirstAxis) = Some(Add), synonyms: [ScatterAdd];
    /// `x` with `x[indices[i]] -= updates[i]`, along its first axis.
    scatter_sub(NUMERIC, ByFirstAxis) = Some(Subtract), synonyms: [ScatterSub];
    /// `x` with `x[indices[i]] *= updates[i]`, along its first axis.
    scatter_mul(NUMERIC, ByFirstAxis) = Some(Multiply), synonyms: [ScatterMul];
    /// `x` with `x[indices[i]] /= updates[i]`, along its first axis. Integers round towards zero.
    scatter_div(NUMERIC, ByFirstAxis) = Some(Divide), synonyms: [ScatterDiv];
    /// `x` with `x[indices[i]]` raised to at least `updates[i]`, along its first axis.
    scatter_max(NUMERIC, ByFirstAxis) = Some(Max), synonyms: [ScatterMax];
    /// `x` with `x[indices[i]]` lowered to at most `updates[i]`, along its first axis.
    scatter_min(NUMERIC, ByFirstAxis) = Some(Min), synonyms: [ScatterMin];
    /// `x` with `x[indices[i]] = updates[i]`, along its first axis. The last of repeated indices wins.
    scatter_upd(ANY, ByFirstAxis) = None, synonyms: [ScatterUpdate];
    /// `scatter_add` at the tuples along the last axis of `indices`, which index the first axes of `x`.
    scatter_nd_add(NUMERIC, ByTuples) = Some(Add);
    /// `scatter_sub` at the tuples along the last axis of `indices`, which index the first axes of `x`.
    scatter_nd_sub(NUMERIC, ByTuples) = Some(Subtract);
    /// `scatter_upd` at the tuples along the last axis of `indices`, which index the first axes of `x`.
    scatter_nd_update(ANY, ByTuples) = None;
}

custom_op! {
    /// `scatter_nd_add` into zeros of `shape`. As an input, `shape` must have known values.
    scatter_nd {
        inputs: [indices: INTEGERS, updates: NUMERIC, shape?: INTEGERS], outputs: [z: same_as(updates)],
        i_args: [shape or input: [usize]], b_args: [lock = true, check_indices = true],
        shape: shape.and_then(|shape| ByTuples.check(&shape, indices, updates).map(|()| Shape::from(&*shape)))?,
    }
    |launch| {
        let zero = View::from_slice(&[0_u8], [])?;
        scatter(launch, Some(Add), ByTuples, InOut::new(&zero, z), indices, updates)
    }
}
