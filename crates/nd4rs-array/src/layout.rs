use std::fmt;
use std::ops::Range;

use crate::shape::{PerAxis, checked_len};
use crate::{ArrayError, DType, Result, Shape, require_shape};

/// Where each element of an array lies, relative to its first one. It holds no pointer.
#[derive(Clone)]
pub struct Layout {
    shape: Shape,
    strides: PerAxis<isize>,
    len: usize,
    contiguous: bool,
}

impl Layout {
    /// The row-major layout: the last index runs fastest, with no gaps.
    ///
    /// It fails if the rank is above the limit, or the elements of `dtype` cannot be addressed.
    #[inline]
    pub fn contiguous(dtype: DType, shape: &[usize]) -> Result<Layout> {
        let len = checked_len(dtype, shape)?;
        let mut strides = PerAxis::from_fn(shape.len(), |_| 0);
        let mut next = 1;
        for (stride, &length) in strides.iter_mut().zip(shape).rev() {
            *stride = next;
            next *= length.max(1) as isize;
        }
        Ok(Layout { shape: shape.into(), strides, len, contiguous: true })
    }

    /// The product of the non-zero lengths must fit an `isize`.
    pub(crate) fn strided(shape: Shape, strides: PerAxis<isize>) -> Layout {
        let mut len = 1;
        let mut contiguous = true;
        for (&length, &stride) in shape.iter().zip(strides.iter()).rev() {
            contiguous &= length == 1 || stride == len as isize;
            len *= length;
        }
        Layout { shape, strides, len, contiguous: contiguous || len == 0 }
    }

    /// The length of each axis.
    #[inline]
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The step along each axis, in elements. It may be negative or zero.
    #[inline]
    pub fn strides(&self) -> &[isize] {
        &self.strides
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether the elements are row-major with no gaps, as in a slice.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        self.contiguous
    }

    /// The step along `axis` of a shape with `rank` axes that this layout broadcasts to.
    #[doc(hidden)]
    #[inline]
    pub fn broadcast_stride(&self, axis: usize, rank: usize) -> isize {
        match (axis + self.shape.len()).checked_sub(rank) {
            Some(own) if self.shape[own] != 1 => self.strides[own],
            _ => 0,
        }
    }

    /// The bytes from the lowest element to the highest, if the first begins at `start` and all can be addressed.
    /// It must not be empty.
    pub(crate) fn span(&self, dtype: DType, start: usize) -> Option<Range<usize>> {
        let mut span = start..start.checked_add(dtype.size())?;
        for (&length, &stride) in self.shape.iter().zip(self.strides()) {
            let reach =
                (length - 1).checked_mul(stride.unsigned_abs())?.checked_mul(dtype.size())?;
            match stride < 0 {
                true => span.start = span.start.checked_sub(reach)?,
                false => span.end = span.end.checked_add(reach)?,
            }
        }
        Some(span)
    }

    /// The offset of every element, in row-major order.
    pub(crate) fn offsets(&self) -> impl ExactSizeIterator<Item = isize> + use<> {
        let Layout { shape, strides, len, .. } = self.clone();
        // Most steps stay within a row, and a contiguous layout is one row.
        let (outer, row_len, step) = match shape.len().checked_sub(1) {
            Some(last) if !self.is_contiguous() => (last, shape[last], strides[last]),
            _ => (0, len, 1),
        };
        let mut index = PerAxis::from_fn(outer, |_| 0);
        let (mut row, mut column) = (0_isize, 0);
        (0..len).map(move |_| {
            if column == row_len {
                column = 0;
                for axis in (0..outer).rev() {
                    if index[axis] + 1 < shape[axis] {
                        index[axis] += 1;
                        row += strides[axis];
                        break;
                    }
                    row -= index[axis] as isize * strides[axis];
                    index[axis] = 0;
                }
            }
            let offset = row + column as isize * step;
            column += 1;
            offset
        })
    }

    #[doc(hidden)]
    pub fn transpose(&self) -> Layout {
        self.select_axes(self.shape.len(), |axis| self.shape.len() - 1 - axis)
    }

    #[doc(hidden)]
    pub fn permute(&self, axes: &[usize]) -> Result<Layout> {
        let rank = self.shape.len();
        require_shape!(
            axes.len() == rank && (0..rank).all(|axis| axes.contains(&axis)),
            "{} does not name each axis of shape {} once",
            Shape::from(axes),
            self.shape
        );
        Ok(self.select_axes(rank, |axis| axes[axis]))
    }

    fn select_axes(&self, rank: usize, source: impl Fn(usize) -> usize) -> Layout {
        let shape = PerAxis::from_fn(rank, |axis| self.shape[source(axis)]);
        Layout::strided(Shape(shape), PerAxis::from_fn(rank, |axis| self.strides[source(axis)]))
    }

    /// The part of `axis` within `range`, and the offset of its first element.
    #[doc(hidden)]
    pub fn slice(&self, axis: usize, range: Range<usize>) -> Result<(Layout, isize)> {
        let length = self.length_of(axis)?;
        require_shape!(
            range.start <= range.end && range.end <= length,
            "{range:?} is out of range for axis {axis} of shape {}",
            self.shape
        );
        let mut shape = self.shape.clone();
        shape[axis] = range.len();
        let part = Layout::strided(shape, self.strides.clone());
        let offset = if part.is_empty() { 0 } else { range.start as isize * self.strides[axis] };
        Ok((part, offset))
    }

