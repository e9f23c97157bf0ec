//! One pass over a group of lanes, block by block.

use std::mem::MaybeUninit;

use nd4rs_array::DType;

use super::cascade::{Cascade, Rows};
use super::fold::{Folder, Totals};
use super::walk::{Chunk, MOST_PARTIALS};
use super::{Group, Operand, Place, Terms};
use crate::formula;
use crate::kernel::{Compact, Kernel};
use crate::parallel::for_each_task;
use crate::strided::{Block, Extent, MAX_OPERANDS, TILE, Tile, evaluate};

/// A place for an output, then the inputs.
type Blocks = [Block; MAX_OPERANDS];

impl Group<'_> {
    /// Writes one value for each lane to a slot, or to an output of that shape.
    pub(super) fn write_per_lane(&self, target: Block, terms: Terms) {
        let first = Chunk { start: self.start, position: 0, steps: 1 };
        self.for_each_part(target, terms, &first, true, |blocks, _, part| {
            self.compute(terms, blocks, part)
        });
    }

    /// Writes an output of the whole shape.
    pub(super) fn write_whole(&self, target: Operand, terms: Terms) {
        for_each_task(self.walk.launch, self.workers, self.walk.segments, &|_, segment| {
            for chunk in self.walk.segment(self.start, segment) {
                let target = self.block(target, &chunk.start);
                self.for_each_part(
                    target,
                    terms,
                    &chunk,
                    self.walk.is_column_major,
                    |blocks, _, part| self.compute(terms, blocks, part),
                );
            }
        });
    }

    /// Sets `totals` to the fold of `terms`.
    pub(super) fn accumulate(&self, folder: &Folder, terms: Terms, totals: Totals) {
        match self.walk.segments {
            1 => self.accumulate_segment(folder, terms, &totals, 0),
            _ => self.accumulate_segments(folder, terms, &totals),
        }
    }

    #[inline(never)]
    fn accumulate_segments(&self, folder: &Folder, terms: Terms, totals: &Totals) {
        let (segments, width) = (self.walk.segments, self.width);
        let [mut values, mut positions] = [MaybeUninit::<[i64; MOST_PARTIALS]>::uninit(); 2];
        // SAFETY: each segment fills its own row before that is read.
        let (values, positions) = unsafe {
            (
                Block::over(&mut values, folder.dtype, width),
                Block::over(&mut positions, DType::I64, width),
            )
        };
        for_each_task(self.walk.launch, self.workers, segments, &|_, segment| {
            let positions = totals.positions.map(|_| positions.from(segment, 0));
            self.accumulate_segment(
                folder,
                terms,
                &Totals { values: values.from(segment, 0), positions },
                segment,
            );
        });
        self.reset(folder, totals, 0);
        (folder.columns)(
            self.walk.launch,
            values,
            Extent { rows: segments, columns: width },
            totals,
            0,
        );
        // A search has found the number of a segment.
        if let Some(found) = totals.positions {
            for (lane, found) in (0..width).map(|lane| (lane, found.from(0, lane))) {
                found.set(positions.from(found.get::<i64>() as usize, lane).get::<i64>());
            }
        }
    }

    fn accumulate_segment(&self, folder: &Folder, terms: Terms, totals: &Totals, segment: usize) {
        let mut chunks = self.walk.segment(self.start, segment).peekable();
        self.reset(folder, totals, chunks.peek().map_or(0, |first| first.position));
        let mut rows = Rows::uninit();
        let mut cascade =
            Cascade::new(self.walk.launch, folder, totals.values, self.width, &mut rows);
        for chunk in chunks {
            let add = |values: Block, row: usize, part: Extent| {
                if self.walk.is_column_major {
                    return (folder.columns)(
                        self.walk.launch,
                        values,
                        part,
                        totals,
                        chunk.position + row,
                    );
                }
                let later = Totals {
                    values: totals.values.from(0, row),
                    positions: totals.positions.map(|all| all.from(0, row)),
                };
                (folder.rows)(self.walk.launch, values, part, &later, chunk.position);
            };
            self.for_each_part(
                totals.values,
                terms,
                &chunk,
                self.walk.is_column_major,
                |blocks, first, part| {
                    self.for_each_tile(folder.dtype, terms, blocks, part, |values, row, tile| {
                        add(values, first + row, tile)
                    });
                },
            );
            cascade.count();
        }
        cascade.finish();
    }

    fn reset(&self, folder: &Folder, totals: &Totals, position: usize) {
        folder.reset(totals.values, self.width);
        if let Some(positions) = totals.positions {
            (0..self.width).for_each(|lane| positions.from(0, lane).set(position as i64));
        }
    }

    /// Visits the terms as contiguous rows of `dtype`, each part with its first row: with no copy if
    /// they are that, and otherwise a tile of them at a time.
    #[inline]
    fn for_each_tile(
        &self,
        dtype: DType,
        terms: Terms,
        blocks: &Blocks,
        extent: Extent,
        visit: impl Fn(Block, usize, Extent),
    ) {
        if terms.kernel.is_none()
            && blocks[1].dtype() == dtype
            && blocks[1].has_contiguous_rows(extent)
        {
            return visit(blocks[1], 0, extent);
        }
        let (mut tile, mut parts) = (Tile::new(), [Block::zeros(DType::U8); MAX_OPERANDS]);
        // SAFETY: the tile is filled before it is visited.
        parts[0] = unsafe { Block::over(&mut tile, dtype, extent.columns) };
        for (row, part) in bands(extent) {
            for input in 1..=terms.inputs.len() {
                parts[input] = blocks[input].from(row, 0);
            }
            self.compute(terms, &parts, part);
            visit(parts[0], row, part);
        }
    }

    /// Visits the blocks of a chunk, each part with its first row. There is one, unless an input is scaled.
    #[inline]
    fn for_each_part(
        &self,
        target: Block,
        terms: Terms,
        chunk: &Chunk,
        is_column_major: bool,
        visit: impl Fn(&Blocks, usize, Extent),
    ) {
        let orient = |block: Block| if is_column_major { block.transposed() } else { block };
        let mut blocks = [Block::zeros(DType::U8); MAX_OPERANDS];
        blocks[0] = orient(target);
        for (block, &input) in blocks[1..].iter_mut().zip(terms.inputs) {
            *block = orient(self.block(input, &chunk.start));
        }
        let extent = Extent { rows: self.width, columns: chunk.steps };
        let extent = if is_column_major { extent.transposed() } else { extent };
        match terms.inputs.iter().any(|input| matches!(input.0, Place::Scaled { .. })) {
            true => self.for_each_scaled_part(terms, &blocks, extent, &orient, &visit),
            false => visit(&blocks, 0, extent),
        }
    }

    #[cold]
    #[inline(never)]
    fn for_each_scaled_part(
        &self,
        terms: Terms,
        blocks: &Blocks,
        extent: Extent,
        orient: &dyn Fn(Block) -> Block,
        visit: &dyn Fn(&Blocks, usize, Extent),
    ) {
        let product = Compact::of(formula!(|x, factor| x * factor));
        let product = Kernel::vectorized(&product, self.work_type);
        let mut tiles = [const { Tile::new() }; MAX_OPERANDS - 1];
        for (row, part) in bands(extent) {
            let mut parts = blocks.map(|block| block.from(row, 0));
            for ((values, input), tile) in parts[1..].iter_mut().zip(terms.inputs).zip(&mut tiles) {
                let Place::Scaled { slot, .. } = input.0 else { continue };
                let factors =
                    orient(self.block(Operand(Place::Slot(slot)), &self.start)).from(row, 0);
                // SAFETY: the tile is filled before it is visited.
                let scaled = unsafe { Block::over(tile, self.work_type, part.columns) };
                evaluate(self.walk.launch, &product, &[scaled, *values, factors], part);
                *values = scaled;
            }
            visit(&parts, row, part);
        }
    }

    /// Writes the terms to the first block. Two operands are one array, or lie apart.
    #[inline]
    fn compute(&self, terms: Terms, blocks: &Blocks, extent: Extent) {
        match terms.kernel {
            Some(kernel) => {
                evaluate(self.walk.launch, kernel, &blocks[..=terms.inputs.len()], extent)
            }
            None if blocks[0].address() == blocks[1].address() => {}
            None => blocks[1].copy_to(self.walk.launch, blocks[0], extent),
        }
    }
}

/// Whole rows that fit a tile, with the first of them.
#[inline]
fn bands(extent: Extent) -> impl Iterator<Item = (usize, Extent)> {
    let most_rows = TILE / extent.columns;
    (0..extent.rows)
        .step_by(most_rows)
        .map(move |row| (row, Extent { rows: most_rows.min(extent.rows - row), ..extent }))
}
