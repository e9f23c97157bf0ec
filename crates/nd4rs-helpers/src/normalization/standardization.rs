//! The programs that standardise lanes, which layer, group and batch normalisation share.

use nd4rs_array::{InOut, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{
    Formula, Group, Lanes, Mask, Operand, Passes, Program, Vector, formula, formula_type,
};

use super::parameters::Affine;
use super::{require_epsilon, require_float_result};
use crate::elementwise::require_gradient;
use crate::moments::{Centre, Spread, rescued};
use crate::{Reduction, Result};

/// `(x − mean) / √(variance + epsilon)·gain + bias`, where the gain and the bias broadcast to `x`.
pub(super) struct Standardization {
    /// The shape of one value for each lane.
    pub(super) per_lane: Shape,
    /// So many [neighbouring lanes](Lanes::in_bundles) share their moments.
    pub(super) bundle: usize,
    pub(super) epsilon: f64,
}

impl Standardization {
    pub(super) fn along(x: SpecRef, axes: &[i64], epsilon: f64) -> Result<Self> {
        Ok(Standardization { per_lane: Reduction::new(x, axes)?.shape(true), bundle: 1, epsilon })
    }

    pub(super) fn forward(
        &self,
        launch: &LaunchContext,
        x_z: InOut,
        Affine { gamma: gain, beta: bias }: Affine<&View>,
    ) -> Result {
        let (mut lanes, count) = self.lanes(launch, &x_z)?;
        let ((x, z), gain, bias) = (lanes.in_out(x_z)?, lanes.input(gain)?, lanes.input(bias)?);
        lanes.run_fused([x, gain, bias, z], Normalize { count, epsilon: self.epsilon });
        Ok(())
    }

    /// [`forward`](Self::forward) where the gain and the bias are one value for each lane.
    pub(super) fn forward_by_channel(
        &self,
        launch: &LaunchContext,
        x_z: InOut,
        Affine { gamma: gain, beta: bias }: Affine<&View>,
    ) -> Result {
        let (mut lanes, count) = self.lanes(launch, &x_z)?;
        let ((x, z), affine) = (lanes.in_out(x_z)?, [lanes.input(gain)?, lanes.input(bias)?]);
        lanes.run(|group| {
            let spread = Spread::in_one_pass(group, x, count, self.epsilon);
            Standardizer::of(group, spread, self.epsilon).apply_to_channels(group, z, affine);
        });
        Ok(())
    }

    /// Writes `dx`, and those gradients that are wanted for the gain and the bias. They have one shape.
    pub(super) fn gradients(
        &self,
        launch: &LaunchContext,
        x: &View,
        gain: &View,
        g: &View,
        dx: &mut ViewMut,
        daffine: Affine<Option<ViewMut>>,
    ) -> Result {
        if daffine.gamma.is_none() && daffine.beta.is_none() {
            return self.backward(launch, x, gain, InOut::new(g, dx), None);
        }
        let dtype = formula_type([x.dtype(), gain.dtype(), g.dtype(), dx.dtype()]);
        let scratch = || launch.scratch(dtype, &self.per_lane);
        let mut moments = [scratch()?, scratch()?, scratch()?, scratch()?];
        let mut kept = moments.each_mut().map(|moment| moment.view_mut());
        self.backward(launch, x, gain, InOut::new(g, dx), Some(&mut kept))?;
        affine_gradients(launch, x, g, kept.each_ref().map(ViewMut::view), daffine)
    }

    /// The lanes, and the values that go into each mean.
    fn lanes<'l>(&self, launch: &'l LaunchContext, x_z: &InOut) -> Result<(Lanes<'l>, f64)> {
        require_float_result(x_z)?;
        require_epsilon(self.epsilon)?;
        let lanes = Lanes::new(launch, x_z.input_spec().shape(), &self.per_lane)?;
        let count = lanes.lane_len() as f64 * self.bundle as f64;
        Ok((lanes.in_bundles(self.bundle)?, count))
    }

    /// Writes `dx` alone. `kept` receives each lane's centre, scale and unit.
    pub(super) fn backward(
        &self,
        launch: &LaunchContext,
        x: &View,
        gain: &View,
        g_dx: InOut,
        kept: Option<&mut [ViewMut; 4]>,
    ) -> Result {
        require_gradient(&g_dx, x.shape())?;
        let (mut lanes, count) = self.lanes(launch, &g_dx)?;
        let (x, gain, (g, dx)) = (lanes.input(x)?, lanes.input(gain)?, lanes.in_out(g_dx)?);
        let gradient = Gradient { count, epsilon: self.epsilon };
        match kept {
            Some([mean, rest, scale, unit]) => {
                let [mean, rest, scale, unit] = [
                    lanes.output(mean)?,
                    lanes.output(rest)?,
                    lanes.output(scale)?,
                    lanes.output(unit)?,
                ];
                lanes.run_fused([x, g, gain, mean, rest, scale, unit, dx], gradient)
            }
            None => lanes.run(|group| {
                let spread = Spread::of(group, x, count, self.epsilon);
                gradient.write(group, spread, [g, gain, dx], None)
            }),
        }
        Ok(())
    }
}

