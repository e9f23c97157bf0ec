//! Operands in NCDHW order, and the rows that a range of their pixels falls into.

use std::ops::Range;

use crate::strided::{Block, StridedArray};

/// A strided `[batch, channels, depth, height, width]` operand. Strides are in elements.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tensor {
    /// Its first value.
    pub(super) origin: Block,
    pub(super) lengths: [usize; 5],
    pub(super) strides: [isize; 5],
}

impl Tensor {
    pub(super) fn of(array: StridedArray) -> Tensor {
        Tensor {
            origin: array.as_rows(0),
            lengths: std::array::from_fn(|axis| array.layout.shape()[axis]),
            strides: std::array::from_fn(|axis| array.layout.strides()[axis]),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.lengths.contains(&0)
    }

    pub(super) fn channels(&self) -> usize {
        self.lengths[1]
    }

    /// The positions in one item of the batch, or 0 if there are no values.
    pub(super) fn area(&self) -> usize {
        if self.is_empty() { 0 } else { self.lengths[2..].iter().product() }
    }

    /// The positions in the whole batch, or 0 if there are no values.
    pub(super) fn pixels(&self) -> usize {
        self.lengths[0] * self.area()
    }

    /// Whether the channels of a pixel are contiguous, as in NHWC.
    pub(super) fn has_channels_last(&self) -> bool {
        self.strides[1] == 1 && self.channels() > 1
    }

    /// A matrix of channels by pixels: from `channel` on, and from a pixel to the end of its row.
    #[inline(always)]
    pub(super) fn at(&self, channel: usize, [item, depth, row, column]: [usize; 4]) -> Block {
        let index = [item, channel, depth, row, column].into_iter().zip(self.strides);
        let offset = index
            .fold(0_isize, |sum, (at, stride)| sum.wrapping_add(stride.wrapping_mul(at as isize)));
        Block {
            row_stride: self.strides[1],
            column_stride: self.strides[4],
            ..self.origin.shifted(offset)
        }
    }

    /// `len` indices of `axis`, from `start` on and `step` apart.
    pub(super) fn slice(mut self, axis: usize, start: usize, len: usize, step: isize) -> Tensor {
        self.origin = self.origin.shifted(self.strides[axis].wrapping_mul(start as isize));
        self.lengths[axis] = len;
        self.strides[axis] = self.strides[axis].wrapping_mul(if len > 1 { step } else { 1 });
        self
    }

    /// With the first two axes in each other's place.
    pub(super) fn swapped(mut self) -> Tensor {
        self.lengths.swap(0, 1);
        self.strides.swap(0, 1);
        self
    }

    /// With `axis` merged into the last one, if the strides allow it.
    pub(super) fn merged(mut self, axis: usize) -> Option<Tensor> {
        if self.lengths[4] == 1 && self.lengths[axis] > 1 {
            self.strides[4] = self.strides[axis];
        } else if self.lengths[axis] != 1
            && self.strides[axis] != self.strides[4].wrapping_mul(self.lengths[4] as isize)
        {
            return None;
        }
        (self.lengths[axis], self.lengths[4]) =
            (1, self.lengths[4].checked_mul(self.lengths[axis])?);
        Some(self)
    }

    /// The same pixels in the same order, in as few rows as the strides allow.
    pub(super) fn flattened(self) -> Tensor {
        self.merged(3).map_or(self, |planes| planes.merged(2).unwrap_or(planes))
    }

    /// The rows of a range of its pixels.
    pub(super) fn runs(&self, pixels: Range<usize>) -> impl Iterator<Item = Run> + use<> {
        runs([self.lengths[2], self.lengths[3], self.lengths[4]], pixels)
    }
}

/// Consecutive pixels of one row.
#[derive(Clone, Copy)]
pub(super) struct Run {
    /// The item, depth, row and column of the first.
    pub(super) start: [usize; 4],
    pub(super) len: usize,
    /// How many of the range came before.
    pub(super) offset: usize,
}

/// Cuts a range of positions, counted through a batch of volumes, at the ends of the rows.
#[inline]
pub(super) fn runs(
    [depth, height, width]: [usize; 3],
    range: Range<usize>,
) -> impl Iterator<Item = Run> {
    let (mut start, mut offset) = ([0; 4], 0);
    if range.start > 0 {
        let (row, column) = (range.start / width, range.start % width);
        start = [row / height / depth, row / height % depth, row % height, column];
    }
    std::iter::from_fn(move || {
        let run = Run { start, len: (width - start[3]).min(range.len() - offset), offset };
        offset += run.len;
        start = match start {
            [item, plane, row, _] if row + 1 < height => [item, plane, row + 1, 0],
            [item, plane, ..] if plane + 1 < depth => [item, plane + 1, 0, 0],
            [item, ..] => [item + 1, 0, 0, 0],
        };
        (run.len > 0).then_some(run)
    })
}
