//! Softmax and its logarithm.

use nd4rs_array::{InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::math::{lift, lifted_exp};
use nd4rs_loops::{Fold, Group, Lanes, Mask, Operand, Passes, Program, Vector, formula};

use super::require_float_result;
use crate::elementwise::require_gradient;
use crate::exponentials::{Exponentials, LogSoftmax, below, is_confident, reciprocal, weight};
use crate::{Reduction, Result};

/// `eˣ / Σeˣ` along `axis`. Equal infinities share equally, so a lane of `−∞` is uniform.
pub fn softmax(launch: &LaunchContext, x_z: InOut, axis: i64) -> Result {
    lanes_of(launch, x_z, axis).map(|(lanes, arrays)| lanes.run_fused(arrays, Softmax))
}

#[derive(Clone, Copy)]
struct Softmax;

impl Program<2> for Softmax {
    #[inline(always)]
    fn run(self, lanes: &mut impl Passes, [x, z]: [Operand; 2]) {
        if !lanes.holds(z) {
            return Exponentials::of(lanes, x).write_shares(lanes, z, x, None);
        }
        // The output keeps the exponentials, so they are taken only once.
        let peak = lanes.fold(Fold::Max, x);
        lanes.map(z, [x, peak], formula!(|x, peak| lifted_exp(below(x, peak))));
        let sum = lanes.fold(Fold::Sum, z);
        let scale = reciprocal(lanes, sum);
        lanes.map(z, [z, scale], formula!(|weight, scale| weight * scale));
    }
}

/// `y·(g − Σgy)`, where `y` is the [`softmax`] of `x`.
pub fn softmax_derivative(launch: &LaunchContext, x: &View, g_dx: InOut, axis: i64) -> Result {
    let is_in_place = g_dx.is_in_place();
    backward(launch, x, g_dx, axis, &|group, [x, g, dx]| match group.holds(dx) && !is_in_place {
        true => derive_through_output(group, [x, g, dx]),
        false => derive_from_logits(group, [x, g, dx]),
    })
}

/// `dx` keeps the exponentials, with 0 for a masked logit, so they are taken only once.
fn derive_through_output(group: &mut Group, [x, g, dx]: [Operand; 3]) {
    let peak = group.fold(Fold::Max, x);
    let lifted = formula!(|x, peak| is_masked(x, peak).select(0.0, lifted_exp(below(x, peak))));
    group.map(dx, [x, peak], lifted);
    let lifted_sum = group.fold(Fold::Sum, dx);
    let sum = group.derive([lifted_sum], formula!(|sum| sum / lift::<V>()));
    let (scale, base) =
        (reciprocal(group, lifted_sum), confident_slope(group, [x, g], Exponentials { peak, sum }));
    let term =
        formula!(|weight, g, scale, base| weight.eq(0.0).select(0.0, weight * scale * (g - base)));
    let mean = group.sum([dx, g, scale, base], term);
    let share = formula!(|weight, g, scale, base, mean| weight
        .eq(0.0)
        .select(0.0, weight * scale * (g - base - mean)));
    group.map(dx, [dx, g, scale, base, mean], share);
}

fn derive_from_logits(group: &mut Group, [x, g, dx]: [Operand; 3]) {
    let exponentials @ Exponentials { peak, sum } = Exponentials::of(group, x);
    let (scale, base) = (reciprocal(group, sum), confident_slope(group, [x, g], exponentials));
    let term = formula!(|x, g, peak, scale, base| shared(x, peak, scale, g - base));
    let mean = group.sum([x, g, peak, scale, base], term);
    let share = formula!(|x, g, peak, scale, base, mean| shared(x, peak, scale, g - base - mean));
    group.map(dx, [x, g, peak, scale, base, mean], share);
}

/// The `g` of each lane's confident logit, or 0. Counted from that, `g` does not cancel against its mean.
fn confident_slope(
    group: &mut Group,
    [x, g]: [Operand; 2],
    Exponentials { peak, sum }: Exponentials,
) -> Operand {
    match has_confident(group, sum) {
        true => group.sum(
            [x, g, peak, sum],
            formula!(|x, g, peak, sum| (x.eq(peak) & is_confident(sum)).select(g, 0.0)),
        ),
        false => group.derive([sum], formula!(|_sum| V::from(0.0))),
    }
}

fn has_confident(group: &mut Group, sum: Operand) -> bool {
    group.finds([sum], formula!(|sum| is_confident(sum).select(1.0, 0.0)))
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
        if !has_confident(group, sum) {
            let share = formula!(|x, g, peak, scale| g - weight(x, peak) * scale);
            return group.map(dx, [x, g, peak, scale], share);
        }
        // For a confident logit that would cancel, so its gradient comes from the others alone.
        let [rest, others] = group.sum_both(
            [x, g, peak],
            formula!(|x, g, peak| -> [V; 2] {
                [x.eq(peak).select(0.0, weight(x, peak)), x.eq(peak).select(0.0, g)]
            }),
        );
        let share = formula!(|x, g, peak, scale, sum, rest, others| {
            (x.eq(peak) & is_confident(sum))
                .select((g * rest - others) / sum, g - weight(x, peak) * scale)
        });
        group.map(dx, [x, g, peak, scale, sum, rest, others], share);
    })
}

/// A logit of `−∞` is a mask, and takes no part whatever its gradient.
#[inline(always)]
fn is_masked<V: Vector>(x: V, peak: V) -> V::Mask {
    below(x, peak).eq(f64::NEG_INFINITY)
}

/// `value` times the share of the logit `x`.
#[inline(always)]
fn shared<V: Vector>(x: V, peak: V, scale: V, value: V) -> V {
    is_masked(x, peak).select(0.0, weight(x, peak) * scale * value)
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