    /// The elements at `index` along `axis`, without that axis, and the offset of the first.
    pub(crate) fn index_axis(&self, axis: usize, index: usize) -> Result<(Layout, isize)> {
        require_shape!(
            index < self.length_of(axis)?,
            "index {index} is out of range for axis {axis} of shape {}",
            self.shape
        );
        let part = self.select_axes(self.shape.len() - 1, |kept| kept + usize::from(kept >= axis));
        let offset = if part.is_empty() { 0 } else { index as isize * self.strides[axis] };
        Ok((part, offset))
    }

    pub(crate) fn insert_axis(&self, dtype: DType, axis: usize) -> Result<Layout> {
        let rank = self.shape.len();
        let (before, after) = self.shape.split_at_checked(axis).ok_or(no_axis(axis, rank + 1))?;
        self.reshape(dtype, &before.iter().chain(&[1]).chain(after).copied().collect::<Shape>())
    }

    /// Every `step`th element along `axis`, and the offset of the first of them.
    #[doc(hidden)]
    pub fn step_by(&self, axis: usize, step: isize) -> Result<(Layout, isize)> {
        let length = self.length_of(axis)?;
        if step == 0 {
            return Err(ArrayError::Value("a step cannot be 0".to_owned()));
        }
        let (mut shape, mut strides) = (self.shape.clone(), self.strides.clone());
        shape[axis] = length.div_ceil(step.unsigned_abs());
        if self.is_empty() {
            return Ok((Layout::strided(shape, strides), 0));
        }
        let offset = if step < 0 { (length - 1) as isize * strides[axis] } else { 0 };
        if shape[axis] > 1 {
            strides[axis] *= step;
        }
        Ok((Layout::strided(shape, strides), offset))
    }

    /// The elements whose indices along `axis` and a later axis `other` are equal, without `other`.
    pub(crate) fn diagonal(&self, axis: usize, other: usize) -> Result<Layout> {
        require_shape!(axis < other, "axis {axis} must come before axis {other}");
        let length = self.length_of(other)?.min(self.shape[axis]);
        let Layout { mut shape, mut strides, .. } =
            self.select_axes(self.shape.len() - 1, |kept| kept + usize::from(kept >= other));
        shape[axis] = length;
        if length > 1 && !self.is_empty() {
            strides[axis] += self.strides[other];
        }
        Ok(Layout::strided(shape, strides))
    }

    fn length_of(&self, axis: usize) -> Result<usize> {
        self.shape.get(axis).copied().ok_or_else(|| no_axis(axis, self.shape.len()))
    }

    #[doc(hidden)]
    pub fn broadcast(&self, dtype: DType, shape: &[usize]) -> Result<Layout> {
        checked_len(dtype, shape)?;
        require_shape!(
            broadcasts_to(&self.shape, shape),
            "shape {} does not broadcast to {}",
            self.shape,
            Shape::from(shape)
        );
        let strides =
            PerAxis::from_fn(shape.len(), |axis| self.broadcast_stride(axis, shape.len()));
        Ok(Layout::strided(shape.into(), strides))
    }

    /// The same elements in the same order under another shape, if strides can express that.
    #[doc(hidden)]
    pub fn reshape(&self, dtype: DType, shape: &[usize]) -> Result<Layout> {
        let row_major = Layout::contiguous(dtype, shape)?;
        require_shape!(
            row_major.len == self.len,
            "cannot reshape {} to {}",
            self.shape,
            row_major.shape
        );
        if self.contiguous {
            return Ok(row_major);
        }
        match self.reshaped_strides(shape) {
            Some(strides) => Ok(Layout::strided(row_major.shape, strides)),
            None => Err(ArrayError::Layout(format!(
                "shape {} with strides {:?} cannot become {} without a copy",
                self.shape,
                self.strides(),
                row_major.shape
            ))),
        }
    }

    /// Cuts the new axes, innermost first, out of evenly spaced runs of the old ones.
    fn reshaped_strides(&self, shape: &[usize]) -> Option<PerAxis<isize>> {
        let mut old =
            self.shape.iter().zip(self.strides()).rev().filter(|(length, _)| **length != 1);
        let mut strides = PerAxis::from_fn(shape.len(), |_| 0);
        let (mut run, mut step) = (1, 1_isize);
        for (stride, &length) in strides.iter_mut().zip(shape).rev() {
            while run % length != 0 {
                let (&old_length, &old_stride) = old.next()?;
                if run == 1 {
                    step = old_stride;
                } else if step.checked_mul(run as isize)? != old_stride {
                    return None;
                }
                run *= old_length;
            }
            *stride = step;
            run /= length;
            step = if run == 1 { 1 } else { step * length as isize };
        }
        Some(strides)
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Layout")
            .field("shape", &self.shape)
            .field("strides", &self.strides())
            .finish()
    }
}

fn no_axis(axis: usize, rank: usize) -> ArrayError {
    ArrayError::Axis { axis: i64::try_from(axis).unwrap_or(i64::MAX), rank }
}

#[inline]
pub(crate) fn broadcasts_to(from: &[usize], to: &[usize]) -> bool {
    let fits = |(from, to): (&usize, &usize)| from == to || *from == 1;
    from.len() <= to.len() && from.iter().rev().zip(to.iter().rev()).all(fits)
}
