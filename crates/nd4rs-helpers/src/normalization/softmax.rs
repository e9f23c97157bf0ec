//! Softmax and its logarithm.

use nd4rs_array::{DType, InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::lifted_exp;
use nd4rs_loops::{
    Fold, Group, Lanes, Mask, Operand, Passes, Program, Vector, formula, formula_type,
};

use super::require_float_result;
use crate::elementwise::require_gradient;
use crate::exponentials::{Exponentials, LogSoftmax, below, is_confident, reciprocal, weight};
use crate::{Reduction, Result};

/// `eˣ / Σeˣ` along `axis`. Equal infinities share equally, so a lane of `−∞` is uniform.
pub fn softmax(launch: &LaunchContext, x_z: InOut, axis: i64) -> Result {
    let types: [DType; 2] = [x_z.input_spec().dtype(), x_z.output_spec().dtype()];
    let (lanes, [x, z]) = lanes_of(launch, x_z, axis)?;
    match types[1] == formula_type(types) {
        true => lanes.run_fused([x, z], ThroughOutput),
        false => lanes.run(|group| Exponentials::of(group, x).write_shares(group, z, x, None)),
    }
    Ok(())
}

/// The softmax for an output that can hold the exponentials unrounded, so they are taken only once.
#[derive(Clone, Copy)]
struct ThroughOutput;

impl Program<2> for ThroughOutput {
    #[inline(always)]
    fn run(self, lanes: &mut impl Passes, [x, z]: [Operand; 2]) {
        let peak = lanes.fold(Fold::Max, x);
        lanes.map(z, [x, peak], formula!(|x, peak| lifted_exp(below(x, peak))));
        let sum = lanes.fold(Fold::Sum, z);
        let scale = reciprocal(lanes, sum);
        lanes.map(z, [z, scale], formula!(|weight, scale| weight * scale));
    }
}

/// `y·(g − Σgy)`, where `y` is the [`softmax`] of `x`.
pub fn softmax_derivative(launch: &LaunchContext, x: &View, g_dx: InOut, axis: i64) -> Result {
    backward(launch, x, g_dx, axis, &|group, [x, g, dx]| {
        let Exponentials { peak, sum } = Exponentials::of(group, x);
        let scale = reciprocal(group, sum);
        // Counted from that of a confident logit, `g` does not cancel against its mean.
        let base = match group.finds([sum], formula!(|sum| is_confident(sum).select(1.0, 0.0))) {
            true => group.reduce(
                Fold::Sum,
                [x, g, peak, sum],
                formula!(|x, g, peak, sum| (x.eq(peak) & is_confident(sum)).select(g, 0.0)),
            ),
            false => group.derive([sum], formula!(|_sum| V::from(0.0))),
        };
        let term = formula!(|x, g, peak, scale, base| shared(x, peak, scale, g - base));
        let mean = group.reduce(Fold::Sum, [x, g, peak, scale, base], term);
        let share =
            formula!(|x, g, peak, scale, base, mean| shared(x, peak, scale, g - base - mean));
        group.map(dx, [x, g, peak, scale, base, mean], share);
    })
}

/// `x − ln Σeˣ` along `axis`.
pub fn log_softmax(launch: &LaunchContext, x_z: InOut, axis: i64) -> Result {
    lanes_of(launch, x_z, axis).map(|(lanes, arrays)| lanes.run_fused(arrays, LogSoftmax))
}

/// `g − y·Σg`, where `y` is the [`softmax`] of `x`.
pub fn log_softmax_derivative(launch: &LaunchContext, x: &View, g_dx: InOut, axis: i64) -> Result {
    backward(launch, x, g_dx, axis, &|group, [x, g, dx]| {
        let Exponentials { peak, sum } = Exponentials::of(group, x);
        let total = group.fold(Fold::Sum, g);
        let scale = group.derive([total, sum], formula!(|total, sum| total / sum));
        if !group.finds([sum], formula!(|sum| is_confident(sum).select(1.0, 0.0))) {
            let share = formula!(|x, g, peak, scale| g - weight(x, peak) * scale);
            return group.map(dx, [x, g, peak, scale], share);
        }
        // For a confident logit that would cancel, so its gradient comes from the others alone.
        let rest = group.reduce(
            Fold::Sum,
            [x, peak],
            formula!(|x, peak| x.eq(peak).select(0.0, weight(x, peak))),
        );
        let others =
            group.reduce(Fold::Sum, [x, g, peak], formula!(|x, g, peak| x.eq(peak).select(0.0, g)));
        let share = formula!(|x, g, peak, scale, sum, rest, others| {
            (x.eq(peak) & is_confident(sum))
                .select((g * rest - others) / sum, g - weight(x, peak) * scale)
        });
        group.map(dx, [x, g, peak, scale, sum, rest, others], share);
    })
}

/// `value` times the share of the logit `x`. One of `−∞` is a mask, and takes no part whatever the value.
#[inline(always)]
fn shared<V: Vector>(x: V, peak: V, scale: V, value: V) -> V {
    below(x, peak).eq(f64::NEG_INFINITY).select(0.0, weight(x, peak) * scale * value)
}

fn lanes_of<'a>(
    launch: &'a LaunchContext,
    x_z: InOut<'a>,
    axis: i64,
) -> Result<(Lanes<'a>, [Operand; 2])> {
    require_float_result(&x_z)?;
    let mut lanes = Reduction::new(x_z.input_spec(), &[axis])?.lanes(launch)?;
    let arrays = lanes.in_out(x_z)?;
    Ok((lanes, arrays.into()))
}

fn backward(
    launch: &LaunchContext,
    x: &View,
    g_dx: InOut,
    axis: i64,
    program: &(dyn Fn(&mut Group, [Operand; 3]) + Sync),
) -> Result {
    require_gradient(&g_dx, x.shape())?;
    require_float_result(&g_dx)?;
    let mut lanes = Reduction::new(x.spec(), &[axis])?.lanes(launch)?;
    let (x, (g, dx)) = (lanes.input(x)?, lanes.in_out(g_dx)?);
    lanes.run(|group| program(group, [x, g, dx]));
    Ok(())
}
