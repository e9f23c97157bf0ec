//! A whole [`Program`] as one function of a contiguous lane, with its values in registers.

use std::marker::PhantomData;
use std::ops::RangeInclusive;

use super::program::Sealed;
use super::slots::SLOTS;
use super::{Fold, Operand, Passes, Place, Program, Role};
use crate::simd::{Level, Several, Work, prefetch};
use crate::strided::{Block, Extent};
use crate::{Formula, formula};

/// A shorter lane would wait for its own totals, and the sums of a longer one must be taken in blocks.
pub(super) const LENGTHS: RangeInclusive<usize> = 2 * WIDE * 16..=4096;
/// The vectors that a pass takes at a time, so that their steps interleave.
pub(super) const WIDE: usize = 2;

/// Runs `program` on the rows of the `blocks` until it [defers](Passes::defers) one, and returns
/// the number that it has done.
#[inline(always)]
pub(super) fn run_rows<L: Level, T: Work, const N: usize>(
    program: impl Program<N>,
    blocks: &[Block; N],
    extent: Extent,
    roles: [Role; N],
) -> usize {
    static ZEROS: [u64; 8 * WIDE] = [0; 8 * WIDE];
    let none = std::ptr::null_mut();
    let zeros =
        Lines { first: ZEROS.as_ptr().cast_mut().cast(), stride: 0, mask: 0, is_output: false };
    let (mut lines, mut stores) = ([zeros; N], [(none, 0); N]);
    for (index, block) in blocks.iter().enumerate() {
        let (first, mask) = match (roles[index], block.column_stride) {
            (Role::PerLaneOutput, _) => {
                stores[index] = (block.writable(Extent { columns: 1, ..extent }), block.row_stride);
                continue;
            }
            (Role::WholeOutput, _) => (block.writable_rows(extent), usize::MAX),
            (Role::Input, 0) => (
                block.readable_rows::<T>(Extent { columns: WIDE * T::LANES, ..extent }).cast_mut(),
                0,
            ),
            (Role::Input, _) => (block.readable_rows::<T>(extent).cast_mut(), usize::MAX),
        };
        lines[index] = Lines {
            first,
            stride: block.row_stride,
            mask,
            is_output: roles[index] == Role::WholeOutput,
        };
    }
    assert!(LENGTHS.contains(&extent.columns));
    let arrays = const {
        let (mut arrays, mut index) = ([Operand(Place::Array(0)); N], 0);
        while index < N {
            arrays[index] = Operand(Place::Array(index));
            index += 1;
        }
        arrays
    };
    // This aligns the frame. A total that is spilled across two cache lines would halve the speed.
    std::hint::black_box(&mut CacheLine(0));
    for index in 0..extent.rows as isize {
        let (lines, len, slots) = (&lines, extent.columns, &mut [T::default(); SLOTS]);
        let mut row = Row::<L, T, N> {
            lines,
            stores: &stores,
            index,
            len,
            slots,
            slots_used: 0,
            passes: 0,
            has_deferred: false,
            level: PhantomData,
        };
        program.run(&mut row, arrays);
        if row.has_deferred {
            return index as usize;
        }
    }
    extent.rows
}

#[repr(align(64))]
struct CacheLine(#[allow(dead_code, reason = "it only takes room")] u8);

/// Where an array has the lanes of a group, which are checked.
#[derive(Clone, Copy)]
struct Lines<T> {
    first: *mut T,
    stride: isize,
    /// What a place in the lane is masked with: 0 for one value, written out over [`WIDE`] vectors.
    mask: usize,
    is_output: bool,
}

/// Once a program is inlined, the operands and the counts are constants. The arrays are borrowed,
/// because as fields they would keep the compiler from seeing that.
struct Row<'a, L: Level, T: Work, const N: usize> {
    lines: &'a [Lines<T>; N],
    /// The first value and the stride of each output of one value for each lane, and else null.
    stores: &'a [(*mut T, isize); N],
    index: isize,
    len: usize,
    slots: &'a mut [T; SLOTS],
    slots_used: usize,
    /// Those over the whole lane, the present one included.
    passes: usize,
    has_deferred: bool,
    level: PhantomData<L>,
}

