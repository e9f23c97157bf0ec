//! The loops that combine a block's values into running totals.

use std::mem::MaybeUninit;

use nd4rs_array::{DType, Element, Scalar};
use nd4rs_execution::LaunchContext;

use super::number::{Combine, Max, Min, Number, Product, Sum};
use super::search::{search_columns, search_rows};
use super::totals::Totals;
use crate::simd::{Baseline, vectorize};
use crate::strided::{Block, Extent};

/// Rows of fewer values would spend their time on the ends of the vectors.
pub(super) const NARROW: usize = 64;
/// So this many are taken as one, which makes whole vectors of any length.
const JOINED_ROWS: usize = 16;

/// How values are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fold {
    /// The sum. Floats are added in nested blocks, so that the error grows with the logarithm of
    /// their number. Integers wrap.
    Sum,
    /// The product. Integers wrap.
    Product,
    /// The largest value, or NaN if there is one. That of no values is the lowest of the type.
    Max,
    /// The smallest value, or NaN if there is one. That of no values is the highest of the type.
    Min,
}

/// Takes a block with contiguous rows, and the position of its first step.
type Loop = fn(&LaunchContext, Block, Extent, &Totals, usize);

/// The loops of one fold and type.
#[derive(Clone, Copy)]
pub(super) struct Folder {
    pub(super) dtype: DType,
    /// Whether the order of the values can change the total.
    pub(super) rounds: bool,
    identity: Scalar,
    fill: fn(Block, usize, Scalar),
    /// Adds each row to its own total.
    pub(super) rows: Loop,
    /// Adds each column to its own total.
    pub(super) columns: Loop,
}

/// Evaluates an expression with `T` as the type that values of a `DType` are folded in.
macro_rules! match_folded {
    ($dtype:expr, $T:ident => $body:expr) => {
        nd4rs_dispatch::match_dtype!($dtype, $T in INTEGERS => $body, _ => match $dtype {
            DType::Bool => { type $T = bool; $body }
            DType::F64 => { type $T = f64; $body }
            _ => { type $T = f32; $body }
        })
    };
}

impl Folder {
    /// The half types are folded in `f32`.
    pub(super) fn new(fold: Fold, dtype: DType) -> Folder {
        match_folded!(dtype, T => match fold {
            Fold::Sum => Folder::of::<T, Sum>(),
            Fold::Product => Folder::of::<T, Product>(),
            Fold::Max => Folder::of::<T, Max>(),
            Fold::Min => Folder::of::<T, Min>(),
        })
    }

    /// Finds the first of the largest or of the smallest values. NaN counts as either.
    pub(super) fn search(largest: bool, dtype: DType) -> Folder {
        match_folded!(dtype, T => match largest {
            true => Folder { rows: search_rows::<T, Max>, columns: search_columns::<T, Max>, ..Folder::of::<T, Max>() },
            false => Folder { rows: search_rows::<T, Min>, columns: search_columns::<T, Min>, ..Folder::of::<T, Min>() },
        })
    }

    fn of<T: Number, C: Combine>() -> Folder {
        Folder {
            dtype: T::DTYPE,
            rounds: matches!(C::FOLD, Fold::Sum | Fold::Product) && T::DTYPE.is_float(),
            identity: C::identity::<T>().to_scalar(),
            fill: fill::<T>,
            rows: fold_rows::<T, C>,
            columns: fold_columns::<T, C>,
        }
    }

    /// [`columns`](Self::columns), which takes narrow rows many at a time if they are contiguous.
    pub(super) fn add_columns(
        &self,
        launch: &LaunchContext,
        block: Block,
        extent: Extent,
        totals: &Totals,
        position: usize,
    ) {
        let Extent { rows, columns } = extent;
        if columns >= NARROW
            || rows < 4 * JOINED_ROWS
            || totals.positions.is_some()
            || !block.is_contiguous(extent)
        {
            return (self.columns)(launch, block, extent, totals, position);
        }
        let wide = Extent { rows: rows / JOINED_ROWS, columns: columns * JOINED_ROWS };
        let mut room = MaybeUninit::<[u64; NARROW * JOINED_ROWS]>::uninit();
        // SAFETY: they are reset before they are read.
        let partials = unsafe { Block::over(&mut room, self.dtype, columns) };
        self.reset(partials, wide.columns);
        let joined = Block { row_stride: wide.columns as isize, ..block };
        (self.columns)(launch, joined, wide, &Totals::of(partials), 0);
        // The rows that remain are the start of one more.
        let rest = Extent::row(rows % JOINED_ROWS * columns);
        (self.columns)(launch, joined.from(wide.rows, 0), rest, &Totals::of(partials), 0);
        (self.columns)(launch, partials, Extent { rows: JOINED_ROWS, columns }, totals, 0);
    }

    /// Sets `len` totals to that of no values.
    pub(super) fn reset(&self, totals: Block, len: usize) {
        (self.fill)(totals, len, self.identity);
    }
}

pub(super) fn fill<T: Element>(totals: Block, len: usize, value: Scalar) {
    let (totals, value) = (totals.writable_rows::<T>(Extent::row(len)), T::from_scalar(value));
    // SAFETY: the row is checked. It may have no values yet, so it is no slice.
    (0..len).for_each(|at| unsafe { totals.add(at).write(value) });
}

/// Compiles an expression at every SIMD level for floats, and at the baseline for other types.
macro_rules! vectorize_floats {
    ($launch:ident, $T:ident, $L:ident => $body:expr) => {
        if const { $T::DTYPE.is_float() } {
            vectorize!($launch, $L => $body)
        } else {
            type $L = Baseline;
            $body
        }
    };
}

pub(super) use vectorize_floats;

/// The rows of a block, and `len` of the totals that they are added to.
#[inline(always)]
pub(super) fn operands<'a, T: Number>(
    block: Block,
    extent: Extent,
    totals: Block,
    len: usize,
) -> (impl Fn(usize) -> &'a [T], &'a mut [T]) {
    assert!([block.dtype(), totals.dtype()] == [T::DTYPE; 2]);
    // SAFETY: the types are checked, and totals are kept apart from what is folded.
    unsafe { (block.rows(extent), totals.run_mut(len)) }
}

fn fold_rows<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: &Totals,
    _: usize,
) {
    let (row, totals) = operands::<T>(block, extent, totals.values, extent.rows);
    vectorize_floats!(launch, T, L => for (index, total) in totals.iter_mut().enumerate() {
        *total = C::combine(*total, T::total_of::<L, C>(row(index)));
    });
}

fn fold_columns<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: &Totals,
    _: usize,
) {
    let (row, totals) = operands::<T>(block, extent, totals.values, extent.columns);
    vectorize_floats!(launch, T, L => {
        let fours = if const { T::DTYPE.is_float() } { extent.rows - extent.rows % 4 } else { 0 };
        for first in (0..fours).step_by(4) {
            let [a, b, c, d] = [row(first), row(first + 1), row(first + 2), row(first + 3)];
            let done = T::add_rows::<L, C, 4>(totals, [a, b, c, d]);
            for (at, total) in totals.iter_mut().enumerate().skip(done) {
                *total = C::combine(*total, C::combine(C::combine(a[at], b[at]), C::combine(c[at], d[at])));
            }
        }
        for index in fours..extent.rows {
            let done = T::add_rows::<L, C, 1>(totals, [row(index)]);
            for (total, &value) in totals[done..].iter_mut().zip(&row(index)[done..]) {
                *total = C::combine(*total, value);
            }
        }
    });
}
