//! The numbers that references are computed in: `f64` for the narrower types, and [`Wide`] for `f64`.

use std::ops::{Add, Div, Mul, Neg, Sub};
use std::sync::LazyLock;

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;

/// Declares [`Real`] from each function's implementation for `f64` and for [`Wide`].
macro_rules! real {
    ($($name:ident: $narrow:expr, |$x:ident| $wide:expr;)*) => {
        pub(super) trait Real:
            Clone + From<f64> + Neg<Output = Self>
            + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
        {
            fn pi() -> Self;
            $(fn $name(x: impl Into<Self>) -> Self;)*
        }

        impl Real for f64 {
            fn pi() -> f64 {
                std::f64::consts::PI
            }

            $(fn $name(x: impl Into<f64>) -> f64 {
                $narrow(x.into())
            })*
        }

        impl Real for Wide {
            fn pi() -> Wide {
                static PI: LazyLock<Wide> = LazyLock::new(|| Wide(FBig::pi(PRECISION)));
                PI.clone()
            }

            $(fn $name(x: impl Into<Wide>) -> Wide {
                let $x: Wide = x.into();
                Wide($wide)
            })*
        }
    };
}

real! {
    sqrt: f64::sqrt, |x| x.0.sqrt();
    exp: f64::exp, |x| x.above_underflow().0.exp();
    expm1: f64::exp_m1, |x| x.above_underflow().0.exp_m1();
    log: f64::ln, |x| x.0.ln();
    log1p: f64::ln_1p, |x| x.0.ln_1p();
    sin: f64::sin, |x| x.0.sin();
    cos: f64::cos, |x| x.0.cos();
    tan: f64::tan, |x| x.0.tan();
    asin: f64::asin, |x| x.0.asin();
    acos: f64::acos, |x| x.0.acos();
    atan: f64::atan, |x| x.0.atan();
    sinh: f64::sinh, |x| x.0.sinh();
    cosh: f64::cosh, |x| x.0.cosh();
    asinh: libm::asinh, |x| x.0.asinh();
    acosh: |x: f64| if x < 1.0 { f64::NAN } else { libm::acosh(x) }, |x| x.0.acosh();
    atanh: libm::atanh, |x| x.0.atanh();
    erf: libm::erf, |x| x.erf_and_erfc().0.0;
    erfc: libm::erfc, |x| x.erf_and_erfc().1.0;
}

const PRECISION: usize = 96;

/// A finite float with 96 bits of precision and no limit on its exponent.
#[derive(Clone)]
pub(super) struct Wide(FBig<HalfEven>);

impl Wide {
    /// The nearest `f64`.
    pub(super) fn to_f64(&self) -> f64 {
        self.0.to_f64().value()
    }

    /// Below −800 an exponential is 0 to any `f64`, and costs more the further it goes.
    fn above_underflow(self) -> Wide {
        if self.to_f64() < -800.0 { Wide::from(-800.0) } else { self }
    }

    /// To about 70 bits: by the series of positive terms up to 3, then by Laplace's continued fraction.
    fn erf_and_erfc(self) -> (Wide, Wide) {
        let (rough, one) = (self.to_f64(), || Wide::from(1.0));
        if rough < 0.0 {
            let (erf, _) = (-self).erf_and_erfc();
            return (-erf.clone(), one() + erf);
        }
        let square = self.clone() * self.clone();
        let bell = Wide::exp(-square.clone()) / Wide::sqrt(Wide::pi());
        if rough < 3.0 {
            let step = |sum, n: u32| sum * square.clone() / Wide::from(f64::from(n) + 0.5) + one();
            let sum = (1..16 + (16.0 * rough) as u32).rev().fold(one(), step);
            let erf = Wide::from(2.0) * self * sum * bell;
            (erf.clone(), one() - erf)
        } else {
            let step = |rest, n: u32| self.clone() + Wide::from(f64::from(n) / 2.0) / rest;
            let erfc = bell / (1..12 + (180.0 / rough) as u32).rev().fold(self.clone(), step);
            (one() - erfc.clone(), erfc)
        }
    }
}

impl From<f64> for Wide {
    fn from(value: f64) -> Wide {
        let exact = FBig::try_from(value).expect("references take finite values");
        Wide(exact.with_precision(PRECISION).value())
    }
}

impl Neg for Wide {
    type Output = Wide;

    fn neg(self) -> Wide {
        Wide(-self.0)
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