impl<L: Level, T: Work, const N: usize> Row<'_, L, T, N> {
    /// Where an array has this lane, or one of those that follow.
    #[inline(always)]
    fn first(&self, array: usize, ahead: isize) -> *mut T {
        let Lines { first, stride, .. } = self.lines[array];
        first.wrapping_offset((self.index + ahead) * stride)
    }

    /// Starts a pass over the whole lane.
    #[inline(always)]
    fn pass<const M: usize>(&mut self, inputs: [Operand; M]) -> Pass<L, T, M> {
        self.passes += 1;
        // The first pass would wait for memory, so the second fetches the next lane as it computes.
        let fetched = (self.passes == 2).then_some([self.first(0, 1), self.first(N - 1, 1)]);
        let mut sources = [(None, None); M];
        for (source, input) in sources.iter_mut().zip(&inputs) {
            let (array, slot) = match input.0 {
                Place::Array(array) => (Some(array), None),
                Place::Slot(slot) => (None, Some(slot)),
                Place::Scaled { array, slot } => (Some(array), Some(slot)),
            };
            if let Some(array) = array {
                source.0 = Some((self.first(array, 0), self.lines[array].mask));
            }
            if let Some(slot) = slot {
                source.1 = Some(self.slots[slot]);
            }
        }
        Pass { sources, fetched, level: PhantomData }
    }

    /// `formula` of the first value of each of `inputs`.
    #[inline(always)]
    fn of_firsts<const M: usize>(&self, inputs: [Operand; M], formula: impl Formula<M>) -> T {
        // SAFETY: the lane is not empty.
        let first = |array| unsafe { self.first(array, 0).read() };
        let mut operands = [0.0.into(); M];
        for (operand, input) in operands.iter_mut().zip(&inputs) {
            let value = match input.0 {
                Place::Slot(slot) => self.slots[slot],
                Place::Array(array) => first(array),
                Place::Scaled { array, slot } => first(array) * self.slots[slot],
            };
            *operand = value.splat::<L>();
        }
        T::first_of(formula.apply(operands)[0])
    }

    #[inline(always)]
    fn totals<const M: usize, const R: usize>(
        &mut self,
        fold: Fold,
        inputs: [Operand; M],
        formula: impl Formula<M, R>,
    ) -> [T; R] {
        let pass = self.pass(inputs);
        // SAFETY: the fold asks only for whole vectors of the lane.
        unsafe {
            fold.along::<L, T, R, WIDE>(
                self.len,
                #[inline(always)]
                |at| pass.apply(formula, at),
                #[inline(always)]
                |at| pass.apply(formula, at),
            )
        }
    }

    #[inline(always)]
    fn keep(&mut self, value: T) -> Operand {
        self.slots[self.slots_used] = value;
        self.slots_used += 1;
        Operand(Place::Slot(self.slots_used - 1))
    }
}

/// The inputs of one pass. They are copies, so that its loop keeps them in registers.
struct Pass<L: Level, T: Work, const M: usize> {
    sources: [Source<T>; M],
    fetched: Option<[*mut T; 2]>,
    level: PhantomData<L>,
}

/// A lane with its mask, a value that was worked out, or both, for their product.
type Source<T> = (Option<(*mut T, usize)>, Option<T>);

impl<L: Level, T: Work, const M: usize> Pass<L, T, M> {
    /// # Safety
    ///
    /// `at` must be `K` vectors or more before the end, and `K` be [`WIDE`] at most.
    #[inline(always)]
    unsafe fn apply<const R: usize, const K: usize>(
        &self,
        formula: impl Formula<M, R>,
        at: usize,
    ) -> [Several<T::Vector<L>, K>; R] {
        if let Some([first, last]) = self.fetched {
            for line in 0..K {
                prefetch(first.wrapping_add(at + line * T::LANES));
                prefetch(last.wrapping_add(at + line * T::LANES));
            }
        }
        let mut operands = [0.0.into(); M];
        for (operand, &(lane, value)) in operands.iter_mut().zip(&self.sources) {
            if let Some((first, mask)) = lane {
                // SAFETY: the lane has the vectors there, and a constant has them at its start.
                *operand = unsafe { T::load_several::<L, K>(first.add(at & mask)) };
            }
            if let Some(value) = value {
                let value = Several([value.splat::<L>(); K]);
                *operand = if lane.is_some() { *operand * value } else { value };
            }
        }
        formula.apply(operands)
    }
}

