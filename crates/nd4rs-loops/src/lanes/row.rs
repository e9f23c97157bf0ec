//! A whole [`Program`] as one function of a contiguous lane, with its values in registers.

use std::marker::PhantomData;
use std::ops::RangeInclusive;

use nd4rs_array::DType;

use super::group::SLOTS;
use super::program::Sealed;
use super::{Fold, Group, Operand, Passes, Place, Program, Role};
use crate::simd::{Level, Several, Work, prefetch, vectorize};
use crate::strided::{Block, Extent};
use crate::{Formula, formula};

/// A shorter lane is less than one step, and the sums of a longer one must be taken in blocks.
const LENGTHS: RangeInclusive<usize> = WIDE * 16..=4096;
/// The vectors that a pass takes at a time, so that their steps interleave.
const WIDE: usize = 2;

impl Group<'_> {
    /// Runs `program` lane by lane if their layout allows it, and else pass by pass.
    #[inline]
    pub(super) fn run_fused<const N: usize>(
        &mut self,
        arrays: [Operand; N],
        program: impl Program<N>,
    ) {
        let mut constants = [[0_u64; 8 * WIDE]; N];
        let mut blocks = arrays.map(|array| self.block(array, &self.start));
        let Some((len, outputs)) = self.as_rows(&arrays, &mut blocks, &mut constants) else {
            return program.run(self, arrays);
        };
        let extent = Extent { rows: self.width, columns: len };
        // SAFETY: each block has contiguous rows of the work type, or is a vector of one value. The
        // outputs' rows are this group's alone.
        vectorize!(self.walk.launch, L => unsafe {
            match self.work_type {
                DType::F64 => run_rows::<L, f64, N>(program, blocks, extent, outputs),
                _ => run_rows::<L, f32, N>(program, blocks, extent, outputs),
            }
        });
    }

    /// The length of the lanes and a bit for each output, if a [`Row`] can take every array. One
    /// that is a single value is written out over a vector of `constants`.
    fn as_rows(
        &self,
        arrays: &[Operand],
        blocks: &mut [Block],
        constants: &mut [[u64; 8 * WIDE]],
    ) -> Option<(usize, u32)> {
        let (len, mut outputs) = (self.walk.row_len().filter(|len| LENGTHS.contains(len))?, 0);
        for (index, (block, constant)) in blocks.iter_mut().zip(constants).enumerate() {
            let Place::Array(at) = arrays[index].0 else { return None };
            match (self.walk.roles[at], block.row_stride, block.column_stride) {
                (role, _, 1) if block.dtype == self.work_type => {
                    outputs |= u32::from(role == Role::WholeOutput) << index;
                }
                (Role::Input, 0, 0) => {
                    let extent =
                        Extent { rows: 1, columns: size_of_val(constant) / self.work_type.size() };
                    let vector = Block::dense(constant.as_mut_ptr().cast(), self.work_type, 0);
                    // SAFETY: the block has a value, and the extent fills the constant.
                    unsafe { block.copy_to(self.walk.launch, vector, extent) };
                    *block = Block { column_stride: 0, ..vector };
                }
                _ => return None,
            }
        }
        Some((len, outputs))
    }
}

#[inline(always)]
unsafe fn run_rows<L: Level, T: Work, const N: usize>(
    program: impl Program<N>,
    blocks: [Block; N],
    extent: Extent,
    outputs: u32,
) {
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
        let (blocks, len, slots) = (&blocks, extent.columns, &mut [T::default(); SLOTS]);
        program.run(
            &mut Row::<L, T, N> {
                blocks,
                index,
                len,
                outputs,
                slots,
                slots_used: 0,
                passes: 0,
                level: PhantomData,
            },
            arrays,
        );
    }
}

#[repr(align(64))]
struct CacheLine(#[allow(dead_code, reason = "it only takes room")] u8);

/// Once a program is inlined, the operands and the counts are constants. The arrays are borrowed,
/// because as fields they would keep the compiler from seeing that.
struct Row<'a, L: Level, T: Work, const N: usize> {
    blocks: &'a [Block; N],
    index: isize,
    len: usize,
    outputs: u32,
    slots: &'a mut [T; SLOTS],
    slots_used: usize,
    /// Those over the whole lane, the present one included.
    passes: usize,
    level: PhantomData<L>,
}

