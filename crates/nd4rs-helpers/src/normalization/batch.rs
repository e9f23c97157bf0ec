//! Normalisation of each channel over a batch.

use nd4rs_array::{InOut, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Lanes, Passes, fold, formula, reduce, work_type, zip_many};

use super::layer::Standard;
use super::{require_epsilon, require_float_result, shape_along};
use crate::Result;
use crate::elementwise::require_gradient;
use crate::moments::Spread;

/// `(x − mean) / √(variance + epsilon) · gamma + beta`, with parameters that are given.
///
/// Each parameter has the lengths of `x` along the channel axes. For several such axes it has the
/// rank of `x`, with 1 for each other axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BatchNorm<'a> {
    channel_axes: &'a [i64],
    epsilon: f64,
}

impl<'a> BatchNorm<'a> {
    /// With no `channel_axes`, the last axis is the one.
    pub const fn new(channel_axes: &'a [i64], epsilon: f64) -> Self {
        BatchNorm {
            channel_axes: if channel_axes.is_empty() { &[-1] } else { channel_axes },
            epsilon,
        }
    }

    /// Checks named parameters, and gives the shape in which they broadcast to `x`.
    pub fn parameter_shape<'s>(
        self,
        x: SpecRef,
        parameters: impl IntoIterator<Item = (&'s str, Option<SpecRef<'s>>)>,
    ) -> Result<Shape> {
        require_epsilon(self.epsilon)?;
        let shape = shape_along(x, self.channel_axes)?;
        let vector = [shape.iter().product()];
        for (name, parameter) in parameters {
            let expected = if self.channel_axes.len() == 1 { &vector[..] } else { &shape };
            parameter.map_or(Ok(()), |parameter| parameter.require_shape(name, expected))?;
        }
        Ok(shape)
    }

    /// Writes the normalised `x`. Without them, `gamma` is 1 and `beta` is 0.
    pub fn forward(
        self,
        launch: &LaunchContext,
        x_z: InOut,
        [mean, variance]: [&View; 2],
        [gamma, beta]: [Option<&View>; 2],
    ) -> Result {
        require_float_result(&x_z)?;
        let named =
            [("mean", Some(mean)), ("variance", Some(variance)), ("gamma", gamma), ("beta", beta)];
        let shape = self.parameter_shape(
            x_z.input_spec(),
            named.map(|(name, view)| (name, view.map(View::spec))),
        )?;
        let (gamma, beta) =
            (or_constant(gamma, &shape, &[1.0])?, or_constant(beta, &shape, &[0.0])?);
        let types =
            [x_z.input_spec().dtype(), x_z.output_spec().dtype(), variance.dtype(), gamma.dtype()];
        let (mut scale, epsilon) = (launch.scratch(work_type(types), &shape)?, self.epsilon);
        let per_channel =
            formula!([epsilon], |variance, gamma| gamma / (variance + epsilon).sqrt());
        zip_many(
            launch,
            [InOut::new(&variance.reshape(&shape)?, &mut scale.view_mut())],
            [&gamma],
            per_channel,
        )?;
        let result = formula!(|x, mean, scale, beta| (x - mean).mul_add(scale, beta));
        zip_many(launch, [x_z], [&mean.reshape(&shape)?, &scale.view(), &beta], result)
    }

    /// Writes the gradients for `x`, `gamma` and `beta`, given the gradient `g` of the result.
    ///
    /// It takes the mean and the variance to be those of `x` itself, so the gradient for `x` includes
    /// what flows through them.
    pub fn backward(
        self,
        launch: &LaunchContext,
        [x, mean, variance]: [&View; 3],
        gamma: Option<&View>,
        g_dx: InOut,
        [dgamma, dbeta]: [Option<&mut ViewMut>; 2],
    ) -> Result {
        require_gradient(&g_dx, x.shape())?;
        require_float_result(&g_dx)?;
        let inputs = [("mean", Some(mean)), ("variance", Some(variance)), ("gamma", gamma)]
            .map(|(name, view)| (name, view.map(View::spec)));
        let outputs = [("dgamma", &dgamma), ("dbeta", &dbeta)]
            .map(|(name, view)| (name, view.as_ref().map(|view| view.spec())));
        let shape = self.parameter_shape(x.spec(), inputs.into_iter().chain(outputs))?;
        let (mean, variance, gamma) =
            (mean.reshape(&shape)?, variance.reshape(&shape)?, or_constant(gamma, &shape, &[1.0])?);
        let [dgamma, dbeta] = [dgamma, dbeta]
            .map(|view| view.map(|view| view.view_mut().reshape(&shape)).transpose());
        let (mut dgamma, mut dbeta) = (dgamma?, dbeta?);

        let mut lanes = Lanes::new(launch, x.shape(), &shape)?;
        let (count, epsilon) = (lanes.lane_len() as f64, self.epsilon);
        let [x, mean, variance, gamma] =
            [lanes.input(x)?, lanes.input(&mean)?, lanes.input(&variance)?, lanes.input(&gamma)?];
        let (g, dx) = lanes.in_out(g_dx)?;
        let dgamma = dgamma.as_mut().map(|view| lanes.output(view)).transpose()?;
        let dbeta = dbeta.as_mut().map(|view| lanes.output(view)).transpose()?;
        lanes.run(|group| {
            let scale = group.derive(
                [variance],
                formula!([epsilon], |variance| V::from(1.0) / (variance + epsilon).sqrt()),
            );
            let sum = group.fold(Fold::Sum, g);
            let drift = group.reduce(Fold::Sum, [x, mean], formula!(|x, mean| x - mean));
            let moment = group.reduce(
                Fold::Sum,
                [x, g, mean, scale],
                formula!(|x, g, mean, scale| (x - mean) * scale * g),
            );
            for (output, total) in [(dgamma, moment), (dbeta, sum)] {
                output.inspect(|&output| group.copy(output, total));
            }
            let slope = group
                .derive([moment, scale], formula!([count], |moment, scale| moment * scale / count));
            let offset = group.derive(
                [sum, slope, drift],
                formula!([count], |sum, slope, drift| (sum - slope * drift) / count),
            );
            let share = formula!(|x, g, mean, scale, gamma, slope, offset| {
                (g - (x - mean).mul_add(slope, offset)) * scale * gamma
            });
            group.map(dx, [x, g, mean, scale, gamma, slope, offset], share);
        });
        Ok(())
    }

    /// Writes the derivatives of [`forward`](Self::forward), for which the mean and the variance are
    /// inputs like the others.
    #[doc(hidden)]
    pub fn backward_of_inference(
        self,
        launch: &LaunchContext,
        [x, mean, variance]: [&View; 3],
        gamma: Option<&View>,
        g_dx: InOut,
        [dmean, dvariance]: [&mut ViewMut; 2],
        [dgamma, dbeta]: [Option<&mut ViewMut>; 2],
    ) -> Result {
        require_gradient(&g_dx, x.shape())?;
        require_float_result(&g_dx)?;
        let outputs = [
            Some(dmean.view_mut()),
            Some(dvariance.view_mut()),
            dgamma.map(ViewMut::view_mut),
            dbeta.map(ViewMut::view_mut),
        ];
        let inputs = [("mean", Some(mean)), ("variance", Some(variance)), ("gamma", gamma)]
            .map(|(name, view)| (name, view.map(View::spec)));
        let named = outputs.each_ref().map(|view| ("a gradient", view.as_ref().map(ViewMut::spec)));
        let shape = self.parameter_shape(x.spec(), inputs.into_iter().chain(named))?;
        let (mean, variance, gamma) =
            (mean.reshape(&shape)?, variance.reshape(&shape)?, or_constant(gamma, &shape, &[1.0])?);

        let (g, epsilon) = (g_dx.input(), self.epsilon);
        let dtype = work_type([x, &mean, &variance, &gamma, &g].map(View::dtype));
        let [mut scale, mut sum, mut moment] = [
            launch.scratch(dtype, &shape)?,
            launch.scratch(dtype, &shape)?,
            launch.scratch(dtype, &shape)?,
        ];
        let inverse_root =
            formula!([epsilon], |variance| V::from(1.0) / (variance + epsilon).sqrt());
        zip_many(launch, [InOut::new(&variance, &mut scale.view_mut())], [], inverse_root)?;
        let scale = scale.view();
        fold(launch, Fold::Sum, &g, &mut sum.view_mut())?;
        let term = formula!(|x, g, mean, scale| (x - mean) * scale * g);
        reduce(launch, Fold::Sum, [x, &g, &mean, &scale], &mut moment.view_mut(), term)?;
        let (sum, moment) = (sum.view(), moment.view());

        // For the mean, the variance, `gamma` and `beta`: a total, its factors, and a constant.
        let one = View::from_slice(&[1_f32], [])?;
        let shares = [
            (&sum, [&gamma, &scale, &one], -1.0),
            (&moment, [&gamma, &scale, &scale], -0.5),
            (&moment, [&one; 3], 1.0),
            (&sum, [&one; 3], 1.0),
        ];
        for (output, (total, factors, constant)) in outputs.into_iter().zip(shares) {
            let Some(output) = output else { continue };
            let product = formula!([constant], |total, a, b, c| total * constant * a * b * c);
            zip_many(launch, [InOut::new(total, &mut output.reshape(&shape)?)], factors, product)?;
        }
        zip_many(launch, [g_dx], [&scale, &gamma], formula!(|g, scale, gamma| g * scale * gamma))
    }
}

