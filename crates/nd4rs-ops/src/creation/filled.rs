//! Arrays of one value.

use nd4rs_array::{ArrayError, Scalar, ViewMut};
use nd4rs_declarable::{configurable_op, custom_op};
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{Fold, fill, fold};

use super::require_single;
use crate::known::check_if_known;
pub use crate::order::Order;

custom_op! {
    /// An array of `value`.
    ///
    /// Without a `dtype`, it has the type of `value`: that of an input, or else `f32`, `i32` or `bool`.
    /// An integer that needs 64 bits gets them.
    #[doc(alias("full", "ConstantOfShape"))]
    fill {
        inputs: [shape?: NUMERIC, value?: ANY], outputs: [z: of(dtype, value)],
        t_args: [value or input: Scalar, shape or input: [usize]], d_args: [dtype: Option<DType> = None],
        shape: &shape?[..], zero_gradient: [shape], gradient: fill_bp(shape, value, upstream(z)) -> [value],
    }
    |launch| fill_with(launch, z, value)
}

configurable_op! {
    /// An array of `value`, with the type and the shape of `x`.
    #[doc(alias("full_like"))]
    fill_as {
        inputs: [x: ANY, value?: ANY], outputs: [z: same_as(x)], t_args: [value or input: Scalar],
        in_place: [x -> z as x_z], shape_only: [x],
        gradient: fill_bp(value, upstream(z)) -> [value], synonyms: [filllike, fill_like],
    }
    |launch| fill_with(launch, &mut x_z.into_output(), value)
}

custom_op! {
    /// The gradient of `fill` and of `fill_as` for their input `value`: the sum of `g`.
    fill_bp {
        inputs: [shape?: NUMERIC, value: ANY, g: FLOATS], outputs: [dvalue: same_as(g)],
        t_args: [shape or input: [usize] = []], d_args: [dtype: Option<DType> = None],
        shape: {
            check_if_known(|| match &*shape? {
                [] => Ok(()),
                shape => g.require_shape("g", shape),
            })?;
            require_single("value", value)?
        },
        shape_only: [value],
    }
    |launch| fold(launch, Fold::Sum, g, &mut dvalue.view_mut().reshape([])?)
}

fn fill_with(launch: &LaunchContext, z: &mut ViewMut, value: Scalar) -> Result<(), ArrayError> {
    nd4rs_dispatch::match_dtype!(z.dtype(), T => fill(launch, z, <T as nd4rs_array::Element>::from_scalar(value)))
}

configurable_op! {
    /// Zeros in the shape of `x`, and by default in its type.
    zeros_as {
        inputs: [x: ANY], outputs: [z: of(dtype, x)], d_args: [dtype: Option<DType> = None],
        in_place: [x -> z as x_z], shape_only: [x], synonyms: [zeroslike, zeros_like],
    }
    |launch| fill(launch, &mut x_z.into_output(), 0)
}

configurable_op! {
    /// Ones in the shape of `x`, and by default in its type.
    #[doc(alias("ones_like"))]
    ones_as {
        inputs: [x: ANY], outputs: [z: of(dtype, x)], d_args: [dtype: Option<DType> = None],
        in_place: [x -> z as x_z],
        shape_only: [x],
    }
    |launch| fill(launch, &mut x_z.into_output(), 1)
}

custom_op! {
    /// Zeros of `dtype`. A new array is always row-major and zeroed, so `order` and `zeroed` have no
    /// effect.
    #[doc(alias("zeros"))]
    create {
        inputs: [shape?: INTEGERS], outputs: [z: of(dtype)],
        i_args: [order: Order = Order::Rows, dtype or d: DType, shape or input: [usize]], b_args: [zeroed = true],
        shape: &shape?[..],
    }
    |launch| fill(launch, z, 0)
}
