use std::borrow::Cow;
use std::ops::Range;
use std::ptr::NonNull;

use crate::{ArrayError, DType, Element, Layout, Result, Spec, require_shape};

/// The address, type and layout of an array, with no claim on its elements. For nd4rs-loops.
#[derive(Clone, Copy, Debug)]
pub struct RawView<'a> {
    /// The element whose indices are all 0.
    pub first: *mut u8,
    /// The type of the elements.
    pub dtype: DType,
    /// Where the others lie.
    pub layout: &'a Layout,
}

// SAFETY: it only describes memory. Reading through it takes an unsafe block with its own reason.
unsafe impl Send for RawView<'_> {}
// SAFETY: as above.
unsafe impl Sync for RawView<'_> {}

impl AsRef<Layout> for RawView<'_> {
    #[inline]
    fn as_ref(&self) -> &Layout {
        self.layout
    }
}

/// What [`View`](crate::View) and [`ViewMut`](crate::ViewMut) share.
///
/// `first` is aligned for `dtype`, and every offset of `layout` from it is an initialised element
/// of one allocation.
#[derive(Clone)]
pub(crate) struct Strided<'a> {
    pub(crate) first: NonNull<u8>,
    pub(crate) dtype: DType,
    pub(crate) layout: Cow<'a, Layout>,
}

// SAFETY: elements are `Send + Sync`, and the views that wrap this hold the matching borrow.
unsafe impl Send for Strided<'_> {}
// SAFETY: as above.
unsafe impl Sync for Strided<'_> {}

impl<'a> Strided<'a> {
    #[inline]
    pub(crate) fn of_slice<T: Element>(values: NonNull<[T]>, shape: &[usize]) -> Result<Self> {
        let layout = layout_of_values(T::DTYPE, values.len(), shape)?;
        Ok(Strided { first: values.cast(), dtype: T::DTYPE, layout: Cow::Owned(layout) })
    }

    /// The caller checks the values of a `bool` array with [`check_bools`].
    pub(crate) fn of_bytes(bytes: NonNull<[u8]>, dtype: DType, shape: &[usize]) -> Result<Self> {
        let layout = Layout::contiguous(dtype, shape)?;
        let needed = layout.len() * dtype.size();
        require_shape!(
            bytes.len() == needed,
            "{} takes {needed} bytes, but {} were given",
            Spec::new(dtype, shape),
            bytes.len()
        );
        let first = if needed == 0 { dangling() } else { bytes.cast() };
        check_alignment(first, dtype)?;
        Ok(Strided { first, dtype, layout: Cow::Owned(layout) })
    }

    #[inline]
    pub(crate) fn raw(&self) -> RawView<'_> {
        RawView { first: self.first.as_ptr(), dtype: self.dtype, layout: &self.layout }
    }

    #[inline]
    pub(crate) fn reborrow(&self) -> Strided<'_> {
        Strided { layout: Cow::Borrowed(&self.layout), ..*self }
    }

    /// `layout` must address only elements that the present one does.
    pub(crate) fn with_layout(&self, layout: Layout) -> Strided<'a> {
        Strided { layout: Cow::Owned(layout), ..*self }
    }

    pub(crate) fn slice(&self, axis: usize, range: Range<usize>) -> Result<Strided<'a>> {
        self.layout.slice(axis, range).map(|part| self.part(part))
    }

    pub(crate) fn index_axis(&self, axis: usize, index: usize) -> Result<Strided<'a>> {
        self.layout.index_axis(axis, index).map(|part| self.part(part))
    }

    pub(crate) fn step_by(&self, axis: usize, step: isize) -> Result<Strided<'a>> {
        self.layout.step_by(axis, step).map(|part| self.part(part))
    }

    fn part(&self, (layout, offset): (Layout, isize)) -> Strided<'a> {
        // SAFETY: the offset is 0, or that of an element of this array.
        let first = unsafe { self.first.offset(offset * self.dtype.size() as isize) };
        Strided { first, ..self.with_layout(layout) }
    }

    #[inline]
    pub(crate) fn typed<T: Element>(&self) -> Result<NonNull<T>> {
        ArrayError::check_type("the array", T::DTYPE.into(), self.dtype)?;
        Ok(self.first.cast())
    }

    #[inline]
    pub(crate) fn as_slice<T: Element>(&self) -> Result<NonNull<[T]>> {
        Ok(NonNull::slice_from_raw_parts(self.typed()?, self.contiguous_len()?))
    }

    pub(crate) fn as_bytes(&self) -> Result<NonNull<[u8]>> {
        Ok(NonNull::slice_from_raw_parts(self.first, self.contiguous_len()? * self.dtype.size()))
    }

    #[inline]
    fn contiguous_len(&self) -> Result<usize> {
        if self.layout.is_contiguous() {
            return Ok(self.layout.len());
        }
        let strides = self.layout.strides();
        Err(ArrayError::Layout(format!("the array is not contiguous: its strides are {strides:?}")))
    }
}

