//! What a program over lanes is written against.

use super::{Fold, Operand};
use crate::Formula;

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

    /// Sums each result of `formula(inputs)` along each lane, in one pass.
    #[inline(always)]
    fn sum_both<const N: usize>(
        &mut self,
        inputs: [Operand; N],
        formula: impl Formula<N, 2>,
    ) -> [Operand; 2] {
        self.sums(inputs, formula)
    }

    /// [`reduce`](Self::reduce) for a sum, whose terms then never leave the registers.
    #[doc(hidden)]
    #[inline(always)]
    fn sum<const N: usize>(&mut self, inputs: [Operand; N], formula: impl Formula<N>) -> Operand {
        self.sums(inputs, formula)[0]
    }

    /// [`sum_both`](Self::sum_both) for up to three results.
    #[doc(hidden)]
    fn sums<const N: usize, const M: usize>(
        &mut self,
        inputs: [Operand; N],
        formula: impl Formula<N, M>,
    ) -> [Operand; M];

    /// Writes a `value` that was worked out to an `output` of one value for each lane. A [`Program`]
    /// that calls it is fused only if it says that it [stores](Program::STORES).
    #[doc(hidden)]
    fn store(&mut self, output: Operand, value: Operand);

    /// Whether the program must return, before it has written anything, to be run again pass by
    /// pass. A fused program thus has no code for what follows, which only rare lanes should reach.
    #[doc(hidden)]
    fn defers(&mut self) -> bool;

    /// Whether a later pass finds what is written to `output` unrounded.
    #[doc(hidden)]
    fn holds(&self, output: Operand) -> bool;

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
    /// Whether it uses its outputs of one value for each lane only to [`store`](Passes::store) to.
    #[doc(hidden)]
    const STORES: bool = false;

    /// Makes its passes. Mark it `#[inline(always)]`, and so each function that it gives them to.
    fn run(self, lanes: &mut impl Passes, arrays: [Operand; N]);
}

pub(super) use sealed::Sealed;

mod sealed {
    pub trait Sealed {}
}
