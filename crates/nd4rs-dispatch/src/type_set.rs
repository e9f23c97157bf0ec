use std::fmt;

use crate::DType::{self, *};

/// A set of [`DType`]s: the constraint on an op's input.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeSet(u32);

impl TypeSet {
    /// Every type.
    pub const ANY: TypeSet = TypeSet::of(&DType::ALL);
    /// `bool` alone.
    pub const BOOL: TypeSet = TypeSet::of(&[Bool]);
    /// `f16`, `bf16`, `f32` and `f64`.
    pub const FLOATS: TypeSet = TypeSet::of(&[F16, BF16, F32, F64]);
    /// The signed and unsigned integers.
    pub const INTEGERS: TypeSet = TypeSet::of(&[I8, I16, I32, I64, U8, U16, U32, U64]);
    /// Every type but `bool`.
    pub const NUMERIC: TypeSet = TypeSet::FLOATS.union(TypeSet::INTEGERS);

    /// The set of exactly these types.
    pub const fn of(dtypes: &[DType]) -> TypeSet {
        match dtypes {
            [] => TypeSet(0),
            [first, rest @ ..] => TypeSet(1 << *first as u32).union(TypeSet::of(rest)),
        }
    }

    /// The types that are in either set.
    pub const fn union(self, other: TypeSet) -> TypeSet {
        TypeSet(self.0 | other.0)
    }

    /// Whether `dtype` is in the set.
    #[inline]
    pub const fn contains(self, dtype: DType) -> bool {
        self.0 & (1 << dtype as u32) != 0
    }

    /// The types in the set.
    pub fn iter(self) -> impl Iterator<Item = DType> + Clone {
        DType::ALL.into_iter().filter(move |&dtype| self.contains(dtype))
    }
}

impl From<DType> for TypeSet {
    fn from(dtype: DType) -> Self {
        TypeSet::of(&[dtype])
    }
}

/// Reads as the end of "x must be …": `a float`, `i32 or i64`.
impl fmt::Display for TypeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            TypeSet::ANY => f.pad("any type"),
            TypeSet::FLOATS => f.pad("a float"),
            TypeSet::INTEGERS => f.pad("an integer"),
            TypeSet::NUMERIC => f.pad("an integer or a float"),
            _ => f.pad(&self.iter().map(DType::name).collect::<Vec<_>>().join(" or ")),
        }
    }
}

impl fmt::Debug for TypeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
