//! One pass over a group of lanes, block by block.

use nd4rs_array::DType;

use super::fold::{Folder, NARROW};
use super::scaled::any_is_scaled;
use super::sums::Summation;
use super::totals::{Accumulation, Totals};
use super::walk::Chunk;
use super::{Fold, Group, Operand, Terms};
use crate::kernel::{RowLoop, SumKernel};
use crate::parallel::for_each_task;
use crate::strided::{Block, Extent, MAX_OPERANDS, Tile, evaluate};

/// A part of a chunk.
pub(super) struct Part {
    /// A place for an output, then the inputs.
    pub(super) blocks: [Block; MAX_OPERANDS],
    /// Where it starts in the chunk.
    row: usize,
    column: usize,
    pub(super) extent: Extent,
}

impl Group<'_> {
    /// Writes one value for each lane to a slot, or to an output of that shape.
    pub(super) fn write_per_lane(&self, target: Block, terms: Terms) {
        let first = Chunk { start: self.start, position: 0, steps: 1 };
        self.for_each_part(target, terms.inputs, &first, true, |part| self.compute(terms, part));
    }

    /// Writes an output of the whole shape. `by_row` computes the same terms, where it can.
    pub(super) fn write_whole(&self, target: Operand, terms: Terms, by_row: Option<&dyn RowLoop>) {
        for_each_task(self.walk.launch, self.workers, self.walk.segments, &|_, segment| {
            for chunk in self.walk.segment(self.start, segment) {
                let target = self.block(target, &chunk.start);
                self.for_each_part(
                    target,
                    terms.inputs,
                    &chunk,
                    self.walk.is_column_major,
                    |part| {
                        let blocks = &part.blocks[..=terms.inputs.len()];
                        if !by_row
                            .is_some_and(|rows| rows.try_run(self.walk.launch, blocks, part.extent))
                        {
                            self.compute(terms, part);
                        }
                    },
                );
            }
        });
    }

    /// Sets `totals` to the fold of `terms`.
    pub(super) fn accumulate(&self, folder: &Folder, terms: Terms, totals: Totals) {
        let (launch, is_column_major) = (self.walk.launch, self.walk.is_column_major);
        let add = |chunk: &Chunk, totals: &Totals| {
            self.for_each_part(totals.values, terms.inputs, chunk, is_column_major, |part| {
                self.for_each_tile(folder.dtype, terms, part, |values, row, column, extent| {
                    let at = chunk.position;
                    match is_column_major {
                        true => folder.add_columns(
                            launch,
                            values,
                            extent,
                            &totals.from(0, column),
                            at + row,
                        ),
                        false => {
                            (folder.rows)(launch, values, extent, &totals.from(0, row), at + column)
                        }
                    }
                });
            });
        };
        Accumulation { group: self, folder, len: self.width, add: &add }.run(&totals);
    }

    /// Sets each row of `totals` to the sums of one result of `kernel`, and what lies between to 0.
    pub(super) fn accumulate_sums(&self, kernel: &SumKernel, inputs: &[Operand], totals: Block) {
        let (launch, is_column_major) = (self.walk.launch, self.walk.is_column_major);
        let (summation, row_stride) =
            (Summation { launch, kernel, is_column_major }, totals.row_stride);
        let add = |chunk: &Chunk, totals: &Totals| {
            self.for_each_part(totals.values, inputs, chunk, is_column_major, |part| {
                let lane = if is_column_major { part.column } else { part.row };
                let totals = Block { row_stride, ..totals.values.from(0, lane) };
                summation.add(&part.blocks[1..=inputs.len()], part.extent, totals);
            });
        };
        let len = (kernel.results - 1) * row_stride as usize + self.width;
        let folder = &Folder::new(Fold::Sum, totals.dtype());
        Accumulation { group: self, folder, len, add: &add }.run(&Totals::of(totals));
    }

    /// Visits the terms as contiguous rows of `dtype`, with where they
    /// start: with no copy if they are that, and otherwise a tile of them at a time.
    #[inline]
    fn for_each_tile(
        &self,
        dtype: DType,
        terms: Terms,
        part: &Part,
        visit: impl Fn(Block, usize, usize, Extent),
    ) {
        let (inputs, extent) = (&part.blocks[1..=terms.inputs.len()], part.extent);
        let is_ready = terms.kernel.is_none() && inputs[0].dtype() == dtype && inputs[0].has_contiguous_rows(extent)
            // Narrow columns are folded many rows at a time.
            && (!self.walk.is_column_major || extent.columns >= NARROW || inputs[0].is_contiguous(extent));
        if is_ready {
            return visit(inputs[0], part.row, part.column, extent);
        }
        let mut tile = Tile::new();
        for (row, column, extent) in
            extent.tiles(inputs.iter().any(|input| input.is_column_major()))
        {
            let mut piece = part.piece(inputs.len(), row, column, extent);
            // SAFETY: the tile is filled before it is visited.
            piece.blocks[0] = unsafe { Block::over(&mut tile, dtype, extent.columns) };
            self.compute(terms, &piece);
            visit(piece.blocks[0], piece.row, piece.column, extent);
        }
    }

    /// Visits the parts of a chunk. There is one, unless an input is scaled.
    #[inline]
    fn for_each_part(
        &self,
        target: Block,
        inputs: &[Operand],
        chunk: &Chunk,
        is_column_major: bool,
        visit: impl Fn(&Part),
    ) {
        let orient = |block: Block| if is_column_major { block.transposed() } else { block };
        let extent = Extent { rows: self.width, columns: chunk.steps };
        let extent = if is_column_major { extent.transposed() } else { extent };
        let mut part = Part { blocks: [orient(target); MAX_OPERANDS], row: 0, column: 0, extent };
        for (block, &input) in part.blocks[1..].iter_mut().zip(inputs) {
            *block = orient(self.block(input, &chunk.start));
        }
        match any_is_scaled(inputs) {
            true => self.for_each_scaled_part(inputs, &part, &orient, &visit),
            false => visit(&part),
        }
    }

    /// Writes the terms to the first block. Two operands are one array, or lie apart.
    #[inline]
    fn compute(&self, terms: Terms, Part { blocks, extent, .. }: &Part) {
        match terms.kernel {
            Some(kernel) => {
                evaluate(self.walk.launch, kernel, &blocks[..=terms.inputs.len()], *extent)
            }
            None if blocks[0].address() == blocks[1].address() => {}
            None => blocks[1].copy_to(self.walk.launch, blocks[0], *extent),
        }
    }
}

impl Part {
    /// What starts at `row` and `column` of the output and the first `inputs`.
    #[inline]
    pub(super) fn piece(&self, inputs: usize, row: usize, column: usize, extent: Extent) -> Part {
        let mut blocks = self.blocks;
        blocks[..=inputs].iter_mut().for_each(|block| *block = block.from(row, column));
        Part { blocks, row: self.row + row, column: self.column + column, extent }
    }
}
