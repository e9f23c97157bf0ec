//! The loops that find where the extremes of a block are.

use nd4rs_execution::LaunchContext;

use super::fold::{operands, vectorize_floats};
use super::number::{Combine, Number};
use super::totals::Totals;
use crate::simd::{Baseline, vectorize};
use crate::strided::{Block, Extent};

/// Whether `value` comes before `best`, which was found earlier.
#[inline(always)]
fn beats<T: Number, C: Combine>(value: T, best: T) -> bool {
    !best.is_nan() & (C::combine(value, best) != best)
}

/// Takes the extreme of each row, and looks for it only if it is the best so far.
pub(super) fn search_rows<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: &Totals,
    position: usize,
) {
    let (row, bests) = operands::<T>(block, extent, totals.values, extent.rows);
    // SAFETY: the positions are a slot of their own.
    let found =
        unsafe { totals.positions.expect("a search has positions").run_mut::<i64>(extent.rows) };
    vectorize_floats!(launch, T, L => for (index, (best, found)) in bests.iter_mut().zip(found).enumerate() {
        let values = row(index);
        let (extreme, place) = match T::locate::<L, C>(values) {
            Some((extreme, place)) => (extreme, Some(place)),
            None => (T::total_of::<L, C>(values), None),
        };
        if beats::<T, C>(extreme, *best) {
            let place = place.unwrap_or_else(|| first_place_of(extreme, values));
            (*best, *found) = (extreme, (position + place) as i64);
        }
    });
}

/// A row that holds a NaN has it as its extreme.
#[inline(always)]
fn first_place_of<T: Number>(extreme: T, values: &[T]) -> usize {
    const CHUNK: usize = 32;
    let is_it = |value: T| (value == extreme) | value.is_nan();
    let mut start = 0;
    for chunk in values.as_chunks::<CHUNK>().0 {
        if chunk.iter().fold(false, |any, &value| any | is_it(value)) {
            break;
        }
        start += CHUNK;
    }
    start + values[start..].iter().position(|&value| is_it(value)).unwrap_or(0)
}

pub(super) fn search_columns<T: Number, C: Combine>(
    launch: &LaunchContext,
    block: Block,
    extent: Extent,
    totals: &Totals,
    position: usize,
) {
    let (row, bests) = operands::<T>(block, extent, totals.values, extent.columns);
    // SAFETY: the positions are a slot of their own.
    let found =
        unsafe { totals.positions.expect("a search has positions").run_mut::<i64>(extent.columns) };
    vectorize_floats!(launch, T, L => {
        let done = T::locate_in_columns::<L, C>(&row, extent.rows, bests, found, position);
        for index in 0..extent.rows {
            for ((best, found), &value) in bests[done..].iter_mut().zip(&mut found[done..]).zip(&row(index)[done..]) {
                let wins = beats::<T, C>(value, *best);
                *best = if wins { value } else { *best };
                *found = if wins { (position + index) as i64 } else { *found };
            }
        }
    });
}
