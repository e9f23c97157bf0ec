//! Redoes the rare sum or product that has left the range of its type on the way to its result.

use nd4rs_array::DType;

use super::{Fold, Group, Operand, Passes};
use crate::math::{by_type, log};
use crate::strided::{Block, Extent, TILE};
use crate::{Factors, HEADROOM, Mask, Vector, formula};

impl Group<'_> {
    /// The `totals` of a fold of the array `x`, corrected.
    pub(crate) fn rescue(&mut self, fold: Fold, x: Operand, totals: Operand) -> Operand {
        let values = self.block(totals, &self.start);
        let is_normal = |total: f64| {
            if values.dtype() == DType::F32 {
                (total as f32).is_normal()
            } else {
                total.is_normal()
            }
        };
        match fold {
            Fold::Sum if self.any_in(values, |total| !total.is_finite()) => {
                let scaled = self.reduce(Fold::Sum, [x], formula!(|x| x * HEADROOM));
                self.derive(
                    [totals, scaled],
                    formula!(|total, scaled| total
                        .abs()
                        .lt(f64::INFINITY)
                        .select(total, scaled / HEADROOM)),
                )
            }
            Fold::Product if self.any_in(values, |total| !is_normal(total)) => {
                self.remultiply(x, totals);
                totals
            }
            _ => totals,
        }
    }

    /// Most long products do underflow, so the sum of the logarithms first tells which need no more work.
    fn remultiply(&mut self, x: Operand, totals: Operand) {
        let logarithms = self.reduce(Fold::Sum, [x], formula!(|x| log(x.abs())));
        let is_wrong = self.derive(
            [totals, logarithms],
            formula!(|total, logarithm| is_doubtful(total.abs(), logarithm)),
        );
        let [totals, is_wrong] = [totals, is_wrong].map(|slot| self.block(slot, &self.start));
        for lane in 0..self.width {
            match (totals.from(lane, 0), is_wrong.from(lane, 0)) {
                (total, is_wrong)
                    if total.dtype() == DType::F64 && is_wrong.get::<f64>() != 0.0 =>
                {
                    total.set(self.product(x, lane))
                }
                (total, is_wrong)
                    if total.dtype() == DType::F32 && is_wrong.get::<f32>() != 0.0 =>
                {
                    total.set(self.product(x, lane) as f32)
                }
                _ => {}
            }
        }
    }

    #[inline(never)]
    fn product(&self, x: Operand, lane: usize) -> f64 {
        let (mut values, mut factors) = ([0_f64; TILE], Factors::NONE);
        for chunk in
            (0..self.walk.segments).flat_map(|segment| self.walk.segment(self.start, segment))
        {
            let values = &mut values[..chunk.steps];
            // SAFETY: the block is not used after the copy.
            let run = unsafe { Block::over(values, DType::F64, 0) };
            self.block(x, &chunk.start).from(lane, 0).copy_to(
                self.walk.launch,
                run,
                Extent::row(chunk.steps),
            );
            factors = factors.with_all(values);
        }
        factors.value()
    }
}

/// 0 where a product of this `size` is normal, or out of range as its `logarithm` says it should be.
#[inline(always)]
fn is_doubtful<V: Vector>(size: V, logarithm: V) -> V {
    let [least, lowest, highest] = by_type::<V, _>(
        [f32::MIN_POSITIVE.into(), -110.0, 95.0],
        [f64::MIN_POSITIVE, -750.0, 715.0],
    );
    let is_right = (size.ge(least) & size.lt(f64::INFINITY))
        | (size.eq(0.0) & logarithm.lt(lowest))
        | (size.eq(f64::INFINITY) & logarithm.gt(highest))
        | logarithm.is_nan();
    is_right.select(0.0, 1.0)
}