/// Normalises each channel by the batch's own mean and variance, and writes those too.
///
/// The variance that it writes is bias-corrected. The parameters are vectors along `channel_axis`.
pub fn normalize_batch(
    launch: &LaunchContext,
    x_z: InOut,
    [gamma, beta]: [&View; 2],
    channel_axis: i64,
    epsilon: f64,
    [mean, variance]: [&mut ViewMut; 2],
) -> Result {
    require_float_result(&x_z)?;
    let named = [
        ("gamma", gamma.spec()),
        ("beta", beta.spec()),
        ("mean", mean.spec()),
        ("variance", variance.spec()),
    ];
    let shape = BatchNorm::new(&[channel_axis], epsilon)
        .parameter_shape(x_z.input_spec(), named.map(|(name, spec)| (name, Some(spec))))?;
    let (gamma, beta) = (gamma.reshape(&shape)?, beta.reshape(&shape)?);
    let (mut mean, mut variance) =
        (mean.view_mut().reshape(&shape)?, variance.view_mut().reshape(&shape)?);

    let mut lanes = Lanes::new(launch, x_z.input_spec().shape(), &shape)?;
    let count = lanes.lane_len() as f64;
    let ((x, z), gamma, beta) = (lanes.in_out(x_z)?, lanes.input(&gamma)?, lanes.input(&beta)?);
    let (mean, variance) = (lanes.output(&mut mean)?, lanes.output(&mut variance)?);
    lanes.run(|group| {
        let spread = Spread::of(group, x, count, epsilon);
        let own_mean = spread.centre.unscaled(group, spread.centre.mean);
        group.copy(mean, own_mean);
        let corrected = spread.variance(group, if count > 1.0 { count - 1.0 } else { count });
        group.copy(variance, corrected);
        Standard::of(group, spread, epsilon).apply(group, z, [gamma, beta]);
    });
    Ok(())
}

fn or_constant<'a>(
    parameter: Option<&View<'a>>,
    shape: &[usize],
    constant: &'a [f32; 1],
) -> Result<View<'a>> {
    parameter.map_or(View::from_slice(constant, []), |parameter| parameter.reshape(shape))
}
