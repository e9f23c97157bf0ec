//! The only code that is compiled for each formula and type: one loop over contiguous values.

use std::marker::PhantomData;
use std::ops::Range;

use nd4rs_array::{DType, Element, RawView};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use crate::Formula;
use crate::simd::{Float, Level, vectorize};
use crate::strided::MAX_OPERANDS;

/// The first value of each operand: the output, then the inputs.
pub(crate) type Pointers = [*mut u8; MAX_OPERANDS];

/// A cache line, and the most bytes that a kernel needs of an operand at a time.
const LINE: usize = 64;
/// From this many values on, stores that split cache lines cost more than padding the edges.
const WORTH_ALIGNING: usize = 4096;

/// A loop with its types erased, so that the drivers are compiled once.
#[derive(Clone, Copy)]
pub(crate) struct Kernel<'a> {
    /// The type of every operand.
    pub(crate) dtype: DType,
    /// The number of values that the loop takes at a time: a power of two.
    step: usize,
    body: &'a dyn Loop,
}

impl<'a> Kernel<'a> {
    #[inline]
    pub(crate) fn vectorized<F: Formula<N>, const N: usize>(
        formula: &'a Vectorized<F, N>,
        dtype: DType,
    ) -> Self {
        let step = match_dtype!(dtype, T in FLOATS => T::LANES, _ => unreachable!("{dtype}"));
        Kernel { dtype, step, body: formula }
    }

    #[inline]
    pub(crate) fn per_value<T: Element, F: Fn(T) -> T + Sync>(
        function: &'a PerValue<T, F>,
    ) -> Self {
        Kernel { dtype: T::DTYPE, step: 1, body: function }
    }

    /// # Safety
    ///
    /// The first `operands` pointers must reach `len` values of `self.dtype`. The output may be
    /// one of the inputs, but may not overlap them otherwise.
    #[inline]
    pub(crate) unsafe fn run(
        self,
        launch: &LaunchContext,
        pointers: &Pointers,
        operands: usize,
        len: usize,
    ) {
        // The last step may overlap the one before, unless that would apply it twice in place.
        let may_overlap =
            || len >= self.step && pointers[1..operands].iter().all(|input| *input != pointers[0]);
        // SAFETY: the caller's promise.
        unsafe {
            if len < WORTH_ALIGNING && (len & (self.step - 1) == 0 || may_overlap()) {
                self.body.run(launch, self.dtype, pointers, 0..len);
            } else {
                self.run_aligned(launch, pointers, operands, len);
            }
        }
    }

    /// Runs whole steps from a cache line of the output on, and the values before and after them.
    unsafe fn run_aligned(
        self,
        launch: &LaunchContext,
        pointers: &Pointers,
        operands: usize,
        len: usize,
    ) {
        let to_line =
            (pointers[0].addr().wrapping_neg() % LINE) >> self.dtype.size().trailing_zeros();
        let start = if len >= WORTH_ALIGNING { to_line } else { 0 };
        let end = len - ((len - start) & (self.step - 1));
        // SAFETY: the caller's promise. Either edge is less than a cache line.
        unsafe {
            self.body.run(launch, self.dtype, pointers, start..end);
            for edge in [0..start, end..len].into_iter().filter(|edge| !edge.is_empty()) {
                self.run_padded(launch, &pointers[..operands], edge);
            }
        }
    }

    /// Runs less than a cache line of values by way of padded copies.
    unsafe fn run_padded(self, launch: &LaunchContext, operands: &[*mut u8], part: Range<usize>) {
        let (start, bytes) = (part.start * self.dtype.size(), part.len() * self.dtype.size());
        let mut padded = [[0_u64; LINE / 8]; MAX_OPERANDS];
        let pointers = padded.each_mut().map(|values| values.as_mut_ptr().cast::<u8>());
        // SAFETY: the part lies within each operand, and its whole steps fit each padded copy.
        unsafe {
            for (operand, copy) in operands.iter().zip(pointers).skip(1) {
                copy.copy_from_nonoverlapping(operand.add(start), bytes);
            }
            self.body.run(launch, self.dtype, &pointers, 0..part.len().next_multiple_of(self.step));
            operands[0].add(start).copy_from_nonoverlapping(pointers[0], bytes);
        }
    }
}

