//! The loop of a [`Formula`].

use std::mem::MaybeUninit;
use std::ops::Range;

use nd4rs_array::{DType, bf16, f16};
use nd4rs_execution::LaunchContext;

use super::pointers::advance;
use super::{Kernel, Loop, Pointers, Signature};
use crate::Formula;
use crate::simd::{Float, Level, Several, VectorOf, at_level, step};
use crate::strided::MAX_OPERANDS;

/// The vectors that a level takes at a time if it interleaves them.
const INTERLEAVED: usize = 4;

/// How a formula of `N` operands and `M` results is compiled.
///
/// A loop is the pair of a formula and this. rustc compiles the methods of a tuple with the module
/// of its first member, so formulas build in parallel, and an edit rebuilds only its own file's.
pub(crate) struct Build<const N: usize, const M: usize, const FOR_HALVES: bool>;

/// For `f32` and `f64`. The half types pass through tiles of `f32`.
pub(crate) type Compact<const N: usize, const M: usize> = Build<N, M, false>;
/// For the half types too, at the levels that widen them in registers.
pub(crate) type Tuned<const N: usize> = Build<N, 1, true>;

/// The loop of a formula, for any type that it is compiled for.
#[derive(Clone, Copy)]
pub(crate) struct Vectorized<'a> {
    body: &'a dyn Loop,
    outputs: usize,
    operands: usize,
}

impl<'a> Vectorized<'a> {
    #[inline]
    pub(crate) fn new<F: Formula<N, M>, const N: usize, const M: usize, const H: bool>(
        body: &'a (F, Build<N, M, H>),
    ) -> Self {
        const { assert!(N + M <= MAX_OPERANDS, "a formula has 8 operands and results at most") };
        Vectorized { body, outputs: M, operands: N + M }
    }

    /// `dtype` must be one that the formula is compiled for.
    #[inline]
    pub(crate) fn kernel(self, dtype: DType) -> Kernel<'a> {
        let (Vectorized { body, outputs, operands }, types) = (self, [dtype; MAX_OPERANDS]);
        let signature =
            Signature { types, outputs, operands, step: lanes(dtype), interleaved: INTERLEAVED };
        Kernel { signature, body }
    }
}

#[inline]
pub(super) fn lanes(dtype: DType) -> usize {
    if dtype == DType::F64 { f64::LANES } else { f32::LANES }
}

impl<const N: usize, const M: usize, const H: bool> Build<N, M, H> {
    #[inline]
    pub(crate) fn of<F: Formula<N, M>>(formula: F) -> (F, Self) {
        (formula, Build)
    }
}

impl<F: Formula<N, M>, const N: usize, const M: usize, const H: bool> Loop for (F, Build<N, M, H>) {
    unsafe fn run(
        &self,
        launch: &LaunchContext,
        dtype: DType,
        at: &Pointers,
        rows: usize,
        part: Range<usize>,
    ) {
        // SAFETY: the caller's promise.
        at_level!(launch, L => unsafe {
            match dtype {
                DType::F32 => run_in::<L, f32, F, N, M>(&self.0, at, rows, part),
                DType::F64 => run_in::<L, f64, F, N, M>(&self.0, at, rows, part),
                _ if const { !(H && L::WIDENS_IN_REGISTERS) } => unreachable!("it runs on tiles"),
                DType::F16 => run_in::<L, f16, F, N, M>(&self.0, at, rows, part),
                _ => run_in::<L, bf16, F, N, M>(&self.0, at, rows, part),
            }
        })
    }
}

/// # Safety
///
/// As for [`Loop::run`], with operands of the type `T`.
#[inline(always)]
unsafe fn run_in<L: Level, T: Float, F: Formula<N, M>, const N: usize, const M: usize>(
    formula: &F,
    pointers: &Pointers,
    rows: usize,
    Range { start, end }: Range<usize>,
) {
    // SAFETY: the caller's promise.
    L::enter(
        #[inline(always)]
        || unsafe {
            // Copies, which no store to an output could change.
            let (formula, mut pointers, mut rows, start, end) =
                (*formula, *pointers, rows, start, end);
            while rows > 0 {
                let mut at = start;
                if const { L::INTERLEAVES } {
                    while end - at >= INTERLEAVED * T::LANES {
                        apply::<L, T, F, N, M, INTERLEAVED, false>(formula, &pointers, at, 0);
                        at += INTERLEAVED * T::LANES;
                    }
                }
                while at < end {
                    if const { L::HAS_MASKED_MOVES } {
                        apply::<L, T, F, N, M, 1, true>(formula, &pointers, at, end - at);
                    } else {
                        // The last vector moves back to end with the values.
                        at = at.min(end - T::LANES);
                        apply::<L, T, F, N, M, 1, false>(formula, &pointers, at, 0);
                    }
                    at += T::LANES;
                }
                advance(&mut pointers.first, &pointers.row_bytes, N + M);
                rows -= 1;
            }
        },
    )
}

/// Computes `K` vectors from `at` on or, if it `IS_MASKED`, one vector of `len` values at most.
///
/// Iterators would be compiled into each formula, type and level, so these loops count by hand.
///
/// # Safety
///
/// Each operand must have those values. A repeated input has them at its start.
#[inline(always)]
unsafe fn apply<L, T, F, const N: usize, const M: usize, const K: usize, const IS_MASKED: bool>(
    formula: F,
    pointers: &Pointers,
    at: usize,
    len: usize,
) where
    L: Level,
    T: Float,
    F: Formula<N, M>,
{
    let mut operands = MaybeUninit::<[Several<VectorOf<T, L>, K>; N]>::uninit();
    let mut index = 0;
    // SAFETY: the caller's promise, and each operand is written before the formula reads it.
    unsafe {
        while index < N {
            let (from, to) = (pointers.of_input(M + index, at), operands.as_mut_ptr());
            *to.cast::<Several<_, K>>().add(index) = if IS_MASKED {
                load_masked::<L, T, K>(from, len)
            } else {
                T::load_several::<L, K>(from)
            };
            index += 1;
        }
        let results = formula.apply(operands.assume_init());
        index = 0;
        while index < M {
            let to = pointers.first[index].cast::<T>().add(at);
            if IS_MASKED {
                store_masked::<L, T, K>(to, len, &results[index]);
            } else {
                T::store_several::<L, K>(to, results[index]);
            }
            index += 1;
        }
    }
}

/// # Safety
///
/// `K` must be 1, the level must have masked moves, and `from` have `len` values or a vector.
#[inline(always)]
unsafe fn load_masked<L: Level, T: Float, const K: usize>(
    from: *const T,
    len: usize,
) -> Several<VectorOf<T, L>, K> {
    // SAFETY: the caller's promise, and 64 bytes have room for a vector.
    step!(for VectorOf<T, L>, unsafe {
        let part = L::masked_load(from.cast(), len.min(T::LANES) * size_of::<T>());
        T::load_several::<L, K>(part.as_ptr().cast())
    })
}

/// # Safety
///
/// As for [`load_masked`].
#[inline(always)]
unsafe fn store_masked<L: Level, T: Float, const K: usize>(
    to: *mut T,
    len: usize,
    vector: &Several<VectorOf<T, L>, K>,
) {
    // SAFETY: the caller's promise, and 64 bytes have room for a vector.
    step!(for VectorOf<T, L>, unsafe {
        let mut part = [0; 8];
        T::store_several::<L, K>(part.as_mut_ptr().cast(), *vector);
        L::masked_store(to.cast(), len.min(T::LANES) * size_of::<T>(), part);
    })
}
