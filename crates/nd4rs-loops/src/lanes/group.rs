//! What a program can do with a group of lanes, and where its results are kept.

use std::mem::MaybeUninit;
use std::ops::Range;

use nd4rs_array::DType;

use super::fold::{Folder, Totals};
use super::program::Sealed;
use super::walk::{MOST_LANES, Walk};
use super::{Fold, Operand, Passes, Place, Role};
use crate::kernel::{Compact, Kernel, Pointers};
use crate::strided::{Block, Extent, MAX_OPERANDS, Offsets, Span};
use crate::{Formula, formula_type};

pub(super) const SLOTS: usize = 16;

/// A cache line, and a vector.
type Line = [u64; 8];

#[repr(align(64))]
struct Slots(MaybeUninit<[[u64; MOST_LANES]; SLOTS]>);

/// Some neighbouring lanes. Each of its [`Passes`] goes over all of them.
pub struct Group<'a> {
    pub(super) walk: &'a Walk<'a>,
    pub(super) work_type: DType,
    /// The threads that share each pass.
    pub(super) workers: usize,
    pub(super) start: Offsets,
    pub(super) width: usize,
    slots: *mut u64,
    slot_types: [DType; SLOTS],
    /// The slots that hold values.
    slots_used: usize,
}

// SAFETY: through a shared reference it only describes memory.
unsafe impl Sync for Group<'_> {}

/// What a fold takes: the results of a kernel over some operands, or one operand as it is.
#[derive(Clone, Copy)]
pub(crate) struct Terms<'a> {
    pub(crate) kernel: Option<&'a Kernel<'a>>,
    pub(crate) inputs: &'a [Operand],
}

