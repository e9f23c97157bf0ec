use crate::buffer::Buffer;
use crate::raw::{accessors, layout_of_values};
use crate::{ArrayError, DType, Element, Layout, RawView, Result, View, ViewMut};

/// An array that owns its elements, whose type is known at run time.
///
/// It is contiguous and row-major, unless it comes from
/// [`into_transposed`](Self::into_transposed) or from a serde form that asks for `"order": "f"`.
///
/// # Serde
///
/// With the `serde` feature, the form of an array is `{"dtype": "f32", "shape": [2], "data": [1.0,
/// "NaN"]}`. `data` is flat, in row-major order, and every value survives a round trip.
#[derive(Clone)]
pub struct Array {
    buffer: Buffer,
    /// An `ndarray` array that was sliced in place begins past the start of its buffer.
    offset: usize,
    layout: Layout,
}

impl Array {
    /// An array of zeros. It fails, and does not abort, if the memory is not to be had.
    pub fn zeros(dtype: DType, shape: impl AsRef<[usize]>) -> Result<Array> {
        let layout = Layout::contiguous(dtype, shape.as_ref())?;
        Ok(Array { buffer: Buffer::zeros(dtype, layout.len())?, offset: 0, layout })
    }

    /// Takes over `values`, in row-major order, with no copy.
    pub fn from_vec<T: Element>(values: Vec<T>, shape: impl AsRef<[usize]>) -> Result<Array> {
        Array::from_vec_part(values.len(), values, 0, shape.as_ref())
    }

    /// Takes over the `count` values from `offset` on.
    pub(crate) fn from_vec_part<T: Element>(
        count: usize,
        values: Vec<T>,
        offset: usize,
        shape: &[usize],
    ) -> Result<Array> {
        assert!(offset + count <= values.len(), "the part lies within the buffer");
        let layout = layout_of_values(T::DTYPE, count, shape)?;
        Ok(Array { buffer: Buffer::from_vec(values), offset, layout })
    }

    /// Makes an array by having `fill` write its bytes in native order, as when reading a file.
    ///
    /// The bytes start as zeros. In a `bool` array, any other byte becomes `true`.
    pub fn from_bytes_with<E: From<ArrayError>>(
        dtype: DType,
        shape: impl AsRef<[usize]>,
        fill: impl FnOnce(&mut [u8]) -> std::result::Result<(), E>,
    ) -> std::result::Result<Array, E> {
        let array = Array::zeros(dtype, shape)?;
        let size = array.len() * dtype.size();
        // SAFETY: these are the new array's bytes. Any bytes are valid elements, except in a bool
        // array, which is mended below or dropped unread.
        let bytes = unsafe { std::slice::from_raw_parts_mut(array.buffer.element(0), size) };
        fill(bytes)?;
        if dtype == DType::Bool {
            bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(array)
    }

    accessors!(self => self.buffer.dtype(), self.layout);

    /// A read-only view of the whole array.
    #[inline]
    pub fn view(&self) -> View<'_> {
        // SAFETY: the array is borrowed as long as the view.
        unsafe { View::new(self.raw().into()) }
    }

    /// An exclusive view of the whole array.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        // SAFETY: the array is borrowed exclusively, and its layout reaches each element once.
        unsafe { ViewMut::new(self.raw().into()) }
    }

    /// The axes in reverse order, with no copy. The result is column-major.
    #[must_use]
    pub fn into_transposed(self) -> Array {
        Array { layout: self.layout.transpose(), ..self }
    }

    /// The same elements in row-major order under another shape. A contiguous array is not copied.
    ///
    /// To keep the array, reshape its [`view`](Self::view).
    pub fn reshape(self, shape: impl AsRef<[usize]>) -> Result<Array> {
        let layout = layout_of_values(self.dtype(), self.len(), shape.as_ref())?;
        let contiguous = if self.layout.is_contiguous() { self } else { self.view().to_array()? };
        Ok(Array { layout, ..contiguous })
    }

    /// The only element. See [`View::item`].
    pub fn item<T: Element>(&self) -> Result<T> {
        self.view().item()
    }

    /// The elements of a contiguous array of `T`.
    #[inline]
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.view().as_slice()
    }

    /// The elements of a contiguous array of `T`.
    #[inline]
    pub fn as_slice_mut<T: Element>(&mut self) -> Result<&mut [T]> {
        self.view_mut().into_slice()
    }

    /// The elements of an array of `T`, in row-major order. A contiguous array gives up its memory.
    pub fn into_vec<T: Element>(self) -> Result<Vec<T>> {
        if !self.layout.is_contiguous() {
            return self.view().to_vec();
        }
        let (mut values, offset, layout) = self.into_parts()?;
        values.truncate(offset + layout.len());
        values.drain(..offset);
        Ok(values)
    }

    pub(crate) fn into_parts<T: Element>(self) -> Result<(Vec<T>, usize, Layout)> {
        Ok((self.buffer.into_vec()?, self.offset, self.layout))
    }

    #[inline]
    pub(crate) fn raw(&self) -> RawView<'_> {
        RawView {
            first: self.buffer.element(self.offset),
            dtype: self.dtype(),
            layout: &self.layout,
        }
    }
}

/// Arrays are equal if their types, shapes and values are.
impl PartialEq for Array {
    fn eq(&self, other: &Array) -> bool {
        self.view() == other.view()
    }
}
