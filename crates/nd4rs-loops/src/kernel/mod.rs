//! The only code that is compiled for each formula and type: one loop over rows of contiguous values.

mod by_row;
mod per_value;
mod pointers;
mod summing;
mod vectorized;

use std::mem::MaybeUninit;
use std::ops::Range;

use nd4rs_array::{DType, Element, View};
use nd4rs_execution::LaunchContext;

use crate::simd::{Level, at_level};
use crate::strided::{Extent, MAX_OPERANDS};
pub(crate) use by_row::{ByRow, RowLoop};
pub(crate) use per_value::Inputs;
pub(crate) use pointers::Pointers;
pub(crate) use summing::{SumKernel, Summing, Sums};
pub(crate) use vectorized::{Compact, Tuned, Vectorized};

/// A cache line, and the most bytes that one step of a loop takes of an operand.
pub(crate) const LINE: usize = 64;
/// From this many values on, stores that split cache lines cost more than padding the edges.
const WORTH_ALIGNING: usize = 4096;
/// From this many on, they cost more than computing the first few twice.
const WORTH_OVERLAPPING: usize = 512;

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

/// The type that stands for an input in a [`formula_type`], in a call on `len` values. Small integers
/// need no `f64`, if they are few enough to look at.
#[inline]
pub(crate) fn type_of_values(input: &View, len: usize) -> DType {
    const FEW: usize = 64;
    let is_small = |value| f64::from_scalar(value).abs() <= f64::from(1 << f32::MANTISSA_DIGITS);
    match input.dtype() {
        dtype if formula_type([dtype]) == DType::F32 || dtype.is_float() => dtype,
        _ if (1..=(len / FEW).max(1)).contains(&input.len()) && input.scalars().all(is_small) => {
            DType::F32
        }
        dtype => dtype,
    }
}

/// What a loop takes.
#[derive(Clone, Copy)]
pub(crate) struct Signature {
    /// The type of each operand: the outputs, then the inputs.
    pub(crate) types: [DType; MAX_OPERANDS],
    pub(crate) outputs: usize,
    pub(crate) operands: usize,
    /// The number of values that it takes at a time: a power of two.
    pub(crate) step: usize,
    /// The steps that it takes at once, at a level that interleaves them.
    interleaved: usize,
}

impl Signature {
    /// The type of the first operand, and in a vectorized loop of all.
    #[inline]
    pub(crate) fn dtype(&self) -> DType {
        self.types[0]
    }

    /// Whether it runs on vectors. Such a loop has one type, and takes repeated inputs.
    #[inline]
    pub(crate) fn is_vectorized(&self) -> bool {
        self.step > 1
    }

    /// The cache lines that it may read of a repeated input, in a row of `len` values.
    #[inline]
    pub(crate) fn lines(&self, launch: &LaunchContext, len: usize) -> usize {
        let interleaves = at_level!(launch, L => L::INTERLEAVES);
        if interleaves && len >= self.interleaved * self.step { self.interleaved } else { 1 }
    }
}

/// A loop with its types erased, so that the drivers are compiled once.
#[derive(Clone, Copy)]
pub(crate) struct Kernel<'a> {
    pub(crate) signature: Signature,
    body: &'a dyn Loop,
}

trait Loop: Sync {
    /// # Safety
    ///
    /// As for [`Kernel::run_rows`], for the values in `part` of each row. A loop of single values
    /// takes only one row. Unless the level has masked moves, the part must be whole
    /// steps, or more than a step with no input that is an output.
    unsafe fn run(
        &self,
        launch: &LaunchContext,
        dtype: DType,
        at: &Pointers,
        rows: usize,
        part: Range<usize>,
    );
}

