//! How lanes are cut into groups, and a group into blocks. The threads have no part in it, so they
//! cannot change a result.

use std::ops::Range;

use nd4rs_execution::LaunchContext;

use super::{Lanes, Role};
use crate::parallel::VALUES_PER_THREAD;
use crate::strided::{Axes, Axis, Block, Offsets, StridedArray, TILE};

/// The most lanes in a group.
pub(super) const MOST_LANES: usize = 512;
/// The same for a program of one pass. The CPU reads on past a part of a row, and so a part of
/// 512 values costs half as much again.
pub(super) const MOST_LANES_IN_ONE_PASS: usize = 2 * MOST_LANES;
/// The most segments times lanes.
pub(super) const MOST_PARTIALS: usize = 8 * MOST_LANES_IN_ONE_PASS;
const MOST_SEGMENTS: usize = 64;
/// The values of a group whose lanes are rows. An input and an output stay in the L1 cache.
const VALUES_PER_GROUP: usize = 4096;
/// Groups grow past a thread's worth only while there are this many for the threads to share.
const LEAST_GROUPS: usize = 8;
/// The steps of a block whose lanes are columns.
const ROWS_PER_BLOCK: usize = 32;
/// Fewer lanes than this leave most of a vector idle.
const FEW_LANES: usize = 8;
/// A block of fewer values than this costs more to find than to compute.
const SMALL_BLOCK: usize = 64;

/// What a program needs of the size of a group. A larger one costs less to set up.
#[derive(Clone, Copy, Debug)]
pub(super) enum Grouping {
    /// Each pass goes over the whole group, which should stay in the cache.
    Cached,
    /// As a rule, all the passes go over one lane before the next.
    Fused,
    OnePass,
}

pub(super) struct Walk<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) arrays: &'a [StridedArray<'a>],
    pub(super) roles: &'a [Role],
    /// The axes from one lane to the next.
    outer_across: Axes,
    across: Axis,
    /// The axes within a lane.
    outer_along: Axes,
    along: Axis,
    /// Whether the lanes are the columns of a block, and not its rows.
    pub(super) is_column_major: bool,
    /// The most lanes in a group.
    pub(super) width: usize,
    /// The most steps in a block.
    reach: usize,
    /// The parts of a pass over a group, which can run at once.
    pub(super) segments: usize,
}

/// Some steps along all the lanes of a group.
#[derive(Clone, Copy)]
pub(super) struct Chunk {
    pub(super) start: Offsets,
    /// The number of steps that came before.
    pub(super) position: usize,
    pub(super) steps: usize,
}

