//! Redoes the rare sum or product that has left the range of its type on the way to its result.

use std::ops::ControlFlow;

use nd4rs_array::DType;

use super::{Fold, Group, Operand};
use crate::strided::{Block, Extent, TILE};
use crate::{Factors, power_of_two};

/// No sum of values that are scaled by this can overflow.
const HEADROOM: f64 = power_of_two(-64);

impl Group<'_> {
    /// Corrects the `totals` of a fold of the array `x`.
    pub(crate) fn rescue(&self, fold: Fold, x: Operand, totals: Operand) {
        let totals = self.block(totals, &self.start);
        let (least, most) = match totals.dtype() {
            DType::F32 => (f32::MIN_POSITIVE.into(), f32::MAX.into()),
            _ => (f64::MIN_POSITIVE, f64::MAX),
        };
        let range = match fold {
            Fold::Sum => 0.0..=most,
            Fold::Product => least..=most,
            Fold::Max | Fold::Min => return,
        };
        let is_suspect = |total: f64| !range.contains(&total.abs());
        if !self.any_in(totals, is_suspect) {
            return;
        }
        for lane in 0..self.width {
            match totals.from(lane, 0) {
                total if total.dtype() == DType::F64 && is_suspect(total.get()) => {
                    self.refold(fold, x, lane).inspect(|&value| total.set(value));
                }
                total if total.dtype() == DType::F32 && is_suspect(total.get::<f32>().into()) => {
                    self.refold(fold, x, lane).inspect(|&value| total.set(value as f32));
                }
                _ => {}
            }
        }
    }

    /// There is nothing to correct in a sum that has a value which is not finite.
    fn refold(&self, fold: Fold, x: Operand, lane: usize) -> Option<f64> {
        let (mut sum, mut factors) = (0.0, Factors::NONE);
        let outcome = self.for_each_run(x, lane, &mut |values| {
            match fold {
                Fold::Sum => sum += values.iter().map(|value| value * HEADROOM).sum::<f64>(),
                _ => factors = factors.with_all(values),
            }
            if sum.is_finite() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        outcome
            .continue_value()
            .map(|()| if fold == Fold::Sum { sum / HEADROOM } else { factors.value() })
    }

    #[inline(never)]
    fn for_each_run(
        &self,
        x: Operand,
        lane: usize,
        visit: &mut dyn FnMut(&[f64]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let mut values = [0_f64; TILE];
        for stretch in
            (0..self.walk.segments).flat_map(|segment| self.walk.segment(self.start, segment))
        {
            let values = &mut values[..stretch.steps];
            // SAFETY: the block is not used after the copy.
            let run = unsafe { Block::over(values, DType::F64, 0) };
            self.block(x, &stretch.start).from(lane, 0).copy_to(
                self.walk.launch,
                run,
                Extent::row(stretch.steps),
            );
            visit(values)?;
        }
        ControlFlow::Continue(())
    }
}
