//! Where a group keeps the values that its program works out for each lane.

use std::mem::MaybeUninit;

use nd4rs_array::DType;

use super::walk::MOST_LANES;
use super::{Group, Operand, Place, Terms};
use crate::kernel::Pointers;
use crate::strided::{Block, Extent, MAX_OPERANDS, Span};

pub(super) const SLOTS: usize = 16;

/// A cache line, and a vector.
type Line = [u64; 8];

#[repr(align(64))]
pub(super) struct Slots(pub(super) MaybeUninit<[[u64; MOST_LANES]; SLOTS]>);

impl Group<'_> {
    /// Writes the terms of each lane to the next slot, which stays free.
    pub(super) fn peek(&mut self, dtype: DType, terms: Terms) -> Block {
        self.check(terms);
        let slot = self.free_slot(0, dtype);
        let whole_vectors = |input: &Operand| match input.0 {
            Place::Slot(at) if self.slot_types[at] == dtype => Some(self.slot(at, dtype).address()),
            _ => None,
        };
        match terms
            .kernel
            .filter(|kernel| kernel.signature.is_vectorized() && kernel.signature.dtype() == dtype)
        {
            // Most of a program's steps are such, and they would spend more on starting than on values.
            Some(kernel) if terms.inputs.iter().all(|input| whole_vectors(input).is_some()) => {
                let mut at = Pointers::new([slot.address(); MAX_OPERANDS]);
                at.first[1..]
                    .iter_mut()
                    .zip(terms.inputs.iter().filter_map(whole_vectors))
                    .for_each(|(to, from)| *to = from);
                // SAFETY: the operands are slots of the kernel's type, and those are padded to whole lines.
                unsafe { kernel.run(self.walk.launch, &at, self.padded_width(dtype)) }
            }
            _ => self.write_per_lane(slot, terms),
        }
        slot
    }

    /// The values of `dtype` in the cache lines that hold one for each lane.
    fn padded_width(&self, dtype: DType) -> usize {
        let shift = dtype.size().trailing_zeros();
        (self.width << shift).next_multiple_of(size_of::<Line>()) >> shift
    }

    /// Whether any of the floats in a slot passes `test`.
    #[inline]
    pub(super) fn any_in(&self, slot: Block, test: impl Fn(f64) -> bool) -> bool {
        let (row, extent) = (slot.transposed(), Extent::row(self.width));
        // SAFETY: the slot has values of its type, and nothing writes to it meanwhile.
        unsafe {
            match slot.dtype() {
                DType::F64 => {
                    row.rows::<f64>(extent)(0).iter().fold(false, |any, &value| any | test(value))
                }
                DType::F32 => row.rows::<f32>(extent)(0)
                    .iter()
                    .fold(false, |any, &value| any | test(value.into())),
                _ => false,
            }
        }
    }

    /// The slot that comes `skipped` after those that hold values, with its padding cleared.
    pub(super) fn free_slot(&self, skipped: usize, dtype: DType) -> Block {
        let at = self.slots_used + skipped;
        assert!(at < SLOTS, "a program can work out {SLOTS} values for each lane");
        assert!((at + 1) * self.slot_len() <= SLOTS * MOST_LANES);
        let slot = self.slot(at, dtype);
        // SAFETY: a slot has room for a `u64` a lane, in whole lines.
        unsafe {
            slot.from(self.padded_width(dtype), 0).address().cast::<Line>().sub(1).write([0; 8])
        };
        slot
    }

    /// Counts the next slot, once it is filled. A pass that panics thus leaves none without values.
    pub(super) fn keep(&mut self, dtype: DType) -> Operand {
        self.slot_types[self.slots_used] = dtype;
        self.slots_used += 1;
        Operand(Place::Slot(self.slots_used - 1))
    }

    /// The `u64`s of a slot: one for each lane, in whole lines.
    #[inline]
    pub(super) fn slot_len(&self) -> usize {
        self.walk.width.next_multiple_of(8)
    }

    /// A slot that is or has been [free](Self::free_slot), with a row for each lane.
    #[inline]
    pub(super) fn slot(&self, at: usize, dtype: DType) -> Block {
        let first = self.slots.wrapping_add(at * self.slot_len());
        // SAFETY: the slots outlive the group, and `check` keeps a pass from reading a free one.
        let span = unsafe { Span::new(first.cast(), self.width, dtype, true) };
        Block { span, offset: 0, row_stride: 1, column_stride: 0 }
    }
}