/// Sums the gradients for the gain and the bias, given what was kept of each lane.
fn affine_gradients(
    launch: &LaunchContext,
    x: &View,
    g: &View,
    [mean, rest, scale, unit]: [View; 4],
    Affine { gamma: mut dgain, beta: mut dbias }: Affine<Option<ViewMut>>,
) -> Result {
    let Some(any) = dgain.as_ref().or(dbias.as_ref()) else { return Ok(()) };
    let mut channels = Lanes::new(launch, x.shape(), any.shape())?.in_one_pass();
    let [x, g, mean, rest, scale, unit] =
        [x, g, &mean, &rest, &scale, &unit].map(|view| channels.input(view));
    let inputs @ [_, g, ..] = [x?, g?, mean?, rest?, scale?, unit?];
    let dgain = dgain.as_mut().map(|view| channels.output(view)).transpose()?;
    let dbias = dbias.as_mut().map(|view| channels.output(view)).transpose()?;
    channels.run(|group| {
        let shares = formula!(|x, g, mean, rest, scale, unit| -> [V; 2] {
            [(x.mul_add(unit, -mean) - rest) * scale * g, g]
        });
        let [moment, sum] = group.sum_both(inputs, shares);
        dgain.inspect(|&dgain| group.copy(dgain, moment));
        if let Some(dbias) = dbias {
            let sum = rescued(group, g, sum);
            group.copy(dbias, sum);
        }
    });
    Ok(())
}

/// One over the root of `squares / count + epsilon`, or 0 where that is 0. The squares are in any `unit`.
#[inline(always)]
pub(super) fn inverse_deviation(
    group: &mut impl Passes,
    squares: Operand,
    unit: Option<Operand>,
    count: f64,
    epsilon: f64,
) -> Operand {
    #[inline(always)]
    fn inverse_root<V: Vector>(variance: V) -> V {
        variance.eq(0.0).select(0.0, V::from(1.0) / variance.sqrt())
    }
    match unit {
        None => group.derive(
            [squares],
            formula!([count, epsilon], |squares| inverse_root(squares / count + epsilon)),
        ),
        Some(unit) => group.derive(
            [squares, unit],
            formula!([count, epsilon], |squares, unit| inverse_root(
                squares / count + unit * epsilon * unit
            )),
        ),
    }
}

/// `(x − mean)·scale + shift`. As one type, it is compiled once for all that use it.
#[derive(Clone, Copy)]
pub(super) struct Rescale;

impl Formula<4> for Rescale {
    #[inline(always)]
    fn apply<V: Vector>(self, [x, mean, scale, shift]: [V; 4]) -> [V; 1] {
        [(x - mean).mul_add(scale, shift)]
    }
}

/// What standardising does to a lane.
#[derive(Clone, Copy)]
pub(super) struct Standardizer {
    centre: Centre,
    /// One over the deviation in the centre's units, or 0 where that is 0.
    scale: Operand,
}

impl Standardizer {
    #[inline(always)]
    pub(super) fn of(
        group: &mut impl Passes,
        Spread { centre, squares, .. }: Spread,
        epsilon: f64,
    ) -> Standardizer {
        let scale = inverse_deviation(group, squares, centre.unit, centre.count, epsilon);
        Standardizer { centre, scale }
    }

