//! Sums in nested blocks, which keeps a long sum as accurate as a short one.

use std::mem::MaybeUninit;

use nd4rs_execution::LaunchContext;

use super::fold::Folder;
use super::totals::Totals;
use super::walk::MOST_TOTALS;
use crate::strided::{Block, Extent};

pub(super) const FAN_IN: usize = 8;
const LEVELS: usize = 6;

/// Rows of totals above a running one. Each takes [`FAN_IN`] additions, and is then added to the
/// next. The highest takes any number.
pub(super) struct Cascade<'a> {
    launch: &'a LaunchContext,
    folder: &'a Folder,
    running: Block,
    width: usize,
    additions: usize,
    /// The rows that are in use.
    height: usize,
    /// Those above the running one.
    rows: Block,
}

pub(super) type Rows = MaybeUninit<[[u64; MOST_TOTALS]; LEVELS]>;

impl<'a> Cascade<'a> {
    /// `running` is a row of `width` totals.
    pub(super) fn new(
        launch: &'a LaunchContext,
        folder: &'a Folder,
        running: Block,
        width: usize,
        rows: &'a mut Rows,
    ) -> Self {
        // SAFETY: the rows are borrowed as long as the cascade, and each is reset when it comes into use.
        let rows = unsafe { Block::over(rows, folder.dtype, width) };
        Cascade { launch, folder, running, width, additions: 0, height: 0, rows }
    }

    /// Notes that a block has been added to the running totals.
    #[inline]
    pub(super) fn count(&mut self) {
        self.additions += 1;
        if self.additions.is_multiple_of(FAN_IN) {
            self.carry((self.additions.trailing_zeros() / FAN_IN.ilog2()) as usize);
        }
    }

    /// Leaves the whole total in the running row.
    #[inline]
    pub(super) fn finish(self) {
        (1..=self.height).for_each(|level| self.add(level, 0));
    }

    fn carry(&mut self, levels: usize) {
        for level in 0..levels.min(LEVELS) {
            if self.height == level {
                self.height += 1;
                self.reset(level + 1);
            }
            self.add(level, level + 1);
            self.reset(level);
        }
    }

    /// Level 0 is the running row.
    fn row(&self, level: usize) -> Block {
        level.checked_sub(1).map_or(self.running, |row| self.rows.from(row, 0))
    }

    fn reset(&self, level: usize) {
        self.folder.reset(self.row(level), self.width);
    }

    fn add(&self, from: usize, to: usize) {
        let totals = Totals::of(self.row(to));
        (self.folder.columns)(self.launch, self.row(from), Extent::row(self.width), &totals, 0);
    }
}
