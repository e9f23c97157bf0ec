//! How lanes are cut into groups, and a group into blocks. The threads have no part in it, so they
//! cannot change a result.

use std::ops::{Range, RangeInclusive};

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::stage::STAGE_BYTES;
use super::sums::MOST_RESULTS;
use super::{Lanes, Role};
use crate::formula_type;
use crate::parallel::VALUES_PER_THREAD;
use crate::strided::{Axes, Axis, Block, Offsets, StridedArray, TILE, members};

/// The most lanes in a group.
pub(super) const MOST_LANES: usize = 512;
/// The same for a program of one pass. The CPU reads on past a part of a row, and so a part of
/// 512 values costs half as much again.
const MOST_LANES_IN_ONE_PASS: usize = 2 * MOST_LANES;
/// The most totals of one pass over a group.
pub(super) const MOST_TOTALS: usize = 2 * MOST_LANES_IN_ONE_PASS;
/// The most segments times totals.
pub(super) const MOST_PARTIALS: usize = 8 * MOST_TOTALS;
const MOST_SEGMENTS: usize = 64;
/// The arrays of a group whose lanes are rows stay in the L2 cache. A group that fits the L1 cache
/// would spend more on starting its passes than it saves.
const BYTES_PER_GROUP: usize = 256 << 10;
/// Groups grow past their least size only while there are this many for the threads to share.
const LEAST_GROUPS: usize = 8;
/// A block has about this many values if its lanes allow, beside which finding it costs little.
const VALUES_PER_BLOCK: usize = 8 * TILE;
/// The steps of a block whose lanes are columns. More would make long chains of additions.
const ROWS_PER_BLOCK: RangeInclusive<usize> = 32..=1024;
/// A search across fewer lanes than this leaves most of a vector idle.
const FEW_LANES: usize = 8;
/// The values of an `f32` vector.
const VECTOR: usize = 16;
/// A block of fewer values than this costs more to find than to compute.
const SMALL_BLOCK: usize = 64;

