use crate::{DType, MAX_RANK, Spec, TypeSet};

/// Why an array cannot be made, or a kernel cannot take its operands.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ArrayError {
    /// An operand has a type that is not allowed there.
    #[error("{operand} must be {expected}, but is {found}")]
    #[non_exhaustive]
    Type {
        /// The operand's name.
        operand: &'static str,
        /// The allowed types.
        expected: TypeSet,
        /// Its type.
        found: DType,
    },
    /// Shapes do not fit each other. The text names the operands.
    #[error("{0}")]
    Shape(String),
    /// A shape has more than [`MAX_RANK`] axes.
    #[error("rank {rank} is above the limit of {MAX_RANK}")]
    #[non_exhaustive]
    Rank {
        /// The rank.
        rank: usize,
    },
    /// An axis does not exist.
    #[error("axis {axis} is out of range for rank {rank}")]
    #[non_exhaustive]
    Axis {
        /// The axis as it was given.
        axis: i64,
        /// The array's rank.
        rank: usize,
    },
    /// The memory is not arranged as the call needs, and it would take a copy.
    #[error("{0}")]
    Layout(String),
    /// A value cannot be used. The text names it.
    #[error("{0}")]
    Value(String),
    /// A shape depends on the values of the named operand, and its [`Spec`] carries none.
    #[error("the result's shape depends on the values of {operand}, which were not given")]
    #[non_exhaustive]
    UnknownValues {
        /// The operand's name.
        operand: &'static str,
    },
    /// The array would be larger than the address space.
    #[error("{spec} is too large to allocate")]
    #[non_exhaustive]
    TooLarge {
        /// Its type and shape.
        spec: String,
    },
    /// The allocator refused.
    #[error("out of memory: could not allocate {bytes} bytes")]
    #[non_exhaustive]
    OutOfMemory {
        /// The size asked for.
        bytes: usize,
    },
    /// The call needs more memory than its launch context allows.
    #[error("the call needs {needed} bytes, but the memory limit is {limit}")]
    #[non_exhaustive]
    MemoryLimit {
        /// The bytes needed so far.
        needed: usize,
        /// The limit in bytes.
        limit: usize,
    },
}

impl ArrayError {
    /// Checks that `found`, the type of `operand`, is one of `expected`.
    #[inline]
    pub(crate) fn check_type(
        operand: &'static str,
        expected: TypeSet,
        found: DType,
    ) -> Result<(), Self> {
        if expected.contains(found) { Ok(()) } else { Err(Self::Type { operand, expected, found }) }
    }

    #[cold]
    pub(crate) fn too_large(dtype: DType, shape: &[usize]) -> Self {
        Self::TooLarge { spec: Spec::new(dtype, shape).to_string() }
    }

    #[doc(hidden)]
    pub fn memory_limit(needed: usize, limit: usize) -> Self {
        Self::MemoryLimit { needed, limit }
    }
}

/// Returns an [`ArrayError::Shape`] with a formatted message unless a condition holds.
///
/// This is the counterpart of libnd4j's `REQUIRE_TRUE`.
///
/// ```
/// use nd4rs_array::{ArrayError, DType, Spec, SpecRef, require_shape};
///
/// fn rows(x: SpecRef) -> Result<usize, ArrayError> {
///     require_shape!(x.rank() == 2, "x must be a matrix, but is {x}");
///     Ok(x.shape()[0])
/// }
///
/// let error = rows(Spec::new(DType::F32, [3]).spec()).unwrap_err();
/// assert_eq!(error.to_string(), "x must be a matrix, but is f32[3]");
/// ```
#[macro_export]
macro_rules! require_shape {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::ArrayError::Shape(::std::format!($($message)+)).into());
        }
    };
}
