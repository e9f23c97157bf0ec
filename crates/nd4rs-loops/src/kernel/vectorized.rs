//! The loop of a [`Formula`].

use std::ops::Range;

use nd4rs_array::DType;
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;

use super::{Kernel, Loop, Pointers};
use crate::Formula;
use crate::simd::{Float, Level, Several, VectorOf, vectorize};
use crate::strided::MAX_OPERANDS;

/// How a formula of `N` operands and `M` results is compiled.
///
/// A loop is the pair of a formula and this. rustc compiles the methods of a tuple with the module
/// of its first member, so formulas build in parallel, and an edit rebuilds only its own file's.
pub(crate) struct Build<const N: usize, const M: usize, const FOR_HALVES: bool>;

/// For `f32` and `f64`. The half types pass through tiles of `f32`.
pub(crate) type Compact<const N: usize, const M: usize> = Build<N, M, false>;
/// For the half types too, at the levels that widen them in registers.
pub(crate) type Tuned<const N: usize> = Build<N, 1, true>;

impl<'a> Kernel<'a> {
    /// `dtype` must be one that the formula is compiled for.
    #[inline]
    pub(crate) fn vectorized<F: Formula<N, M>, const N: usize, const M: usize, const H: bool>(
        body: &'a (F, Build<N, M, H>),
        dtype: DType,
    ) -> Self {
        const { assert!(N + M <= MAX_OPERANDS, "a formula has 8 operands and results at most") };
        let step = match_dtype!(dtype, T in FLOATS => T::LANES, _ => unreachable!("{dtype}"));
        Kernel { types: [dtype; MAX_OPERANDS], outputs: M, operands: N + M, step, body }
    }
}

impl<const N: usize, const M: usize, const H: bool> Build<N, M, H> {
    #[inline]
    pub(crate) fn of<F: Formula<N, M>>(formula: F) -> (F, Self) {
        (formula, Build)
    }
}

impl<F: Formula<N, M>, const N: usize, const M: usize, const H: bool> Loop for (F, Build<N, M, H>) {
    unsafe fn run(&self, launch: &LaunchContext, dtype: DType, at: &Pointers, part: Range<usize>) {
        match_dtype!(dtype, T in FLOATS => vectorize!(launch, L => {
            if const { size_of::<T>() == 2 && !(H && L::WIDENS_IN_REGISTERS) } {
                unreachable!("half types run on tiles here");
            } else {
                let mut done = part.start;
                // SAFETY: the caller's promise.
                unsafe {
                    if const { L::INTERLEAVES } {
                        done = apply::<L, T, F, N, M, 4>(self.0, *at, done..part.end);
                    }
                    if const { L::MOVES_PARTS } {
                        apply_in_parts::<L, T, F, N, M>(self.0, *at, done..part.end);
                    } else {
                        apply::<L, T, F, N, M, 1>(self.0, *at, done..part.end);
                    }
                }
            }
        }), _ => unreachable!("{dtype}"));
    }
}

/// Takes `K` vectors at a time, and returns where it had to stop.
///
/// # Safety
///
/// As for [`Loop::run`].
#[inline(always)]
unsafe fn apply<L, T, F, const N: usize, const M: usize, const K: usize>(
    formula: F,
    pointers: Pointers,
    Range { start: mut at, end }: Range<usize>,
) -> usize
where
    L: Level,
    T: Float,
    F: Formula<N, M>,
{
    // The last single vector moves back to end with the values.
    while if K == 1 { at < end } else { end - at >= K * T::LANES } {
        at = at.min(end - K * T::LANES);
        let mut operands = [Several::<VectorOf<T, L>, K>::from(0.0); N];
        // SAFETY: `K` vectors remain at `at`, and a repeated input has them at its start.
        unsafe {
            for (input, operand) in (M..).zip(&mut operands) {
                *operand = T::load_several::<L, K>(pointers.of_input(input, at));
            }
            for (output, result) in pointers.first.iter().zip(&formula.apply(operands)) {
                T::store_several::<L, K>(output.cast::<T>().add(at), *result);
            }
        }
        at += K * T::LANES;
    }
    at
}

/// Takes one vector at a time, and only a part of the last.
///
/// # Safety
///
/// As for [`Loop::run`], at a level that moves parts of vectors.
#[inline(always)]
unsafe fn apply_in_parts<L: Level, T: Float, F: Formula<N, M>, const N: usize, const M: usize>(
    formula: F,
    pointers: Pointers,
    Range { start: mut at, end }: Range<usize>,
) {
    while at < end {
        let bytes = (end - at).min(T::LANES) * size_of::<T>();
        let mut operands = [Several::<VectorOf<T, L>, 1>::from(0.0); N];
        // SAFETY: each operand has these bytes at `at`, and a whole part has room for a vector.
        unsafe {
            for (input, operand) in (M..).zip(&mut operands) {
                let part = L::read_part(pointers.of_input::<T>(input, at).cast(), bytes);
                *operand = T::load_several::<L, 1>(part.as_ptr().cast());
            }
            for (output, result) in pointers.first.iter().zip(&formula.apply(operands)) {
                let mut part = [0; 8];
                T::store_several::<L, 1>(part.as_mut_ptr().cast(), *result);
                L::write_part(output.cast::<T>().add(at).cast(), bytes, part);
            }
        }
        at += T::LANES;
    }
}
