//! The sum of a convolution, which runs over channels and taps, in blocks.

use std::ops::Range;

use nd4rs_execution::LaunchContext;

use super::transfer::transfer;
use super::volumes::Volumes;
use crate::strided::{Block, Extent};

/// Some taps of some channels, in an order.
#[derive(Clone)]
pub(super) struct Steps {
    pub(super) channels: Range<usize>,
    pub(super) taps: Range<usize>,
    /// Whether the taps of one channel are neighbours, and not the channels of one tap.
    pub(super) has_taps_last: bool,
}

impl Steps {
    /// The whole sum, in the order in which the weights lie.
    pub(super) fn of(w: &Volumes) -> Steps {
        let tap_stride = (2..5).rfind(|&axis| w.lengths[axis] > 1).map(|axis| w.strides[axis]);
        let has_taps_last =
            tap_stride.is_some_and(|stride| stride.unsigned_abs() < w.strides[1].unsigned_abs());
        Steps { channels: 0..w.channels(), taps: 0..w.area(), has_taps_last }
    }

    pub(super) fn len(&self) -> usize {
        self.channels.len() * self.taps.len()
    }

    /// From one channel to the next, and from one tap to the next.
    pub(super) fn strides(&self) -> [usize; 2] {
        if self.has_taps_last { [self.taps.len(), 1] } else { [1, self.channels.len()] }
    }

    /// The rows that one tap, counted from the first, has in a matrix with a row for each step.
    #[inline(always)]
    pub(super) fn rows_of_tap(&self, matrix: Block, tap: usize) -> Block {
        let [channel_stride, tap_stride] = self.strides();
        Block {
            row_stride: matrix.row_stride * channel_stride as isize,
            ..matrix.from(tap * tap_stride, 0)
        }
    }

    /// Cuts the whole sum into even blocks of at most `most` steps.
    pub(super) fn in_blocks(self, most: usize) -> Blocks {
        let even = |len: usize, most: usize| len.div_ceil(len.div_ceil(most).max(1)).max(1);
        let mut size = [self.channels.len(), self.taps.len()];
        let inner = usize::from(self.has_taps_last);
        size[inner] = even(size[inner], most);
        size[1 - inner] = even(size[1 - inner], most / size[inner]);
        Blocks { whole: self, size }
    }

    /// The weights of the filters from `filter` on, with a row for each step, if those lie evenly.
    pub(super) fn as_matrix(&self, w: &Volumes, filter: usize) -> Option<Block> {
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

    /// Pairs the weights of some filters with their places in `matrix`, which has a row for each
    /// step and a column for each filter.
    pub(super) fn pair_weights(
        &self,
        w: &Volumes,
        filters: Range<usize>,
        matrix: Block,
        mut visit: impl FnMut(Block, Block, Extent),
    ) {
        if let Some(weights) = self.as_matrix(w, filters.start) {
            return visit(weights, matrix, Extent { rows: self.len(), columns: filters.len() });
        }
        let extent = Extent { rows: self.channels.len(), columns: filters.len() };
        for run in w.runs(self.taps.clone()) {
            let [_, plane, row, column] = run.start;
            for tap in 0..run.len {
                let first = w.at(self.channels.start, [filters.start, plane, row, column + tap]);
                let weights = Block { column_stride: w.strides[0], ..first };
                visit(weights, self.rows_of_tap(matrix, run.offset + tap), extent);
            }
        }
    }

    /// Copies weights into one panel, and pads it with zeros, since stale values may be slow.
    pub(super) fn pack_weights(
        &self,
        launch: &LaunchContext,
        w: &Volumes,
        filters: Range<usize>,
        panel: Block,
    ) {
        let width = panel.row_stride as usize;
        if filters.len() < width {
            panel.zero_run(self.len() * width);
        }
        self.pair_weights(w, filters, panel, |from, to, extent| transfer(launch, from, to, extent));
    }
}

/// A sum in blocks.
pub(super) struct Blocks {
    whole: Steps,
    /// The channels and taps of a block.
    size: [usize; 2],
}

impl Blocks {
    pub(super) fn most_steps(&self) -> usize {
        self.size[0] * self.size[1]
    }

    /// An empty sum is one empty block.
    pub(super) fn count(&self) -> usize {
        (self.whole.channels.end.div_ceil(self.size[0])
            * self.whole.taps.end.div_ceil(self.size[1]))
        .max(1)
    }

    /// The blocks that have any of `taps`, in order. There is always one.
    pub(super) fn with_taps(&self, taps: Range<usize>) -> impl Iterator<Item = Steps> {
        let across = self.whole.taps.end.div_ceil(self.size[1]).max(1);
        let first = (taps.start / self.size[1]).min(across - 1);
        let some = first..taps.end.div_ceil(self.size[1]).max(first + 1);
        (0..self.count())
            .step_by(across)
            .flat_map(move |row| some.clone().map(move |at| self.get(row + at)))
    }

    pub(super) fn get(&self, index: usize) -> Steps {
        let Steps { channels, taps, has_taps_last } = &self.whole;
        let across = taps.end.div_ceil(self.size[1]).max(1);
        let range =
            |index: usize, size: usize, end: usize| index * size..end.min((index + 1) * size);
        Steps {
            channels: range(index / across, self.size[0], channels.end),
            taps: range(index % across, self.size[1], taps.end),
            has_taps_last: *has_taps_last,
        }
    }
}
