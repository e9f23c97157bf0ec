use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use crate::raw::{Strided, accessors, check_bools};
use crate::{Array, DType, Element, RawView, Result, View};

/// An exclusive, strided view of elements whose type is known at run time.
///
/// No two of its indices reach the same element. The methods that rearrange it consume it: call
/// [`view_mut`](Self::view_mut) first to keep the original.
pub struct ViewMut<'a> {
    pub(crate) inner: Strided<'a>,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> ViewMut<'a> {
    /// # Safety
    ///
    /// The elements must be distinct, and reachable only through this view for `'a`.
    #[inline]
    pub(crate) unsafe fn new(inner: Strided<'a>) -> Self {
        ViewMut { inner, borrow: PhantomData }
    }

    /// Views a slice as an array of `shape`, in row-major order.
    #[inline]
    pub fn from_slice<T: Element>(values: &'a mut [T], shape: impl AsRef<[usize]>) -> Result<Self> {
        let inner = Strided::of_slice(NonNull::from(values), shape.as_ref())?;
        // SAFETY: the slice is borrowed exclusively for `'a`.
        Ok(unsafe { ViewMut::new(inner) })
    }

    /// Views bytes, in native order and aligned to the element size, as an array.
    pub fn from_bytes(
        bytes: &'a mut [u8],
        dtype: DType,
        shape: impl AsRef<[usize]>,
    ) -> Result<Self> {
        check_bools(bytes, dtype)?;
        let inner = Strided::of_bytes(NonNull::from(bytes), dtype, shape.as_ref())?;
        // SAFETY: the bytes are valid elements, and borrowed exclusively for `'a`.
        Ok(unsafe { ViewMut::new(inner) })
    }

    accessors!(self => self.inner.dtype, self.inner.layout);

    /// A read-only view of the same elements.
    #[inline]
    pub fn view(&self) -> View<'_> {
        // SAFETY: while `self` is borrowed, nothing can write through it.
        unsafe { View::new(self.inner.reborrow()) }
    }

    /// The same view, for a shorter time.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut { inner: self.inner.reborrow(), borrow: PhantomData }
    }

    /// See [`View::transpose`].
    #[must_use]
    pub fn transpose(self) -> Self {
        ViewMut { inner: self.inner.with_layout(self.layout().transpose()), ..self }
    }

    /// See [`View::permute`].
    pub fn permute(self, axes: impl AsRef<[usize]>) -> Result<Self> {
        Ok(ViewMut { inner: self.inner.with_layout(self.layout().permute(axes.as_ref())?), ..self })
    }

    /// See [`View::slice`].
    pub fn slice(self, axis: usize, range: Range<usize>) -> Result<Self> {
        Ok(ViewMut { inner: self.inner.slice(axis, range)?, ..self })
    }

    /// The elements before `index` along `axis`, and those from it on.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let before = ViewMut { inner: self.inner.slice(axis, 0..index)?, ..self };
        let end = self.shape()[axis];
        Ok((before, self.slice(axis, index..end)?))
    }

    /// See [`View::index_axis`].
    pub fn index_axis(self, axis: usize, index: usize) -> Result<Self> {
        Ok(ViewMut { inner: self.inner.index_axis(axis, index)?, ..self })
    }

    /// See [`View::insert_axis`].
    pub fn insert_axis(self, axis: usize) -> Result<Self> {
        let layout = self.layout().insert_axis(self.dtype(), axis)?;
        Ok(ViewMut { inner: self.inner.with_layout(layout), ..self })
    }

    /// See [`View::step_by`].
    pub fn step_by(self, axis: usize, step: isize) -> Result<Self> {
        Ok(ViewMut { inner: self.inner.step_by(axis, step)?, ..self })
    }

    /// See [`View::diagonal`].
    #[doc(hidden)]
    pub fn diagonal(self, axis: usize, other: usize) -> Result<Self> {
        Ok(ViewMut { inner: self.inner.with_layout(self.layout().diagonal(axis, other)?), ..self })
    }

    /// See [`View::reshape`].
    pub fn reshape(self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let layout = self.layout().reshape(self.dtype(), shape.as_ref())?;
        Ok(ViewMut { inner: self.inner.with_layout(layout), ..self })
    }

    /// The elements of a contiguous view of `T`.
    #[inline]
    pub fn into_slice<T: Element>(self) -> Result<&'a mut [T]> {
        // SAFETY: these are the view's elements, whose exclusive borrow passes to the slice.
        self.inner.as_slice().map(|mut values| unsafe { values.as_mut() })
    }

    /// The elements of a contiguous view of `T`.
    #[inline]
    pub fn as_slice_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        self.view_mut().into_slice()
    }

    #[doc(hidden)]
    #[inline]
    pub fn raw(&self) -> RawView<'_> {
        self.inner.raw()
    }
}

impl<'a> From<&'a mut ViewMut<'_>> for ViewMut<'a> {
    #[inline]
    fn from(view: &'a mut ViewMut<'_>) -> Self {
        view.view_mut()
    }
}

impl<'a> From<&'a mut Array> for ViewMut<'a> {
    #[inline]
    fn from(array: &'a mut Array) -> Self {
        array.view_mut()
    }
}
