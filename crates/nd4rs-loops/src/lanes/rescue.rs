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
                let scaled = self.sum([x], formula!(|x| x * HEADROOM));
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

    /// Most long products do underflow, so bounds first tell which need no more work: the power of
    /// the mean magnitude, which no product exceeds, and then the sum of the logarithms.
    fn remultiply(&mut self, x: Operand, totals: Operand) {
        let (sizes, count) = (self.sum([x], formula!(|x| x.abs())), self.walk.lane_len() as f64);
        let is_unproven = formula!([count], |total, sizes| {
            // The margin is far more than the sum can have lost.
            let most = log(sizes * (1.001 / count)) * count;
            is_doubtful(total.abs(), V::from(f64::NEG_INFINITY), most)
        });
        if !self.finds([totals, sizes], is_unproven) {
            return;
        }
        let logarithms = self.sum([x], formula!(|x| log(x.abs())));
        let is_wrong = self.derive(
            [totals, logarithms],
            formula!(|total, logarithm| is_doubtful(total.abs(), logarithm, logarithm)),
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
            let lane = self.block(x, &chunk.start).from(lane, 0);
            for (_, column, part) in Extent::row(chunk.steps).tiles(false) {
                let values = &mut values[..part.columns];
                // SAFETY: the block is not used after the copy.
                let run = unsafe { Block::over(values, DType::F64, 0) };
                lane.from(0, column).copy_to(self.walk.launch, run, part);
                factors = factors.with_all(values);
            }
        }
        factors.value()
    }
}

/// 0 where a product of this `size` is normal, or out of range as the bounds of its logarithm say it should be.
#[inline(always)]
fn is_doubtful<V: Vector>(size: V, least: V, most: V) -> V {
    let [normal, lowest, highest] = by_type::<V, _>(
        [f32::MIN_POSITIVE.into(), -110.0, 95.0],
        [f64::MIN_POSITIVE, -750.0, 715.0],
    );
    let is_right = (size.ge(normal) & size.lt(f64::INFINITY))
        | (size.eq(0.0) & most.lt(lowest))
        | (size.eq(f64::INFINITY) & least.gt(highest))
        | most.is_nan();
    is_right.select(0.0, 1.0)
}
