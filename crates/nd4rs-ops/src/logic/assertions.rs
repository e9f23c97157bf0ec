//! Ops that pass an array on, unless its values are wrong.

use nd4rs_array::{ArrayError, Element, InOut, Scalar, ViewMut};
use nd4rs_declarable::op;
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{Fold, mutable_copy, reduce_values};

op! {
    /// A copy of `x`, or an error if any of its values is false.
    Assert {
        inputs: [x: ANY], outputs: [z: same_as(x)], in_place: [x -> z as x_z],
        gradient: check_numerics_bp(x, upstream(z)) -> [x],
    }
    |launch| pass_on(launch, x_z, |value: bool| value, "")
}

op! {
    /// A copy of `x`, or an error if any of its values is infinite or NaN.
    ///
    /// The error ends with `message`, which is the bytes of a text.
    check_numerics {
        inputs: [x: FLOATS, message?: TypeSet::of(&[U8])], outputs: [z: same_as(x)], in_place: [x -> z as x_z],
        gradient: check_numerics_bp(x, message, upstream(z)) -> [x],
    }
    |launch| {
        let message = message.map(|bytes| bytes.to_vec::<u8>()).transpose()?.unwrap_or_default();
        let message = String::from_utf8_lossy(&message);
        match x_z.input_spec().dtype() {
            DType::F64 => pass_on(launch, x_z, f64::is_finite, &message),
            _ => pass_on(launch, x_z, f32::is_finite, &message),
        }
    }
}

op! {
    /// The gradient of `check_numerics` and of `Assert`: a copy of `g`, which is not checked.
    check_numerics_bp {
        inputs: [x: ANY, message?: TypeSet::of(&[U8]), g: FLOATS], outputs: [dx: same_as(g)],
        in_place: [g -> dx as g_dx], view: |g| g.clone(), shape_only: [x, message],
    }
    |launch| mutable_copy(launch, g_dx).map(drop)
}

fn pass_on<T: Element>(
    launch: &LaunchContext,
    x_z: InOut,
    is_right: impl Fn(T) -> bool + Copy + Sync,
    message: &str,
) -> Result<(), ArrayError> {
    let (x, mut all) = (x_z.input_spec().values("x")?, [true]);
    reduce_values(launch, Fold::Min, &x, &mut ViewMut::from_slice(&mut all, [])?, is_right)?;
    let is_wrong = |(_, value): &(usize, Scalar)| !is_right(T::from_scalar(*value));
    if let Some((at, value)) = (!all[0]).then(|| x.scalars().enumerate().find(is_wrong)).flatten() {
        let separator = if message.is_empty() { "" } else { ": " };
        return Err(ArrayError::Value(format!("value {at} of x is {value}{separator}{message}")));
    }
    mutable_copy(launch, x_z).map(drop)
}
