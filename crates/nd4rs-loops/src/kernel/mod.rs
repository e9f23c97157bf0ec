//! The only code that is compiled for each formula and type: one loop over contiguous values.

mod per_value;
mod vectorized;

use std::ops::Range;

use nd4rs_array::{DType, Element, View};
use nd4rs_execution::LaunchContext;

use crate::simd::{Level, at_level};
use crate::strided::MAX_OPERANDS;
pub(crate) use per_value::Inputs;
pub(crate) use vectorized::{Compact, Tuned};

/// A cache line, and the most bytes that one step of a loop takes of an operand.
const LINE: usize = 64;
/// From this many values on, stores that split cache lines cost more than padding the edges.
const WORTH_ALIGNING: usize = 4096;
/// From this many on, they cost more than computing the first few twice.
const WORTH_OVERLAPPING: usize = 512;
/// The bytes that a loop may read of a repeated input: four vectors.
pub(crate) const REPEATED_BYTES: usize = 4 * LINE;

/// The type that floats are computed in: `f64` if any operand is, and else `f32`.
#[inline]
pub fn work_type(operands: impl IntoIterator<Item = DType>) -> DType {
    if operands.into_iter().any(|dtype| dtype == DType::F64) { DType::F64 } else { DType::F32 }
}

/// The type that a formula is computed in. It is the [`work_type`], unless an operand has integers
/// that `f32` would round.
#[inline]
pub fn formula_type(operands: impl IntoIterator<Item = DType>) -> DType {
    let is_wide = |dtype: DType| dtype != DType::F32 && dtype.size() >= 4;
    if operands.into_iter().any(is_wide) { DType::F64 } else { DType::F32 }
}

/// The type that stands for an input in a [`formula_type`]. One small integer needs no `f64`.
#[inline]
pub(crate) fn type_of_values(input: &View) -> DType {
    let is_small = |value| f64::from_scalar(value).abs() <= f64::from(1 << f32::MANTISSA_DIGITS);
    match input.dtype() {
        dtype if !dtype.is_float() && input.len() == 1 && input.scalars().all(is_small) => {
            DType::F32
        }
        dtype => dtype,
    }
}

/// Where a loop finds its operands: the outputs, then the inputs.
#[derive(Clone, Copy)]
pub(crate) struct Pointers {
    pub(crate) first: [*mut u8; MAX_OPERANDS],
    /// All ones, or 0 for an input that is one value throughout, written out over [`REPEATED_BYTES`].
    /// Of a set of bits, the compiler would make a test and a move in each turn of the loop.
    index_masks: [i8; MAX_OPERANDS],
}

impl Pointers {
    #[inline(always)]
    pub(crate) fn new(first: [*mut u8; MAX_OPERANDS]) -> Self {
        Pointers { first, index_masks: [-1; MAX_OPERANDS] }
    }

    #[inline(always)]
    pub(crate) fn set_repeated(&mut self, input: usize) {
        self.index_masks[input] = 0;
    }

    #[inline(always)]
    fn is_repeated(&self, operand: usize) -> bool {
        self.index_masks[operand] == 0
    }

    /// Where an input has its values from `at` on.
    #[inline(always)]
    fn of_input<T>(&self, input: usize, at: usize) -> *const T {
        self.first[input].cast::<T>().wrapping_add(at & self.index_masks[input] as usize)
    }
}

/// A loop with its types erased, so that the drivers are compiled once.
#[derive(Clone, Copy)]
pub(crate) struct Kernel<'a> {
    /// The type in which it takes each operand.
    pub(crate) types: [DType; MAX_OPERANDS],
    pub(crate) outputs: usize,
    pub(crate) operands: usize,
    /// The number of values that it takes at a time: a power of two.
    step: usize,
    body: &'a dyn Loop,
}

trait Loop: Sync {
    /// # Safety
    ///
    /// As for [`Kernel::run`], for the values in `part`. Unless the level has masked moves,
    /// they must be whole steps, or more than a step with no input that is an output.
    unsafe fn run(&self, launch: &LaunchContext, dtype: DType, at: &Pointers, part: Range<usize>);
}

