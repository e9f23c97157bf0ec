use std::any::Any;
use std::marker::PhantomData;
use std::ops::Range;
use std::panic::RefUnwindSafe;
use std::ptr::NonNull;

use nd4rs_dispatch::match_dtype;

use crate::buffer::try_with_capacity;
use crate::raw::{Strided, accessors, check_bools};
use crate::shape::same_shape;
use crate::{
    Array, ArrayError, DType, Element, Layout, Placeholder, RawView, Result, Scalar, ViewMut,
};

/// A read-only, strided view of elements whose type is known at run time.
///
/// Making or changing a view copies no elements, and allocates nothing up to rank 6.
///
/// A view of weights that are held only in packed form has no elements to read. The methods that
/// would read them fail, but for [`scalars`](Self::scalars), which gives NaN.
#[derive(Clone)]
pub struct View<'a> {
    pub(crate) inner: Strided<'a>,
    hint: Option<&'a Hint>,
    borrow: PhantomData<&'a [u8]>,
}

/// Something that a kernel has worked out ahead about a view's values, such as their packed form.
type Hint = dyn Any + Send + Sync + RefUnwindSafe;

impl<'a> View<'a> {
    /// # Safety
    ///
    /// The elements must stay alive and unchanged for `'a`.
    #[inline]
    pub(crate) unsafe fn new(inner: Strided<'a>) -> Self {
        View { inner, hint: None, borrow: PhantomData }
    }

    /// Views a slice as an array of `shape`, in row-major order.
    #[inline]
    pub fn from_slice<T: Element>(values: &'a [T], shape: impl AsRef<[usize]>) -> Result<Self> {
        let inner = Strided::of_slice(NonNull::from(values), shape.as_ref())?;
        // SAFETY: the slice is borrowed for `'a`.
        Ok(unsafe { View::new(inner) })
    }

    /// Views bytes, in native order and aligned to the element size, as an array.
    pub fn from_bytes(bytes: &'a [u8], dtype: DType, shape: impl AsRef<[usize]>) -> Result<Self> {
        let inner = Strided::of_bytes(NonNull::from(bytes), dtype, shape.as_ref())?;
        check_bools(bytes, dtype)?;
        // SAFETY: the bytes are valid elements, and borrowed for `'a`.
        Ok(unsafe { View::new(inner) })
    }

    accessors!(self => self.inner.dtype, self.inner.layout);

