//! A hash table in scratch memory, which numbers distinct keys in the order that they come.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use nd4rs_array::{DType, Element};
use nd4rs_execution::{LaunchContext, Scratch};

use crate::Result;

/// Unknown to whoever chose the keys, so no input makes them all collide. No result depends on it.
static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));

const FIRST_SLOTS: usize = 1 << 10;
/// From so many keys on, a table outgrows the nearer caches.
const MANY: usize = 1 << 15;
/// The keys whose slots are fetched together.
const BATCH: usize = 64;

pub(super) struct Numbering<Key> {
    /// Pairs of a key and one more than its number, or 0 where there is none. Their count is a
    /// power of two, and at most half are in use.
    slots: Scratch,
    /// The key that equals no other, nor itself.
    nan: Option<Key>,
    count: usize,
}

impl<Key: Element> Numbering<Key> {
    /// Numbers `keys`, which stand for values of `dtype`, and tells `visit` each one's place and number.
    pub(super) fn of(
        launch: &LaunchContext,
        keys: &[Key],
        dtype: DType,
        mut visit: impl FnMut(usize, usize),
    ) -> Result<Self> {
        let (nan, seed) = (dtype.is_float().then_some(u64::MAX.cast()), *SEED);
        let enough = (2 * keys.len() + 1).next_power_of_two();
        let mut table = empty::<Key>(launch, enough.min(FIRST_SLOTS))?;
        let (mut count, mut place) = (0, 0);
        loop {
            let slots = table.view_mut().into_slice::<Key>()?.as_chunks_mut().0;
            while place < keys.len() && count < slots.len() / 2 {
                warm(slots, seed, keys, place);
                let key = keys[place];
                let slot = &mut slots[find(slots, seed, key)];
                if slot[1] == Key::default() || Some(key) == nan {
                    count += 1;
                    *slot = [key, (count as u64).cast()];
                }
                visit(place, slot[1].cast::<u64>() as usize - 1);
                place += 1;
            }
            if place == keys.len() {
                return Ok(Numbering { slots: table, nan, count });
            }
            // Where nearly all of many keys were new, the rest will be too.
            let is_all_needed = count >= MANY && count >= place - place / 8;
            let wanted = if is_all_needed { enough } else { enough.min(4 * slots.len()) };
            let mut larger = empty::<Key>(launch, wanted)?;
            let new_slots = larger.view_mut().into_slice::<Key>()?.as_chunks_mut().0;
            for &slot in slots.iter().filter(|slot| slot[1] != Key::default()) {
                new_slots[find(new_slots, seed, slot[0])] = slot;
            }
            table = larger;
        }
    }

    pub(super) fn count(&self) -> usize {
        self.count
    }

    /// The places of those of `keys` that were not numbered.
    pub(super) fn missing<'a>(
        &'a self,
        keys: &'a [Key],
    ) -> Result<impl Iterator<Item = usize> + 'a> {
        let (slots, seed) = (self.slots.view().as_slice::<Key>()?.as_chunks().0, *SEED);
        Ok((0..keys.len()).filter(move |&place| {
            warm(slots, seed, keys, place);
            Some(keys[place]) == self.nan
                || slots[find(slots, seed, keys[place])][1] == Key::default()
        }))
    }
}

fn empty<Key: Element>(launch: &LaunchContext, slots: usize) -> Result<Scratch> {
    let mut table = launch.scratch(Key::DTYPE, [slots, 2])?;
    table.view_mut().into_slice()?.fill(Key::default());
    Ok(table)
}

/// At the start of each batch, reads its slots, so that their cache misses overlap.
#[inline(always)]
fn warm<Key: Element>(slots: &[[Key; 2]], seed: u64, keys: &[Key], place: usize) {
    if slots.len() > 2 * MANY && place.is_multiple_of(BATCH) {
        for &key in keys[place..].iter().take(BATCH) {
            std::hint::black_box(slots[home(slots.len(), seed, key)][0]);
        }
    }
}

/// The first of `slots` at which to look for `key`.
#[inline(always)]
fn home<Key: Element>(slots: usize, seed: u64, key: Key) -> usize {
    const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
    let product = u128::from(key.cast::<u64>() ^ seed) * u128::from(GOLDEN);
    let hash = (product as u64 ^ (product >> 64) as u64).wrapping_mul(GOLDEN);
    // The high bits keep keys in order from one size to the next, so growing writes in order.
    ((u128::from(hash) * slots as u128) >> 64) as usize
}

/// The slot that has `key`, or the free one where it belongs.
#[inline(always)]
fn find<Key: Element>(slots: &[[Key; 2]], seed: u64, key: Key) -> usize {
    let mut at = home(slots.len(), seed, key);
    while slots[at][1] != Key::default() && slots[at][0] != key {
        at = (at + 1) & (slots.len() - 1);
    }
    at
}
