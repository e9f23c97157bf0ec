//! The only code that is compiled for each formula and type: one loop over contiguous values.

use std::marker::PhantomData;

use nd4rs_array::{DType, Element, RawView};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use crate::Formula;
use crate::simd::{Float, Level, vectorize};
use crate::strided::MAX_OPERANDS;

/// The first value of each operand: the output, then the inputs.
pub(crate) type Pointers = [*mut u8; MAX_OPERANDS];

/// The most bytes that a kernel takes from an operand at a time.
const STEP_BYTES: usize = 64;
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
        // A long run starts at a step's boundary in the output, so that no store splits a cache line.
        let size = self.dtype.size();
        let to_boundary = || (pointers[0].addr().wrapping_neg() / size) & (self.step - 1);
        let head = if len >= WORTH_ALIGNING { to_boundary() } else { 0 };
        let whole = (len - head) & !(self.step - 1);
        // SAFETY: the caller's promise, for three parts of the values.
        unsafe {
            if head > 0 {
                self.run_padded(launch, &pointers[..operands], 0, head);
            }
            if whole > 0 {
                self.body.run(
                    launch,
                    self.dtype,
                    &pointers.map(|first| first.wrapping_add(head * size)),
                    whole,
                );
            }
            if head + whole < len {
                self.run_padded(launch, &pointers[..operands], head + whole, len - head - whole);
            }
        }
    }

    /// Pads a few values to a step. An overlapping step would be applied twice in place.
    unsafe fn run_padded(
        self,
        launch: &LaunchContext,
        operands: &[*mut u8],
        start: usize,
        len: usize,
    ) {
        let (start, bytes) = (start * self.dtype.size(), len * self.dtype.size());
        let mut padded = [[0_u64; STEP_BYTES / 8]; MAX_OPERANDS];
        let pointers = padded.each_mut().map(|values| values.as_mut_ptr().cast::<u8>());
        // SAFETY: `len` values remain in each operand, and a whole step fits each padded copy.
        unsafe {
            for (operand, copy) in operands.iter().zip(pointers).skip(1) {
                copy.copy_from_nonoverlapping(operand.add(start), bytes);
            }
            self.body.run(launch, self.dtype, &pointers, self.step);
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
    /// As for [`Kernel::run`], and `len` must be a multiple of the step.
    unsafe fn run(&self, launch: &LaunchContext, dtype: DType, pointers: &Pointers, len: usize);
}

pub(crate) struct Vectorized<F, const N: usize>(pub(crate) F);

impl<F: Formula<N>, const N: usize> Loop for Vectorized<F, N> {
    unsafe fn run(&self, launch: &LaunchContext, dtype: DType, pointers: &Pointers, len: usize) {
        match_dtype!(dtype, T in FLOATS => vectorize!(launch, L => {
            // SAFETY: the caller's promise.
            unsafe { apply::<L, T, F, N>(self.0, *pointers, len) }
        }), _ => unreachable!("{dtype}"));
    }
}

#[inline(always)]
unsafe fn apply<L: Level, T: Float, F: Formula<N>, const N: usize>(
    formula: F,
    pointers: Pointers,
    len: usize,
) {
    for at in (0..len / T::LANES).map(|vector| vector * T::LANES) {
        let mut operands = [0.0.into(); N];
        for (operand, input) in operands.iter_mut().zip(&pointers[1..]) {
            // SAFETY: a whole vector remains at `at`.
            *operand = unsafe { T::load::<L>(input.cast::<T>().add(at)) };
        }
        // SAFETY: as above.
        unsafe { T::store::<L>(pointers[0].cast::<T>().add(at), formula.apply(operands)) };
    }
}

pub(crate) struct PerValue<T, F>(F, PhantomData<T>);

impl<T, F> PerValue<T, F> {
    pub(crate) fn new(function: F) -> Self {
        PerValue(function, PhantomData)
    }
}

impl<T: Element, F: Fn(T) -> T + Sync> Loop for PerValue<T, F> {
    unsafe fn run(&self, _: &LaunchContext, _: DType, pointers: &Pointers, len: usize) {
        let (output, input) = (pointers[0].cast::<T>(), pointers[1].cast::<T>());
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
