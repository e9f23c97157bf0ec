//! The softmax of a lane, in the form that keeps the small loss of a confident, right answer.

use nd4rs_loops::math::{exp_nonpositive, log1p};
use nd4rs_loops::{Fold, Group, Mask, Operand, Vector, formula};

/// The softmax of a logit `x` is `e^(x − peak) / (1 + rest)`.
#[derive(Clone, Copy)]
pub(super) struct Softmax {
    /// The largest logit.
    pub(super) peak: Operand,
    /// The sum of `e^(x − peak)` over all logits but one peak, whose 1 would round the others away.
    pub(super) rest: Operand,
}

impl Softmax {
    pub(super) fn of(group: &mut Group, x: Operand) -> Softmax {
        let peak = group.fold(Fold::Max, x);
        let below = formula!(|x, peak| x.eq(peak).select(0.0, exp_nonpositive(x - peak)));
        let below = group.reduce(Fold::Sum, [x, peak], below);
        let peaks =
            group.reduce(Fold::Sum, [x, peak], formula!(|x, peak| x.eq(peak).select(1.0, 0.0)));
        let rest = group.derive([below, peaks], formula!(|below, peaks| peaks - 1.0 + below));
        Softmax { peak, rest }
    }

    /// `ln(1 + rest)`.
    pub(super) fn log_sum(self, group: &mut Group) -> Operand {
        group.derive([self.rest], formula!(|rest| log1p(rest)))
    }

    /// `factor / (1 + rest)`.
    pub(super) fn divide(self, group: &mut Group, factor: Operand) -> Operand {
        group.derive([factor, self.rest], formula!(|factor, rest| factor / (rest + 1.0)))
    }
}

/// `x − peak`, which is 0 at an infinite peak too.
#[inline(always)]
pub(super) fn offset<V: Vector>(x: V, peak: V) -> V {
    x.eq(peak).select(0.0, x - peak)
}

/// `−ln softmax(x)`.
#[inline(always)]
pub(super) fn surprise<V: Vector>(x: V, peak: V, log_sum: V) -> V {
    log_sum - offset(x, peak)
}

/// `1 + rest` times the slope of a cross-entropy, `softmax(x)·mass − y`, where `mass` is the sum of
/// the labels. For a right answer the first two parts cancel exactly.
#[inline(always)]
pub(super) fn excess<V: Vector>(x: V, y: V, peak: V, rest: V, mass: V) -> V {
    exp_nonpositive(offset(x, peak)).mul_add(mass, -y) - y * rest
}
