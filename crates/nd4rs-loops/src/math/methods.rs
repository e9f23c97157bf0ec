use super::{error_function, exponential, hyperbolic, logarithm, logistic, power, trigonometric};
use crate::Vector;

/// The commonest functions of [`math`](super) as methods, named as those of `f32` are.
///
/// [`formula!`](crate::formula) has it in scope, so a formula can say `x.exp()`.
pub trait Methods: Vector {
    /// `eˣ`.
    #[inline(always)]
    fn exp(self) -> Self {
        exponential::exp(self)
    }

    /// `eˣ − 1`.
    #[inline(always)]
    fn exp_m1(self) -> Self {
        exponential::expm1(self)
    }

    /// The natural logarithm.
    #[inline(always)]
    fn ln(self) -> Self {
        logarithm::log(self)
    }

    /// `ln(1 + x)`.
    #[inline(always)]
    fn ln_1p(self) -> Self {
        logarithm::log1p(self)
    }

    /// The sine.
    #[inline(always)]
    fn sin(self) -> Self {
        trigonometric::sin(self)
    }

    /// The cosine.
    #[inline(always)]
    fn cos(self) -> Self {
        trigonometric::cos(self)
    }

    /// The tangent.
    #[inline(always)]
    fn tan(self) -> Self {
        trigonometric::tan(self)
    }

    /// The hyperbolic tangent.
    #[inline(always)]
    fn tanh(self) -> Self {
        hyperbolic::tanh(self)
    }

    /// The logistic function.
    #[inline(always)]
    fn sigmoid(self) -> Self {
        logistic::sigmoid(self)
    }

    /// The error function.
    #[inline(always)]
    fn erf(self) -> Self {
        error_function::erf(self)
    }

    /// `x` to the power `exponent`.
    #[inline(always)]
    fn powf(self, exponent: impl Into<Self>) -> Self {
        power::pow(self, exponent.into())
    }
}

impl<V: Vector> Methods for V {}
