//! The sum of exponentials that softmax and its relatives share, in its stable form.

use nd4rs_loops::math::exp_nonpositive;
use nd4rs_loops::{Fold, Formula, Group, Mask, Operand, Vector, formula};

/// The largest value of each lane, and `Σe^(x − peak)`.
#[derive(Clone, Copy)]
pub(crate) struct Exponentials {
    pub(crate) peak: Operand,
    pub(crate) sum: Operand,
}

impl Exponentials {
    pub(crate) fn of(group: &mut Group, x: Operand) -> Exponentials {
        let peak = group.fold(Fold::Max, x);
        Exponentials { peak, sum: group.reduce(Fold::Sum, [x, peak], exponential()) }
    }

    /// `z = softmax(x)`, times a `factor` for each lane.
    pub(crate) fn write_shares(
        self,
        group: &mut Group,
        z: Operand,
        x: Operand,
        factor: Option<Operand>,
    ) {
        let scale = match factor {
            Some(factor) => group.derive([factor, self.sum], formula!(|factor, sum| factor / sum)),
            None => reciprocal(group, self.sum),
        };
        group.map(z, [x, self.peak, scale], formula!(|x, peak, scale| weight(x, peak) * scale));
    }
}

pub(crate) fn reciprocal(group: &mut Group, sum: Operand) -> Operand {
    group.derive([sum], formula!(|sum| V::from(1.0) / sum))
}

/// [`weight`] as a formula, so that it is compiled once.
pub(crate) fn exponential() -> impl Formula<2> {
    formula!(|x, peak| weight(x, peak))
}

/// `e^(x − peak)`.
#[inline(always)]
pub(crate) fn weight<V: Vector>(x: V, peak: V) -> V {
    exp_nonpositive(below(x, peak))
}

/// `x − peak`. That of an infinite peak itself is 0, which gives each result its limit.
#[inline(always)]
pub(crate) fn below<V: Vector>(x: V, peak: V) -> V {
    x.eq(peak).select(0.0, x - peak)
}
