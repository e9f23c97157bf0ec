//! The numbers that references are computed in: `f64` for the narrower types, and [`Wide`] for `f64`.

use std::ops::{Add, Div, Mul, Sub};

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;

pub(super) trait Real:
    Clone
    + From<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
    fn exp(x: f64) -> Self;
    fn expm1(x: f64) -> Self;
    fn log1p(self) -> Self;
}

impl Real for f64 {
    fn exp(x: f64) -> f64 {
        x.exp()
    }

    fn expm1(x: f64) -> f64 {
        x.exp_m1()
    }

    fn log1p(self) -> f64 {
        self.ln_1p()
    }
}

/// A float with 96 bits of precision and no limit on its exponent.
#[derive(Clone)]
pub(super) struct Wide(FBig<HalfEven>);

impl Wide {
    /// The nearest `f64`.
    pub(super) fn to_f64(&self) -> f64 {
        self.0.to_f64().value()
    }
}

impl From<f64> for Wide {
    fn from(value: f64) -> Wide {
        Wide(
            FBig::try_from(value)
                .expect("references take finite values")
                .with_precision(96)
                .value(),
        )
    }
}

/// Below this an exponential is 0 to any `f64`, and costs more the further it goes.
const UNDERFLOW: f64 = -800.0;

impl Real for Wide {
    fn exp(x: f64) -> Wide {
        Wide(Wide::from(x.max(UNDERFLOW)).0.exp())
    }

    fn expm1(x: f64) -> Wide {
        Wide(Wide::from(x.max(UNDERFLOW)).0.exp_m1())
    }

    fn log1p(self) -> Wide {
        Wide(self.0.ln_1p())
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident),*) => {$(
        impl $trait for Wide {
            type Output = Wide;

            fn $method(self, other: Wide) -> Wide {
                Wide(self.0.$method(other.0))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
