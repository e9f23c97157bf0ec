//! Division that rounds down, and its remainder, which has the sign of the divisor.

use std::ops::Rem;

use nd4rs_array::{ArrayError, DType, InOut, View, ViewMut};
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::math::floor_quotient;
use nd4rs_loops::{formula, formula_type, zip_many, zip_values};

use super::division::{Divisor, refuse_zero};
use super::gives_floats;

/// Whether a truncated division with this remainder has rounded up.
#[inline]
fn has_rounded_up<T: PartialOrd + Default>(remainder: T, divisor: T) -> bool {
    let zero = T::default();
    remainder != zero && (remainder < zero) != (divisor < zero)
}

/// It is exact for floats too, however large the quotient.
fn remainder(
    launch: &LaunchContext,
    x_z: InOut,
    y: &View,
    divisor: Divisor,
) -> Result<(), ArrayError> {
    macro_rules! floored {
        ($type:ty, $truncated:path, $zero:expr) => {
            move |x: $type, y: $type| {
                let (dividend, divisor) = if let Divisor::Y = divisor { (x, y) } else { (y, x) };
                let rest = $truncated(dividend, divisor);
                match rest == <$type>::default() {
                    true => $zero(divisor),
                    false if has_rounded_up(rest, divisor) => rest + divisor,
                    false => rest,
                }
            }
        };
    }
    if !gives_floats(&x_z) {
        refuse_zero(launch, &x_z, y, divisor)?;
        return zip_integers!(launch, x_z, y, |T| floored!(T, T::wrapping_rem, |_| 0));
    }
    match formula_type([x_z.input_spec().dtype(), y.dtype()]) {
        DType::F64 => zip_values(launch, x_z, y, floored!(f64, Rem::rem, |y| 0_f64.copysign(y))),
        _ => zip_values(launch, x_z, y, floored!(f32, Rem::rem, |y| 0_f32.copysign(y))),
    }
}

/// The gradients of `x − y·⌊x / y⌋`.
fn remainder_gradients(
    launch: &LaunchContext,
    [x, y, g]: [&View; 3],
    [dx, dy]: [&mut ViewMut; 2],
) -> Result<(), ArrayError> {
    broadcast_gradient!(@sum launch, dx, g)?;
    broadcast_gradient!(@sum launch, dy, (|g, x, y| -floor_quotient(x, y) * g))
}

broadcastable_op! {
    /// `x / y`, rounded down. It is the quotient that `floormod` leaves the remainder of: the `f64` 0.1
    /// is a little over a tenth, so 1 by that is 9.
    floordiv(ANY) -> same_as, gradient: floordiv_bp;
    |launch, x_z, y| match gives_floats(&x_z) {
        true => zip_many(launch, [x_z], [y], formula!(|x, y| floor_quotient(x, y))),
        false => {
            refuse_zero(launch, &x_z, y, Divisor::Y)?;
            zip_integers!(launch, x_z, y, |T| |x: T, y: T| x.wrapping_div(y) - T::from(has_rounded_up(x.wrapping_rem(y), y)))
        }
    }
}

broadcast_gradient! {
    /// The gradients of `floordiv`, which are 0.
    floordiv_bp(ANY; x, y, g) { dx: 0, dy: 0 }
}

broadcastable_op! {
    /// `x − y·⌊x / y⌋`, which has the sign of `y`.
    floormod(ANY) -> same_as, gradient: floormod_bp;
    |launch, x_z, y| remainder(launch, x_z, y, Divisor::Y)
}

broadcast_gradient! {
    /// The gradients of `floormod`.
    floormod_bp(ANY; x, y, g) |launch, dx, dy| remainder_gradients(launch, [x, y, g], [dx, dy])
}

broadcastable_op! {
    /// The same as `floormod`.
    mod(ANY) -> same_as, gradient: mod_bp;
    |launch, x_z, y| remainder(launch, x_z, y, Divisor::Y)
}

broadcast_gradient! {
    /// The gradients of `mod`.
    mod_bp(ANY; x, y, g) |launch, dx, dy| remainder_gradients(launch, [x, y, g], [dx, dy])
}

broadcastable_op! {
    /// `y − x·⌊y / x⌋`, which has the sign of `x`.
    reversemod(ANY) -> same_as, gradient: reversemod_bp;
    |launch, x_z, y| remainder(launch, x_z, y, Divisor::X)
}

broadcast_gradient! {
    /// The gradients of `reversemod`.
    reversemod_bp(ANY; x, y, g) |launch, dx, dy| remainder_gradients(launch, [y, x, g], [dy, dx])
}