impl<L: Level, T: Work, const N: usize> Row<'_, L, T, N> {
    /// Where an array has this lane, or one of those that follow.
    #[inline(always)]
    fn first(&self, array: usize, ahead: isize) -> *mut T {
        let Block { first, row_stride, .. } = self.blocks[array];
        first.cast::<T>().wrapping_offset((self.index + ahead) * row_stride)
    }

    /// `at` must be `K` vectors or more before the end.
    #[inline(always)]
    fn apply<const M: usize, const R: usize, const K: usize>(
        &self,
        inputs: [Operand; M],
        formula: impl Formula<M, R>,
        at: usize,
    ) -> [Several<T::Vector<L>, K>; R] {
        // The first pass would wait for memory, so the second fetches the next lane as it computes.
        for line in (0..K).filter(|_| self.passes == 2) {
            prefetch(self.first(0, 1).wrapping_add(at + line * T::LANES));
            prefetch(self.first(N - 1, 1).wrapping_add(at + line * T::LANES));
        }
        let mut operands = [0.0.into(); M];
        for (operand, input) in operands.iter_mut().zip(&inputs) {
            *operand = match input.0 {
                Place::Slot(slot) => Several([self.slots[slot].splat(); K]),
                // SAFETY: the lane has the vectors there, and a constant has them at its start.
                Place::Array(array) => unsafe {
                    let at = at & self.blocks[array].column_stride.wrapping_neg() as usize;
                    T::load_several::<L, K>(self.first(array, 0).add(at))
                },
            };
        }
        formula.apply(operands)
    }

    #[inline(always)]
    fn totals<const M: usize, const R: usize>(
        &self,
        fold: Fold,
        inputs: [Operand; M],
        formula: impl Formula<M, R>,
    ) -> [T; R] {
        fold.along::<L, T, R, WIDE>(
            self.len,
            #[inline(always)]
            |at| self.apply(inputs, formula, at),
            #[inline(always)]
            |at| self.apply(inputs, formula, at),
        )
    }

    #[inline(always)]
    fn keep(&mut self, value: T) -> Operand {
        self.slots[self.slots_used] = value;
        self.slots_used += 1;
        Operand(Place::Slot(self.slots_used - 1))
    }
}

impl<L: Level, T: Work, const N: usize> Sealed for Row<'_, L, T, N> {}

impl<L: Level, T: Work, const N: usize> Passes for Row<'_, L, T, N> {
    #[inline(always)]
    fn fold(&mut self, fold: Fold, x: Operand) -> Operand {
        let quick = match x.0 {
            Place::Array(array) if self.blocks[array].column_stride == 1 => {
                // SAFETY: the lane is contiguous, and nothing writes to it meanwhile.
                fold.extreme::<L, T>(unsafe {
                    std::slice::from_raw_parts(self.first(array, 0), self.len)
                })
            }
            _ => None,
        };
        self.passes += 1;
        let total = match quick {
            Some(extreme) => extreme,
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
        self.passes += 1;
        let [total] = self.totals(fold, inputs, formula);
        self.keep(total)
    }

    #[inline(always)]
    fn sum_both<const M: usize>(
        &mut self,
        inputs: [Operand; M],
        formula: impl Formula<M, 2>,
    ) -> [Operand; 2] {
        self.passes += 1;
        let [first, second] = self.totals(Fold::Sum, inputs, formula);
        [self.keep(first), self.keep(second)]
    }

    #[inline(always)]
    fn derive<const M: usize>(
        &mut self,
        inputs: [Operand; M],
        formula: impl Formula<M>,
    ) -> Operand {
        let mut operands = [0.0.into(); M];
        for (operand, input) in operands.iter_mut().zip(&inputs) {
            *operand = match input.0 {
                Place::Slot(slot) => self.slots[slot].splat::<L>(),
                // SAFETY: the lane is not empty.
                Place::Array(array) => unsafe { self.first(array, 0).read() }.splat(),
            };
        }
        self.keep(T::first_of(formula.apply(operands)[0]))
    }

    #[inline(always)]
    fn map<const M: usize>(
        &mut self,
        output: Operand,
        inputs: [Operand; M],
        formula: impl Formula<M>,
    ) {
        let first = match output.0 {
            Place::Array(array) if self.outputs >> array & 1 == 1 => self.first(array, 0),
            _ => panic!("only an output of these lanes can be written"),
        };
        self.passes += 1;
        // The last vectors may overlap those before, so in place they must be read first.
        let end = self.len - WIDE * T::LANES;
        let (last, mut at) = (self.apply(inputs, formula, end)[0], 0);
        // SAFETY: each vector lies within the output's lane.
        unsafe {
            while at < end {
                T::store_several::<L, WIDE>(first.add(at), self.apply(inputs, formula, at)[0]);
                at += WIDE * T::LANES;
            }
            T::store_several::<L, WIDE>(first.add(end), last);
        }
    }
}
