//! Operands in NCDHW order, and the rows that a range of their pixels falls into.

use std::ops::Range;

use super::region::{PIXEL_AXES, Region};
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

    /// One in a buffer, with those strides between its channels and along the axes of its pixels.
    pub(super) fn over(
        origin: Block,
        lengths: [usize; 5],
        channel_stride: usize,
        strides: [usize; 4],
    ) -> Tensor {
        let [item, plane, row, column] = strides;
        Tensor {
            origin,
            lengths,
            strides: [item, channel_stride, plane, row, column].map(|stride| stride as isize),
        }
    }

    /// One of this shape in a matrix that has a row for each pixel.
    pub(super) fn laid_out_as(&self, matrix: Block) -> Tensor {
        let (mut strides, mut stride) = ([matrix.column_stride; 5], matrix.row_stride);
        for axis in PIXEL_AXES.into_iter().rev() {
            strides[axis] = stride;
            stride *= self.lengths[axis] as isize;
        }
        Tensor { origin: matrix, lengths: self.lengths, strides }
    }

    /// The matrix that has a row for each pixel, if one stride can express that.
    pub(super) fn as_matrix(&self) -> Option<Block> {
        Some(self.as_one_row()?.at(0, [0; 4]).transposed())
    }

    /// All its pixels in one row, if the strides allow it.
    pub(super) fn as_one_row(&self) -> Option<Tensor> {
        self.merged(3)?.merged(2)?.merged(0)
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

    /// Every channel of some pixels.
    #[inline]
    pub(super) fn region(mut self, region: &Region) -> Tensor {
        for (at, axis) in PIXEL_AXES.into_iter().enumerate() {
            self = self.slice(axis, region.start[at], region.lengths[at], 1);
        }
        self
    }

    /// Some channels of every pixel.
    #[inline]
    pub(super) fn with_channels(self, channels: &Range<usize>) -> Tensor {
        self.slice(1, channels.start, channels.len(), 1)
    }

    /// One `member` of each of some `groups`, where a group is `size` consecutive channels.
    #[inline]
    pub(super) fn of_each_group(self, size: usize, member: usize, groups: &Range<usize>) -> Tensor {
        self.slice(1, groups.start * size + member, groups.len(), size as isize)
    }

    /// With the first two axes in each other's place.
    pub(super) fn swapped(self) -> Tensor {
        self.permuted([1, 0, 2, 3, 4])
    }

    /// Weights with a pixel for each channel and tap, in either order, and a channel for each filter.
    pub(super) fn along_k(self, has_taps_last: bool) -> Tensor {
        if has_taps_last { self.swapped() } else { self.permuted([2, 0, 3, 4, 1]) }
    }

    #[inline]
    fn permuted(self, axes: [usize; 5]) -> Tensor {
        Tensor {
            lengths: axes.map(|axis| self.lengths[axis]),
            strides: axes.map(|axis| self.strides[axis]),
            ..self
        }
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
