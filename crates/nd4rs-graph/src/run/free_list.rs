use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use nd4rs_array::memory::Arena;

/// Deals out the bytes of one bank of the arena, by best fit.
///
/// A place depends only on what came before, so planning can stop and go on.
#[derive(Debug)]
pub(super) struct FreeList {
    /// The end of each gap by its start, and each gap's length and start.
    by_start: BTreeMap<usize, usize>,
    by_length: BTreeSet<(usize, usize)>,
    size: usize,
}

impl Default for FreeList {
    /// The first bytes are never dealt out. They stand in for the inputs that give only their shapes.
    fn default() -> FreeList {
        FreeList { by_start: BTreeMap::new(), by_length: BTreeSet::new(), size: Arena::ALIGNMENT }
    }
}

impl FreeList {
    /// The bytes that the bank needs so far.
    pub(super) fn size(&self) -> usize {
        self.size
    }

    /// `None` if the addresses run out.
    pub(super) fn take(&mut self, bytes: usize) -> Option<Range<usize>> {
        let bytes = bytes.checked_next_multiple_of(Arena::ALIGNMENT)?;
        let best = self.by_length.range((bytes, 0)..).next().map(|&(_, start)| start);
        let at_the_end = || {
            self.by_start
                .last_key_value()
                .filter(|(_, end)| **end == self.size)
                .map(|(start, _)| *start)
        };
        let gap = best.or_else(at_the_end).map_or(self.size..self.size, |start| self.remove(start));
        let taken = gap.start..gap.start.checked_add(bytes)?;
        self.insert(taken.end..gap.end);
        self.size = self.size.max(taken.end);
        Some(taken)
    }

    pub(super) fn give_back(&mut self, mut bytes: Range<usize>) {
        if bytes.is_empty() {
            return;
        }
        if let Some((&start, _)) =
            self.by_start.range(..bytes.start).next_back().filter(|(_, end)| **end == bytes.start)
        {
            bytes.start = self.remove(start).start;
        }
        if self.by_start.contains_key(&bytes.end) {
            bytes.end = self.remove(bytes.end).end;
        }
        self.insert(bytes);
    }

    fn insert(&mut self, gap: Range<usize>) {
        if !gap.is_empty() {
            self.by_start.insert(gap.start, gap.end);
            self.by_length.insert((gap.len(), gap.start));
        }
    }

    fn remove(&mut self, start: usize) -> Range<usize> {
        let gap = start..self.by_start.remove(&start).unwrap_or(start);
        self.by_length.remove(&(gap.len(), start));
        gap
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_merge_and_the_smallest_that_fits_is_taken() {
        let mut list = FreeList::default();
        let [a, b, _, d, _] = [100, 64, 64, 64, 64].map(|bytes| list.take(bytes).unwrap());
        assert_eq!((a.clone(), list.size()), (64..192, 448));
        [b, d.clone(), a].into_iter().for_each(|bytes| list.give_back(bytes));
        assert_eq!([list.take(1), list.take(192)], [Some(d), Some(64..256)]);
    }

    #[test]
    fn a_gap_at_the_end_is_lengthened() {
        let mut list = FreeList::default();
        let first = list.take(64).unwrap();
        list.give_back(first);
        assert_eq!(
            (list.take(128), list.size(), list.take(usize::MAX)),
            (Some(64..192), 192, None)
        );
    }
}
