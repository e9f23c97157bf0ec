//! The `k` axis of a convolution's GEMM, which runs over channels and taps, and its KC blocks.

use std::ops::Range;

use nd4rs_execution::LaunchContext;

use super::copy_tensor::copy_tensor;
use super::tensor::Tensor;
use crate::strided::Block;

/// A block of the `k` axis: some taps of some channels.
#[derive(Clone)]
pub(super) struct KBlock {
    pub(super) channels: Range<usize>,
    pub(super) taps: Range<usize>,
    /// Whether the tap is the index that runs fastest, and not the channel.
    pub(super) has_taps_last: bool,
}

impl KBlock {
    /// The whole axis, in the order that the weights have in memory.
    pub(super) fn of(w: &Tensor) -> KBlock {
        let tap_stride = (2..5).rfind(|&axis| w.lengths[axis] > 1).map(|axis| w.strides[axis]);
        let has_taps_last =
            tap_stride.is_some_and(|stride| stride.unsigned_abs() < w.strides[1].unsigned_abs());
        KBlock { channels: 0..w.channels(), taps: 0..w.area(), has_taps_last }
    }

    pub(super) fn len(&self) -> usize {
        self.channels.len() * self.taps.len()
    }

    /// The distance along `k` from one channel to the next.
    pub(super) fn channel_stride(&self) -> usize {
        if self.has_taps_last { self.taps.len() } else { 1 }
    }

    /// The distance along `k` from one tap to the next.
    pub(super) fn tap_stride(&self) -> usize {
        if self.has_taps_last { 1 } else { self.channels.len() }
    }

    /// The rows of one tap, counted from the first, in a matrix whose rows are this block.
    #[inline(always)]
    pub(super) fn rows_of_tap(&self, matrix: Block, tap: usize) -> Block {
        Block {
            row_stride: matrix.row_stride * self.channel_stride() as isize,
            ..matrix.from(tap * self.tap_stride(), 0)
        }
    }

    /// Splits the whole axis into even blocks no longer than `max`.
    pub(super) fn split(self, max: usize) -> KBlocks {
        let even = |len: usize, max: usize| len.div_ceil(len.div_ceil(max).max(1)).max(1);
        let (channels, taps);
        if self.has_taps_last {
            taps = even(self.taps.len(), max);
            channels = even(self.channels.len(), max / taps);
        } else {
            channels = even(self.channels.len(), max);
            taps = even(self.taps.len(), max / channels);
        }
        KBlocks { whole: self, channels, taps }
    }

    /// The weights from `filter` on as a `k` × filters matrix, if one row stride can express that.
    pub(super) fn as_matrix(&self, w: &Tensor, filter: usize) -> Option<Block> {
        let w = w.flattened();
        let first = w.at(self.channels.start, [filter, 0, 0, self.taps.start]);
        let strides = [w.strides[1], w.strides[4]];
        let [outer, inner] = if self.has_taps_last { [0, 1] } else { [1, 0] };
        let lengths = [self.channels.len(), self.taps.len()];
        let row_stride = match (lengths[outer], lengths[inner]) {
            _ if w.lengths[2..4] != [1, 1] => return None,
            (_, 1) => strides[outer],
            (1, _) => strides[inner],
            (_, len) if strides[outer] == strides[inner].wrapping_mul(len as isize) => {
                strides[inner]
            }
            _ => return None,
        };
        Some(Block { row_stride, column_stride: w.strides[0], ..first })
    }

    /// Visits each piece of the weights of some filters, with its place in a `k` × filters `matrix`.
    pub(super) fn zip_weights(
        &self,
        w: &Tensor,
        filters: Range<usize>,
        matrix: Block,
        visit: &dyn Fn(&Tensor, &Tensor),
    ) {
        let w = w.slice(0, filters.start, filters.len(), 1).with_channels(&self.channels);
        if self.len() == 0 {
            return;
        }
        if self.taps.len() == w.area() {
            let w = w.along_k(self.has_taps_last);
            return visit(&w, &w.laid_out_as(matrix));
        }
        let w = w.flattened();
        for run in w.runs(self.taps.clone()) {
            let ([_, plane, row, column], first) =
                (run.start, self.rows_of_tap(matrix, run.offset));
            let w = w.slice(2, plane, 1, 1).slice(3, row, 1, 1).slice(4, column, run.len, 1);
            let strides = [
                first.column_stride,
                first.row_stride,
                0,
                0,
                matrix.row_stride * self.tap_stride() as isize,
            ];
            visit(&w, &Tensor { origin: first, strides, ..w });
        }
    }

    /// Copies the weights of some filters into a `k` × filters `matrix`.
    pub(super) fn copy_weights(
        &self,
        launch: &LaunchContext,
        w: &Tensor,
        filters: Range<usize>,
        matrix: Block,
    ) {
        self.zip_weights(w, filters, matrix, &|w, matrix| copy_tensor(launch, w, matrix));
    }

    /// Copies weights into one panel, and pads it with zeros, since stale values may be slow.
    pub(super) fn pack_weights(
        &self,
        launch: &LaunchContext,
        w: &Tensor,
        filters: Range<usize>,
        panel: Block,
    ) {
        let width = panel.row_stride as usize;
        if filters.len() < width {
            panel.zero_run(self.len() * width);
        }
        self.copy_weights(launch, w, filters, panel);
    }
}

/// The `k` axis, split into blocks.
pub(super) struct KBlocks {
    whole: KBlock,
    /// The channels of a block.
    channels: usize,
    /// The taps of a block.
    taps: usize,
}

impl KBlocks {
    pub(super) fn whole(&self) -> KBlock {
        self.whole.clone()
    }

    /// The length of the longest block.
    pub(super) fn kc(&self) -> usize {
        self.channels * self.taps
    }

    /// An empty axis is one empty block.
    pub(super) fn count(&self) -> usize {
        (self.whole.channels.end.div_ceil(self.channels) * self.whole.taps.end.div_ceil(self.taps))
            .max(1)
    }

    /// The blocks that have any of `taps`, in order. There is always one.
    pub(super) fn with_taps(&self, taps: Range<usize>) -> impl Iterator<Item = KBlock> {
        let across = self.whole.taps.end.div_ceil(self.taps).max(1);
        let first = (taps.start / self.taps).min(across - 1);
        let some = first..taps.end.div_ceil(self.taps).max(first + 1);
        (0..self.count())
            .step_by(across)
            .flat_map(move |row| some.clone().map(move |at| self.get(row + at)))
    }

    pub(super) fn get(&self, index: usize) -> KBlock {
        let KBlock { channels, taps, has_taps_last } = &self.whole;
        let across = taps.end.div_ceil(self.taps).max(1);
        let range =
            |index: usize, size: usize, end: usize| index * size..end.min((index + 1) * size);
        KBlock {
            channels: range(index / across, self.channels, channels.end),
            taps: range(index % across, self.taps, taps.end),
            has_taps_last: *has_taps_last,
        }
    }
}
