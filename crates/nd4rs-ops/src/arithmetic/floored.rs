//! Division that rounds down, and its remainder, which has the sign of the divisor.

use nd4rs_array::{ArrayError, DType, InOut, View, ViewMut};
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{formula, work_type, zip_many, zip_values};

use super::by_type;
use super::division::{Divisor, divide_integers};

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
        ($type:ty, $truncated:path) => {
            move |x: $type, y: $type| {
                let (dividend, divisor) = if let Divisor::Y = divisor { (x, y) } else { (y, x) };
                let rest = $truncated(dividend, divisor);
                if has_rounded_up(rest, divisor) { rest + divisor } else { rest }
            }
        };
    }
    by_type!(x_z,
        floats: match work_type([x_z.input_spec().dtype(), y.dtype()]) {
            DType::F64 => zip_values(launch, x_z, y, floored!(f64, std::ops::Rem::rem)),
            _ => zip_values(launch, x_z, y, floored!(f32, std::ops::Rem::rem)),
        },
        integers: |T| divide_integers(launch, x_z, y, divisor, floored!(T, T::wrapping_rem)),
    )
}

/// The gradients of `x − y·⌊x / y⌋`.
fn remainder_gradients(
    launch: &LaunchContext,
    [x, y, g]: [&View; 3],
    [dx, dy]: [&mut ViewMut; 2],
) -> Result<(), ArrayError> {
    broadcast_gradient!(@sum launch, dx, g)?;
    broadcast_gradient!(@sum launch, dy, (|g, x, y| -(x / y).floor() * g))
}

broadcastable_op! {
    /// `x / y`, rounded down. The quotient of floats is first rounded to their type, so 1 by 0.1 is 10.
    floordiv(ANY) -> same_as, gradient: floordiv_bp;
    |launch, x_z, y| by_type!(x_z,
        floats: zip_many(launch, [x_z], [y], formula!(|x, y| (x / y).floor())),
        integers: |T| divide_integers(launch, x_z, y, Divisor::Y, |x: T, y| {
            x.wrapping_div(y) - T::from(has_rounded_up(x.wrapping_rem(y), y))
        }),
    )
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
