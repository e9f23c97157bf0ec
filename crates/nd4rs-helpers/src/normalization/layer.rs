//! Standardisation along axes, with or without a gain and a bias.

use nd4rs_array::{InOut, Shape, SpecRef, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Lanes, Mask, Operand, Passes, Program, Vector, formula, formula_type};

use super::parameters::{Affine, LayerNormGradients};
use super::{require_epsilon, require_float_result, shape_along};
use crate::elementwise::require_gradient;
use crate::moments::{Centre, Spread, from_first, rescued};
use crate::reshaped::Reshaped;
use crate::{Reduction, Result};

/// `(x − mean) / √(variance + epsilon)` along `axes`, or along all if there are none.
///
/// A constant lane gives exactly 0.
pub fn standardize(launch: &LaunchContext, x_z: InOut, axes: &[i64], epsilon: f64) -> Result {
    let [gain, bias] = [View::from_slice(&[1_f32], [])?, View::from_slice(&[0_f32], [])?];
    let reduction = Reduction::new(x_z.input_spec(), axes)?;
    let (x, mut z) = x_z.into_views();
    let x = x.map(|x| from_first(launch, &reduction, &x)).transpose()?;
    let x = x.as_ref().map(Reshaped::view);
    let x_z = match &x {
        Some(x) => InOut::new(x, &mut z),
        None => InOut::in_place(&mut z),
    };
    forward(launch, x_z, Affine { gamma: &gain, beta: &bias }, axes, epsilon)
}

/// The gradient of [`standardize`]. That of a constant lane is 0 if `epsilon` is.
pub fn standardize_derivative(
    launch: &LaunchContext,
    x: &View,
    g_dx: InOut,
    axes: &[i64],
    epsilon: f64,
) -> Result {
    let gain = View::from_slice(&[1_f32], [])?;
    let x = from_first(launch, &Reduction::new(x.spec(), axes)?, x)?;
    backward(launch, &x.view(), &gain, g_dx, None, axes, epsilon)
}

/// [`standardize`], then a gain and a bias for each channel, in one pass over memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayerNorm<'a> {
    axes: &'a [i64],
    channel_axis: i64,
    epsilon: f64,
}

impl<'a> LayerNorm<'a> {
    /// Standardises along `axes`. The gain and the bias are vectors along `channel_axis`.
    pub const fn new(axes: &'a [i64], channel_axis: i64, epsilon: f64) -> Self {
        LayerNorm { axes, channel_axis, epsilon }
    }

    /// Checks the operands, and gives the shape in which the gain and the bias broadcast to `x`.
    pub fn parameter_shape(
        self,
        x: SpecRef,
        gain: SpecRef,
        bias: Option<SpecRef>,
    ) -> Result<Shape> {
        require_epsilon(self.epsilon)?;
        Reduction::new(x, self.axes)?;
        let shape = shape_along(x, &[self.channel_axis])?;
        let channels = [shape.iter().product()];
        gain.require_shape("gain", &channels)?;
        bias.map_or(Ok(()), |bias| bias.require_shape("bias", &channels))?;
        Ok(shape)
    }

    /// Writes the normalised `x`.
    pub fn forward(
        self,
        launch: &LaunchContext,
        x_z: InOut,
        gain: &View,
        bias: Option<&View>,
    ) -> Result {
        let shape = self.parameter_shape(x_z.input_spec(), gain.spec(), bias.map(View::spec))?;
        let bias = bias.map_or(View::from_slice(&[0_f32], []), |bias| bias.reshape(&shape))?;
        forward(
            launch,
            x_z,
            Affine { gamma: &gain.reshape(&shape)?, beta: &bias },
            self.axes,
            self.epsilon,
        )
    }