impl Kernel<'_> {
    /// Turns a vectorized loop to another type that it is compiled for.
    #[inline]
    pub(crate) fn set_type(&mut self, dtype: DType) {
        (self.types, self.step) = ([dtype; MAX_OPERANDS], vectorized::lanes(dtype));
    }

    /// Whether it runs on vectors. Such a loop has one type, and takes repeated inputs.
    #[inline]
    pub(crate) fn is_vectorized(&self) -> bool {
        self.step > 1
    }

    /// # Safety
    ///
    /// Each pointer must reach `len` values of its type. An output may be one of the inputs, but
    /// may not overlap any operand otherwise.
    #[inline]
    pub(crate) unsafe fn run(&self, launch: &LaunchContext, at: &Pointers, len: usize) {
        let is_in_place = || {
            let (outputs, inputs) = at.first[..self.operands].split_at(self.outputs);
            inputs.iter().any(|input| outputs.contains(input))
        };
        // The last step may overlap the one before, unless that would apply it twice in place.
        let needs_no_padding =
            || len & (self.step - 1) == 0 || (len >= self.step && !is_in_place());
        // SAFETY: the caller's promise.
        unsafe {
            match self.is_vectorized() {
                true if at_level!(launch, L => L::HAS_MASKED_MOVES) => {
                    let start = if len >= WORTH_OVERLAPPING { self.values_to_line(at) } else { 0 };
                    if start > 0 {
                        self.body.run(launch, self.types[0], at, 0..start);
                    }
                    self.body.run(launch, self.types[0], at, start..len);
                }
                true if len >= WORTH_ALIGNING || !needs_no_padding() => {
                    self.run_aligned(launch, at, len)
                }
                true if len >= WORTH_OVERLAPPING && !is_in_place() => {
                    let start = self.values_to_line(at);
                    if start > 0 {
                        self.body.run(launch, self.types[0], at, 0..start.max(self.step));
                    }
                    self.body.run(launch, self.types[0], at, start..len);
                }
                false if is_in_place() => self.run_buffered(launch, at, len),
                _ => self.body.run(launch, self.types[0], at, 0..len),
            }
        }
    }

    /// The values of the first output that come before a cache line starts.
    #[inline]
    fn values_to_line(&self, at: &Pointers) -> usize {
        (at.first[0].addr().wrapping_neg() % LINE) >> self.types[0].size().trailing_zeros()
    }

    /// Runs whole steps from a cache line of the output on, and the values before and after them.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), and the kernel must be vectorized.
    unsafe fn run_aligned(&self, launch: &LaunchContext, at: &Pointers, len: usize) {
        let start = if len >= WORTH_ALIGNING { self.values_to_line(at) } else { 0 };
        let end = len - ((len - start) & (self.step - 1));
        // SAFETY: the caller's promise. Either edge is less than a cache line.
        unsafe {
            self.body.run(launch, self.types[0], at, start..end);
            for edge in [0..start, end..len].into_iter().filter(|edge| !edge.is_empty()) {
                self.run_padded(launch, at, edge);
            }
        }
    }

    /// Runs less than a step by way of padded copies.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), for a `part` that is a cache line at most.
    unsafe fn run_padded(&self, launch: &LaunchContext, at: &Pointers, part: Range<usize>) {
        let size = self.types[0].size();
        let (start, bytes) = (part.start * size, part.len() * size);
        let mut copies = [[0_u64; LINE / 8]; MAX_OPERANDS];
        let first = copies.each_mut().map(|values| values.as_mut_ptr().cast::<u8>());
        // SAFETY: the part lies within each operand, and its whole steps fit each padded copy.
        unsafe {
            for (input, copy) in first[..self.operands].iter().enumerate().skip(self.outputs) {
                let start = if at.is_repeated(input) { 0 } else { start };
                copy.copy_from_nonoverlapping(at.first[input].add(start), bytes);
            }
            let whole = 0..part.len().next_multiple_of(self.step);
            self.body.run(launch, self.types[0], &Pointers::new(first), whole);
            for (output, copy) in at.first.iter().zip(first).take(self.outputs) {
                output.add(start).copy_from_nonoverlapping(copy, bytes);
            }
        }
    }

    /// The compiler vectorises a loop over single values only where its operands lie apart.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), and the kernel must have one output.
    unsafe fn run_buffered(&self, launch: &LaunchContext, at: &Pointers, len: usize) {
        const VALUES: usize = 256;
        let mut buffer = std::mem::MaybeUninit::<[u64; VALUES]>::uninit();
        for start in (0..len).step_by(VALUES) {
            let advance =
                |index: usize| at.first[index].wrapping_add(start * self.types[index].size());
            let mut part = Pointers::new(std::array::from_fn(advance));
            let output = std::mem::replace(&mut part.first[0], buffer.as_mut_ptr().cast());
            let len = VALUES.min(len - start);
            // SAFETY: the caller's promise, and the loop fills `len` values of the buffer.
            unsafe {
                self.body.run(launch, self.types[0], &part, 0..len);
                output.copy_from_nonoverlapping(part.first[0], len * self.types[0].size());
            }
        }
    }
}
