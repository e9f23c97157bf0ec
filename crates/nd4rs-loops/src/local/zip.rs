//! The loop of a formula over local matrices. It takes more operands than the other drivers do.

use std::mem::MaybeUninit;

use nd4rs_array::DType;
use nd4rs_execution::LaunchContext;

use super::LocalMatrix;
use crate::Formula;
use crate::kernel::LINE;
use crate::simd::{Float, Level, VectorOf, at_level};

/// The most operands and results of a formula, together.
const MAX_OPERANDS: usize = 16;

/// Where a row of each input starts, and then of each output.
type Starts = [*mut u8; MAX_OPERANDS];

/// Computes that many bytes of a row, which are whole vectors.
type RowLoop<'a> = &'a dyn Fn(DType, &Starts, usize);

/// Writes the results of `formula` to `outputs`. All operands have one size and type, and an output
/// may be one of the inputs.
#[inline]
pub fn zip_local<F: Formula<N, M>, const N: usize, const M: usize>(
    launch: &LaunchContext,
    inputs: &[LocalMatrix; N],
    outputs: &[LocalMatrix; M],
    formula: F,
) {
    const { assert!(M > 0 && N + M <= MAX_OPERANDS) };
    for_each_row(inputs, outputs, &|dtype, starts, bytes| {
        // SAFETY: `for_each_row` passes rows that have those bytes, in that type.
        at_level!(launch, L => unsafe {
            match dtype {
                DType::F64 => apply::<L, f64, F, N, M>(&formula, starts, bytes),
                _ => apply::<L, f32, F, N, M>(&formula, starts, bytes),
            }
        })
    });
}

fn for_each_row(inputs: &[LocalMatrix], outputs: &[LocalMatrix], row_loop: RowLoop) {
    let LocalMatrix { block, extent, .. } = outputs[0];
    let (dtype, count) = (block.dtype(), inputs.len() + outputs.len());
    let mut starts: Starts = [std::ptr::null_mut(); MAX_OPERANDS];
    for (start, operand) in starts.iter_mut().zip(inputs.iter().chain(outputs)) {
        let own = operand.block;
        assert!((operand.extent, own.dtype(), own.row_stride) == (extent, dtype, block.row_stride));
        *start = own.writable_rows(extent);
    }
    let bytes = extent.columns * dtype.size();
    let (whole, rest) = (bytes - bytes % LINE, bytes % LINE);
    for _ in 0..extent.rows {
        row_loop(dtype, &starts, whole);
        if rest > 0 {
            // The last vector cannot overlap the one before, which would apply it twice in place.
            let mut padded = [[0_u64; LINE / 8]; MAX_OPERANDS];
            let copies: Starts = padded.each_mut().map(|vector| vector.as_mut_ptr().cast());
            // SAFETY: the rest of each row is checked, and is shorter than its copy.
            unsafe {
                (0..inputs.len()).for_each(|at| copies[at].copy_from(starts[at].add(whole), rest));
                row_loop(dtype, &copies, LINE);
                (inputs.len()..count)
                    .for_each(|at| copies[at].copy_to(starts[at].add(whole), rest));
            }
        }
        for start in &mut starts[..count] {
            *start = start.wrapping_offset(block.row_stride * dtype.size() as isize);
        }
    }
}

/// Iterators would be compiled into each formula, type and level, so these loops count by hand.
///
/// # Safety
///
/// Each of the first `N + M` rows must have `bytes` of values of the type `T`, in whole vectors.
#[inline(always)]
unsafe fn apply<L: Level, T: Float, F: Formula<N, M>, const N: usize, const M: usize>(
    formula: &F,
    starts: &Starts,
    bytes: usize,
) {
    // SAFETY: the caller's promise, and each operand is written before the formula reads it.
    L::enter(
        #[inline(always)]
        || unsafe {
            // Copies, which no store to an output could change.
            let (formula, starts, bytes, mut at) = (*formula, *starts, bytes, 0);
            while at < bytes {
                let (mut operands, mut index) = (MaybeUninit::<[VectorOf<T, L>; N]>::uninit(), 0);
                while index < N {
                    let vector = T::load::<L>(starts[index].add(at).cast());
                    operands.as_mut_ptr().cast::<VectorOf<T, L>>().add(index).write(vector);
                    index += 1;
                }
                let results = formula.apply(operands.assume_init());
                while index < N + M {
                    T::store::<L>(starts[index].add(at).cast(), results[index - N]);
                    index += 1;
                }
                at += LINE;
            }
        },
    )
}