    /// [`apply`](Self::apply) where the gain and the bias are one value for each lane.
    pub(super) fn apply_to_channels(
        self,
        group: &mut Group,
        z: Operand,
        [gain, bias]: [Operand; 2],
    ) {
        let Standardizer { centre: Centre { x, mean, rest, .. }, scale } = self;
        let scale = group.derive([scale, gain], formula!(|scale, gain| scale * gain));
        let shift =
            group.derive([rest, scale, bias], formula!(|rest, scale, bias| bias - rest * scale));
        group.map_channels(z, [x, mean, scale, shift], Rescale);
    }

    #[inline(always)]
    fn apply(self, group: &mut impl Passes, z: Operand, [gain, bias]: [Operand; 2]) {
        let Standardizer { centre: Centre { x, mean, rest, .. }, scale } = self;
        let shift = group.derive([rest, scale], formula!(|rest, scale| -rest * scale));
        let result = formula!(|x, mean, scale, shift, gain, bias| {
            (x - mean).mul_add(scale, shift).mul_add(gain, bias)
        });
        group.map(z, [x, mean, scale, shift, gain, bias], result);
    }
}

#[derive(Clone, Copy)]
struct Normalize {
    count: f64,
    epsilon: f64,
}

impl Program<4> for Normalize {
    #[inline(always)]
    fn run(self, lanes: &mut impl Passes, [x, gain, bias, z]: [Operand; 4]) {
        let Normalize { count, epsilon } = self;
        let Some(spread) = Spread::unless_deferred(lanes, x, count, epsilon) else { return };
        Standardizer::of(lanes, spread, epsilon).apply(lanes, z, [gain, bias]);
    }
}

#[derive(Clone, Copy)]
struct Gradient {
    count: f64,
    epsilon: f64,
}

impl Program<8> for Gradient {
    const STORES: bool = true;

    #[inline(always)]
    fn run(self, lanes: &mut impl Passes, [x, g, gain, mean, rest, scale, unit, dx]: [Operand; 8]) {
        let Some(spread) = Spread::unless_deferred(lanes, x, self.count, self.epsilon) else {
            return;
        };
        self.write(lanes, spread, [g, gain, dx], Some([mean, rest, scale, unit]));
    }
}

impl Gradient {
    #[inline(always)]
    fn write(
        self,
        lanes: &mut impl Passes,
        spread: Spread,
        [g, gain, dx]: [Operand; 3],
        kept: Option<[Operand; 4]>,
    ) {
        let Gradient { count, epsilon } = self;
        let Standardizer { centre: Centre { x, mean, rest, unit, .. }, scale } =
            Standardizer::of(lanes, spread, epsilon);
        let unit = match unit {
            Some(unit) => unit,
            None => lanes.derive([scale], formula!(|_scale| V::from(1.0))),
        };
        if let Some(kept) = kept {
            lanes.store(kept[0], mean);
            lanes.store(kept[1], rest);
            lanes.store(kept[2], scale);
            lanes.store(kept[3], unit);
        }
        // With h = g·gain and the result y, the gradient is scale·(h − mean(h) − y·mean(hy)).
        let terms = formula!(|x, g, gain, mean| -> [V; 2] { [g * gain, (x - mean) * (g * gain)] });
        let [sum, moment] = lanes.sum_both([x, g, gain, mean], terms);
        let slope =
            formula!([count], |sum, moment, rest, scale| (moment - sum * rest) * scale * scale
                / count);
        let slope = lanes.derive([sum, moment, rest, scale], slope);
        let offset = lanes.derive(
            [sum, slope, rest],
            formula!([count], |sum, slope, rest| sum / count - slope * rest),
        );
        let scale = lanes.derive([scale, unit], formula!(|scale, unit| scale * unit));
        let share = formula!(|x, g, gain, mean, scale, slope, offset| {
            scale.eq(0.0).select(0.0, (g * gain - (x - mean).mul_add(slope, offset)) * scale)
        });
        lanes.map(dx, [x, g, gain, mean, scale, slope, offset], share);
    }
}
