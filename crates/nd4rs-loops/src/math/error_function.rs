//! The error function and the tail of the normal distribution.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, SQRT_2};

use super::{Decay, Extended, by_type, polynomial, polynomial_by_pairs};
use crate::{Mask, Vector};

/// `(erf x − x) / x` in `x²`, for `|x| ≤ 1`.
const ERF_F32: [f64; 7] =
    [7.806903e-5, -0.0007997853, 0.005187162, -0.026853347, 0.11283579, -0.37612626, 0.12837917];
const ERF_F64: [f64; 12] = [
    -7.590773224428328e-10,
    1.3609112658964393e-8,
    -1.618259452573558e-7,
    1.644401458943807e-6,
    -1.4924458318434651e-5,
    0.00012055280302406552,
    -0.000854832548445802,
    0.005223977596839241,
    -0.026866170641983912,
    0.11283791670937163,
    -0.3761263890318335,
    0.12837916709551256,
];

/// `√erfc(1 + x)` for `0 ≤ x ≤ 3`, fitted to the absolute error of its square.
const ROOT_OF_ERFC_F32: [f64; 11] = [
    -1.1052188e-5,
    8.2393344e-5,
    0.00013691177,
    -0.0031753029,
    0.010964455,
    -0.0050933985,
    -0.0460836,
    0.060178664,
    0.17810732,
    -0.5233221,
    0.39660966,
];

/// The numerator and denominator of [`shortfall`].
const SHORTFALL_F32: [&[f64]; 2] = [
    &[1.9997447, 16.310244, 57.979073, 94.55901],
    &[1.0, 9.402638, 40.88557, 94.79304, 103.813156],
];
const SHORTFALL_F64: [&[f64]; 2] = [
    &[
        1.9999999999888645,
        58.66235321438149,
        844.2042837647144,
        7718.765628416528,
        49078.73657025618,
        224423.73208438465,
        738490.5537952818,
        1693701.953076385,
        2480739.84311646,
        1805430.4309738309,
    ],
    &[
        1.0,
        30.58449074333333,
        460.43411662573345,
        4433.944767104723,
        30019.830253671564,
        148694.53223565055,
        544875.4684329033,
        1460177.6536114835,
        2750483.437966235,
        3318112.2300816127,
        1982118.118896198,
    ],
];

const SQRT_PI: f64 = 1.772453850905516;
const SQRT_2_PI: f64 = 2.5066282746310007;

/// The error function.
#[inline(always)]
pub fn erf<V: Vector>(x: V) -> V {
    let near_zero = polynomial(x * x, by_type::<V, &[f64]>(&ERF_F32, &ERF_F64)).mul_add(x, x);
    // From these caps on it rounds to 1.
    let far = if V::IS_F64 {
        let (bell, ratio) = erfc_factors(x.abs().min(6.0));
        bell.mul_add(-ratio, 1.0)
    } else {
        let excess = x.abs().min(4.0) - 1.0;
        let root = polynomial_by_pairs(excess, excess * excess, &ROOT_OF_ERFC_F32);
        root.mul_add(-root, 1.0)
    };
    x.abs().lt(1.0).select(near_zero, far.copysign(x))
}

/// The complementary error function, `1 − erf x`.
#[inline(always)]
pub fn erfc<V: Vector>(x: V) -> V {
    let (bell, ratio) = erfc_factors(capped_size(x));
    bell.mul_add(ratio.copysign(x), -V::from(1.0).copysign(x) + 1.0)
}

/// `2/√π·exp(−x²)`.
#[doc(hidden)]
#[inline(always)]
pub fn erf_slope<V: Vector>(x: V) -> V {
    let size = capped_size(x);
    Decay::new(Extended::product(-size, size)).times(FRAC_2_SQRT_PI)
}

/// The chance that a standard normal value exceeds `size`, as `bell / divisor`.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct NormalTail<V> {
    /// `|x|`, but no more than where the tail is far below any float.
    pub size: V,
    /// `exp(−size²/2)`.
    pub bell: Decay<V>,
    pub divisor: V,
}

impl<V: Vector> NormalTail<V> {
    /// The tail beyond `|x|`.
    #[inline(always)]
    pub fn beyond(x: V) -> Self {
        let size = x.abs().min(by_type::<V, _>(15.0, 39.0));
        let bell = Decay::new(Extended::product(size * -0.5, size));
        NormalTail { size, bell, divisor: size.mul_add(-shortfall(size) + SQRT_2_PI, 2.0) }
    }
}

/// `|x|`, but no more than where `exp(−x²)` is far below any float.
#[inline(always)]
fn capped_size<V: Vector>(x: V) -> V {
    x.abs().min(by_type::<V, _>(10.5, 27.5))
}

/// `exp(−x²)`, and the factor that makes that `erfc x`. `x` is not negative.
#[inline(always)]
fn erfc_factors<V: Vector>(x: V) -> (Decay<V>, V) {
    let slope = shortfall(x * SQRT_2).mul_add(-FRAC_1_SQRT_2, SQRT_PI);
    (Decay::new(Extended::product(-x, x)), V::from(1.0) / x.mul_add(slope, 1.0))
}

/// The `s` for which the normal tail beyond `x` is `exp(−x²/2) / (2 + x·(√(2π) − s))`.
///
/// It is under a fifth of that divisor, so its own rounding errors hardly show.
#[inline(always)]
fn shortfall<V: Vector>(x: V) -> V {
    let [numerator, denominator] = by_type::<V, _>(SHORTFALL_F32, SHORTFALL_F64);
    polynomial(x, numerator) / polynomial(x, denominator)
}
