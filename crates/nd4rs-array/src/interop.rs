//! Conversions to and from `ndarray`, the typed face of every array.

use std::borrow::Cow;
use std::ptr::NonNull;

use ndarray::{
    ArrayBase, ArrayD, ArrayRef, ArrayView, ArrayViewD, ArrayViewMut, ArrayViewMutD, Axis, Data,
    DataMut, Dimension, IxDyn, RawData, ShapeBuilder, StrideShape, s,
};

use crate::raw::{Strided, dangling};
use crate::shape::PerAxis;
use crate::{Array, ArrayError, Element, Layout, Result, View, ViewMut};

fn strided<T: Element>(first: *const T, shape: &[usize], strides: &[isize]) -> Strided<'static> {
    let layout = Layout::strided(shape.into(), PerAxis::new(strides));
    let first = NonNull::new(first.cast_mut().cast()).unwrap_or(dangling());
    Strided { first, dtype: T::DTYPE, layout: Cow::Owned(layout) }
}

impl<'a, T: Element, D: Dimension> From<ArrayView<'a, T, D>> for View<'a> {
    fn from(view: ArrayView<'a, T, D>) -> Self {
        // SAFETY: the shared borrow passes from one view to the other.
        unsafe { View::new(strided(view.as_ptr(), view.shape(), view.strides())) }
    }
}

impl<'a, T: Element, D: Dimension> From<&'a ArrayRef<T, D>> for View<'a> {
    fn from(array: &'a ArrayRef<T, D>) -> Self {
        // SAFETY: the array is borrowed for `'a`.
        unsafe { View::new(strided(array.as_ptr(), array.shape(), array.strides())) }
    }
}

impl<'a, S: Data<Elem: Element>, D: Dimension> From<&'a ArrayBase<S, D>> for View<'a> {
    fn from(array: &'a ArrayBase<S, D>) -> Self {
        View::from(&**array)
    }
}

impl<'a, T: Element, D: Dimension> From<ArrayViewMut<'a, T, D>> for ViewMut<'a> {
    fn from(mut view: ArrayViewMut<'a, T, D>) -> Self {
        // SAFETY: the exclusive borrow of distinct elements passes from one view to the other.
        unsafe { ViewMut::new(strided(view.as_mut_ptr(), view.shape(), view.strides())) }
    }
}

impl<'a, T: Element, D: Dimension> From<&'a mut ArrayRef<T, D>> for ViewMut<'a> {
    fn from(array: &'a mut ArrayRef<T, D>) -> Self {
        // SAFETY: the array's distinct elements are borrowed exclusively for `'a`.
        unsafe { ViewMut::new(strided(array.as_mut_ptr(), array.shape(), array.strides())) }
    }
}

impl<'a, S: DataMut<Elem: Element>, D: Dimension> From<&'a mut ArrayBase<S, D>> for ViewMut<'a> {
    fn from(array: &'a mut ArrayBase<S, D>) -> Self {
        ViewMut::from(&mut **array)
    }
}

/// Takes over the memory of an array in standard layout, and copies any other.
impl<T: Element, D: Dimension> TryFrom<ndarray::Array<T, D>> for Array {
    type Error = ArrayError;

    fn try_from(array: ndarray::Array<T, D>) -> Result<Array> {
        if !array.is_standard_layout() {
            return View::from(&array).to_array();
        }
        let (count, shape) = (array.len(), array.raw_dim());
        let (values, offset) = array.into_raw_vec_and_offset();
        Array::from_vec_part(count, values, offset.unwrap_or(0), shape.slice())
    }
}

// ndarray makes views only with forward strides, so start from the lowest address and then turn
// the backward axes round.
impl Strided<'_> {
    /// The same elements, reached with forward strides from the one with the lowest address.
    fn forward<T: Element>(&self) -> Result<(StrideShape<IxDyn>, *mut T)> {
        let (first, shape) = (self.typed::<T>()?.as_ptr(), self.layout.shape());
        if self.layout.is_empty() {
            // ndarray gives an empty shape zero strides, so the pointer never moves.
            return Ok((shape.into(), first));
        }
        // This is 0 along an axis of length 1, whose own stride may be any number at all.
        let stride = |axis| self.layout.broadcast_stride(axis, shape.len());
        let lowest = (0..shape.len()).map(|axis| (shape[axis] - 1) as isize * stride(axis).min(0));
        let forward = PerAxis::from_fn(shape.len(), |axis| stride(axis).unsigned_abs());
        Ok((IxDyn(shape).strides(IxDyn(&forward)), first.wrapping_offset(lowest.sum())))
    }

    fn turn_backward_axes<S: RawData>(&self, mut view: ArrayBase<S, IxDyn>) -> ArrayBase<S, IxDyn> {
        let backward = self.layout.strides().iter().enumerate().filter(|(_, stride)| **stride < 0);
        backward.for_each(|(axis, _)| view.invert_axis(Axis(axis)));
        view
    }
}

impl<'a> View<'a> {
    /// The same elements as an `ndarray` view of `T`, with no copy.
    pub fn to_ndarray<T: Element>(&self) -> Result<ArrayViewD<'a, T>> {
        self.require_plain("the array")?;
        let (shape, lowest) = self.inner.forward::<T>()?;
        // SAFETY: these are the view's elements, which are borrowed for `'a`.
        Ok(self.inner.turn_backward_axes(unsafe { ArrayView::from_shape_ptr(shape, lowest) }))
    }
}

impl<'a> ViewMut<'a> {
    /// The same elements as an `ndarray` view of `T`, with no copy.
    pub fn into_ndarray<T: Element>(self) -> Result<ArrayViewMutD<'a, T>> {
        let (shape, lowest) = self.inner.forward::<T>()?;
        // SAFETY: the exclusive borrow of distinct elements passes from one view to the other.
        Ok(self.inner.turn_backward_axes(unsafe { ArrayViewMut::from_shape_ptr(shape, lowest) }))
    }
}

impl Array {
    /// The elements as an `ndarray` view of `T`.
    pub fn as_ndarray<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        self.view().to_ndarray()
    }

    /// The elements as an exclusive `ndarray` view of `T`.
    pub fn as_ndarray_mut<T: Element>(&mut self) -> Result<ArrayViewMutD<'_, T>> {
        self.view_mut().into_ndarray()
    }

    /// The same elements as an `ndarray` array of `T`, with no copy.
    pub fn into_ndarray<T: Element>(self) -> Result<ArrayD<T>> {
        let (values, offset, layout) = self.into_parts()?;
        let order = if layout.is_contiguous() { ndarray::Order::C } else { ndarray::Order::F };
        ndarray::Array1::from_vec(values)
            .slice_move(s![offset..offset + layout.len()])
            .into_shape_with_order((layout.shape(), order))
            .map_err(|error| ArrayError::Layout(error.to_string()))
    }
}