/// What a program needs of the size of a group. A larger one costs less to set up.
#[derive(Clone, Copy, Debug, PartialEq)]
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
    pub(super) work_type: DType,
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
    /// The lanes in each [bundle](Lanes::in_bundles), which no group cuts.
    pub(super) bundle: usize,
    pub(super) whole: u8,
    /// The most steps in a block.
    reach: usize,
    /// The parts of a pass over a group, which can run at once.
    pub(super) segments: usize,
    /// A bit for each array that the passes take from a [copy](super::stage).
    pub(super) staged: u8,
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
        let &Lanes { launch, ref shape, ref arrays, ref roles, bundle, whole, .. } = lanes;
        // Of several that are as large, an input is taken: it is read in every pass.
        let weight = |&at: &usize| {
            (arrays[at].layout.len(), roles[at] == Role::Input, std::cmp::Reverse(at))
        };
        let largest = (0..arrays.len()).max_by_key(weight).unwrap_or(0);
        let outer_across = Axes::of(shape, arrays, |axis| !lanes.runs_along(axis));
        let mut outer_across =
            if bundle > 1 { outer_across.merged() } else { outer_across.in_order_of(largest) };
        let outer_along = Axes::of(shape, arrays, |axis| lanes.runs_along(axis));
        let mut outer_along =
            if lanes.keeps_order { outer_along.merged() } else { outer_along.in_order_of(largest) };
        let (mut across, mut along) = (outer_across.take_innermost(), outer_along.take_innermost());
        if across.len * along.len < SMALL_BLOCK && bundle == 1 {
            outer_across.swap_for_longest(&mut across);
        }
        if across.len * along.len < SMALL_BLOCK && !lanes.keeps_order {
            outer_along.swap_for_longest(&mut along);
        }

        let stride = |axis: &Axis| axis.strides[largest].unsigned_abs();
        let is_interleaved = stride(&across) < stride(&along);
        let least_columns = if lanes.keeps_order { FEW_LANES } else { 2 };
        // Short rows are turned into columns, where a vector serves many lanes. That pays the more,
        // the more passes there are.
        let longest_turned =
            if lanes.grouping == Grouping::Fused { 2 * VECTOR } else { VECTOR - 1 };
        let is_column_major = (is_interleaved && across.len >= least_columns)
            || (along.len == 1 && across.len >= FEW_LANES)
            || (outer_along.len() == 1 && along.len <= longest_turned && across.len >= VECTOR);
        let (len, lane_len) = (arrays[largest].layout.len(), outer_along.len() * along.len);
        let (least, most, most_columns) = match lanes.grouping {
            Grouping::OnePass => (VALUES_PER_THREAD, 4 * VALUES_PER_THREAD, MOST_LANES_IN_ONE_PASS),
            Grouping::Cached | Grouping::Fused => {
                let whole = arrays.iter().filter(|array| array.layout.len() == len);
                let bytes: usize = whole.map(|array| array.dtype().size().max(4)).sum();
                (VALUES_PER_BLOCK, BYTES_PER_GROUP / bytes, MOST_LANES)
            }
        };
        let per_group = (len / LEAST_GROUPS).max(least).min(most);
        // Lanes of several short rows still share the cache lines and the cost of each block.
        let rows = (per_group / lane_len.max(1))
            .max(VALUES_PER_BLOCK / 2 / along.len.max(1))
            .clamp(1, MOST_LANES);
        let width = match (is_column_major, is_interleaved) {
            (true, _) => most_columns,
            // Lanes that are interleaved stay together, so that each cache line is fetched once.
            (false, true) => rows.max(FEW_LANES),
            (false, false) => rows,
        };
        // Groups of one size keep the threads equally busy.
        let even = across.len.div_ceil(across.len.div_ceil(width));
        let width = if is_column_major { even.next_multiple_of(VECTOR) } else { even };
        let mut walk = Walk {
            launch,
            arrays,
            roles,
            work_type: formula_type(arrays.iter().map(|array| array.dtype())),
            outer_across,
            across,
            outer_along,
            along,
            is_column_major,
            width: (width / bundle * bundle).max(bundle).min(across.len),
            bundle,
            whole,
            reach: VALUES_PER_BLOCK,
            segments: 1,
            staged: 0,
        };
        if lanes.grouping != Grouping::OnePass && !lanes.keeps_order && bundle == 1 {
            walk.choose_staged();
        }
        if is_column_major {
            let rows = (VALUES_PER_BLOCK / 2 / walk.width).next_multiple_of(VECTOR);
            walk.reach = rows.clamp(*ROWS_PER_BLOCK.start(), *ROWS_PER_BLOCK.end());
        }
        let results = if lanes.grouping == Grouping::OnePass { 2 } else { MOST_RESULTS };
        let most = MOST_SEGMENTS.min(MOST_PARTIALS / (results * walk.width.next_multiple_of(8)));
        walk.segments =
            (walk.values_per_group() / VALUES_PER_THREAD).min(most).min(walk.chunks()).max(1);
        walk
    }

    /// Stages the float arrays that every pass would convert or gather, if a group of them fits.
    fn choose_staged(&mut self) {
        let mut staged = 0_u8;
        for (index, array) in self.arrays.iter().enumerate() {
            let (across, along) = (self.across.strides[index], self.along.strides[index]);
            let stride = if self.is_column_major { across } else { along };
            let is_awkward = stride != 1 || array.dtype() != self.work_type;
            staged |= u8::from(along != 0 && stride != 0 && is_awkward && array.dtype().is_float())
                << index;
        }
        if staged == 0 || self.outer_along.len() != 1 || self.along.len == 0 {
            return;
        }
        let room =
            STAGE_BYTES / self.work_type.size() / staged.count_ones() as usize / VECTOR * VECTOR;
        let (most, least) = match (room / self.along.len, self.is_column_major) {
            (lanes, true) => (
                lanes.saturating_sub(VECTOR) / VECTOR * VECTOR,
                self.width.clamp(VECTOR, 4 * VECTOR),
            ),
            (lanes, false) => (lanes, 1),
        };
        if most >= least && (self.width >= VECTOR || !self.is_column_major) {
            (self.staged, self.width) = (staged, self.width.min(most));
        }
    }

    /// From one step to the next, where the stage has the lanes as columns. The margin keeps its rows
    /// from sharing a few cache sets.
    fn staged_pitch(&self) -> usize {
        self.width.next_multiple_of(VECTOR) + VECTOR
    }

    /// The room that the copy of one array takes.
    pub(super) fn staged_len(&self) -> usize {
        let lanes = if self.is_column_major { self.staged_pitch() } else { self.width };
        (lanes * self.along.len).next_multiple_of(VECTOR)
    }

    /// The same walk within a group, over `arrays` of which the staged ones are copies.
    pub(super) fn over_stage(&self, arrays: &'a [StridedArray<'a>]) -> Walk<'a> {
        let (mut across, mut along) = (self.across, self.along);
        for array in members(self.staged) {
            (across.strides[array], along.strides[array]) = match across.strides[array] {
                _ if self.is_column_major => (1, self.staged_pitch() as isize),
                0 => (0, 1),
                _ => (along.len as isize, 1),
            };
        }
        let (outer_across, outer_along) = Default::default();
        Walk { arrays, outer_across, across, outer_along, along, staged: 0, ..*self }
    }

    pub(super) fn lane_len(&self) -> usize {
        self.outer_along.len() * self.along.len
    }

    pub(super) fn groups(&self) -> usize {
        self.outer_across.len() * self.across.len.div_ceil(self.width)
    }

    pub(super) fn values_per_group(&self) -> usize {
        self.width * self.lane_len()
    }

    /// The length of the lanes, if each is one row.
    pub(super) fn row_len(&self) -> Option<usize> {
        (!self.is_column_major && self.outer_along.len() == 1 && self.bundle == 1)
            .then_some(self.along.len)
    }

    /// Where a group starts, and the number of its lanes.
    #[inline]
    pub(super) fn group(&self, index: usize) -> (Offsets, usize) {
        let per_row = self.across.len.div_ceil(self.width);
        let first = index % per_row * self.width;
        let row = self.outer_across.advance(Offsets::default(), index / per_row);
        (self.across.advance(row, first), self.width.min(self.across.len - first))
    }

    /// Where a lane of the group at `start` starts.
    pub(super) fn lane(&self, start: Offsets, lane: usize) -> Offsets {
        self.across.advance(start, lane)
    }

    fn chunks(&self) -> usize {
        self.outer_along.len() * self.along.len.div_ceil(self.reach)
    }

    /// The chunks of one segment of the group at `start`.
    #[inline]
    pub(super) fn segment(
        &self,
        start: Offsets,
        segment: usize,
    ) -> impl ExactSizeIterator<Item = Chunk> {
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
