//! What a loss and the scheme that weighs it know of each other.

#![allow(missing_debug_implementations, reason = "these types cannot be named outside")]

use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Fold, Formula, Mask, Vector, formula, reduce};

use super::times;
use crate::Result;

/// A loss before it is [weighted](super::Weighted): one term for each prediction, or for each lane
/// of them. The functions of this module make the only kinds.
pub trait Loss {
    /// Checks its settings and the predictions.
    #[doc(hidden)]
    fn shapes(&self, predictions: SpecRef, weights: SpecRef) -> Result<Shapes>;

    /// Whether it depends only on the differences of the predictions and their labels.
    #[doc(hidden)]
    fn is_of_differences(&self) -> bool {
        false
    }

    /// Writes the slopes, if they are wanted, and gives the terms. It refuses before it writes.
    #[doc(hidden)]
    fn evaluate(&self, operands: &Operands, slopes: Option<Slopes>) -> Result<Terms<'_>>;
}

pub struct Shapes {
    /// That of the predictions, with 1 along the lanes.
    pub(super) terms: Shape,
    /// That in which the weights line up with the terms.
    pub(super) weights: Shape,
    /// That of the terms as a result.
    pub(super) unreduced: Shape,
}

impl Shapes {
    pub(super) fn new(terms: Shape, weights: SpecRef) -> Shapes {
        Shapes { unreduced: terms.clone(), terms, weights: weights.shape().into() }
    }
}

pub struct Operands<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) predictions: &'a View<'a>,
    pub(super) labels: &'a View<'a>,
    pub(super) terms_shape: &'a [usize],
    pub(super) work_type: DType,
}

/// Where the slopes of each term go, times `scale` and its weight.
pub struct Slopes<'a> {
    pub(super) weights: &'a View<'a>,
    pub(super) scale: f64,
    pub(super) dpredictions: ViewMut<'a>,
    pub(super) dlabels: Option<ViewMut<'a>>,
}

/// What is added up of a term: `scale·weight·(term − baseline)`.
#[derive(Clone, Copy)]
pub struct Share {
    pub(super) scale: f64,
    pub(super) baseline: f64,
}

impl Share {
    pub(super) const WHOLE: Share = Share { scale: 1.0, baseline: 0.0 };

    #[inline(always)]
    fn of<V: Vector>(self, term: V, weight: V) -> V {
        times(weight * self.scale, term - self.baseline)
    }
}

pub enum Terms<'a> {
    /// One for each prediction. They are worked out as they are summed, and never stored.
    Formula(&'a dyn TermFormula),
    /// One for each lane.
    Stored(Scratch),
}

impl Terms<'_> {
    /// Sums the shares of the terms into `z`, along the axes in which it broadcasts to them.
    pub(super) fn sum(
        &self,
        operands: &Operands,
        weights: &View,
        share: Share,
        z: &mut ViewMut,
    ) -> Result {
        let (&Operands { launch, predictions, labels, .. }, Share { scale, baseline }) =
            (operands, share);
        match self {
            Terms::Formula(term) => term.sum(launch, [predictions, labels, weights], share, z),
            Terms::Stored(terms) => {
                let share = formula!([scale, baseline], |term, weight| {
                    Share { scale, baseline }.of(term, weight)
                });
                reduce(launch, Fold::Sum, [&terms.view(), weights], z, share)
            }
        }
    }
}

/// A formula of a prediction and its label, with its type erased.
pub trait TermFormula {
    fn sum(
        &self,
        launch: &LaunchContext,
        inputs: [&View; 3],
        share: Share,
        z: &mut ViewMut,
    ) -> Result;
}

/// A term as `M` factors, one or two. A weight is applied to the first, so a square that would overflow
/// can still have a share that fits.
#[derive(Clone, Copy)]
pub(super) struct Factored<F, const M: usize>(pub(super) F);

impl<F: Formula<2, M>, const M: usize> TermFormula for Factored<F, M> {
    fn sum(
        &self,
        launch: &LaunchContext,
        inputs: [&View; 3],
        share: Share,
        z: &mut ViewMut,
    ) -> Result {
        reduce(launch, Fold::Sum, inputs, z, ShareOf(*self, share))
    }
}

#[derive(Clone, Copy)]
struct ShareOf<F, const M: usize>(Factored<F, M>, Share);

impl<F: Formula<2, M>, const M: usize> Formula<3> for ShareOf<F, M> {
    #[inline(always)]
    fn apply<V: Vector>(self, [prediction, label, weight]: [V; 3]) -> [V; 1] {
        let ShareOf(Factored(term), share) = self;
        [match term.apply([prediction, label])[..] {
            [first, second] if share.baseline == 0.0 => {
                let factor = weight * share.scale;
                (factor.eq(0.0) & !second.is_nan()).select(0.0, factor * first * second)
            }
            [first, second] => share.of(first * second, weight),
            [term] => share.of(term, weight),
            _ => unreachable!("{M} factors"),
        }]
    }
}
