//! Boxes of pixels, and the grids that they are cut from.

use crate::WindowAxis;

/// The axes of a [`Tensor`](super::tensor::Tensor) along which its pixels lie: all but the channels.
pub(super) const PIXEL_AXES: [usize; 4] = [0, 2, 3, 4];

/// A box of items, planes, rows and columns. In the weights, the input channels take the place of
/// the items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Region {
    pub(super) start: [usize; 4],
    pub(super) lengths: [usize; 4],
}

impl Region {
    pub(super) fn len(&self) -> usize {
        self.lengths.iter().product()
    }

    /// The first and the last position that these pixels see through `taps`, along one axis.
    pub(super) fn reach(&self, taps: &Region, axis: usize, window: &WindowAxis) -> [isize; 2] {
        let last = |region: &Region| region.start[axis] + region.lengths[axis] - 1;
        [
            window.position(self.start[axis], taps.start[axis]),
            window.position(last(self), last(taps)),
        ]
    }
}

/// A box that is cut into regions, which are counted in row-major order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    size: [usize; 4],
    counts: [usize; 4],
    /// The lengths of every region but those at the far edges.
    pub(super) cell: [usize; 4],
}

impl Grid {
    /// Even regions, no longer than `max` along any axis.
    pub(super) fn new(size: [usize; 4], max: [usize; 4]) -> Grid {
        let (mut counts, mut cell) = ([0; 4], [1; 4]);
        for axis in (0..4).filter(|&axis| size[axis] > 0) {
            counts[axis] = size[axis].div_ceil(max[axis]);
            cell[axis] = size[axis].div_ceil(counts[axis]);
        }
        Grid { size, counts, cell }
    }

    pub(super) fn count(&self) -> usize {
        if self.counts.contains(&0) { 0 } else { self.counts.iter().product() }
    }

    /// The size of the largest region.
    pub(super) fn cell_len(&self) -> usize {
        self.cell.iter().product()
    }

    pub(super) fn get(&self, mut index: usize) -> Region {
        let mut region = Region { start: [0; 4], lengths: self.cell };
        for axis in (0..4).rev().filter(|&axis| self.counts[axis] > 1) {
            let start = index % self.counts[axis] * self.cell[axis];
            region.start[axis] = start;
            region.lengths[axis] = self.cell[axis].min(self.size[axis] - start);
            index /= self.counts[axis];
        }
        region
    }

    pub(super) fn regions(&self) -> impl Iterator<Item = Region> {
        (0..self.count()).map(|index| self.get(index))
    }
}
