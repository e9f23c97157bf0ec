//! What a program can do with a group of lanes, and where its results are kept.

use std::mem::MaybeUninit;
use std::ops::Range;

use nd4rs_array::DType;

use super::fold::{Folder, Totals};
use super::program::Sealed;
use super::walk::{MOST_LANES, Walk};
use super::{Fold, Operand, Passes, Place, Role};
use crate::kernel::{Compact, Kernel};
use crate::strided::{Block, Extent, Offsets};
use crate::{Formula, work_type};

pub(super) const SLOTS: usize = 12;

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
        let (mut slots, work_type) =
            (Slots(MaybeUninit::uninit()), work_type(walk.arrays.iter().map(|array| array.dtype)));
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
        let terms = Terms { kernel: None, inputs: &[x] };
        self.check(terms);
        let truths = self.take_slot(DType::Bool);
        self.write_per_lane(truths, terms);
        let first = self.first_of(truths).cast::<bool>();
        self.slots_used -= 1;
        // SAFETY: the slot has just been filled.
        unsafe { std::slice::from_raw_parts(first, self.width) }.contains(&true)
    }

    /// Writes one of `values` into each lane of the whole `output`, at what a search has found.
    pub(crate) fn put(&mut self, output: Operand, positions: Operand, values: Operand) {
        let (positions, values) =
            (self.first_of(positions).cast::<i64>(), self.block(values, &self.start));
        for lane in 0..self.width {
            // SAFETY: a search gives a position within each lane, and the lanes are the group's alone.
            unsafe {
                let place = self.walk.step(self.start, positions.add(lane).read() as usize);
                let target = self.block(output, &place).from(lane, 0);
                values.from(lane, 0).copy_to(
                    self.walk.launch,
                    target,
                    Extent { rows: 1, columns: 1 },
                );
            }
        }
    }

    pub(crate) fn fold_terms(&mut self, fold: Fold, dtype: DType, terms: Terms) -> Operand {
        let folder = Folder::new(fold, dtype);
        self.check(terms);
        let result = self.take_slot(folder.dtype);
        self.accumulate(
            &folder,
            terms,
            Totals { values: self.first_of(result), positions: std::ptr::null_mut() },
        );
        result
    }

    pub(crate) fn search(&mut self, largest: bool, terms: Terms) -> Operand {
        let dtype = terms
            .kernel
            .map_or(self.block(terms.inputs[0], &self.start).dtype, |kernel| kernel.types[0]);
        let folder = Folder::search(largest, dtype);
        self.check(terms);
        let (values, positions) = (self.take_slot(folder.dtype), self.take_slot(DType::I64));
        self.accumulate(
            &folder,
            terms,
            Totals { values: self.first_of(values), positions: self.first_of(positions).cast() },
        );
        positions
    }

    fn derive_terms(&mut self, terms: Terms) -> Operand {
        self.check(terms);
        let result = self.take_slot(self.work_type);
        self.write_per_lane(result, terms);
        result
    }

    fn write_output(&mut self, output: Operand, terms: Terms) {
        self.check(terms);
        let role = if let Place::Array(at) = output.0 { self.walk.roles.get(at) } else { None };
        match role {
            Some(Role::PerLaneOutput) => self.write_per_lane(output, terms),
            Some(Role::WholeOutput) => self.write_whole(output, terms),
            _ => panic!("only an output of these lanes can be written"),
        }
    }

    /// The passes rely on this for every operand to have values.
    fn check(&self, terms: Terms) {
        let exists = |input: &Operand| match input.0 {
            Place::Array(at) => at < self.walk.arrays.len(),
            Place::Slot(at) => at < self.slots_used,
        };
        assert!(terms.inputs.iter().all(exists), "an operand belongs to other lanes");
    }

    fn take_slot(&mut self, dtype: DType) -> Operand {
        assert!(self.slots_used < SLOTS, "a program can work out {SLOTS} values for each lane");
        assert!((self.slots_used + 1) * self.walk.width.next_multiple_of(8) <= SLOTS * MOST_LANES);
        self.slot_types[self.slots_used] = dtype;
        self.slots_used += 1;
        Operand(Place::Slot(self.slots_used - 1))
    }

    fn first_of(&self, operand: Operand) -> *mut u8 {
        self.block(operand, &self.start).first
    }

    /// The block of an operand from `start` on, with a row for each lane.
    #[inline]
    pub(super) fn block(&self, operand: Operand, start: &Offsets) -> Block {
        static ZERO: u64 = 0;
        match operand.0 {
            Place::Array(at) if self.walk.arrays[at].layout.is_empty() => {
                let (first, dtype) =
                    ((&raw const ZERO).cast_mut().cast(), self.walk.arrays[at].dtype);
                Block { first, dtype, row_stride: 0, column_stride: 0 }
            }
            Place::Array(at) => self.walk.rows_of(at, start),
            Place::Slot(at) => {
                let first =
                    self.slots.wrapping_add(at * self.walk.width.next_multiple_of(8)).cast();
                Block { first, dtype: self.slot_types[at], row_stride: 1, column_stride: 0 }
            }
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
        self.derive_terms(Terms {
            kernel: Some(&Kernel::vectorized(&Compact::of(formula), self.work_type)),
            inputs: &inputs,
        })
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
