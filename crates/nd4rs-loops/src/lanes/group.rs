//! What a program can do with a group of lanes.

use std::mem::MaybeUninit;

use nd4rs_array::DType;

use super::bundles::Shared;
use super::fold::Folder;
use super::program::Sealed;
use super::scaled::any_is_scaled;
use super::slots::{SLOTS, Slots};
use super::sums::MOST_RESULTS;
use super::totals::Totals;
use super::walk::Walk;
use super::{Fold, Operand, Passes, Place, Role};
use crate::Formula;
use crate::kernel::{ByRow, Compact, Kernel, RowLoop, SumKernel, Summing, Vectorized};
use crate::strided::{Block, Extent, Offsets, Span};

/// Some neighbouring lanes. Each of its [`Passes`] goes over all of them.
pub struct Group<'a> {
    pub(super) walk: &'a Walk<'a>,
    pub(super) work_type: DType,
    /// The threads that share each pass.
    pub(super) workers: usize,
    pub(super) start: Offsets,
    pub(super) width: usize,
    pub(super) slots: *mut u64,
    pub(super) slot_types: [DType; SLOTS],
    /// The slots that hold values.
    pub(super) slots_used: usize,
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
    /// Runs `program` on each group, given its start and its width.
    pub(super) fn for_each(
        walk: &Walk,
        workers: usize,
        groups: impl Iterator<Item = (Offsets, usize)>,
        program: &dyn Fn(&mut Group),
    ) {
        let (mut slots, work_type) = (Slots(MaybeUninit::uninit()), walk.work_type);
        for (start, width) in groups {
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
        self.write_output(output, Terms { kernel: None, inputs: &[input] }, None);
    }

    /// [`map`](Passes::map) where all inputs but the first are one value for each lane. The formula is
    /// also compiled with those in registers.
    #[doc(hidden)]
    #[inline]
    pub fn map_channels<const N: usize>(
        &mut self,
        output: Operand,
        inputs: [Operand; N],
        formula: impl Formula<N>,
    ) {
        let body = Compact::of(formula);
        let kernel = Vectorized::new(&body).kernel(self.work_type);
        self.write_output(
            output,
            Terms { kernel: Some(&kernel), inputs: &inputs },
            Some(&(formula, ByRow)),
        );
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
        let pass = |inputs: &[Operand], values| {
            self.accumulate(&folder, Terms { inputs, ..terms }, Totals::of(values))
        };
        pass(terms.inputs, values);
        if any_is_scaled(terms.inputs) {
            self.restore_unscaled(terms.inputs, values, 1, &pass);
        }
        self.keep(folder.dtype)
    }

    /// Keeps the sums of each result in a slot, and gives the first of those.
    fn keep_sums(&mut self, kernel: &SumKernel, inputs: &[Operand]) -> usize {
        let (dtype, first) = (self.work_type, self.slots_used);
        self.check(Terms { kernel: None, inputs });
        (0..kernel.results).for_each(|result| _ = self.free_slot(result, dtype));
        let pitch = self.slot_len() * (size_of::<u64>() / dtype.size());
        // SAFETY: these slots are free, and they are reset before they are read.
        let span = unsafe {
            Span::new(self.slot(first, dtype).address(), kernel.results * pitch, dtype, true)
        };
        let (totals, pass) = (Block::dense(span, pitch), |inputs: &[Operand], totals| {
            self.accumulate_sums(kernel, inputs, totals)
        });
        pass(inputs, totals);
        if any_is_scaled(inputs) {
            self.restore_unscaled(inputs, totals, kernel.results, &pass);
        }
        for result in 0..kernel.results {
            self.share(totals.from(result, 0), Shared::Sum);
            self.keep(dtype);
        }
        first
    }

    fn keep_derived(&mut self, terms: Terms) -> Operand {
        let values = self.peek(self.work_type, terms);
        let is_whole = |input: &Operand| match input.0 {
            Place::Slot(_) => false,
            Place::Array(array) | Place::Scaled { array, .. } => self.walk.whole >> array & 1 == 1,
        };
        if self.walk.bundle > 1 && terms.inputs.iter().any(is_whole) {
            self.share(values, Shared::First);
        }
        self.keep(self.work_type)
    }

    pub(crate) fn search(&mut self, largest: bool, terms: Terms) -> Operand {
        let dtype =
            terms.kernel.map_or(self.block(terms.inputs[0], &self.start).dtype(), |kernel| {
                kernel.signature.dtype()
            });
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

    fn write_output(&mut self, output: Operand, terms: Terms, by_row: Option<&dyn RowLoop>) {
        self.check(terms);
        let role = if let Place::Array(at) = output.0 { self.walk.roles.get(at) } else { None };
        match role {
            Some(Role::PerLaneOutput) => {
                self.write_per_lane(self.block(output, &self.start), terms)
            }
            Some(Role::WholeOutput) => self.write_whole(output, terms, by_row),
            _ => panic!("only an output of these lanes can be written"),
        }
    }

    /// The passes rely on this for every operand to have values.
    pub(super) fn check(&self, terms: Terms) {
        let exists = |input: &Operand| match input.0 {
            Place::Array(at) => at < self.walk.arrays.len(),
            Place::Slot(at) => at < self.slots_used,
            Place::Scaled { array, slot } => {
                array < self.walk.arrays.len() && slot < self.slots_used
            }
        };
        assert!(terms.inputs.iter().all(exists), "an operand belongs to other lanes");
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
            Terms { kernel: Some(&Vectorized::new(&body).kernel(dtype)), inputs: &inputs },
        )
    }

    #[inline]
    fn sums<const N: usize, const M: usize>(
        &mut self,
        inputs: [Operand; N],
        formula: impl Formula<N, M>,
    ) -> [Operand; M] {
        const { assert!(M > 0 && M <= MOST_RESULTS, "a pass takes one to three sums") };
        let first = self.keep_sums(&SumKernel::new(&(formula, Summing), self.work_type), &inputs);
        std::array::from_fn(|result| Operand(Place::Slot(first + result)))
    }

    fn store(&mut self, output: Operand, value: Operand) {
        self.copy(output, value);
    }

    fn defers(&mut self) -> bool {
        false
    }

    fn holds(&self, output: Operand) -> bool {
        self.block(output, &self.start).dtype() == self.work_type
    }

    #[inline]
    fn derive<const N: usize>(
        &mut self,
        inputs: [Operand; N],
        formula: impl Formula<N>,
    ) -> Operand {
        let (body, dtype) = (Compact::of(formula), self.work_type);
        self.keep_derived(Terms {
            kernel: Some(&Vectorized::new(&body).kernel(dtype)),
            inputs: &inputs,
        })
    }

    #[inline]
    fn finds<const N: usize>(&mut self, inputs: [Operand; N], formula: impl Formula<N>) -> bool {
        let (body, dtype) = (Compact::of(formula), self.work_type);
        let values = self.peek(
            dtype,
            Terms { kernel: Some(&Vectorized::new(&body).kernel(dtype)), inputs: &inputs },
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
                kernel: Some(&Vectorized::new(&Compact::of(formula)).kernel(self.work_type)),
                inputs: &inputs,
            },
            None,
        );
    }
}

impl std::fmt::Debug for Group<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Group").field("lanes", &self.width).finish_non_exhaustive()
    }
}