impl<L: Level, T: Work, const N: usize> Sealed for Row<'_, L, T, N> {}

impl<L: Level, T: Work, const N: usize> Passes for Row<'_, L, T, N> {
    #[inline(always)]
    fn fold(&mut self, fold: Fold, x: Operand) -> Operand {
        let quick = match x.0 {
            Place::Array(array) if self.lines[array].mask != 0 => {
                // SAFETY: the lane is contiguous, and nothing writes to it meanwhile.
                fold.extreme::<L, T>(unsafe {
                    std::slice::from_raw_parts(self.first(array, 0), self.len)
                })
            }
            _ => None,
        };
        let total = match quick {
            Some(extreme) => {
                self.passes += 1;
                extreme
            }
            None => self.totals(fold, [x], formula!(|x| x))[0],
        };
        self.keep(total)
    }

    #[inline(always)]
    fn reduce<const M: usize>(
        &mut self,
        fold: Fold,
        inputs: [Operand; M],
        formula: impl Formula<M>,
    ) -> Operand {
        let [total] = self.totals(fold, inputs, formula);
        self.keep(total)
    }

    #[inline(always)]
    fn sums<const M: usize, const R: usize>(
        &mut self,
        inputs: [Operand; M],
        formula: impl Formula<M, R>,
    ) -> [Operand; R] {
        let (totals, mut kept) = (self.totals(Fold::Sum, inputs, formula), [inputs[0]; R]);
        for index in 0..R {
            kept[index] = self.keep(totals[index]);
        }
        kept
    }

    #[inline(always)]
    fn store(&mut self, output: Operand, value: Operand) {
        let (first, stride) = match output.0 {
            Place::Array(array) if !self.stores[array].0.is_null() => self.stores[array],
            _ => panic!("only an output of one value for each lane can be stored to"),
        };
        // SAFETY: it is checked to have a value for each lane.
        unsafe { first.offset(self.index * stride).write(self.of_firsts([value], formula!(|x| x))) }
    }

    #[inline(always)]
    fn defers(&mut self) -> bool {
        self.has_deferred = true;
        true
    }

    #[inline(always)]
    fn holds(&self, _: Operand) -> bool {
        true
    }

    #[inline(always)]
    fn derive<const M: usize>(
        &mut self,
        inputs: [Operand; M],
        formula: impl Formula<M>,
    ) -> Operand {
        self.keep(self.of_firsts(inputs, formula))
    }

    #[inline(always)]
    fn finds<const M: usize>(&mut self, inputs: [Operand; M], formula: impl Formula<M>) -> bool {
        self.of_firsts(inputs, formula) != T::default()
    }

    #[inline(always)]
    fn restart_with(&mut self, kept: Operand) -> Operand {
        let value = self.of_firsts([kept], formula!(|x| x));
        self.slots_used = 0;
        self.keep(value)
    }

    #[inline(always)]
    fn map<const M: usize>(
        &mut self,
        output: Operand,
        inputs: [Operand; M],
        formula: impl Formula<M>,
    ) {
        let first = match output.0 {
            Place::Array(array) if self.lines[array].is_output => self.first(array, 0),
            _ => panic!("only an output of these lanes can be written"),
        };
        let pass = self.pass(inputs);
        // The last vectors may overlap those before, so in place they must be read first.
        let end = self.len - WIDE * T::LANES;
        // SAFETY: each vector lies within the lane.
        unsafe {
            let (last, mut at) = (pass.apply(formula, end)[0], 0);
            while at < end {
                T::store_several::<L, WIDE>(first.add(at), pass.apply(formula, at)[0]);
                at += WIDE * T::LANES;
            }
            T::store_several::<L, WIDE>(first.add(end), last);
        }
    }
}
