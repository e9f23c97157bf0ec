//! The two gradients of batch normalisation.

use nd4rs_array::{Element, InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Formula, Group, Lanes, Operand, Passes, formula, work_type, zip_many};

use super::parameters::{Affine, Moments};
use crate::Result;
use crate::moments::rescued;

/// Where the moments of a batch normalisation came from.
#[derive(Debug)]
pub enum Statistics<'a> {
    /// They are inputs like the others. These are the gradients that are wanted for them.
    Given(Moments<Option<ViewMut<'a>>>),
    /// They are those of `x`.
    Own,
    /// They are those of `x` as training returns them, so the variance is bias-corrected. These are
    /// their upstream gradients.
    Returned(Moments<View<'a>>),
}

/// Checked operands. The parameters, and their gradients, are shaped to broadcast to `x`.
#[derive(Clone, Copy)]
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
        is_bias_corrected: bool,
        mut daffine: Affine<Option<ViewMut>>,
    ) -> Result {
        let Backward { x, mean, variance, gamma, epsilon } = self;
        let mut lanes = Lanes::new(launch, x.shape(), mean.shape())?;
        let count = lanes.lane_len() as f64;
        let bias = if is_bias_corrected && count > 1.0 { (count - 1.0) / count } else { 1.0 };
        let [x, mean, variance, gamma] =
            [lanes.input(x)?, lanes.input(mean)?, lanes.input(variance)?, lanes.input(gamma)?];
        let (g, dx) = lanes.in_out(g_dx)?;
        let dgamma = daffine.gamma.as_mut().map(|view| lanes.output(view)).transpose()?;
        let dbeta = daffine.beta.as_mut().map(|view| lanes.output(view)).transpose()?;
        lanes.run(|group| {
            let scale = group.derive([variance], inverse_root(bias, epsilon));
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

    /// Adds to `dx` what flows back from the mean and the bias-corrected variance themselves.
    pub(super) fn add_through_moments(
        self,
        launch: &LaunchContext,
        upstream: Moments<View>,
        dx: &mut ViewMut,
    ) -> Result {
        // As a rule they only feed running averages, which no loss reads.
        let is_zero = |g: &View| g.scalars().all(|value| f64::from_scalar(value) == 0.0);
        if dx.is_empty() || (is_zero(&upstream.mean) && is_zero(&upstream.variance)) {
            return Ok(());
        }
        let count = (dx.len() / self.mean.len()) as f64;
        let (of_mean, of_variance) = (count.recip(), 2.0 / (count - 1.0).max(1.0));
        let sum = formula!([of_mean, of_variance], |dx, x, mean, g_mean, g_variance| {
            dx + (x - mean).mul_add(g_variance * of_variance, g_mean * of_mean)
        });
        zip_many(
            launch,
            [InOut::in_place(dx)],
            [self.x, self.mean, &upstream.mean, &upstream.variance],
            sum,
        )
    }

    /// The moments are independent of `x`.
    pub(super) fn in_inference(
        self,
        launch: &LaunchContext,
        g_dx: InOut,
        dmoments: Moments<Option<ViewMut>>,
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
        zip_many(
            launch,
            [InOut::new(variance, &mut scale.view_mut())],
            [],
            inverse_root(1.0, epsilon),
        )?;
        let scale = scale.view();
        if [&dmoments.mean, &dmoments.variance, &daffine.gamma, &daffine.beta]
            .iter()
            .any(|output| output.is_some())
        {
            sum_channels(
                launch,
                [x, &g, mean, &scale],
                &mut sum.view_mut(),
                &mut moment.view_mut(),
            )?;
        }
        let (sum, moment) = (sum.view(), moment.view());

        // Each gradient is a total times three factors and a constant.
        let one = View::from_slice(&[1_f32], [])?;
        let gradients = [
            (dmoments.mean, &sum, [gamma, &scale, &one], -1.0),
            (dmoments.variance, &moment, [gamma, &scale, &scale], -0.5),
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

/// `1 / √(bias·variance + epsilon)`.
fn inverse_root(bias: f64, epsilon: f64) -> impl Formula<1> {
    formula!([bias, epsilon], |variance| V::from(1.0) / (variance * bias + epsilon).sqrt())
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