    /// The same view, for a shorter time. Unlike `clone`, it allocates at no rank.
    #[inline]
    pub fn view(&self) -> View<'_> {
        View { inner: self.inner.reborrow(), hint: self.hint, borrow: PhantomData }
    }

    /// The axes in reverse order.
    #[must_use]
    pub fn transpose(&self) -> View<'a> {
        let mut inner = self.inner.with_layout(self.layout().transpose());
        if self.rank() != 2 {
            return self.part(inner);
        }
        inner.mark_transposed();
        View { hint: self.hint, ..self.part(inner) }
    }

    /// The axes reordered: axis `i` of the result is axis `axes[i]` of this view.
    pub fn permute(&self, axes: impl AsRef<[usize]>) -> Result<View<'a>> {
        let (axes, rank) = (axes.as_ref(), self.rank());
        let mut inner = self.inner.with_layout(self.layout().permute(axes)?);
        Ok(match *axes {
            [.., rows, columns] if [rows, columns] == [rank - 2, rank - 1] => self.rebatched(inner),
            [.., rows, columns] if [columns, rows] == [rank - 2, rank - 1] => {
                inner.mark_transposed();
                self.rebatched(inner)
            }
            _ => self.part(inner),
        })
    }

    /// The elements whose index along `axis` is in `range`.
    pub fn slice(&self, axis: usize, range: Range<usize>) -> Result<View<'a>> {
        Ok(self.part(self.inner.slice(axis, range)?))
    }

    /// The elements at `index` along `axis`, without that axis.
    #[doc(alias = "squeeze", alias = "select")]
    pub fn index_axis(&self, axis: usize, index: usize) -> Result<View<'a>> {
        Ok(self.part(self.inner.index_axis(axis, index)?))
    }

    /// The same elements, with a new `axis` of length 1.
    #[doc(alias = "unsqueeze", alias = "expand_dims")]
    pub fn insert_axis(&self, axis: usize) -> Result<View<'a>> {
        Ok(self.reshaped(self.layout().insert_axis(self.dtype(), axis)?))
    }

    /// Every `step`th element along `axis`. A negative step starts from the end.
    pub fn step_by(&self, axis: usize, step: isize) -> Result<View<'a>> {
        Ok(self.part(self.inner.step_by(axis, step)?))
    }

    /// The same elements in the same order under another shape. It fails where that needs a copy.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<View<'a>> {
        Ok(self.reshaped(self.layout().reshape(self.dtype(), shape.as_ref())?))
    }

    /// The elements repeated to fill `shape`, by NumPy's rule.
    pub fn broadcast(&self, shape: impl AsRef<[usize]>) -> Result<View<'a>> {
        Ok(self.reshaped(self.layout().broadcast(self.dtype(), shape.as_ref())?))
    }

    /// The elements whose indices along `axis` and a later axis `other` are equal, without `other`.
    #[doc(hidden)]
    pub fn diagonal(&self, axis: usize, other: usize) -> Result<View<'a>> {
        Ok(self.part(self.inner.with_layout(self.layout().diagonal(axis, other)?)))
    }

    fn part(&self, inner: Strided<'a>) -> View<'a> {
        View { inner, hint: None, borrow: self.borrow }
    }

    /// For a rearrangement that leaves each matrix whole, which a placeholder's hint outlives.
    fn rebatched(&self, inner: Strided<'a>) -> View<'a> {
        View { hint: self.hint.filter(|_| self.is_packed_only()), ..self.part(inner) }
    }

    /// For a change of shape, which leaves each matrix whole if it keeps the last two lengths.
    fn reshaped(&self, layout: Layout) -> View<'a> {
        let keeps_matrices = layout.shape().last_chunk::<2>() == self.shape().last_chunk();
        let inner = self.inner.with_layout(layout);
        if keeps_matrices { self.rebatched(inner) } else { self.part(inner) }
    }

    /// The elements of a contiguous view of `T`.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Result<&'a [T]> {
        self.require_plain("the array")?;
        // SAFETY: these are the view's elements, which are borrowed for `'a`.
        self.inner.as_slice().map(|values| unsafe { values.as_ref() })
    }

    /// The bytes of a contiguous view, in native order.
    pub fn as_bytes(&self) -> Result<&'a [u8]> {
        self.require_plain("the array")?;
        // SAFETY: as for `as_slice`, and elements have no padding.
        self.inner.as_bytes().map(|bytes| unsafe { bytes.as_ref() })
    }

    /// The elements of a view of `T`, in row-major order.
    pub fn values<T: Element>(&self) -> Result<impl ExactSizeIterator<Item = T> + use<'a, T>> {
        self.require_plain("the array")?;
        let first = self.inner.typed::<T>()?;
        // SAFETY: the offsets are those of the view's elements, and the iterator ends within `'a`.
        Ok(self.layout().offsets().map(move |offset| unsafe { first.offset(offset).read() }))
    }

    /// The elements of a view of any type, in row-major order. For small arrays, such as axes.
    pub fn scalars(&self) -> impl ExactSizeIterator<Item = Scalar> + use<'a> {
        let (first, dtype) = (self.inner.first, self.dtype());
        self.layout().offsets().map(move |offset| {
            // SAFETY: as for `values`.
            match_dtype!(dtype, T => unsafe { first.cast::<T>().offset(offset).read() }.to_scalar())
        })
    }

    /// A copy of the elements of a view of `T`, in row-major order.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let values = self.values::<T>()?;
        let mut copy = try_with_capacity(values.len())?;
        if self.layout().is_contiguous() {
            copy.extend_from_slice(self.as_slice()?);
        } else {
            copy.extend(values);
        }
        Ok(copy)
    }

    /// The only element, whatever the rank. A float is rounded to `T`, and no other change is made:
    /// 2.5 is no `i32`.
    pub fn item<T: Element>(&self) -> Result<T> {
        self.require_plain("the array")?;
        let value = self.scalars().next().filter(|_| self.len() == 1).ok_or_else(|| {
            ArrayError::Shape(format!(
                "`item` needs an array of one value, but got {}",
                self.spec()
            ))
        })?;
        value.fit().ok_or_else(|| ArrayError::Value(format!("{value} does not fit {}", T::DTYPE)))
    }

    /// A contiguous copy.
    pub fn to_array(&self) -> Result<Array> {
        match_dtype!(self.dtype(), T => Array::from_vec(self.to_vec::<T>()?, self.shape()))
    }

    /// A view with the type and shape of `placeholder`, which [`is_packed_only`](Self::is_packed_only).
    #[doc(hidden)]
    #[inline]
    pub fn of_placeholder(placeholder: &'a Placeholder) -> View<'a> {
        // SAFETY: its one element is static, and is never written.
        unsafe { View::new(placeholder.strided()) }
    }

    /// Whether it stands for values that are held only in packed form, or for some of them.
    #[doc(hidden)]
    #[inline]
    pub fn is_packed_only(&self) -> bool {
        self.inner.is_placeholder()
    }

    /// Refuses a view that [`is_packed_only`](Self::is_packed_only), naming `operand`.
    #[doc(hidden)]
    #[inline]
    pub fn require_plain(&self, operand: &str) -> Result<()> {
        if self.is_packed_only() { Err(self.unreadable(operand)) } else { Ok(()) }
    }

    #[cold]
    fn unreadable(&self, operand: &str) -> ArrayError {
        ArrayError::Layout(format!(
            "{operand} is held only in packed form, which nothing but a matrix product can read \
             ({operand} is {})",
            self.spec()
        ))
    }

    /// The hint outlives the transposing of a matrix. That of a placeholder also outlives whatever
    /// gives a batch of whole matrices without slicing. Every other rearrangement drops it.
    #[doc(hidden)]
    #[inline]
    pub fn with_hint(self, hint: &'a Hint) -> View<'a> {
        View { hint: Some(hint), ..self }
    }

    #[doc(hidden)]
    #[inline]
    pub fn hint<T: Any>(&self) -> Option<&'a T> {
        (self.hint? as &dyn Any).downcast_ref()
    }

    #[doc(hidden)]
    #[inline]
    pub fn raw(&self) -> RawView<'_> {
        self.inner.raw()
    }
}

/// Views are equal if their types, shapes and values are, whatever their strides.
impl PartialEq<View<'_>> for View<'_> {
    fn eq(&self, other: &View<'_>) -> bool {
        self.dtype() == other.dtype()
            && same_shape(self.shape(), other.shape())
            && self.scalars().eq(other.scalars())
    }
}

impl<'a> From<&'a View<'_>> for View<'a> {
    #[inline]
    fn from(view: &'a View<'_>) -> Self {
        view.view()
    }
}

impl<'a> From<&'a ViewMut<'_>> for View<'a> {
    #[inline]
    fn from(view: &'a ViewMut<'_>) -> Self {
        view.view()
    }
}

impl<'a> From<&'a Array> for View<'a> {
    #[inline]
    fn from(array: &'a Array) -> Self {
        array.view()
    }
}
