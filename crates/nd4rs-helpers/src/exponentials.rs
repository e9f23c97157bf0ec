//! The sum of exponentials that softmax and its relatives share, in its stable form.

use nd4rs_loops::math::{exp_nonpositive, log1p};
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

/// [`Exponentials`] in the form that keeps the small logarithm of a share near 1. The softmax of a
/// logit `x` is `e^(x − peak) / (1 + rest)`.
#[derive(Clone, Copy)]
pub(crate) struct Softmax {
    pub(crate) peak: Operand,
    /// The sum of `e^(x − peak)` over all logits but one peak, whose 1 would round the others away.
    pub(crate) rest: Operand,
}

impl Softmax {
    pub(crate) fn of(group: &mut Group, x: Operand) -> Softmax {
        let peak = group.fold(Fold::Max, x);
        let lesser = formula!(|x, peak| x.eq(peak).select(0.0, exp_nonpositive(x - peak)));
        let lesser = group.reduce(Fold::Sum, [x, peak], lesser);
        let peaks =
            group.reduce(Fold::Sum, [x, peak], formula!(|x, peak| x.eq(peak).select(1.0, 0.0)));
        let rest = group.derive([lesser, peaks], formula!(|lesser, peaks| peaks - 1.0 + lesser));
        Softmax { peak, rest }
    }

    /// `ln(1 + rest)`.
    pub(crate) fn log_sum(self, group: &mut Group) -> Operand {
        group.derive([self.rest], formula!(|rest| log1p(rest)))
    }

    /// `factor / (1 + rest)`.
    pub(crate) fn divide(self, group: &mut Group, factor: Operand) -> Operand {
        group.derive([factor, self.rest], formula!(|factor, rest| factor / (rest + 1.0)))
    }
}

/// `z = ln softmax(x)`.
pub(crate) fn write_log_shares(group: &mut Group, x: Operand, z: Operand) {
    let softmax = Softmax::of(group, x);
    let log_sum = softmax.log_sum(group);
    group.map(z, [x, softmax.peak, log_sum], formula!(|x, peak, log_sum| below(x, peak) - log_sum));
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
