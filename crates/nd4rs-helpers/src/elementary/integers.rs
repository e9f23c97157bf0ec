//! What the elementary ops that keep their type do with integers. Results wrap, and a bool is a `u8`.

use nd4rs_array::{ArrayError, DType, InOut, View, ViewMut};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, formula, map_values, mutable_copy, reduce, zip_values};

use crate::Result;

macro_rules! functions {
    ($($(#[doc = $doc:expr])* $name:ident: |$x:ident: $T:ident| $value:expr;)*) => {$(
        $(#[doc = $doc])*
        pub fn $name(launch: &LaunchContext, x_z: InOut) -> Result {
            match_dtype!(x_z.output_spec().dtype(), $T in INTEGERS => map_values(launch, x_z, |$x: $T| $value), _ => {
                type $T = u8;
                map_values(launch, x_z, |$x: $T| $value)
            })
        }
    )*};
}

functions! {
    /// `|x|`.
    abs: |x: T| if x > 0 { x } else { x.wrapping_neg() };
    /// −1, 0 or 1.
    sign: |x: T| x.cmp(&0) as T;
    /// `−x`.
    neg: |x: T| x.wrapping_neg();
    /// `x²`.
    square: |x: T| x.wrapping_mul(x);
}

/// `x`, which is what every rounding gives.
pub fn keep(launch: &LaunchContext, x_z: InOut) -> Result {
    mutable_copy(launch, x_z).map(drop)
}

/// `xʸ`. It computes in 64 bits, so that an exponent need not fit the type of the base.
pub(super) fn pow(launch: &LaunchContext, x_z: InOut, y: &View) -> Result {
    // Only a u64 can look negative as an i64 when it is not.
    let [x_has_sign, y_has_sign] = [x_z.input_spec().dtype(), y.dtype()].map(|of| of != DType::U64);
    refuse_division_by_zero(launch, &x_z.input(), y)?;
    zip_values(launch, x_z, y, |x: i64, y: i64| {
        let is_unit = x == 1 || (x == -1 && x_has_sign);
        if y < 0 && y_has_sign && !is_unit { 0 } else { wrapping_pow(x, y as u64) }
    })
}

fn refuse_division_by_zero(launch: &LaunchContext, x: &View, y: &View) -> Result {
    let mut found = [0.0_f32];
    let divides = formula!(|x, y| (x.eq(0.0) & y.lt(0.0)).select(1.0, 0.0));
    reduce(launch, Fold::Max, [x, y], &mut ViewMut::from_slice(&mut found, [])?, divides)?;
    match found[0] > 0.0 {
        true => Err(ArrayError::Value("x is an integer 0 where y is negative".into())),
        false => Ok(()),
    }
}

/// The standard library's takes only 32 bits of exponent.
fn wrapping_pow(mut base: i64, mut exponent: u64) -> i64 {
    let mut power: i64 = 1;
    while exponent > 0 {
        if exponent & 1 == 1 {
            power = power.wrapping_mul(base);
        }
        base = base.wrapping_mul(base);
        exponent >>= 1;
    }
    power
}
