//! The two gradients of batch normalisation.

use nd4rs_array::{InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Group, Lanes, Operand, Passes, formula, work_type, zip_many};

use super::parameters::{Affine, Moments};
use crate::Result;
use crate::moments::rescued;

/// Checked operands. The parameters, and their gradients, are shaped to broadcast to `x`.
pub(super) struct Backward<'a> {
    pub(super) x: &'a View<'a>,
    pub(super) mean: &'a View<'a>,
    pub(super) variance: &'a View<'a>,
    pub(super) gamma: &'a View<'a>,
    pub(super) epsilon: f64,
}

impl Backward<'_> {
    /// The moments are functions of `x`.
    pub(super) fn in_training(
        self,
        launch: &LaunchContext,
        g_dx: InOut,
        mut daffine: Affine<Option<ViewMut>>,
    ) -> Result {
        let Backward { x, mean, variance, gamma, epsilon } = self;
        let mut lanes = Lanes::new(launch, x.shape(), mean.shape())?;
        let count = lanes.lane_len() as f64;
        let [x, mean, variance, gamma] =
            [lanes.input(x)?, lanes.input(mean)?, lanes.input(variance)?, lanes.input(gamma)?];
        let (g, dx) = lanes.in_out(g_dx)?;
        let dgamma = daffine.gamma.as_mut().map(|view| lanes.output(view)).transpose()?;
        let dbeta = daffine.beta.as_mut().map(|view| lanes.output(view)).transpose()?;
        lanes.run(|group| {
            let scale = group.derive(
                [variance],
                formula!([epsilon], |variance| V::from(1.0) / (variance + epsilon).sqrt()),
            );
            let [sum, drift, moment] = totals(group, [x, g, mean, scale]);
            for (output, total) in [(dgamma, moment), (dbeta, sum)] {
                output.inspect(|&output| group.copy(output, total));
            }
            let slope = group
                .derive([moment, scale], formula!([count], |moment, scale| moment * scale / count));
            let offset = group.derive(
                [sum, slope, drift],
                formula!([count], |sum, slope, drift| (sum - slope * drift) / count),
            );
            let gain = group.derive([scale, gamma], formula!(|scale, gamma| scale * gamma));
            let share = formula!(|x, g, mean, gain, slope, offset| {
                (g - (x - mean).mul_add(slope, offset)) * gain
            });
            group.map(dx, [x, g, mean, gain, slope, offset], share);
        });
        Ok(())
    }

    /// The moments are independent of `x`.
    pub(super) fn in_inference(
        self,
        launch: &LaunchContext,
        g_dx: InOut,
        dmoments: Moments<ViewMut>,
        daffine: Affine<Option<ViewMut>>,
    ) -> Result {
        let Backward { x, mean, variance, gamma, epsilon } = self;
        let (g, shape) = (g_dx.input(), mean.shape());
        let dtype = work_type([x, mean, variance, gamma, &g].map(View::dtype));
        let [mut scale, mut sum, mut moment] = [
            launch.scratch(dtype, shape)?,
            launch.scratch(dtype, shape)?,
            launch.scratch(dtype, shape)?,
        ];
        let inverse_root =
            formula!([epsilon], |variance| V::from(1.0) / (variance + epsilon).sqrt());
        zip_many(launch, [InOut::new(variance, &mut scale.view_mut())], [], inverse_root)?;
        let scale = scale.view();
        sum_channels(launch, [x, &g, mean, &scale], &mut sum.view_mut(), &mut moment.view_mut())?;
        let (sum, moment) = (sum.view(), moment.view());

        // Each gradient is a total times three factors and a constant.
        let one = View::from_slice(&[1_f32], [])?;
        let gradients = [
            (Some(dmoments.mean), &sum, [gamma, &scale, &one], -1.0),
            (Some(dmoments.variance), &moment, [gamma, &scale, &scale], -0.5),
            (daffine.gamma, &moment, [&one; 3], 1.0),
            (daffine.beta, &sum, [&one; 3], 1.0),
        ];
        for (output, total, factors, constant) in gradients {
            let Some(mut output) = output else { continue };
            let product = formula!([constant], |total, a, b, c| total * constant * a * b * c);
            zip_many(launch, [InOut::new(total, &mut output)], factors, product)?;
        }
        zip_many(launch, [g_dx], [&scale, gamma], formula!(|g, scale, gamma| g * scale * gamma))
    }
}

/// The sums of `g`, of `x − mean`, and of `g` times the standardised `x`.
fn totals(group: &mut Group, [x, g, mean, scale]: [Operand; 4]) -> [Operand; 3] {
    let terms = formula!(|x, g, mean, scale| -> [V; 3] { [g, x - mean, (x - mean) * scale * g] });
    let [sum, drift, moment] = group.sums([x, g, mean, scale], terms);
    [rescued(group, g, sum), drift, moment]
}

/// Writes the first and the last of the [`totals`].
fn sum_channels(
    launch: &LaunchContext,
    [x, g, mean, scale]: [&View; 4],
    sum: &mut ViewMut,
    moment: &mut ViewMut,
) -> Result {
    let mut lanes = Lanes::new(launch, x.shape(), mean.shape())?;
    let inputs = [lanes.input(x)?, lanes.input(g)?, lanes.input(mean)?, lanes.input(scale)?];
    let (sums, moments) = (lanes.output(sum)?, lanes.output(moment)?);
    lanes.run(|group| {
        let [sum, _, moment] = totals(group, inputs);
        group.copy(sums, sum);
        group.copy(moments, moment);
    });
    Ok(())
}
