//! The totals of a pass over a group: of each chunk, of each segment, and of the whole.

use std::mem::MaybeUninit;

use nd4rs_array::{DType, Element};

use super::Group;
use super::cascade::{Cascade, FAN_IN, Rows};
use super::fold::{Folder, fill};
use super::walk::{Chunk, MOST_PARTIALS};
use crate::parallel::for_each_task;
use crate::strided::{Block, Extent};

/// A row with a total for each lane, and for a search one of the positions at which they were found.
#[derive(Clone, Copy)]
pub(super) struct Totals {
    pub(super) values: Block,
    pub(super) positions: Option<Block>,
}

impl Totals {
    #[inline]
    pub(super) fn of(values: Block) -> Totals {
        Totals { values, positions: None }
    }

    /// Those that start at `row` and `column` of these.
    #[inline]
    pub(super) fn from(self, row: usize, column: usize) -> Totals {
        let positions = self.positions.map(|positions| positions.from(row, column));
        Totals { values: self.values.from(row, column), positions }
    }
}

/// One fold over all the chunks of a group.
pub(super) struct Accumulation<'a> {
    pub(super) group: &'a Group<'a>,
    pub(super) folder: &'a Folder,
    /// The number of totals. Those of several results lie in one row.
    pub(super) len: usize,
    pub(super) add: &'a (dyn Fn(&Chunk, &Totals) + Sync),
}

impl Accumulation<'_> {
    /// Sets `totals` to the fold.
    #[inline]
    pub(super) fn run(&self, totals: &Totals) {
        match self.group.walk.segments {
            1 => self.run_segment(totals, 0),
            _ => self.run_segments(totals),
        }
    }

    #[inline(never)]
    fn run_segments(&self, totals: &Totals) {
        let &Accumulation { group: &Group { walk, workers, .. }, folder, len, .. } = self;
        let mut room = [MaybeUninit::<u64>::uninit(); MOST_PARTIALS];
        // SAFETY: each segment fills its own row before that is read.
        let (values, positions) = unsafe {
            let (positions, values) =
                room.split_at_mut(totals.positions.map_or(0, |_| walk.segments * len));
            (
                Block::over(values, folder.dtype, len),
                totals.positions.map(|_| Block::over(positions, DType::I64, len)),
            )
        };
        let partials = Totals { values, positions };
        for_each_task(walk.launch, workers, walk.segments, &|_, segment| {
            self.run_segment(&partials.from(segment, 0), segment)
        });
        self.reset(totals, 0);
        (folder.columns)(
            walk.launch,
            values,
            Extent { rows: walk.segments, columns: len },
            totals,
            0,
        );
        // A search has found the number of a segment.
        if let Some((found, positions)) = totals.positions.zip(positions) {
            for (lane, found) in (0..len).map(|lane| (lane, found.from(0, lane))) {
                found.set(positions.from(found.get::<i64>() as usize, lane).get::<i64>());
            }
        }
    }

    fn run_segment(&self, totals: &Totals, segment: usize) {
        let mut chunks = self.group.walk.segment(self.group.start, segment).peekable();
        self.reset(totals, chunks.peek().map_or(0, |first| first.position));
        match self.folder.rounds && chunks.len() > FAN_IN {
            true => self.run_cascade(totals, chunks),
            false => chunks.for_each(|chunk| (self.add)(&chunk, totals)),
        }
    }

    /// A frame this large is probed page by page, so it is entered only where it is needed.
    #[inline(never)]
    fn run_cascade(&self, totals: &Totals, chunks: impl Iterator<Item = Chunk>) {
        let (launch, mut rows) = (self.group.walk.launch, Rows::uninit());
        let mut cascade = Cascade::new(launch, self.folder, totals.values, self.len, &mut rows);
        for chunk in chunks {
            (self.add)(&chunk, totals);
            cascade.count();
        }
        cascade.finish();
    }

    fn reset(&self, totals: &Totals, position: usize) {
        self.folder.reset(totals.values, self.len);
        if let Some(positions) = totals.positions {
            fill::<i64>(positions, self.len, (position as i64).to_scalar());
        }
    }
}