impl Group<'_> {
    pub(super) fn run_each(
        walk: &Walk,
        workers: usize,
        indices: Range<usize>,
        program: &dyn Fn(&mut Group),
    ) {
        let (mut slots, work_type) = (
            Slots(MaybeUninit::uninit()),
            formula_type(walk.arrays.iter().map(|array| array.dtype())),
        );
        for index in indices {
            let (start, width) = walk.group(index);
            let (slots, slot_types) = (slots.0.as_mut_ptr().cast(), [work_type; SLOTS]);
            program(&mut Group {
                walk,
                work_type,
                workers,
                start,
                width,
                slots,
                slot_types,
                slots_used: 0,
            });
        }
    }

    /// `output = input`, cast to its type.
    pub fn copy(&mut self, output: Operand, input: Operand) {
        self.write_output(output, Terms { kernel: None, inputs: &[input] });
    }

    /// Whether `x` is other than 0 in any lane. Of a whole lane it takes the first value.
    ///
    /// It lets a program skip passes that would change nothing. No lane's result should depend on
    /// it, because which lanes share a group is unspecified.
    pub fn any(&mut self, x: Operand) -> bool {
        let truths = self.peek(DType::Bool, Terms { kernel: None, inputs: &[x] });
        (0..self.width).any(|lane| truths.from(lane, 0).get())
    }

    /// Writes one of `values` into each lane of the whole `output`, at what a search has found.
    pub(crate) fn put(&mut self, output: Operand, positions: Operand, values: Operand) {
        let [positions, values] =
            [positions, values].map(|operand| self.block(operand, &self.start));
        for lane in 0..self.width {
            let place = self.walk.step(self.start, positions.from(lane, 0).get::<i64>() as usize);
            let target = self.block(output, &place).from(lane, 0);
            values.from(lane, 0).copy_to(self.walk.launch, target, Extent::row(1));
        }
    }

    pub(crate) fn fold_terms(&mut self, fold: Fold, dtype: DType, terms: Terms) -> Operand {
        let folder = Folder::new(fold, dtype);
        self.check(terms);
        let values = self.free_slot(0, folder.dtype).transposed();
        self.accumulate(&folder, terms, Totals { values, positions: None });
        self.keep(folder.dtype)
    }

    pub(crate) fn search(&mut self, largest: bool, terms: Terms) -> Operand {
        let dtype = terms
            .kernel
            .map_or(self.block(terms.inputs[0], &self.start).dtype(), |kernel| kernel.types[0]);
        let folder = Folder::search(largest, dtype);
        self.check(terms);
        let (positions, values) = (self.free_slot(0, DType::I64), self.free_slot(1, folder.dtype));
        self.accumulate(
            &folder,
            terms,
            Totals { values: values.transposed(), positions: Some(positions.transposed()) },
        );
        self.keep(DType::I64)
    }

    /// Writes the terms of each lane to the next slot, which stays free.
    fn peek(&mut self, dtype: DType, terms: Terms) -> Block {
        self.check(terms);
        let slot = self.free_slot(0, dtype);
        let whole_vectors = |input: &Operand| match input.0 {
            Place::Slot(at) if self.slot_types[at] == dtype => Some(self.slot(at, dtype).address()),
            _ => None,
        };
        match terms.kernel.filter(|kernel| kernel.is_vectorized() && kernel.types[0] == dtype) {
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

    fn write_output(&mut self, output: Operand, terms: Terms) {
        self.check(terms);
        let role = if let Place::Array(at) = output.0 { self.walk.roles.get(at) } else { None };
        match role {
            Some(Role::PerLaneOutput) => {
                self.write_per_lane(self.block(output, &self.start), terms)
            }
            Some(Role::WholeOutput) => self.write_whole(output, terms),
            _ => panic!("only an output of these lanes can be written"),
        }
    }

    /// The passes rely on this for every operand to have values.
    fn check(&self, terms: Terms) {
        let exists = |input: &Operand| match input.0 {
            Place::Array(at) => at < self.walk.arrays.len(),
            Place::Slot(at) => at < self.slots_used,
            Place::Scaled { array, slot } => {
                array < self.walk.arrays.len() && slot < self.slots_used
            }
        };
        assert!(terms.inputs.iter().all(exists), "an operand belongs to other lanes");
    }

    /// The slot that comes `skipped` after those that hold values, with its padding cleared.
    fn free_slot(&self, skipped: usize, dtype: DType) -> Block {
        let at = self.slots_used + skipped;
        assert!(at < SLOTS, "a program can work out {SLOTS} values for each lane");
        assert!((at + 1) * self.walk.width.next_multiple_of(8) <= SLOTS * MOST_LANES);
        let slot = self.slot(at, dtype);
        // SAFETY: a slot has room for a `u64` a lane, in whole lines.
        unsafe {
            slot.from(self.padded_width(dtype), 0).address().cast::<Line>().sub(1).write([0; 8])
        };
        slot
    }

    /// Counts the next slot, once it is filled. A pass that panics thus leaves none without values.
    fn keep(&mut self, dtype: DType) -> Operand {
        self.slot_types[self.slots_used] = dtype;
        self.slots_used += 1;
        Operand(Place::Slot(self.slots_used - 1))
    }

    /// A slot that is or has been [free](Self::free_slot), with a row for each lane.
    #[inline]
    fn slot(&self, at: usize, dtype: DType) -> Block {
        let first = self.slots.wrapping_add(at * self.walk.width.next_multiple_of(8));
        // SAFETY: the slots outlive the group, and `check` keeps a pass from reading a free one.
        let span = unsafe { Span::new(first.cast(), self.width, dtype, true) };
        Block { span, offset: 0, row_stride: 1, column_stride: 0 }
    }

    /// The block of an operand from `start` on, with a row for each lane. It is not yet scaled.
    #[inline]
    pub(super) fn block(&self, operand: Operand, start: &Offsets) -> Block {
        match operand.0 {
            Place::Slot(at) => self.slot(at, self.slot_types[at]),
            Place::Array(array) | Place::Scaled { array, .. } => match &self.walk.arrays[array] {
                array if array.layout.is_empty() => Block::zeros(array.dtype()),
                _ => self.walk.rows_of(array, start),
            },
        }
    }
}

impl Sealed for Group<'_> {}

impl Passes for Group<'_> {
    fn fold(&mut self, fold: Fold, x: Operand) -> Operand {
        self.fold_terms(fold, self.work_type, Terms { kernel: None, inputs: &[x] })
    }

    #[inline]
    fn reduce<const N: usize>(
        &mut self,
        fold: Fold,
        inputs: [Operand; N],
        formula: impl Formula<N>,
    ) -> Operand {
        let (body, dtype) = (Compact::of(formula), self.work_type);
        self.fold_terms(
            fold,
            dtype,
            Terms { kernel: Some(&Kernel::vectorized(&body, dtype)), inputs: &inputs },
        )
    }

    #[inline]
    fn derive<const N: usize>(
        &mut self,
        inputs: [Operand; N],
        formula: impl Formula<N>,
    ) -> Operand {
        let (body, dtype) = (Compact::of(formula), self.work_type);
        self.peek(
            dtype,
            Terms { kernel: Some(&Kernel::vectorized(&body, dtype)), inputs: &inputs },
        );
        self.keep(dtype)
    }

    #[inline]
    fn finds<const N: usize>(&mut self, inputs: [Operand; N], formula: impl Formula<N>) -> bool {
        let (body, dtype) = (Compact::of(formula), self.work_type);
        let values = self.peek(
            dtype,
            Terms { kernel: Some(&Kernel::vectorized(&body, dtype)), inputs: &inputs },
        );
        self.any_in(values, |value| value != 0.0)
    }

    fn restart_with(&mut self, kept: Operand) -> Operand {
        let terms = Terms { kernel: None, inputs: &[kept] };
        let values = self.peek(self.work_type, terms);
        if std::mem::take(&mut self.slots_used) > 0 {
            values.copy_to(
                self.walk.launch,
                self.free_slot(0, self.work_type),
                Extent::row(self.width).transposed(),
            );
        }
        self.keep(self.work_type)
    }

    #[inline]
    fn map<const N: usize>(
        &mut self,
        output: Operand,
        inputs: [Operand; N],
        formula: impl Formula<N>,
    ) {
        self.write_output(
            output,
            Terms {
                kernel: Some(&Kernel::vectorized(&Compact::of(formula), self.work_type)),
                inputs: &inputs,
            },
        );
    }
}

impl std::fmt::Debug for Group<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Group").field("lanes", &self.width).finish_non_exhaustive()
    }
}