    /// Writes the gradients for `x`, the gain and the bias, given the gradient `g` of the result.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        x: &View,
        gain: &View,
        g: &View,
        LayerNormGradients { dx, dgain, dbias }: LayerNormGradients<&mut ViewMut>,
    ) -> Result {
        let shape =
            self.parameter_shape(x.spec(), gain.spec(), dbias.as_ref().map(|dbias| dbias.spec()))?;
        dgain.spec().require_shape("dgain", gain.shape())?;
        dgain.spec().require_type("dgain", TypeSet::FLOATS)?;
        let per_lane = Reduction::new(x.spec(), self.axes)?.shape(true);
        let scratch = || {
            launch
                .scratch(formula_type([x.dtype(), gain.dtype(), g.dtype(), dx.dtype()]), &per_lane)
        };
        let mut moments = [scratch()?, scratch()?, scratch()?, scratch()?];

        let mut kept = moments.each_mut().map(|moment| moment.view_mut());
        backward(
            launch,
            x,
            &gain.reshape(&shape)?,
            InOut::new(g, dx),
            Some(&mut kept),
            self.axes,
            self.epsilon,
        )?;
        let [mean, rest, scale, unit] = kept.each_ref().map(ViewMut::view);
        let mut dgain = dgain.view_mut().reshape(&shape)?;
        let mut dbias = dbias.map(|dbias| dbias.view_mut().reshape(&shape)).transpose()?;

        let mut channels = Lanes::new(launch, x.shape(), &shape)?.in_one_pass();
        let [x, g, mean, rest, scale, unit] =
            [x, g, &mean, &rest, &scale, &unit].map(|view| channels.input(view));
        let inputs @ [_, g, ..] = [x?, g?, mean?, rest?, scale?, unit?];
        let dgain = channels.output(&mut dgain)?;
        let dbias = dbias.as_mut().map(|view| channels.output(view)).transpose()?;
        channels.run(|group| {
            let shares = formula!(|x, g, mean, rest, scale, unit| -> [V; 2] {
                [(x.mul_add(unit, -mean) - rest) * scale * g, g]
            });
            let [moment, sum] = group.sum_both(inputs, shares);
            group.copy(dgain, moment);
            if let Some(dbias) = dbias {
                let sum = rescued(group, g, sum);
                group.copy(dbias, sum);
            }
        });
        Ok(())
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
        #[inline(always)]
        fn inverse_root<V: Vector>(variance: V) -> V {
            variance.eq(0.0).select(0.0, V::from(1.0) / variance.sqrt())
        }
        let count = centre.count;
        let scale = match centre.unit {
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
        };
        Standardizer { centre, scale }
    }

    #[inline(always)]
    pub(super) fn apply(self, group: &mut impl Passes, z: Operand, [gain, bias]: [Operand; 2]) {
        let Standardizer { centre: Centre { x, mean, rest, .. }, scale } = self;
        let shift = group.derive([rest, scale], formula!(|rest, scale| -rest * scale));
        let result = formula!(|x, mean, scale, shift, gain, bias| {
            (x - mean).mul_add(scale, shift).mul_add(gain, bias)
        });
        group.map(z, [x, mean, scale, shift, gain, bias], result);
    }
}

fn lanes_of<'a>(
    launch: &'a LaunchContext,
    x_z: &InOut,
    axes: &[i64],
    epsilon: f64,
) -> Result<(Lanes<'a>, f64)> {
    require_float_result(x_z)?;
    require_epsilon(epsilon)?;
    let reduction = Reduction::new(x_z.input_spec(), axes)?;
    Ok((reduction.lanes(launch)?, reduction.count() as f64))
}

fn forward(
    launch: &LaunchContext,
    x_z: InOut,
    Affine { gamma: gain, beta: bias }: Affine<&View>,
    axes: &[i64],
    epsilon: f64,
) -> Result {
    let (mut lanes, count) = lanes_of(launch, &x_z, axes, epsilon)?;
    let ((x, z), gain, bias) = (lanes.in_out(x_z)?, lanes.input(gain)?, lanes.input(bias)?);
    lanes.run_fused([x, gain, bias, z], Normalize { count, epsilon });
    Ok(())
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

/// `kept` receives each lane's centre, scale and unit.
fn backward(
    launch: &LaunchContext,
    x: &View,
    gain: &View,
    g_dx: InOut,
    kept: Option<&mut [ViewMut; 4]>,
    axes: &[i64],
    epsilon: f64,
) -> Result {
    require_gradient(&g_dx, x.shape())?;
    let (mut lanes, count) = lanes_of(launch, &g_dx, axes, epsilon)?;
    let (x, gain, (g, dx)) = (lanes.input(x)?, lanes.input(gain)?, lanes.in_out(g_dx)?);
    let gradient = Gradient { count, epsilon };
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
            let spread = Spread::of(group, x, count, epsilon);
            gradient.write(group, spread, [g, gain, dx], None)
        }),
    }
    Ok(())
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
