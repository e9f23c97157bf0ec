//! Measures an op's slopes by central differences, and holds a gradient to them.

use std::ops::Range;

use nd4rs_array::{Array, DType, Element};

use crate::call::Call;
use crate::supervisor::{Outcome, Steps, require};

const STEP: f64 = 1e-5;
/// The step for outputs of narrower floats, which would round the other away.
const COARSE_STEP: f64 = 1.0 / 64.0;
/// The most probes of one input.
const PROBES: usize = 256;
/// The error allowed, as a share of the scale of the measured slope.
const TOLERANCE: f64 = 1e-6;
/// One-sided slopes that differ by more than this share are at a kink.
const KINK: f64 = 1e-3;

/// Holds a gradient to the differences, and returns the number at which the op is smooth.
///
/// No bound comes from `gradient`, or a wild value there would widen its own tolerance.
pub(crate) fn compare(gradient: &[f64], differences: &[Difference]) -> Outcome<usize> {
    let finite = differences.iter().filter(|difference| difference.slope.is_finite());
    // A slope near 0 has the rounding errors of the others that share its output.
    let singles = finite.clone().filter(|difference| difference.values.len() == 1);
    let mut sizes: Vec<_> = singles.map(|difference| difference.slope.abs()).collect();
    sizes.sort_by(f64::total_cmp);
    let median = sizes.get(sizes.len() / 2).copied().unwrap_or_default();

    let mut smooth = 0;
    for Difference { values, slope, gap } in finite {
        let declared: f64 = gradient[values.clone()].iter().sum();
        let scale = slope.abs().max(median).max(1.0);
        let is_smooth = *gap <= KINK * scale;
        require!(
            (declared - slope).abs() <= if is_smooth { TOLERANCE * scale } else { *gap },
            "the gradient over values {values:?} is {declared:?}, but the op's slope is {slope:?}"
        );
        smooth += usize::from(is_smooth);
    }
    Ok(smooth)
}

/// The values that each probe moves: evenly spaced ones alone, and those between them together.
fn probes(len: usize) -> impl Iterator<Item = Range<usize>> {
    let spacing = len.div_ceil(PROBES / 2).max(1);
    let pair = move |first: usize| [first..first + 1, first + 1..len.min(first + spacing)];
    (0..len).step_by(spacing).flat_map(pair).filter(|values| !values.is_empty())
}

/// A central difference, from moving some values of an input by the same step.
pub(crate) struct Difference {
    values: Range<usize>,
    slope: f64,
    /// How far apart the one-sided slopes are.
    gap: f64,
}

/// A call with its outputs, and their upstream gradients.
pub(crate) struct Probe<'a> {
    pub(crate) call: &'a Call,
    pub(crate) outputs: &'a [Array],
    pub(crate) upstream: &'a [Array],
}

impl Probe<'_> {
    pub(crate) fn differences(&self, input: usize, steps: &Steps) -> Outcome<Vec<Difference>> {
        let step = if self.is_coarse() { COARSE_STEP } else { STEP };
        let difference = |values| {
            steps.report_progress();
            let (rise, fall) =
                (self.slope(input, &values, step)?, self.slope(input, &values, -step)?);
            Ok(Difference { values, slope: (rise + fall) / 2.0, gap: (rise - fall).abs() })
        };
        probes(self.call.inputs[input].len()).map(difference).collect()
    }

    fn is_coarse(&self) -> bool {
        self.outputs.iter().all(|output| output.dtype() != DType::F64)
    }

    /// The one-sided slope of the outputs, weighted by their upstream gradients.
    fn slope(&self, input: usize, values: &Range<usize>, step: f64) -> Outcome<f64> {
        let mut moved = self.call.clone();
        for value in &mut moved.inputs[input].as_slice_mut::<f64>()?[values.clone()] {
            *value += step;
        }
        let mut change = 0.0;
        for ((after, before), weights) in moved.run()?.iter().zip(self.outputs).zip(self.upstream) {
            if after.dtype() == DType::F64 || (self.is_coarse() && after.dtype().is_float()) {
                let [after, before] =
                    [after, before].map(|output| output.view().scalars().map(f64::from_scalar));
                let weighted = after.zip(before).zip(weights.as_slice::<f64>()?);
                change += weighted
                    .map(|((after, before), weight)| (after - before) * weight)
                    .sum::<f64>();
            }
        }
        Ok(change / step)
    }
}
