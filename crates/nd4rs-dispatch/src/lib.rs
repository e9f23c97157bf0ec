//! The element types of nd4rs, and the step from a run-time type to generic code.
//!
//! A [`DType`] names a type at run time, an [`Element`] is the Rust type behind it, and
//! [`match_dtype!`] turns the one into the other.
//!
//! ```
//! use nd4rs_dispatch::{DType, Element, TypeSet, match_dtype};
//!
//! let dtype: DType = "u8".parse()?;
//! assert!(TypeSet::INTEGERS.contains(dtype));
//! assert_eq!(match_dtype!(dtype, T => 300.0.cast::<T>().to_string()), "255");
//! # Ok::<(), nd4rs_dispatch::UnknownDType>(())
//! ```

#![forbid(unsafe_code)]

mod dtype;
mod element;
mod macros;
mod scalar;
#[cfg(feature = "serde")]
mod serde;
mod type_set;

pub use dtype::{DType, UnknownDType};
pub use element::{Element, Integer};
pub use half::{bf16, f16};
pub use scalar::Scalar;
pub use type_set::TypeSet;
