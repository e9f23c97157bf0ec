use std::fmt;

use crate::{DType, Element};

/// One value of any element type, held without loss.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Scalar {
    /// A truth value.
    Bool(bool),
    /// A signed integer.
    Int(i64),
    /// An unsigned integer.
    UInt(u64),
    /// A float.
    Float(f64),
}

impl Scalar {
    /// The value as a `T`, unless that would change it by more than a float's rounding.
    ///
    /// The float −2⁶³ fits no integer type, because it may stand for an integer below `i64::MIN`.
    ///
    /// ```
    /// use nd4rs_dispatch::Scalar;
    ///
    /// assert_eq!(Scalar::Float(2.0).fit::<u8>(), Some(2));
    /// assert_eq!(Scalar::Float(2.5).fit::<u8>(), None);
    /// assert_eq!(Scalar::Int(-1).fit::<u64>(), None);
    /// assert_eq!(Scalar::Float(0.1).fit::<f32>(), Some(0.1));
    /// assert_eq!(Scalar::Float(1e39).fit::<f32>(), None);
    /// ```
    #[inline]
    pub fn fit<T: Element>(self) -> Option<T> {
        let cast = T::from_scalar(self);
        let fits = if T::DTYPE.is_float() {
            cast.cast::<f64>().is_finite() == f64::from_scalar(self).is_finite()
        } else {
            cast.to_scalar().whole() == self.whole()
        };
        fits.then_some(cast)
    }

    /// The type that it takes as an operand beside one of type `other`. Where that is no float, a
    /// float takes the type `float`.
    #[doc(hidden)]
    pub fn type_beside(self, other: Option<DType>, float: DType) -> DType {
        match (self, other) {
            (_, Some(other)) if other.is_float() => other,
            (Scalar::Float(_), _) => float,
            (_, Some(other)) if other != DType::Bool => other,
            (Scalar::Bool(_), _) => DType::Bool,
            _ if self.fit::<i64>().is_some() => DType::I64,
            _ => DType::U64,
        }
    }

    #[inline]
    fn whole(self) -> Option<i128> {
        match self {
            Scalar::Bool(value) => Some(value.into()),
            Scalar::Int(value) => Some(value.into()),
            Scalar::UInt(value) => Some(value.into()),
            // JSON readers round the integers just below `i64::MIN` to this float.
            Scalar::Float(value) if value == i64::MIN as f64 => None,
            Scalar::Float(value) => (value.fract() == 0.0).then_some(value as i128),
        }
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Bool(value) => value.fmt(f),
            Scalar::Int(value) => value.fmt(f),
            Scalar::UInt(value) => value.fmt(f),
            // `Display` would write all 300 digits of 1e300.
            Scalar::Float(value) => fmt::Debug::fmt(value, f),
        }
    }
}