impl<'a> From<RawView<'a>> for Strided<'a> {
    #[inline]
    fn from(RawView { first, dtype, layout }: RawView<'a>) -> Self {
        Strided {
            first: NonNull::new(first).unwrap_or(dangling()),
            dtype,
            layout: Cow::Borrowed(layout),
        }
    }
}

/// An address for no elements, aligned for every type.
pub(crate) const fn dangling() -> NonNull<u8> {
    NonNull::<u128>::dangling().cast()
}

/// The row-major layout of `count` values, which must fill `shape`.
#[inline]
pub(crate) fn layout_of_values(dtype: DType, count: usize, shape: &[usize]) -> Result<Layout> {
    let layout = Layout::contiguous(dtype, shape)?;
    require_shape!(
        layout.len() == count,
        "{} takes {} values, but {count} were given",
        Spec::new(dtype, shape),
        layout.len()
    );
    Ok(layout)
}

pub(crate) fn check_alignment(first: NonNull<u8>, dtype: DType) -> Result<()> {
    let size = dtype.size();
    if !first.addr().get().is_multiple_of(size) {
        return Err(ArrayError::Layout(format!("bytes of {dtype} must be aligned to {size}")));
    }
    Ok(())
}

/// Refuses bytes that are not valid elements. Only `bool` has such bytes.
pub(crate) fn check_bools(bytes: &[u8], dtype: DType) -> Result<()> {
    if dtype == DType::Bool
        && let Some(byte) = bytes.iter().find(|&&byte| byte > 1)
    {
        return Err(ArrayError::Value(format!("a bool is the byte 0 or 1, not {byte}")));
    }
    Ok(())
}

/// The accessors that arrays and views have in common.
macro_rules! accessors {
    ($self:ident => $dtype:expr, $layout:expr) => {
        /// The type of the elements.
        #[inline]
        pub fn dtype(&$self) -> $crate::DType {
            $dtype
        }

        /// Where the elements lie in memory.
        #[inline]
        pub fn layout(&$self) -> &$crate::Layout {
            &$layout
        }

        /// The length of each axis.
        #[inline]
        pub fn shape(&$self) -> &[usize] {
            $layout.shape()
        }

        /// The number of axes.
        #[inline]
        pub fn rank(&$self) -> usize {
            $layout.shape().len()
        }

        /// The number of elements.
        #[inline]
        pub fn len(&$self) -> usize {
            $layout.len()
        }

        /// Whether there are no elements.
        #[inline]
        pub fn is_empty(&$self) -> bool {
            $layout.is_empty()
        }

        /// The type, shape and values, as shape functions take them.
        #[inline]
        pub fn spec(&$self) -> $crate::SpecRef<'_> {
            $crate::SpecRef::of($self.raw())
        }
    };
}

pub(crate) use accessors;
