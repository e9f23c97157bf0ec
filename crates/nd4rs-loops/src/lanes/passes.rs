//! One pass over a group of lanes, block by block.

use std::mem::MaybeUninit;

use super::cascade::{Cascade, Rows};
use super::fold::{Folder, Totals};
use super::walk::MOST_PARTIALS;
use super::{Group, Operand, Terms};
use crate::parallel::for_each_task;
use crate::strided::{Block, Extent, MAX_OPERANDS, Offsets, TILE, Tile, evaluate};

/// A place for an output, then the inputs.
type Blocks = [Block; MAX_OPERANDS];

impl Group<'_> {
    /// Writes one value for each lane to a slot, or to an output of that shape.
    pub(super) fn write_per_lane(&self, target: Operand, terms: Terms) {
        let blocks = self.blocks(target, terms, &self.start).map(Block::transposed);
        // SAFETY: every operand has a first value in each lane, and these lanes are the group's alone.
        unsafe { self.compute(terms, &blocks, Extent { rows: 1, columns: self.width }) }
    }

    /// Writes an output of the whole shape.
    pub(super) fn write_whole(&self, target: Operand, terms: Terms) {
        for_each_task(self.walk.launch, self.workers, self.walk.segments, &|_, segment| {
            for stretch in self.walk.segment(self.start, segment) {
                let mut blocks = self.blocks(target, terms, &stretch.start);
                let extent =
                    self.walk.orient(&mut blocks[..=terms.inputs.len()], self.width, stretch.steps);
                // SAFETY: the stretch lies within the operands, and no other task has it.
                unsafe { self.compute(terms, &blocks, extent) }
            }
        });
    }

    /// Sets `totals`, which has room for each lane, to the fold of `terms`.
    pub(super) fn accumulate(&self, folder: &Folder, terms: Terms, totals: Totals) {
        match self.walk.segments {
            1 => self.accumulate_segment(folder, terms, totals, 0),
            _ => self.accumulate_segments(folder, terms, totals),
        }
    }

    #[inline(never)]
    fn accumulate_segments(&self, folder: &Folder, terms: Terms, totals: Totals) {
        let (segments, width, is_search) =
            (self.walk.segments, self.width, !totals.positions.is_null());
        let mut room = [MaybeUninit::<[i64; MOST_PARTIALS]>::uninit(); 2];
        let [values, positions] = room.each_mut().map(|room| room.as_mut_ptr().cast());
        let values = Block::dense(values, folder.dtype, width);
        let positions = Block::dense(positions, nd4rs_array::DType::I64, width);
        for_each_task(self.walk.launch, self.workers, segments, &|_, segment| {
            let positions = if is_search {
                positions.from(segment, 0).first.cast()
            } else {
                std::ptr::null_mut()
            };
            self.accumulate_segment(
                folder,
                terms,
                Totals { values: values.from(segment, 0).first, positions },
                segment,
            );
        });
        // SAFETY: each segment has filled its row. A search finds the number of one of those.
        unsafe {
            self.reset(folder, totals, 0);
            (folder.columns)(
                self.walk.launch,
                values,
                Extent { rows: segments, columns: width },
                totals,
                0,
            );
            for lane in (0..width).filter(|_| is_search) {
                let found = totals.positions.add(lane);
                found.write(positions.from(found.read() as usize, lane).first.cast::<i64>().read());
            }
        }
    }

    fn accumulate_segment(&self, folder: &Folder, terms: Terms, totals: Totals, segment: usize) {
        let mut stretches = self.walk.segment(self.start, segment).peekable();
        // SAFETY: the caller passes totals that are this task's alone, and each stretch lies within
        // the inputs.
        unsafe {
            self.reset(folder, totals, stretches.peek().map_or(0, |first| first.position));
            let mut rows = Rows::uninit();
            let mut cascade =
                Cascade::new(self.walk.launch, folder, totals.values, self.width, &mut rows);
            for stretch in stretches {
                let mut blocks = self.blocks(terms.inputs[0], terms, &stretch.start);
                let extent =
                    self.walk.orient(&mut blocks[..=terms.inputs.len()], self.width, stretch.steps);
                self.add_block(folder, terms, &blocks, extent, totals, stretch.position);
                cascade.count();
            }
            cascade.finish();
        }
    }

    unsafe fn reset(&self, folder: &Folder, totals: Totals, position: usize) {
        // SAFETY: the caller passes room for each lane.
        unsafe {
            folder.reset(totals.values, self.width);
            for lane in (0..self.width).filter(|_| !totals.positions.is_null()) {
                totals.positions.add(lane).write(position as i64);
            }
        }
    }

    /// Folds the terms as they lie if it can, and otherwise a tile of them at a time.
    unsafe fn add_block(
        &self,
        folder: &Folder,
        terms: Terms,
        blocks: &Blocks,
        extent: Extent,
        totals: Totals,
        position: usize,
    ) {
        let add = |values: Block, row: usize, part: Extent| {
            let launch = self.walk.launch;
            let later = Totals {
                values: totals.values.wrapping_add(row * folder.dtype.size()),
                positions: totals.positions.wrapping_add(row),
            };
            // SAFETY: `values` has contiguous rows of the folder's type.
            unsafe {
                match self.walk.by_columns {
                    true => (folder.columns)(launch, values, part, totals, position + row),
                    false => (folder.rows)(launch, values, part, later, position),
                }
            }
        };
        if terms.kernel.is_none()
            && blocks[1].dtype == folder.dtype
            && blocks[1].has_contiguous_rows(extent)
        {
            return add(blocks[1], 0, extent);
        }
        let (mut tile, mut parts, most_rows) = (Tile::new(), *blocks, TILE / extent.columns);
        parts[0] = Block::dense(tile.as_mut_ptr(), folder.dtype, extent.columns);
        for row in (0..extent.rows).step_by(most_rows) {
            let part = Extent { rows: most_rows.min(extent.rows - row), ..extent };
            for input in 1..=terms.inputs.len() {
                parts[input] = blocks[input].from(row, 0);
            }
            // SAFETY: the part lies within the inputs, and fits the tile.
            unsafe { self.compute(terms, &parts, part) };
            add(parts[0], row, part);
        }
    }

    #[inline]
    fn blocks(&self, target: Operand, terms: Terms, start: &Offsets) -> Blocks {
        let mut blocks = [self.block(target, start); MAX_OPERANDS];
        for (block, &input) in blocks[1..].iter_mut().zip(terms.inputs) {
            *block = self.block(input, start);
        }
        blocks
    }

    /// Writes the terms to the first block.
    #[inline]
    unsafe fn compute(&self, terms: Terms, blocks: &Blocks, extent: Extent) {
        // SAFETY: the caller's promise. Two operands are one array, or lie apart.
        unsafe {
            match terms.kernel {
                Some(kernel) => {
                    evaluate(self.walk.launch, kernel, &blocks[..=terms.inputs.len()], extent)
                }
                None if blocks[0].first == blocks[1].first => {}
                None => blocks[1].copy_to(self.walk.launch, blocks[0], extent),
            }
        }
    }
}
