//! The two types that floats are computed in.

use std::ops::{Add, AddAssign, Div, Mul};

use nd4rs_array::Element;

pub(super) trait Real:
    Element + From<f32> + Add<Output = Self> + AddAssign + Mul<Output = Self> + Div<Output = Self>
{
    fn abs(self) -> Self;
    fn copysign(self, sign: Self) -> Self;
    fn is_finite(self) -> bool;
    /// The larger value, or NaN if either is one.
    fn larger(self, other: Self) -> Self;
    fn root(self, degree: usize) -> Self;

    #[inline]
    fn power(self, mut exponent: usize) -> Self {
        let (mut result, mut square) = (Self::from(1.0), self);
        loop {
            if exponent % 2 == 1 {
                result = result * square;
            }
            exponent /= 2;
            if exponent == 0 {
                return result;
            }
            square = square * square;
        }
    }
}

macro_rules! reals {
    ($($type:ident),*) => {$(
        impl Real for $type {
            fn abs(self) -> Self {
                self.abs()
            }

            fn copysign(self, sign: Self) -> Self {
                self.copysign(sign)
            }

            fn is_finite(self) -> bool {
                self.is_finite()
            }

            fn larger(self, other: Self) -> Self {
                if self > other || self.is_nan() { self } else { other }
            }

            fn root(self, degree: usize) -> Self {
                match degree {
                    1 => self,
                    2 => self.sqrt(),
                    _ => self.powf(1.0 / degree as $type),
                }
            }
        }
    )*};
}

reals!(f32, f64);

/// Evaluates an expression with `T` as the type that arrays of some types are computed in.
macro_rules! with_real {
    ($dtypes:expr, $T:ident => $body:expr) => {
        if nd4rs_loops::formula_type($dtypes) == nd4rs_array::DType::F64 {
            type $T = f64;
            $body
        } else {
            type $T = f32;
            $body
        }
    };
}

pub(super) use with_real;
