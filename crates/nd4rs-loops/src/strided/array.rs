use nd4rs_array::{DType, Layout, RawView};

use super::{Block, Span};

/// An operand of a driver, from which it cuts [`Block`]s.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StridedArray<'a> {
    span: Span,
    /// The place in the span of the element whose indices are all 0.
    origin: isize,
    pub(crate) layout: &'a Layout,
}

impl<'a> StridedArray<'a> {
    /// # Safety
    ///
    /// `array` must be that of a view, an exclusive one if `is_output`. See [`Span::new`] for the rest.
    #[inline]
    pub(crate) unsafe fn new(array: RawView<'a>, is_output: bool) -> Self {
        let RawView { first, dtype, layout } = array;
        let (mut origin, mut len) = (0, layout.len());
        if !layout.is_contiguous() {
            len = 1;
            for (&length, &stride) in layout.shape().iter().zip(layout.strides()) {
                let reach = (length - 1) * stride.unsigned_abs();
                origin += if stride < 0 { reach } else { 0 };
                len += reach;
            }
        }
        // SAFETY: the caller's promise, and the elements of a view lie in one allocation.
        let span =
            unsafe { Span::new(first.wrapping_sub(origin * dtype.size()), len, dtype, is_output) };
        StridedArray { span, origin: origin as isize, layout }
    }

    /// An array with no values. The offsets of its blocks count its elements.
    pub(crate) fn counting(layout: &'a Layout) -> Self {
        StridedArray { span: Span::zero(DType::U8), origin: 0, layout }
    }

    /// Stands for this array where a part of it has been copied to the start of `span`.
    pub(crate) fn moved_to(self, span: Span) -> Self {
        StridedArray { span, origin: 0, ..self }
    }

    #[inline]
    pub(crate) fn dtype(&self) -> DType {
        self.span.dtype()
    }

    /// The block that starts `offset` from the first element.
    #[inline]
    pub(crate) fn block(&self, offset: isize, [row_stride, column_stride]: [isize; 2]) -> Block {
        Block { span: self.span, offset: self.origin + offset, row_stride, column_stride }
    }

    /// An array of rank 2 at most, broadcast to a matrix.
    #[inline]
    pub(crate) fn as_matrix(&self) -> Block {
        self.block(0, [0, 1].map(|axis| self.layout.broadcast_stride(axis, 2)))
    }

    /// A contiguous array, as rows of `columns` values.
    #[inline]
    pub(crate) fn as_rows(&self, columns: usize) -> Block {
        self.block(0, [columns as isize, 1])
    }
}

impl AsRef<Layout> for StridedArray<'_> {
    #[inline]
    fn as_ref(&self) -> &Layout {
        self.layout
    }
}
