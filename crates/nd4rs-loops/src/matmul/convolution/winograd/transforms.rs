//! The transforms, on squares of vectors that have channels in their lanes.

use std::ops::Range;

use super::super::copy::{clear, copy};
use super::super::problem::Problem;
use super::super::tensor::{Run, Tensor};
use super::{CHANNELS, LANES, POINTS};
use crate::simd::{Float, Level, VectorOf, vectorize};
use crate::strided::{Block, Extent};
use crate::{Vector, WindowAxis};

/// The values that [`transform_patches`] and [`transform_upstream`] stage for a run of that many tiles.
pub(super) fn staged_len(tiles: usize) -> usize {
    4 * (2 * tiles + 2) * CHANNELS
}

/// Transforms the patches of some channels, for a run of tiles. Each row of `points` gets [`CHANNELS`]
/// values for each tile.
pub(super) fn transform_patches(
    problem: &Problem,
    run: Run,
    channels: &Range<usize>,
    staged: Block,
    points: Block,
) {
    let Problem { launch, axes: [_, down, across], x, .. } = problem;
    let from = stage(problem, &x.with_channels(channels), [*down, *across], 4, run, staged);
    let to = Square::of_points(points.from(0, run.offset * CHANNELS), run.len * CHANNELS);
    // SAFETY: the squares of those tiles are checked.
    vectorize!(launch, L => unsafe { transform_run::<L, 4>(from, to, run.len, channels.len(), input_transform) });
}

/// The same for the tiles of the upstream gradient.
pub(super) fn transform_upstream(
    problem: &Problem,
    run: Run,
    filters: &Range<usize>,
    staged: Block,
    points: Block,
) {
    let Problem { launch, z: g, .. } = problem;
    let axes = [3, 4].map(|axis| WindowAxis::identity(g.lengths[axis]));
    let from = stage(problem, &g.with_channels(filters), axes, 2, run, staged);
    let to = Square::of_points(points.from(0, run.offset * CHANNELS), run.len * CHANNELS);
    // SAFETY: the squares of those tiles are checked.
    vectorize!(launch, L => unsafe { transform_run::<L, 2>(from, to, run.len, filters.len(), upstream_transform) });
}

/// Makes a padded copy, with its channels last, of the squares of that `side` which a run of tiles sees.
fn stage(
    problem: &Problem,
    images: &Tensor,
    [down, across]: [WindowAxis; 2],
    side: usize,
    run: Run,
    staged: Block,
) -> Square {
    let ([item, _, row, column], len, launch) = (run.start, 2 * run.len + side - 2, problem.launch);
    let inside = WindowAxis { kernel: len, ..across }.taps_of(2 * column);
    let staged = Block { row_stride: CHANNELS as isize, ..staged };
    let pixels = |rows| Extent { rows, columns: images.channels() };
    if !images.channels().is_multiple_of(LANES) {
        clear(launch, staged, Extent { rows: side * len, columns: CHANNELS });
    }
    for line in 0..side {
        let (row, target) = (down.position(2 * row, line) as usize, staged.from(line * len, 0));
        let inside = if row < down.input { inside.clone() } else { 0..0 };
        let first = [item, 0, row, across.position(2 * column, inside.start) as usize];
        copy(
            launch,
            images.at(0, first).transposed(),
            target.from(inside.start, 0),
            pixels(inside.len()),
        );
        for padding in [0..inside.start, inside.end..len] {
            if !padding.is_empty() {
                clear(launch, target.from(padding.start, 0), pixels(padding.len()));
            }
        }
    }
    Square::within(staged, side * len * CHANNELS, [len * CHANNELS, CHANNELS])
}

/// # Safety
///
/// `from` must be staged for that many tiles with a side of `SIDE`, and `to` have room for their points.
#[inline(always)]
unsafe fn transform_run<L: Level, const SIDE: usize>(
    from: Square,
    to: Square,
    tiles: usize,
    channels: usize,
    line: impl Fn([VectorOf<f32, L>; SIDE]) -> [VectorOf<f32, L>; 4] + Copy,
) {
    for tile in 0..tiles {
        for lane in (0..channels.min(CHANNELS)).step_by(LANES) {
            let (from, to) =
                (from.shifted(2 * tile * CHANNELS + lane), to.shifted(tile * CHANNELS + lane));
            // SAFETY: the caller's promise.
            unsafe { transform::<L, SIDE, 4>(from, to, line) };
        }
    }
}

