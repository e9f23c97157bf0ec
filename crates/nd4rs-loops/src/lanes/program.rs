//! What a program over lanes is written against.

use super::{Fold, Operand};
use crate::{Formula, Vector};

/// The passes that a program can make over some lanes.
///
/// A program can work out sixteen values for each lane. It panics if it asks for more, if it writes
/// to an operand that is no output, or if it uses one of other [`Lanes`](super::Lanes).
pub trait Passes: Sealed {
    /// Folds each lane of `x`, in the type that formulas are computed in.
    fn fold(&mut self, fold: Fold, x: Operand) -> Operand;

    /// Folds `formula(inputs)` along each lane.
    fn reduce<const N: usize>(
        &mut self,
        fold: Fold,
        inputs: [Operand; N],
        formula: impl Formula<N>,
    ) -> Operand;

    /// Sums each result of `formula(inputs)` along each lane. A fused program takes one pass for it.
    #[inline(always)]
    fn sum_both<const N: usize>(
        &mut self,
        inputs: [Operand; N],
        formula: impl Formula<N, 2>,
    ) -> [Operand; 2] {
        [
            self.reduce(Fold::Sum, inputs, OneResult::<_, 0>(formula)),
            self.reduce(Fold::Sum, inputs, OneResult::<_, 1>(formula)),
        ]
    }

    /// `formula(inputs)`, once for each lane. Of a whole lane it takes the first value, or 0.
    fn derive<const N: usize>(&mut self, inputs: [Operand; N], formula: impl Formula<N>)
    -> Operand;

    /// `output = formula(inputs)`. An output of one value for each lane is written as by
    /// [`derive`](Self::derive).
    fn map<const N: usize>(
        &mut self,
        output: Operand,
        inputs: [Operand; N],
        formula: impl Formula<N>,
    );

    /// Whether [`derive`](Self::derive) would give other than 0 for any lane.
    #[doc(hidden)]
    fn finds<const N: usize>(&mut self, inputs: [Operand; N], formula: impl Formula<N>) -> bool;

    /// Forgets all that was worked out but `kept`, and gives that back.
    #[doc(hidden)]
    fn restart_with(&mut self, kept: Operand) -> Operand;
}

/// A program of `N` arrays, for [`Lanes::run_fused`](super::Lanes::run_fused).
pub trait Program<const N: usize>: Copy + Sync {
    /// Makes its passes. Mark it `#[inline(always)]`, and so each function that it gives them to.
    fn run(self, lanes: &mut impl Passes, arrays: [Operand; N]);
}

#[derive(Clone, Copy)]
struct OneResult<F, const INDEX: usize>(F);

impl<F: Formula<N, 2>, const N: usize, const INDEX: usize> Formula<N> for OneResult<F, INDEX> {
    #[inline(always)]
    fn apply<V: Vector>(self, operands: [V; N]) -> [V; 1] {
        [self.0.apply(operands)[INDEX]]
    }
}

pub(super) use sealed::Sealed;

mod sealed {
    pub trait Sealed {}
}
