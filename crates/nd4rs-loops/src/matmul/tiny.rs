//! Many tiny products side by side, so that they share the cost of starting and fill the vectors.
//!
//! A run of matrices is gathered into lines: one for each place in a matrix, with a value from each
//! item. The textbook's three loops then multiply and add whole lines.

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

/// Computes a product that [`suits`].
pub(super) fn compute(product: &Product) {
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
        compute_run(product, matrices, run);
    });
}

/// The sizes of `a`, `b` and `c`.
fn extents(product: &Product) -> [Extent; 3] {
    let (size, depth) = (product.geometry.size, product.geometry.depth);
    [Extent { columns: depth, ..size }, Extent { rows: depth, ..size }, size]
}

fn compute_run(product: &Product, matrices: [Block; 3], run: Axis) {
    let &Product { launch, ref geometry, sums: dtype, bias, floor, scale, .. } = product;
    let (extents, mut tiles) = (extents(product), [const { Tile::new() }; 3]);
    let lines = std::array::from_fn(|operand| Lines {
        // SAFETY: each tile is filled before it is read.
        block: unsafe { Block::over(&mut tiles[operand], dtype, run.len) },
        matrix: extents[operand],
        items: run.len,
    });
    let ([a, b, sums], [a_stride, b_stride, c_stride]) = (lines, run.strides);
    let all_sums = Extent { rows: 1, columns: sums.matrix.len() * run.len };
    match bias {
        Some(bias) => sums.gather(launch, bias, 0),
        None => sums.block.zero_run(all_sums.len()),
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

    fn gather(self, launch: &LaunchContext, first: Block, stride: isize) {
        for (lines, source, extent) in self.pieces(first, stride) {
            source.copy_to(launch, lines, extent);
        }
    }

    /// The size of `block`.
    #[inline(always)]
    fn extent(self) -> Extent {
        Extent { rows: self.matrix.len(), columns: self.items }
    }
}

/// `c = max(c + a·b, floor)`.
#[inline(always)]
fn add_products<T: Number>([a, b, c]: [Lines; 3], floor: f64) {
    let (floor, depth, columns) = (floor.cast::<T>(), a.matrix.columns, c.matrix.columns);
    // SAFETY: any bits are a `Number`, and these are three separate tiles.
    let (a, b, mut lines) = unsafe {
        (
            a.block.rows::<T>(a.extent()),
            b.block.rows::<T>(b.extent()),
            c.block.run_mut::<T>(c.extent().len()).chunks_exact_mut(c.items),
        )
    };
    for row in 0..c.matrix.rows {
        for (column, sums) in (0..columns).zip(&mut lines) {
            for step in 0..depth {
                add_line(sums, a(row * depth + step), b(step * columns + column));
            }
            for sum in sums {
                *sum = if *sum < floor { floor } else { *sum };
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