/// A square of vectors in memory.
#[derive(Clone, Copy)]
pub(super) struct Square {
    first: *mut f32,
    row_stride: usize,
    column_stride: usize,
}

impl Square {
    /// The first square in `len` consecutive values, which are checked.
    #[inline(always)]
    pub(super) fn within(
        block: Block,
        len: usize,
        [row_stride, column_stride]: [usize; 2],
    ) -> Square {
        Square { first: block.writable_rows(Extent::row(len)), row_stride, column_stride }
    }

    /// The same for a square that is only read.
    #[inline(always)]
    pub(super) fn read_within(
        block: Block,
        len: usize,
        [row_stride, column_stride]: [usize; 2],
    ) -> Square {
        let first = block.readable_rows::<f32>(Extent::row(len)).cast_mut();
        Square { first, row_stride, column_stride }
    }

    /// The first vector of each row of `points`, of which `columns` values are checked.
    #[inline(always)]
    pub(super) fn of_points(points: Block, columns: usize) -> Square {
        let (first, stride) =
            (points.writable_rows(Extent { rows: POINTS, columns }), points.row_stride as usize);
        Square { first, row_stride: 4 * stride, column_stride: stride }
    }

    #[inline(always)]
    pub(super) fn shifted(self, offset: usize) -> Square {
        Square { first: self.first.wrapping_add(offset), ..self }
    }

    #[inline(always)]
    fn at(self, row: usize, column: usize) -> *mut f32 {
        self.first.wrapping_add(row * self.row_stride + column * self.column_stride)
    }
}

/// Applies `line` to the columns of a square and then to the rows, and returns the results' sum.
///
/// # Safety
///
/// `from` must have `FROM` readable vectors a side, and `to` `TO` writable ones.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant indices keep the arrays in registers")]
pub(super) unsafe fn transform<L: Level, const FROM: usize, const TO: usize>(
    from: Square,
    to: Square,
    line: impl Fn([VectorOf<f32, L>; FROM]) -> [VectorOf<f32, L>; TO],
) -> VectorOf<f32, L> {
    let mut total = VectorOf::<f32, L>::from(0.0);
    let mut rows = [[total; FROM]; TO];
    // SAFETY: the caller passes two squares of these sizes.
    unsafe {
        for column in 0..FROM {
            let mut values = [total; FROM];
            for row in 0..FROM {
                values[row] = f32::load::<L>(from.at(row, column));
            }
            let values = line(values);
            for row in 0..TO {
                rows[row][column] = values[row];
            }
        }
        for row in 0..TO {
            let values = line(rows[row]);
            for column in 0..TO {
                f32::store::<L>(to.at(row, column), values[column]);
                total = total + values[column];
            }
        }
    }
    total
}

#[inline(always)]
fn input_transform<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 4] {
    [a - c, b + c, c - b, b - d]
}

#[inline(always)]
pub(super) fn filter_transform<V: Vector>([a, b, c]: [V; 3]) -> [V; 4] {
    let ends = (a + c) * 0.5;
    [a, b.mul_add(0.5, ends), b.mul_add(-0.5, ends), c]
}

#[inline(always)]
pub(super) fn output_transform<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 2] {
    [a + b + c, b - c - d]
}

/// The transpose of [`output_transform`].
#[inline(always)]
fn upstream_transform<V: Vector>([a, b]: [V; 2]) -> [V; 4] {
    [a, a + b, a - b, -b]
}

/// The transpose of [`filter_transform`].
#[inline(always)]
pub(super) fn gradient_transform<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 3] {
    let middle = (b + c) * 0.5;
    [a + middle, (b - c) * 0.5, middle + d]
}
