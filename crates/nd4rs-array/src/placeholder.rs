//! Stand-ins for weights whose values exist only in packed form.
//!
//! Every element of a placeholder is one static NaN, reached by zero strides. So the address of its
//! first element marks it: no rearrangement can change that, and no other view pays for a flag.

use std::borrow::Cow;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

use crate::raw::Strided;
use crate::{ArrayError, DType, Layout, Result, TypeSet};

/// The element of a placeholder, and that of its transpose, which a square matrix's shape and zero
/// strides would not tell from it. All ones is a NaN of every float type.
///
/// Nothing writes them. They are atomic because an immutable static may share a constant's address.
static NANS: [AtomicU64; 2] = [const { AtomicU64::new(u64::MAX) }; 2];

#[inline]
fn nan(index: usize) -> NonNull<u8> {
    NonNull::from(&NANS[index]).cast()
}

/// The type and shape of a float matrix, with no values. For nd4rs-loops.
#[derive(Debug)]
pub struct Placeholder {
    dtype: DType,
    layout: Layout,
}

impl Placeholder {
    /// It fails unless `dtype` is a float, and such a matrix could exist.
    pub fn new(dtype: DType, shape: [usize; 2]) -> Result<Placeholder> {
        ArrayError::check_type("a placeholder", TypeSet::FLOATS, dtype)?;
        Ok(Placeholder { dtype, layout: Layout::contiguous(dtype, &[])?.broadcast(dtype, &shape)? })
    }

    #[inline]
    pub(crate) fn strided(&self) -> Strided<'_> {
        Strided { first: nan(0), dtype: self.dtype, layout: Cow::Borrowed(&self.layout) }
    }
}

impl Strided<'_> {
    /// An empty array lacks no value, and so is never one.
    #[inline]
    pub(crate) fn is_placeholder(&self) -> bool {
        (self.first == nan(0) || self.first == nan(1)) && !self.layout.is_empty()
    }

    /// Records that the two axes of a placeholder's matrix have changed places.
    pub(crate) fn mark_transposed(&mut self) {
        if self.is_placeholder() {
            self.first = nan(usize::from(self.first == nan(0)));
        }
    }
}