impl Kernel<'_> {
    /// # Safety
    ///
    /// Each pointer must reach `len` values of its type. An output may be one of the inputs, but
    /// may not overlap any operand otherwise.
    #[inline(always)]
    pub(crate) unsafe fn run(&self, launch: &LaunchContext, at: &Pointers, len: usize) {
        let is_plain = len < WORTH_OVERLAPPING && len & (self.signature.step - 1) == 0;
        // SAFETY: the caller's promise.
        unsafe {
            match is_plain && self.signature.is_vectorized() {
                true => self.run_part(launch, at, 1, 0..len),
                false => self.run_with_edges(launch, at, len),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn run_with_edges(&self, launch: &LaunchContext, at: &Pointers, len: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.signature.is_vectorized() {
                true if at_level!(launch, L => L::HAS_MASKED_MOVES) => {
                    let start = if len >= WORTH_OVERLAPPING { self.values_to_line(at) } else { 0 };
                    if start > 0 {
                        self.run_part(launch, at, 1, 0..start);
                    }
                    self.run_part(launch, at, 1, start..len);
                }
                true if len >= WORTH_ALIGNING || self.needs_padding(at, len) => {
                    self.run_aligned(launch, at, len)
                }
                true if len >= WORTH_OVERLAPPING && !self.is_in_place(at) => {
                    let start = self.values_to_line(at);
                    if start > 0 {
                        self.run_part(launch, at, 1, 0..start.max(self.signature.step));
                    }
                    self.run_part(launch, at, 1, start..len);
                }
                false if self.is_in_place(at) => self.run_buffered(launch, at, len),
                _ => self.run_part(launch, at, 1, 0..len),
            }
        }
    }

    /// Runs on several rows. One call of the loop takes all of them, unless they are worth aligning.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), for each row.
    pub(crate) unsafe fn run_rows(&self, launch: &LaunchContext, at: &Pointers, extent: Extent) {
        let Extent { rows, columns: len } = extent;
        let are_short = self.signature.is_vectorized()
            && (self.signature.step..WORTH_OVERLAPPING).contains(&len);
        // SAFETY: the caller's promise.
        unsafe {
            match rows {
                1 => self.run(launch, at, len),
                _ if !are_short => {
                    (0..rows).for_each(|row| self.run(launch, &at.from(row, 0), len))
                }
                _ if at_level!(launch, L => L::HAS_MASKED_MOVES)
                    || !self.needs_padding(at, len) =>
                {
                    self.run_part(launch, at, rows, 0..len)
                }
                _ => self.run_ends_apart(launch, at, extent),
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Loop::run`].
    #[inline(always)]
    unsafe fn run_part(
        &self,
        launch: &LaunchContext,
        at: &Pointers,
        rows: usize,
        part: Range<usize>,
    ) {
        // SAFETY: the caller's promise.
        unsafe { self.body.run(launch, self.signature.dtype(), at, rows, part) }
    }

    #[inline]
    fn is_in_place(&self, at: &Pointers) -> bool {
        let (outputs, inputs) =
            at.first[..self.signature.operands].split_at(self.signature.outputs);
        inputs.iter().any(|input| outputs.contains(input))
    }

    /// The last step may overlap the one before, unless that would apply it twice in place.
    #[inline]
    fn needs_padding(&self, at: &Pointers, len: usize) -> bool {
        let step = self.signature.step;
        len & (step - 1) != 0 && (len < step || self.is_in_place(at))
    }

    /// The values of the first output that come before a cache line starts.
    #[inline]
    fn values_to_line(&self, at: &Pointers) -> usize {
        (at.first[0].addr().wrapping_neg() % LINE) >> self.signature.dtype().size().trailing_zeros()
    }

    /// Runs whole steps from a cache line of the output on, and the values before and after them.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), and the kernel must be vectorized.
    unsafe fn run_aligned(&self, launch: &LaunchContext, at: &Pointers, len: usize) {
        let start = if len >= WORTH_ALIGNING { self.values_to_line(at) } else { 0 };
        let end = len - ((len - start) & (self.signature.step - 1));
        // SAFETY: the caller's promise. Either edge is less than a cache line.
        unsafe {
            self.run_part(launch, at, 1, start..end);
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
        let Signature { outputs, operands, step, .. } = self.signature;
        let size = self.signature.dtype().size();
        let (at, bytes) = (at.from(0, part.start * size), part.len() * size);
        let mut copies = [[0; LINE / 8]; MAX_OPERANDS];
        // SAFETY: the part lies within each operand, and its whole steps fit each padded copy.
        unsafe {
            let copies = at.copied(outputs..operands, bytes, &mut copies);
            self.run_part(launch, &copies, 1, 0..part.len().next_multiple_of(step));
            for (output, copy) in at.first.iter().zip(copies.first).take(outputs) {
                output.copy_from_nonoverlapping(copy, bytes);
            }
        }
    }

    /// Runs rows in place whose last step overlaps the one before. That step goes first, to a buffer.
    ///
    /// # Safety
    ///
    /// As for [`run_rows`](Self::run_rows). The kernel must be vectorized, and a row a step or more.
    unsafe fn run_ends_apart(&self, launch: &LaunchContext, at: &Pointers, extent: Extent) {
        const ENDS: usize = 48;
        let Signature { outputs, step, .. } = self.signature;
        let (size, most_rows) = (self.signature.dtype().size(), ENDS / outputs);
        let mut buffer = MaybeUninit::<[[u64; LINE / 8]; ENDS]>::uninit();
        let buffer = buffer.as_mut_ptr().cast::<u8>();
        for row in (0..extent.rows).step_by(most_rows) {
            let (at, rows) = (at.from(row, 0), most_rows.min(extent.rows - row));
            let ends = at.from(0, (extent.columns - step) * size);
            let mut buffered = ends;
            // SAFETY: the caller's promise, and the buffer has a line for each output and row.
            unsafe {
                for output in 0..outputs {
                    buffered.first[output] = buffer.add(output * rows * LINE);
                    buffered.row_bytes[output] = LINE as isize;
                }
                self.run_part(launch, &buffered, rows, 0..step);
                self.run_part(launch, &at, rows, 0..extent.columns & !(step - 1));
                for output in 0..outputs {
                    for row in 0..rows {
                        let from = buffered.first[output].add(row * LINE);
                        let to = ends.first[output].offset(row as isize * ends.row_bytes[output]);
                        // Moves of a known size are inlined.
                        match step * size {
                            LINE => to.copy_from_nonoverlapping(from, LINE),
                            _ => to.copy_from_nonoverlapping(from, LINE / 2),
                        }
                    }
                }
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
        let (mut buffer, types) = (MaybeUninit::<[u64; VALUES]>::uninit(), self.signature.types);
        for start in (0..len).step_by(VALUES) {
            let advance = |index: usize| at.first[index].wrapping_add(start * types[index].size());
            let mut part = Pointers::new(std::array::from_fn(advance));
            let output = std::mem::replace(&mut part.first[0], buffer.as_mut_ptr().cast());
            let len = VALUES.min(len - start);
            // SAFETY: the caller's promise, and the loop fills `len` values of the buffer.
            unsafe {
                self.run_part(launch, &part, 1, 0..len);
                output.copy_from_nonoverlapping(part.first[0], len * types[0].size());
            }
        }
    }
}
