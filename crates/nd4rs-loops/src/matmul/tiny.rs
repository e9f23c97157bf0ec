//! Many tiny products side by side, so that they share the cost of starting and fill the vectors.
//!
//! A run of matrices is gathered into lines: one for each place in a matrix, with a value from each
//! item. The textbook's three loops then multiply and add whole lines.

use std::slice;

use nd4rs_array::Element;
use nd4rs_execution::LaunchContext;

use super::Product;
use super::geometry::Axis;
use super::number::{self, Number, for_number};
use crate::parallel::for_each_task;
use crate::strided::{Block, Extent, TILE, Tile};

const MOST_VALUES: usize = 64;
const LEAST_ITEMS: usize = 8;
/// The lines of a run stay in the L1 cache.
const LONGEST_RUN: usize = 128;

/// Whether products of this size are better computed side by side.
pub(super) fn suits(items: usize, [rows, depth, columns]: [usize; 3]) -> bool {
    let sizes = [rows.saturating_mul(depth), depth.saturating_mul(columns), rows * columns];
    items >= LEAST_ITEMS && sizes.iter().all(|size| (1..=MOST_VALUES).contains(size))
}

/// # Safety
///
/// The operands must be borrowed, and [`suits`] must hold.
pub(super) unsafe fn compute(product: &Product) {
    let Product { launch, geometry, workers, .. } = product;
    let (mut outer, mut inner) = (geometry.items.clone(), Axis::SINGLE);
    outer.absorb(&mut inner, |_| true);
    let largest = extents(product).map(Extent::len).into_iter().fold(1, usize::max);
    let per_run = LONGEST_RUN.min(TILE / largest.next_power_of_two());
    let runs = inner.len.div_ceil(per_run);
    for_each_task(launch, *workers, outer.len() * runs, &|_, task| {
        let start = task % runs * per_run;
        let matrices = inner.advance(outer.advance(geometry.matrices, task / runs), start);
        let run = Axis { len: per_run.min(inner.len - start), ..inner };
        // SAFETY: the run lies within the operands, fits the tiles, and is no other task's.
        unsafe { compute_run(product, matrices, run) };
    });
}

/// The sizes of `a`, `b` and `c`.
fn extents(product: &Product) -> [Extent; 3] {
    let (size, depth) = (product.geometry.size, product.geometry.depth);
    [Extent { columns: depth, ..size }, Extent { rows: depth, ..size }, size]
}

unsafe fn compute_run(product: &Product, matrices: [Block; 3], run: Axis) {
    let &Product { launch, ref geometry, sums: dtype, bias, floor, scale, .. } = product;
    let (extents, mut tiles) = (extents(product), [const { Tile::new() }; 3]);
    let lines = std::array::from_fn(|operand| Lines {
        block: Block::dense(tiles[operand].as_mut_ptr(), dtype, run.len),
        matrix: extents[operand],
        items: run.len,
    });
    let ([a, b, sums], [a_stride, b_stride, c_stride]) = (lines, run.strides);
    let all_sums = Extent { rows: 1, columns: sums.matrix.len() * run.len };
    // SAFETY: the caller passes a run within the operands, whose lines fit the tiles.
    unsafe {
        match bias {
            Some(bias) => sums.gather(launch, bias, 0),
            None => sums.block.first.write_bytes(0, all_sums.len() * dtype.size()),
        }
        let terms = geometry.terms.len();
        for term in 0..terms {
            let [first_a, first_b, _] = geometry.terms.advance(matrices, term);
            a.gather(launch, first_a, a_stride);
            b.gather(launch, first_b, b_stride);
            let floor = if term + 1 == terms { floor } else { f64::NEG_INFINITY };
            for_number!(launch, dtype, add_products(lines, floor));
        }
        if let Some(scale) = scale {
            number::scale(launch, sums.block, all_sums, scale);
        }
        for (lines, c, extent) in sums.pieces(matrices[2], c_stride) {
            lines.copy_to(launch, c, extent);
        }
    }
}

/// A run of matrices in a tile, with a row of `block` for each line.
#[derive(Clone, Copy)]
struct Lines {
    block: Block,
    matrix: Extent,
    items: usize,
}

impl Lines {
    /// Pairs these lines with those of the matrices that lie `stride` apart from `first` on: all at
    /// once if a matrix is contiguous, and otherwise by its rows.
    fn pieces(self, first: Block, stride: isize) -> impl Iterator<Item = (Block, Block, Extent)> {
        let (Extent { rows, columns }, step) = match first.is_contiguous(self.matrix) {
            true => (Extent { rows: 1, columns: self.matrix.len() }, 1),
            false => (self.matrix, first.column_stride),
        };
        (0..rows).map(move |row| {
            let theirs = Block { row_stride: step, column_stride: stride, ..first.from(row, 0) };
            let extent = Extent { rows: columns, columns: self.items };
            (self.block.from(row * columns, 0), theirs, extent)
        })
    }

    unsafe fn gather(self, launch: &LaunchContext, first: Block, stride: isize) {
        for (lines, source, extent) in self.pieces(first, stride) {
            // SAFETY: the caller passes as many matrices as the lines have room for.
            unsafe { source.copy_to(launch, lines, extent) };
        }
    }

    #[inline(always)]
    fn line<T>(self, row: usize, column: usize) -> *mut T {
        self.block.first.cast::<T>().wrapping_add((row * self.matrix.columns + column) * self.items)
    }
}

/// `c = max(c + a·b, floor)`.
#[inline(always)]
unsafe fn add_products<T: Number>([a, b, c]: [Lines; 3], floor: f64) {
    let floor = floor.cast::<T>();
    for row in 0..c.matrix.rows {
        for column in 0..c.matrix.columns {
            // SAFETY: the caller has filled three separate tiles.
            unsafe {
                let sums = slice::from_raw_parts_mut(c.line::<T>(row, column), c.items);
                for step in 0..a.matrix.columns {
                    let left = slice::from_raw_parts(a.line(row, step), c.items);
                    add_line(sums, left, slice::from_raw_parts(b.line(step, column), c.items));
                }
                for sum in sums {
                    *sum = if *sum < floor { floor } else { *sum };
                }
            }
        }
    }
}

#[inline(always)]
fn add_line<T: Number>(sums: &mut [T], a: &[T], b: &[T]) {
    for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b) {
        *sum = sum.plus(a.times(b));
    }
}
