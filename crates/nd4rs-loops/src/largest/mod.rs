//! Finds the largest values of each row.
//!
//! One pass takes the maxima of some groups of values. The `k`th of those is a floor that few
//! values reach, and a second pass tests whole vectors against it. Where too many pass all the
//! same, the best `k` so far raise the floor, so the time is linear for any input.

mod ranked;

use nd4rs_array::{DType, require_shape};
use nd4rs_execution::LaunchContext;

use self::ranked::Ranked;
use crate::simd::{Level, prefetch, vectorize};
use crate::{Result, Tasks};

/// The values that are tested at once, each for a bit.
const BLOCK: usize = 64;
/// Up to so many values are ranked by counting those ahead of each, which takes no branch.
const FEW: usize = 32;
/// The values of each group that are taken at a time, where the groups are many.
const BAND: usize = 32;

/// Writes the places of the `k` largest values in each row of `len` values to `places`.
///
/// They come largest first if `sorted`, and else in their order in the row. NaN is the largest
/// value, and of equal values the earlier counts as larger.
pub fn largest<T: Ranked>(
    launch: &LaunchContext,
    rows: &[T],
    [len, k]: [usize; 2],
    sorted: bool,
    places: &mut [i64],
) -> Result {
    require_shape!(
        (1..=len).contains(&k) && len as u64 <= T::LONGEST && places.len() == rows.len() / len * k,
        "cannot find {k} of {len} values for each of {} places",
        places.len()
    );
    let tasks = Tasks::new(launch, rows.len() / len, len);
    // A multiple of a block keeps the workers off each other's cache lines.
    let room = (len.min(2 * k + FEW) + 2 * BLOCK).next_multiple_of(BLOCK);
    let mut scratch = launch.scratch(DType::U64, [tasks.workers(), room, T::WORDS])?;
    tasks.run(places, scratch.view_mut().into_slice()?, |row, places, scratch| {
        let (row, entries) = (&rows[row * len..][..len], T::entries(scratch));
        vectorize!(launch, L => {
            let floor = floor_of(row, k, entries);
            let found = collect::<T, L>(row, k, floor, entries);
            rank::<T>(entries, found, places);
        });
        if !sorted {
            places.sort_unstable();
        }
        Ok(())
    })
}

/// A value that at least `k` of the row reach.
#[inline(always)]
fn floor_of<T: Ranked>(row: &[T], k: usize, entries: &mut [T::Entry]) -> T {
    let groups = (2 * k).next_multiple_of(FEW);
    if row.len() < 2 * groups {
        return T::LOWEST;
    }
    if groups == FEW {
        let maxima = maxima(row, FEW);
        let mut ahead = [0_u32; FEW];
        for other in maxima {
            for lane in 0..FEW {
                ahead[lane] += u32::from(other >= maxima[lane]);
            }
        }
        let mut floor = T::LOWEST.entry(0);
        for lane in 0..FEW {
            let reached = if ahead[lane] >= k as u32 { maxima[lane] } else { T::LOWEST };
            floor = floor.min(reached.entry(0));
        }
        return T::value(floor);
    }
    // Neighbours fall into different groups, so the floor is tight for sorted input too.
    let entries = &mut entries[..groups];
    entries.fill(T::LOWEST.entry(0));
    for band in row[..row.len() / groups * groups].chunks(groups * BAND) {
        for (set, entries) in entries.chunks_exact_mut(FEW).enumerate() {
            for (entry, value) in entries.iter_mut().zip(maxima(&band[set * FEW..], groups)) {
                *entry = value.entry(0).min(*entry);
            }
        }
    }
    T::value(keep_best(entries, k))
}

/// The maxima, NaN aside, of the first values of every `step`.
#[inline(always)]
fn maxima<T: Ranked>(values: &[T], step: usize) -> [T; FEW] {
    let mut maxima = [T::LOWEST; FEW];
    let mut rest = values;
    while let Some(chunk) = rest.first_chunk::<FEW>() {
        for lane in 0..FEW {
            maxima[lane] = larger(chunk[lane], maxima[lane]);
        }
        rest = &rest[step.min(rest.len())..];
    }
    maxima
}

#[inline(always)]
fn larger<T: Ranked>(value: T, other: T) -> T {
    if value > other { value } else { other }
}

/// Gathers entries that include the best `k`, and returns their number.
#[inline(always)]
fn collect<T: Ranked, L: Level>(
    row: &[T],
    k: usize,
    mut floor: T,
    entries: &mut [T::Entry],
) -> usize {
    let (blocks, tail) = row.as_chunks::<BLOCK>();
    let mut found = 0;
    for (index, block) in blocks.iter().enumerate() {
        // The first pass over the next row then finds it in the cache.
        for line in (0..BLOCK).step_by(64 / size_of::<T>()) {
            prefetch(block.as_ptr().wrapping_add(row.len() + line));
        }
        let mut passed = T::reaching(L::proof(), block, floor);
        let (room, count) = (&mut entries[found..][..BLOCK], passed.count_ones() as usize);
        let mut take = |slot: usize| {
            let at = passed.trailing_zeros() as usize % BLOCK;
            room[slot] = block[at].entry(index * BLOCK + at);
            passed &= passed.wrapping_sub(1);
        };
        // Taking two, wanted or not, is cheaper than a branch that cannot be predicted.
        take(0);
        take(1);
        for slot in 2..count {
            take(slot);
        }
        found += count;
        if found + BLOCK > entries.len() {
            let last = T::value(keep_best(&mut entries[..found], k));
            let Some(next) = last.next() else { return k };
            (found, floor) = (k, next);
        }
    }
    for (at, &value) in (blocks.len() * BLOCK..).zip(tail) {
        entries[found] = value.entry(at);
        found += usize::from(value.partial_cmp(&floor) != Some(std::cmp::Ordering::Less));
    }
    found
}

/// Writes the places of the best of the first `found` entries, in order.
#[inline(always)]
fn rank<T: Ranked>(entries: &mut [T::Entry], found: usize, places: &mut [i64]) {
    if found <= FEW / 2 && T::WORDS == 1 {
        sort_by_counting::<_, { FEW / 2 }>(entries, found);
    } else if found <= FEW && T::WORDS == 1 {
        sort_by_counting::<_, FEW>(entries, found);
    } else {
        sort_best(&mut entries[..found], places.len());
    }
    for (place, &entry) in places.iter_mut().zip(&*entries) {
        *place = T::place(entry);
    }
}

/// Sorts the first `len` entries, which are distinct and no more than `N`.
#[inline(always)]
fn sort_by_counting<Entry: Copy + Ord, const N: usize>(entries: &mut [Entry], len: usize) {
    let unsorted: [Entry; N] = *entries.first_chunk().expect("there is room for a block");
    let mut ahead = [0_usize; N];
    for &other in &entries[..len] {
        for lane in 0..N {
            ahead[lane] += usize::from(other < unsorted[lane]);
        }
    }
    for (&entry, &ahead) in unsorted.iter().zip(&ahead).take(len) {
        entries[ahead] = entry;
    }
}

/// Moves the best `k` entries to the front, and returns the last of them.
#[inline(never)]
fn keep_best<Entry: Copy + Ord>(entries: &mut [Entry], k: usize) -> Entry {
    *entries.select_nth_unstable(k - 1).1
}

#[inline(never)]
fn sort_best<Entry: Copy + Ord>(entries: &mut [Entry], k: usize) {
    if k < entries.len() {
        keep_best(entries, k);
    }
    entries[..k].sort_unstable();
}
