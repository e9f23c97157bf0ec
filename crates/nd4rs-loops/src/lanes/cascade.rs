//! Sums in nested blocks, which keeps a long sum as accurate as a short one.

use std::mem::MaybeUninit;

use nd4rs_execution::LaunchContext;

use super::fold::{Folder, Totals};
use super::walk::MOST_LANES_IN_ONE_PASS;
use crate::strided::{Block, Extent};

const FAN_IN: usize = 8;
const LEVELS: usize = 6;

/// Rows of totals above a running one. Each takes [`FAN_IN`] additions, and is then added to the
/// next. The highest takes any number.
pub(super) struct Cascade<'a> {
    launch: &'a LaunchContext,
    folder: &'a Folder,
    running: *mut u8,
    width: usize,
    additions: usize,
    /// The rows that are in use.
    height: usize,
    rows: &'a mut Rows,
}

pub(super) type Rows = MaybeUninit<[[u64; MOST_LANES_IN_ONE_PASS]; LEVELS]>;

impl<'a> Cascade<'a> {
    /// # Safety
    ///
    /// `running` must hold `width` totals, which are the cascade's to change until it is finished.
    pub(super) unsafe fn new(
        launch: &'a LaunchContext,
        folder: &'a Folder,
        running: *mut u8,
        width: usize,
        rows: &'a mut Rows,
    ) -> Self {
        Cascade { launch, folder, running, width, additions: 0, height: 0, rows }
    }

    /// Notes that a block has been added to the running totals.
    #[inline]
    pub(super) fn count(&mut self) {
        self.additions += usize::from(self.folder.rounds);
        if self.additions > 0 && self.additions.is_multiple_of(FAN_IN) {
            self.carry((self.additions.trailing_zeros() / FAN_IN.ilog2()) as usize);
        }
    }

    /// Leaves the whole total in the running row.
    #[inline]
    pub(super) fn finish(mut self) {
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
    fn row(&mut self, level: usize) -> *mut u8 {
        match level.checked_sub(1) {
            Some(row) => self
                .rows
                .as_mut_ptr()
                .cast::<u64>()
                .wrapping_add(row * MOST_LANES_IN_ONE_PASS)
                .cast(),
            None => self.running,
        }
    }

    fn reset(&mut self, level: usize) {
        // SAFETY: each row has room for the totals.
        unsafe { self.folder.reset(self.row(level), self.width) }
    }

    fn add(&mut self, from: usize, to: usize) {
        let from = Block::dense(self.row(from), self.folder.dtype, self.width);
        let to = Totals { values: self.row(to), positions: std::ptr::null_mut() };
        // SAFETY: both rows are in use, and a fold that rounds keeps no positions.
        unsafe {
            (self.folder.columns)(self.launch, from, Extent { rows: 1, columns: self.width }, to, 0)
        }
    }
}
