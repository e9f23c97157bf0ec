//! What the arithmetic ops do with integers. Results wrap.

use super::operands::{Arithmetic, Divisor};
use crate::integers::{Integer, IntegerFunction};

#[derive(Clone, Copy)]
pub(super) struct Sum;

impl IntegerFunction for Sum {
    const IS_MODULAR: bool = true;

    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.wrapping_add(y)
    }
}

impl Arithmetic for Sum {}

#[derive(Clone, Copy)]
pub(super) struct Difference;

impl IntegerFunction for Difference {
    const IS_MODULAR: bool = true;

    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.wrapping_sub(y)
    }
}

impl Arithmetic for Difference {}

#[derive(Clone, Copy)]
pub(super) struct ReverseDifference;

impl IntegerFunction for ReverseDifference {
    const IS_MODULAR: bool = true;

    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        y.wrapping_sub(x)
    }
}

impl Arithmetic for ReverseDifference {}

#[derive(Clone, Copy)]
pub(super) struct SquaredDifference;

impl IntegerFunction for SquaredDifference {
    const IS_MODULAR: bool = true;

    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        let difference = x.wrapping_sub(y);
        difference.wrapping_mul(difference)
    }
}

impl Arithmetic for SquaredDifference {}

#[derive(Clone, Copy)]
pub(super) struct Product;

impl IntegerFunction for Product {
    const IS_MODULAR: bool = true;

    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.wrapping_mul(y)
    }
}

impl Arithmetic for Product {}

#[derive(Clone, Copy)]
pub(super) struct Maximum;

impl IntegerFunction for Maximum {
    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.max(y)
    }
}

impl Arithmetic for Maximum {}

#[derive(Clone, Copy)]
pub(super) struct Minimum;

impl IntegerFunction for Minimum {
    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.min(y)
    }
}

impl Arithmetic for Minimum {}

/// It rounds towards zero.
#[derive(Clone, Copy)]
pub(super) struct Quotient;

impl IntegerFunction for Quotient {
    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.wrapping_div(y)
    }
}

impl Arithmetic for Quotient {
    fn divisor(self) -> Option<Divisor> {
        Some(Divisor::Y)
    }
}

#[derive(Clone, Copy)]
pub(super) struct ReverseQuotient;

impl IntegerFunction for ReverseQuotient {
    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        y.wrapping_div(x)
    }
}

impl Arithmetic for ReverseQuotient {
    fn divisor(self) -> Option<Divisor> {
        Some(Divisor::X)
    }
}

#[derive(Clone, Copy)]
pub(super) struct QuotientOrZero;

impl IntegerFunction for QuotientOrZero {
    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        if y == T::default() { y } else { x.wrapping_div(y) }
    }
}

impl Arithmetic for QuotientOrZero {}

#[derive(Clone, Copy)]
pub(super) struct FlooredQuotient;

impl IntegerFunction for FlooredQuotient {
    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.wrapping_div(y) - T::from(has_rounded_up(x.wrapping_rem(y), y))
    }
}

impl Arithmetic for FlooredQuotient {
    fn divisor(self) -> Option<Divisor> {
        Some(Divisor::Y)
    }
}

#[derive(Clone, Copy)]
pub(super) struct FlooredRemainder(pub(super) Divisor);

impl IntegerFunction for FlooredRemainder {
    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        let (x, y) = self.0.last(x, y);
        let truncated = x.wrapping_rem(y);
        if has_rounded_up(truncated, y) { truncated + y } else { truncated }
    }
}

impl Arithmetic for FlooredRemainder {
    fn divisor(self) -> Option<Divisor> {
        Some(self.0)
    }
}

/// Whether a truncated division with this remainder has rounded up.
#[inline]
fn has_rounded_up<T: PartialOrd + Default>(remainder: T, divisor: T) -> bool {
    let zero = T::default();
    remainder != zero && (remainder < zero) != (divisor < zero)
}