impl<'a> Walk<'a> {
    /// There must be at least one lane.
    pub(super) fn new(lanes: &'a Lanes) -> Self {
        let Lanes { launch, shape, arrays, roles, .. } = lanes;
        // Of several that are as large, an input is taken: it is read in every pass.
        let weight = |&at: &usize| {
            (arrays[at].layout.len(), roles[at] == Role::Input, std::cmp::Reverse(at))
        };
        let largest = (0..arrays.len()).max_by_key(weight).unwrap_or(0);
        let mut outer_across =
            Axes::of(shape, arrays, |axis| !lanes.runs_along(axis)).in_order_of(largest);
        let outer_along = Axes::of(shape, arrays, |axis| lanes.runs_along(axis));
        let mut outer_along =
            if lanes.keeps_order { outer_along.merged() } else { outer_along.in_order_of(largest) };
        let (mut across, mut along) = (outer_across.take_innermost(), outer_along.take_innermost());
        if across.len * along.len < SMALL_BLOCK {
            outer_across.swap_for_longest(&mut across);
        }
        if across.len * along.len < SMALL_BLOCK && !lanes.keeps_order {
            outer_along.swap_for_longest(&mut along);
        }

        let stride = |axis: &Axis| axis.strides[largest].unsigned_abs();
        let is_column_major =
            across.len >= FEW_LANES && (along.len == 1 || stride(&across) < stride(&along));
        let lane_len = outer_along.len() * along.len;
        let (per_group, most_columns) = match lanes.grouping {
            Grouping::Cached => (VALUES_PER_GROUP, MOST_LANES),
            Grouping::Fused => (4 * VALUES_PER_GROUP, MOST_LANES),
            Grouping::OnePass => {
                let share = arrays[largest].layout.len() / LEAST_GROUPS;
                (share.clamp(VALUES_PER_THREAD, 4 * VALUES_PER_THREAD), MOST_LANES_IN_ONE_PASS)
            }
        };
        let (width, reach) = match is_column_major {
            true => (most_columns, ROWS_PER_BLOCK),
            // Lanes whose rows are short share the cache lines and the cost of each block.
            false => ((per_group / along.len.max(1)).clamp(1, MOST_LANES), TILE),
        };
        // Lanes that are interleaved stay together, so that each cache line is fetched once.
        let width = if !is_column_major && stride(&across) < stride(&along) {
            width.max(FEW_LANES)
        } else {
            width
        };
        let width = width.min(across.len);
        let mut walk = Walk {
            launch,
            arrays,
            roles,
            outer_across,
            across,
            outer_along,
            along,
            is_column_major,
            width,
            reach,
            segments: 1,
        };
        let most = MOST_SEGMENTS.min(MOST_PARTIALS / width).min(walk.chunks());
        walk.segments = (lane_len * width / VALUES_PER_THREAD).min(most).max(1);
        walk
    }

    pub(super) fn groups(&self) -> usize {
        self.outer_across.len() * self.across.len.div_ceil(self.width)
    }

    pub(super) fn values_per_group(&self) -> usize {
        self.width * self.outer_along.len() * self.along.len
    }

    /// The length of the lanes, if each is one row.
    pub(super) fn row_len(&self) -> Option<usize> {
        (!self.is_column_major && self.outer_along.len() == 1).then_some(self.along.len)
    }

    /// Where a group starts, and the number of its lanes.
    #[inline]
    pub(super) fn group(&self, index: usize) -> (Offsets, usize) {
        let per_row = self.across.len.div_ceil(self.width);
        let first = index % per_row * self.width;
        let row = self.outer_across.advance(Offsets::default(), index / per_row);
        (self.across.advance(row, first), self.width.min(self.across.len - first))
    }

    fn chunks(&self) -> usize {
        self.outer_along.len() * self.along.len.div_ceil(self.reach)
    }

    /// The chunks of one segment of the group at `start`.
    #[inline]
    pub(super) fn segment(&self, start: Offsets, segment: usize) -> impl Iterator<Item = Chunk> {
        let (count, per_row) = (self.chunks(), self.along.len.div_ceil(self.reach).max(1));
        let boundary =
            |segment: usize| segment * (count / self.segments) + segment.min(count % self.segments);
        let indices: Range<usize> =
            if self.segments == 1 { 0..count } else { boundary(segment)..boundary(segment + 1) };
        indices.map(move |index| {
            let (row, step) =
                if count == 1 { (0, 0) } else { (index / per_row, index % per_row * self.reach) };
            Chunk {
                start: self.along.advance(self.outer_along.advance(start, row), step),
                position: row * self.along.len + step,
                steps: self.reach.min(self.along.len - step),
            }
        })
    }

    /// The place that is `position` steps along the lanes from `start`.
    pub(super) fn step(&self, start: Offsets, position: usize) -> Offsets {
        let row = self.outer_along.advance(start, position / self.along.len);
        self.along.advance(row, position % self.along.len)
    }

    /// The block of an array from `start` on, with a row for each lane.
    #[inline]
    pub(super) fn rows_of(&self, array: usize, start: &Offsets) -> Block {
        Block::of_operand(self.arrays, array, start, [&self.across, &self.along])
    }
}
