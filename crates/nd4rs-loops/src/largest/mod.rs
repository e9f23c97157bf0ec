//! Finds the largest values of each row.
//!
//! One pass takes the maxima of some groups of values. The `k`th of those is a floor that few
//! values reach, and a second pass tests whole vectors against it. Where too many pass all the
//! same, the best `k` so far raise the floor, so the time is linear for any input.

mod ranked;

use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use nd4rs_array::{DType, require_shape};
use nd4rs_execution::LaunchContext;

use self::ranked::Ranked;
use crate::simd::{Level, prefetch, vectorize};
use crate::{Result, Tasks};

/// The values that are tested at once, each for a bit.
const BLOCK: usize = 64;
/// The places that are taken from each block before asking how many passed.
const EAGER: usize = 3;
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
    len: usize,
    k: usize,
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
        let row = &rows[row * len..][..len];
        vectorize!(launch, L => {
            let floor = floor_of::<T, L>(row, k, T::entries(scratch));
            match collect::<T, L>(row, k, floor, T::entries(scratch)) {
                found @ ..=16 if T::WORDS == 1 => sort_by_counting::<L, 2>(scratch, found),
                found @ ..=FEW if T::WORDS == 1 => sort_by_counting::<L, 4>(scratch, found),
                found => sort_best(&mut T::entries(scratch)[..found], k),
            }
        });
        for (place, &entry) in places.iter_mut().zip(&*T::entries(scratch)) {
            *place = T::place(entry);
        }
        if !sorted {
            places.sort_unstable();
        }
        Ok(())
    })
}

/// A value that at least `k` of the row reach.
#[inline(always)]
fn floor_of<T: Ranked, L: Level>(row: &[T], k: usize, entries: &mut [T::Entry]) -> T {
    let groups = (2 * k).next_multiple_of(FEW);
    if row.len() < 2 * groups {
        return T::LOWEST;
    }
    if groups == FEW {
        return T::kth_largest(L::proof(), &maxima(row, FEW), k);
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
            maxima[lane] = if chunk[lane] > maxima[lane] { chunk[lane] } else { maxima[lane] };
        }
        rest = &rest[step.min(rest.len())..];
    }
    maxima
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
    // The entries from `complete` on have only their places so far.
    let (mut found, mut complete) = (0, 0);
    for (index, block) in blocks.iter().enumerate() {
        // The first pass over the next row then finds it in the cache.
        for line in (0..BLOCK).step_by(64 / size_of::<T>()) {
            prefetch(block.as_ptr().wrapping_add(row.len() + line));
        }
        let mut passed = T::reaching(L::proof(), block, floor);
        let (room, count) = (&mut entries[found..][..BLOCK], passed.count_ones() as usize);
        let mut take = |slot: usize| {
            room[slot] = T::LOWEST.entry(index * BLOCK + passed.trailing_zeros() as usize);
            passed &= passed.wrapping_sub(1);
        };
        // Taking a few, wanted or not, is cheaper than a branch that cannot be predicted.
        (0..EAGER).for_each(&mut take);
        (EAGER..count).for_each(take);
        found += count;
        if found + BLOCK > entries.len() {
            look_up(row, &mut entries[complete..found]);
            let last = T::value(keep_best(&mut entries[..found], k));
            let Some(next) = last.next() else { return k };
            (found, complete, floor) = (k, k, next);
        }
    }
    look_up(row, &mut entries[complete..found]);
    for (at, &value) in (blocks.len() * BLOCK..).zip(tail) {
        entries[found] = value.entry(at);
        found += usize::from(value.partial_cmp(&floor) != Some(std::cmp::Ordering::Less));
    }
    found
}

#[inline(always)]
fn look_up<T: Ranked>(row: &[T], entries: &mut [T::Entry]) {
    for entry in entries {
        let place = T::place(*entry) as usize;
        *entry = row[place].entry(place);
    }
}

/// Sorts the first `len` entries, which are distinct and fit `N` vectors.
#[inline(always)]
fn sort_by_counting<L: Level, const N: usize>(entries: &mut [u64], len: usize) {
    let unsorted: [[u64; 8]; N] = *entries.as_chunks().0.first_chunk().expect("a block has room");
    let (zeros, ones) = (u64x8::splat(L::proof(), 0), u64x8::splat(L::proof(), 1));
    let mut ahead = [zeros; N];
    for &other in &entries[..len] {
        for (ahead, &own) in ahead.iter_mut().zip(&unsorted) {
            *ahead += u64x8::load_array(L::proof(), own).simd_gt(other).select(ones, zeros);
        }
    }
    let ahead = ahead.map(|ahead| ahead.to_array());
    for (&entry, &ahead) in unsorted.as_flattened()[..len].iter().zip(ahead.as_flattened()) {
        entries[ahead as usize] = entry;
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
