//! Many tiny products at once, one in each SIMD lane, so that they share the cost of starting.
//!
//! A group of matrices is gathered into the interleaved (or "compact") batch layout: a row for each
//! element of a matrix, with that element of every matrix in it. The textbook's three loops then
//! multiply and add whole rows.

use nd4rs_array::Element;
use nd4rs_execution::LaunchContext;

use super::accumulator::{self, Accumulator, match_accumulator};
use super::geometry::Axis;
use super::operands::Operands;
use super::problem::{Addend, Epilogue, Problem};
use crate::parallel::for_each_task;
use crate::strided::{Block, Extent, TILE, Tile};

/// A group of this many matrices stays in the L1 cache.
const MAX_GROUP: usize = 128;

/// Computes a problem whose geometry `is_tiny`.
pub(super) fn compute(problem: &Problem) {
    let Problem { launch, geometry, workers, .. } = problem;
    let (mut outer, mut inner) = (geometry.batch.clone(), Axis::SINGLE);
    outer.merge_into(&mut inner, |_| true);
    let Operands { a, b, c } = geometry.extents().map(Extent::len);
    let per_group = MAX_GROUP.min(TILE / a.max(b).max(c).next_power_of_two());
    let groups = inner.len.div_ceil(per_group);
    for_each_task(launch, *workers, outer.len() * groups, &|_, task| {
        let start = task % groups * per_group;
        let matrices =
            geometry.matrices.shifted(outer.offsets(task / groups).plus(inner.offsets(start)));
        let group = Axis { len: per_group.min(inner.len - start), ..inner };
        compute_group(problem, matrices, group);
    });
}

fn compute_group(problem: &Problem, matrices: Operands<Block>, group: Axis) {
    let &Problem { launch, ref geometry, acc_type, epilogue, .. } = problem;
    let Epilogue { addend, lower_bound, scale } = epilogue;
    let (extents, mut tiles) = (geometry.extents(), [const { Tile::new() }; 3]);
    let interleaved = |tile: &mut Tile, matrix| Interleaved {
        // SAFETY: each tile is filled before it is read.
        block: unsafe { Block::over(tile, acc_type, group.len) },
        matrix,
        count: group.len,
    };
    let [a_tile, b_tile, acc_tile] = &mut tiles;
    let (a, b) = (interleaved(a_tile, extents.a), interleaved(b_tile, extents.b));
    let acc = interleaved(acc_tile, extents.c);
    let all_acc = Extent::row(acc.matrix.len() * group.len);
    match addend {
        Addend::None => acc.block.zero_run(all_acc.len()),
        Addend::Bias(bias) => acc.gather(launch, bias, 0),
        Addend::C => acc.gather(launch, matrices.c, group.strides.c),
    }
    let terms = geometry.reduced.len();
    for term in 0..terms {
        let first = matrices.shifted(geometry.reduced.offsets(term));
        a.gather(launch, first.a, group.strides.a);
        b.gather(launch, first.b, group.strides.b);
        let lower_bound = if term + 1 == terms { lower_bound } else { f64::NEG_INFINITY };
        match_accumulator!(launch, acc_type, multiply_add(Operands { a, b, c: acc }, lower_bound));
    }
    if let Some(scale) = scale {
        accumulator::scale(launch, acc.block, all_acc, scale);
    }
    for Piece { interleaved, strided, extent } in acc.pieces(matrices.c, group.strides.c) {
        interleaved.copy_to(launch, strided, extent);
    }
}

/// `count` matrices, with a row of `block` for each element and a column for each matrix.
#[derive(Clone, Copy)]
struct Interleaved {
    block: Block,
    matrix: Extent,
    count: usize,
}

/// Some rows of an [`Interleaved`], and the same values in an operand.
struct Piece {
    interleaved: Block,
    strided: Block,
    extent: Extent,
}

impl Interleaved {
    /// Matches it with the matrices that are `stride` apart from `first` on: in one piece if a
    /// matrix is contiguous, and otherwise in one for each of its rows.
    fn pieces(self, first: Block, stride: isize) -> impl Iterator<Item = Piece> {
        let (Extent { rows, columns }, step) = match first.is_contiguous(self.matrix) {
            true => (Extent { rows: 1, columns: self.matrix.len() }, 1),
            false => (self.matrix, first.column_stride),
        };
        (0..rows).map(move |row| Piece {
            interleaved: self.block.from(row * columns, 0),
            strided: Block { row_stride: step, column_stride: stride, ..first.from(row, 0) },
            extent: Extent { rows: columns, columns: self.count },
        })
    }

    fn gather(self, launch: &LaunchContext, first: Block, stride: isize) {
        for Piece { interleaved, strided, extent } in self.pieces(first, stride) {
            strided.copy_to(launch, interleaved, extent);
        }
    }

    /// The size of `block`.
    #[inline(always)]
    fn extent(self) -> Extent {
        Extent { rows: self.matrix.len(), columns: self.count }
    }
}

/// `c = max(c + a·b, lower_bound)`.
#[inline(always)]
fn multiply_add<T: Accumulator>(Operands { a, b, c }: Operands<Interleaved>, lower_bound: f64) {
    let (lower_bound, k, n) = (lower_bound.cast::<T>(), a.matrix.columns, c.matrix.columns);
    // SAFETY: any bits are an `Accumulator`, and these are three separate tiles.
    let (a, b, mut elements) = unsafe {
        (
            a.block.rows::<T>(a.extent()),
            b.block.rows::<T>(b.extent()),
            c.block.run_mut::<T>(c.extent().len()).chunks_exact_mut(c.count),
        )
    };
    for row in 0..c.matrix.rows {
        for (column, acc) in (0..n).zip(&mut elements) {
            for p in 0..k {
                multiply_add_lanes(acc, a(row * k + p), b(p * n + column));
            }
            for sum in acc {
                *sum = if *sum < lower_bound { lower_bound } else { *sum };
            }
        }
    }
}

#[inline(always)]
fn multiply_add_lanes<T: Accumulator>(acc: &mut [T], a: &[T], b: &[T]) {
    for ((sum, &a), &b) in acc.iter_mut().zip(a).zip(b) {
        *sum = sum.plus(a.times(b));
    }
}
