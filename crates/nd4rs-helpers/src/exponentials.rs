//! The sum of exponentials that softmax and its relatives share, in its stable form.

use nd4rs_loops::math::{exp_nonpositive, lift, lifted_exp, log1p};
use nd4rs_loops::{Fold, Group, Mask, Operand, Passes, Program, Vector, formula};

/// The largest value of each lane, and `Σe^(x − peak)`.
#[derive(Clone, Copy)]
pub(crate) struct Exponentials {
    pub(crate) peak: Operand,
    pub(crate) sum: Operand,
}

impl Exponentials {
    pub(crate) fn of(group: &mut impl Passes, x: Operand) -> Exponentials {
        let peak = group.fold(Fold::Max, x);
        Exponentials { peak, sum: group.sum([x, peak], formula!(|x, peak| weight(x, peak))) }
    }

    /// `z = softmax(x)`, times a `factor` for each lane.
    pub(crate) fn write_shares(
        self,
        group: &mut impl Passes,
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
    #[inline(always)]
    pub(crate) fn of(group: &mut impl Passes, x: Operand) -> Softmax {
        let peak = group.fold(Fold::Max, x);
        let [lesser, peaks] = group.sum_both(
            [x, peak],
            formula!(|x, peak| -> [V; 2] {
                let is_peak = x.eq(peak);
                [is_peak.select(0.0, lifted_exp(x - peak)), is_peak.select(1.0, 0.0)]
            }),
        );
        let rest = group.derive(
            [lesser, peaks],
            formula!(|lesser, peaks| lesser.mul_add(1.0 / lift::<V>(), peaks - 1.0)),
        );
        Softmax { peak, rest }
    }

    /// `ln(1 + rest)`.
    #[inline(always)]
    pub(crate) fn log_sum(self, group: &mut impl Passes) -> Operand {
        group.derive([self.rest], formula!(|rest| log1p(rest)))
    }

    /// `factor / (1 + rest)`.
    pub(crate) fn divide(self, group: &mut Group, factor: Operand) -> Operand {
        group.derive([factor, self.rest], formula!(|factor, rest| factor / (rest + 1.0)))
    }
}

/// `z = ln softmax(x)`.
#[derive(Clone, Copy)]
pub(crate) struct LogSoftmax;

impl Program<2> for LogSoftmax {
    #[inline(always)]
    fn run(self, lanes: &mut impl Passes, [x, z]: [Operand; 2]) {
        let softmax = Softmax::of(lanes, x);
        let log_sum = softmax.log_sum(lanes);
        lanes.map(
            z,
            [x, softmax.peak, log_sum],
            formula!(|x, peak, log_sum| below(x, peak) - log_sum),
        );
    }
}

#[inline(always)]
pub(crate) fn reciprocal(group: &mut impl Passes, sum: Operand) -> Operand {
    group.derive([sum], formula!(|sum| V::from(1.0) / sum))
}

/// `e^(x − peak)`.
#[inline(always)]
pub(crate) fn weight<V: Vector>(x: V, peak: V) -> V {
    exp_nonpositive(below(x, peak))
}

/// Beside a share above this, the others' part of the whole loses digits.
pub(crate) const CONFIDENT: f64 = 0.875;

/// Whether the peak has such a share of the `sum` of the exponentials.
#[inline(always)]
pub(crate) fn is_confident<V: Vector>(sum: V) -> V::Mask {
    sum.lt(1.0 / CONFIDENT)
}

/// `share·value`. What has no share takes no part, even if it is NaN or infinite.
#[inline(always)]
pub(crate) fn weighed<V: Vector>(share: V, value: V) -> V {
    share.eq(0.0).select(0.0, share * value)
}

/// `x − peak`. That of an infinite peak itself is 0, which gives each result its limit.
#[inline(always)]
pub(crate) fn below<V: Vector>(x: V, peak: V) -> V {
    x.eq(peak).select(0.0, x - peak)
}