/// The type that a formula or a product over these operands is computed in.
#[inline]
pub(crate) fn work_type(operands: &[RawView]) -> DType {
    if operands.iter().any(|operand| operand.dtype == DType::F64) { DType::F64 } else { DType::F32 }
}

trait Loop: Sync {
    /// # Safety
    ///
    /// As for [`Kernel::run`], for the values in `part`. They must be whole steps, or more than
    /// a step with no input that is the output.
    unsafe fn run(
        &self,
        launch: &LaunchContext,
        dtype: DType,
        pointers: &Pointers,
        part: Range<usize>,
    );
}

pub(crate) struct Vectorized<F, const N: usize>(pub(crate) F);

impl<F: Formula<N>, const N: usize> Loop for Vectorized<F, N> {
    unsafe fn run(
        &self,
        launch: &LaunchContext,
        dtype: DType,
        pointers: &Pointers,
        part: Range<usize>,
    ) {
        match_dtype!(dtype, T in FLOATS => vectorize!(launch, L => {
            if const { size_of::<T>() == 2 && !L::WIDENS_IN_REGISTERS } {
                unreachable!("this level runs half types on tiles");
            } else {
                let mut done = part.start;
                // SAFETY: the caller's promise.
                unsafe {
                    if const { L::INTERLEAVES } {
                        done = apply::<L, T, F, N, 4>(self.0, *pointers, done..part.end);
                    }
                    apply::<L, T, F, N, 1>(self.0, *pointers, done..part.end);
                }
            }
        }), _ => unreachable!("{dtype}"));
    }
}

/// Takes `K` vectors at a time, and returns where it had to stop.
#[inline(always)]
unsafe fn apply<L: Level, T: Float, F: Formula<N>, const N: usize, const K: usize>(
    formula: F,
    pointers: Pointers,
    Range { start: mut at, end }: Range<usize>,
) -> usize {
    // The last single vector moves back to end with the values.
    while if K == 1 { at < end } else { end - at >= K * T::LANES } {
        at = at.min(end - K * T::LANES);
        let mut operands = [0.0.into(); N];
        for (operand, input) in operands.iter_mut().zip(&pointers[1..]) {
            // SAFETY: `K` vectors remain at `at`.
            *operand = unsafe { T::load_several::<L, K>(input.cast::<T>().add(at)) };
        }
        // SAFETY: as above.
        unsafe {
            T::store_several::<L, K>(pointers[0].cast::<T>().add(at), formula.apply(operands))
        };
        at += K * T::LANES;
    }
    at
}

pub(crate) struct PerValue<T, F>(F, PhantomData<T>);

impl<T, F> PerValue<T, F> {
    pub(crate) fn new(function: F) -> Self {
        PerValue(function, PhantomData)
    }
}

impl<T: Element, F: Fn(T) -> T + Sync> Loop for PerValue<T, F> {
    unsafe fn run(&self, _: &LaunchContext, _: DType, pointers: &Pointers, part: Range<usize>) {
        let [output, input] =
            [0, 1].map(|operand| pointers[operand].cast::<T>().wrapping_add(part.start));
        let len = part.len();
        // The compiler vectorises either case, but not a loop that might be both.
        if output == input {
            // SAFETY: the caller's promise.
            let values = unsafe { std::slice::from_raw_parts_mut(output, len) };
            values.iter_mut().for_each(|value| *value = self.0(*value));
        } else {
            // SAFETY: the caller's promise. The output may be uninitialised, so it is no slice.
            (0..len).for_each(|at| unsafe { output.add(at).write(self.0(input.add(at).read())) });
        }
    }
}
