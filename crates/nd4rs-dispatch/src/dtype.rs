use std::fmt;
use std::str::FromStr;

use crate::{TypeSet, match_dtype};

/// The type of an array's elements.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DType {
    /// [`bool`], one byte each.
    Bool,
    /// [`i8`].
    I8,
    /// [`i16`].
    I16,
    /// [`i32`].
    I32,
    /// [`i64`].
    I64,
    /// [`u8`].
    U8,
    /// [`u16`].
    U16,
    /// [`u32`].
    U32,
    /// [`u64`].
    U64,
    /// IEEE 754 half precision: [`f16`](struct@crate::f16).
    F16,
    /// The upper half of an `f32`: [`bf16`](crate::bf16).
    BF16,
    /// [`f32`].
    F32,
    /// [`f64`].
    F64,
}

impl DType {
    pub(crate) const ALL: [DType; 13] = {
        use DType::*;
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64]
    };

    /// The name that [`Display`](fmt::Display) writes and [`FromStr`] reads, such as `"bf16"`.
    pub const fn name(self) -> &'static str {
        match_dtype!(self, T => <T as crate::element::Sealed>::NAME)
    }

    /// The size of one element in bytes.
    #[inline]
    pub const fn size(self) -> usize {
        match_dtype!(self, T => size_of::<T>())
    }

    /// Whether this is one of the four float types.
    #[inline]
    pub const fn is_float(self) -> bool {
        TypeSet::FLOATS.contains(self)
    }

    /// The type of a result with mixed operands: the first one's, except that an integer or a
    /// bool with a float gives the float.
    #[inline]
    pub const fn promote(self, second: DType) -> DType {
        if second.is_float() && !self.is_float() { second } else { self }
    }

    /// The type of a float result: this one if it is a float, and `f32` otherwise.
    #[inline]
    pub const fn to_float(self) -> DType {
        self.promote(DType::F32)
    }
}

impl fmt::Display for DType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A name that is no [`DType`]'s.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown type `{0}`; the types are {names}", names = DType::ALL.map(DType::name).join(", "))]
pub struct UnknownDType(String);

impl FromStr for DType {
    type Err = UnknownDType;

    fn from_str(name: &str) -> Result<Self, UnknownDType> {
        let found = DType::ALL.into_iter().find(|dtype| dtype.name() == name);
        found.ok_or_else(|| UnknownDType(name.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::DType::{self, *};

    #[test]
    fn names_round_trip() {
        for dtype in DType::ALL {
            assert_eq!(dtype.to_string().parse(), Ok(dtype));
        }
        let error = "float".parse::<DType>().unwrap_err().to_string();
        assert!(error.starts_with("unknown type `float`; the types are bool, i8"), "{error}");
    }

    #[test]
    fn the_first_type_wins_unless_only_the_second_is_a_float() {
        assert_eq!(F16.promote(F64), F16);
        assert_eq!(I8.promote(I64), I8);
        assert_eq!(I64.promote(BF16), BF16);
        assert_eq!([Bool, U64, F16].map(DType::to_float), [F32, F32, F16]);
    }
}
