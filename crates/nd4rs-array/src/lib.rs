//! The arrays of nd4rs: type-erased, strided, and one zero-copy step from [`ndarray`].
//!
//! An [`Array`] owns its elements. A [`View`] or a [`ViewMut`] borrows them, from an `Array`, an
//! `ndarray` array, a slice or raw bytes. A [`Spec`] is a type and a shape with no elements.
//!
//! ```
//! use nd4rs_array::{Array, View, ndarray};
//!
//! let x = Array::from_vec(vec![1_i32, 2, 3, 4, 5, 6], [2, 3])?;
//! assert_eq!(x.view().transpose().to_vec::<i32>()?, [1, 4, 2, 5, 3, 6]);
//!
//! let theirs = ndarray::array![1.0_f32, 2.0, 3.0];
//! let reversed = View::from(theirs.slice(ndarray::s![..;-1]));
//! assert_eq!(reversed.to_string(), "[3, 2, 1]");
//! # Ok::<(), nd4rs_array::ArrayError>(())
//! ```

#![allow(unsafe_code, reason = "type-erased views are pointers")]

mod array;
mod buffer;
mod display;
mod error;
mod foreign;
mod in_out;
mod interop;
mod layout;
#[doc(hidden)]
pub mod memory;
mod number;
mod placeholder;
mod raw;
#[cfg(feature = "serde")]
mod serde;
mod shape;
mod spec;
mod view;
mod view_mut;

pub use array::Array;
pub use error::ArrayError;
#[doc(hidden)]
pub use foreign::Foreign;
pub use in_out::InOut;
pub use layout::Layout;
pub use nd4rs_dispatch::{DType, Element, Scalar, TypeSet, bf16, f16};
pub use ndarray;
pub use number::ArrayOrNumber;
#[doc(hidden)]
pub use placeholder::Placeholder;
#[doc(hidden)]
pub use raw::RawView;
pub use shape::{MAX_RANK, Shape, resolve_axis};
pub use spec::{Spec, SpecRef};
pub use view::View;
pub use view_mut::ViewMut;

type Result<T> = std::result::Result<T, ArrayError>;
