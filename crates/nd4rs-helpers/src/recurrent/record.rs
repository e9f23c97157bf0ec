//! What is kept of one step of one example.

use std::ops::Range;

/// The `f32` values in a cache line.
const LINE: usize = 16;

/// Some values of a record.
#[derive(Clone, Copy)]
pub(super) struct Field {
    part: Part,
    /// Whether it is that of the step before.
    pub(super) is_previous: bool,
}

#[derive(Clone, Copy)]
enum Part {
    Blocks { start: usize, end: usize },
    H,
    C,
    Dh,
    Dc,
}

/// The step's output, which is the hidden state.
pub(super) const H: Field = Field::of(Part::H);
/// The cell state.
pub(super) const C: Field = Field::of(Part::C);
/// The gradients of the two. They start as the upstream ones, and the step after adds to them.
pub(super) const DH: Field = Field::of(Part::Dh);
pub(super) const DC: Field = Field::of(Part::Dc);

impl Field {
    const fn of(part: Part) -> Field {
        Field { part, is_previous: false }
    }

    /// One value for each unit. A cell's gates are its first blocks, and the rest are its own to use.
    pub(super) const fn block(index: usize) -> Field {
        Field::blocks(index..index + 1)
    }

    pub(super) const fn blocks(Range { start, end }: Range<usize>) -> Field {
        Field::of(Part::Blocks { start, end })
    }

    pub(super) const fn previous(self) -> Field {
        Field { is_previous: true, ..self }
    }
}

/// The sizes of a record's fields.
#[derive(Clone, Copy)]
pub(super) struct Record {
    pub(super) units: usize,
    pub(super) blocks: usize,
    /// The length of [`H`], which is that of a block unless it is projected.
    pub(super) outputs: usize,
    pub(super) has_cell_state: bool,
    pub(super) has_gradients: bool,
}

impl Record {
    /// It is an odd number of cache lines, so that the rows of a step fall in different cache sets.
    pub(super) fn len(&self) -> usize {
        let [blocks, h, c] = self.padded_lengths();
        let states = h.saturating_add(c).saturating_mul(1 + usize::from(self.has_gradients));
        blocks.saturating_add(states) | LINE
    }

    /// Where `field` lies in a record that exists.
    #[inline]
    pub(super) fn columns(&self, field: Field) -> Range<usize> {
        let ([blocks, h, c], cells) = (self.padded_lengths(), self.cells());
        let (start, len) = match field.part {
            Part::Blocks { start, end } => (start * self.units, (end - start) * self.units),
            Part::H => (blocks, self.outputs),
            Part::C => (blocks + h, cells),
            Part::Dh => (blocks + h + c, self.outputs),
            Part::Dc => (blocks + h + c + h, cells),
        };
        start..start + len
    }

    #[inline]
    fn cells(&self) -> usize {
        if self.has_cell_state { self.units } else { 0 }
    }

    /// Those of the blocks together, of [`H`] and of [`C`].
    #[inline]
    fn padded_lengths(&self) -> [usize; 3] {
        let padded = |len: usize| len.saturating_add(LINE - 1) & !(LINE - 1);
        [padded(self.blocks.saturating_mul(self.units)), padded(self.outputs), padded(self.cells())]
    }
}
