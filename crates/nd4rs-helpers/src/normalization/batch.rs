//! Normalisation of each channel over a batch.

use nd4rs_array::{InOut, Shape, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Lanes, formula, work_type, zip_channels, zip_many};

use super::batch_backward::{Backward, Statistics};
use super::parameters::{Affine, BatchNormGradients, Moments};
use super::standardization::{Rescale, Standardizer};
use super::{or_constant, require_epsilon, require_float_result, shape_along};
use crate::Result;
use crate::elementwise::require_gradient;
use crate::moments::Spread;
use crate::reshaped::Reshaped;

/// `(x − mean) / √(variance + epsilon) · gamma + beta`, channel by channel.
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

    /// Normalises `x` by the given moments. Without them, `gamma` is 1 and `beta` is 0.
    pub fn apply(
        self,
        launch: &LaunchContext,
        x_z: InOut,
        Moments { mean, variance }: Moments<&View>,
        Affine { gamma, beta }: Affine<Option<&View>>,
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
        // The quickest loop takes the parameters in the type of the work.
        let (mean, dtype) = (mean.reshape(&shape)?, work_type(types));
        let [mean, beta] =
            [&mean, &beta].map(|parameter| match parameter.dtype().size() < dtype.size() {
                true => Reshaped::contiguous(launch, parameter, dtype),
                false => Ok(Reshaped::View(parameter.clone())),
            });
        zip_channels(launch, x_z, [&mean?.view(), &scale.view(), &beta?.view()], Rescale)
    }

    /// Normalises each channel by the batch's own mean and variance, and writes those to `moments`.
    /// The variance that it writes is bias-corrected.
    pub fn apply_in_training(
        self,
        launch: &LaunchContext,
        x_z: InOut,
        Affine { gamma, beta }: Affine<&View>,
        Moments { mean, variance }: Moments<&mut ViewMut>,
    ) -> Result {
        require_float_result(&x_z)?;
        let named = [
            ("gamma", gamma.spec()),
            ("beta", beta.spec()),
            ("mean", mean.spec()),
            ("variance", variance.spec()),
        ];
        let shape =
            self.parameter_shape(x_z.input_spec(), named.map(|(name, spec)| (name, Some(spec))))?;
        let (gamma, beta) = (gamma.reshape(&shape)?, beta.reshape(&shape)?);
        let (mut mean, mut variance) =
            (mean.view_mut().reshape(&shape)?, variance.view_mut().reshape(&shape)?);

        let mut lanes = Lanes::new(launch, x_z.input_spec().shape(), &shape)?;
        let (count, epsilon) = (lanes.lane_len() as f64, self.epsilon);
        let ((x, z), gamma, beta) = (lanes.in_out(x_z)?, lanes.input(&gamma)?, lanes.input(&beta)?);
        let (mean, variance) = (lanes.output(&mut mean)?, lanes.output(&mut variance)?);
        lanes.run(|group| {
            let spread = Spread::of(group, x, count, epsilon);
            let own_mean = spread.mean(group);
            group.copy(mean, own_mean);
            let corrected = spread.variance(group, if count > 1.0 { count - 1.0 } else { count });
            group.copy(variance, corrected);
            Standardizer::of(group, spread, epsilon).apply_to_channels(group, z, [gamma, beta]);
        });
        Ok(())
    }

    /// Writes the gradients for `x` and the parameters, given the gradient `g` of the result.
    ///
    /// [`gradients.moments`](BatchNormGradients::moments) tells inference from training.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        x: &View,
        moments: Moments<&View>,
        gamma: Option<&View>,
        g_dx: InOut,
        gradients: BatchNormGradients<&mut ViewMut>,
    ) -> Result {
        let statistics = gradients.moments.map_or(Statistics::Own, |Moments { mean, variance }| {
            Statistics::Given(Moments {
                mean: Some(mean.view_mut()),
                variance: Some(variance.view_mut()),
            })
        });
        self.backpropagate(launch, x, (moments, statistics), gamma, g_dx, gradients.affine)
    }

    /// [`gradients`](Self::gradients) for moments of any origin.
    #[doc(hidden)]
    pub fn backpropagate(
        self,
        launch: &LaunchContext,
        x: &View,
        (Moments { mean, variance }, mut statistics): (Moments<&View>, Statistics),
        gamma: Option<&View>,
        g_dx: InOut,
        affine: Affine<Option<&mut ViewMut>>,
    ) -> Result {
        require_gradient(&g_dx, x.shape())?;
        require_float_result(&g_dx)?;
        let (dmean, dvariance) = match &mut statistics {
            Statistics::Given(dmoments) => (dmoments.mean.take(), dmoments.variance.take()),
            _ => (None, None),
        };
        let (dgamma, dbeta) =
            (affine.gamma.map(ViewMut::view_mut), affine.beta.map(ViewMut::view_mut));
        let inputs = [("mean", Some(mean)), ("variance", Some(variance)), ("gamma", gamma)]
            .map(|(name, view)| (name, view.map(View::spec)));
        let outputs =
            [("dmean", &dmean), ("dvariance", &dvariance), ("dgamma", &dgamma), ("dbeta", &dbeta)]
                .map(|(name, view)| (name, view.as_ref().map(|view| view.spec())));
        let shape = self.parameter_shape(x.spec(), inputs.into_iter().chain(outputs))?;

        let [dmean, dvariance, dgamma, dbeta] = [dmean, dvariance, dgamma, dbeta]
            .map(|view| view.map(|view| view.reshape(&shape)).transpose());
        let daffine = Affine { gamma: dgamma?, beta: dbeta? };
        let backward = Backward {
            x,
            mean: &mean.reshape(&shape)?,
            variance: &variance.reshape(&shape)?,
            gamma: &or_constant(gamma, &shape, &[1.0])?,
            epsilon: self.epsilon,
        };
        match statistics {
            Statistics::Given(_) => backward.in_inference(
                launch,
                g_dx,
                Moments { mean: dmean?, variance: dvariance? },
                daffine,
            ),
            Statistics::Own => backward.in_training(launch, g_dx, false, daffine),
            Statistics::Returned(Moments { mean, variance }) => {
                let upstream =
                    Moments { mean: mean.reshape(&shape)?, variance: variance.reshape(&shape)? };
                let (g, mut dx) = g_dx.into_views();
                let g_dx = match &g {
                    Some(g) => InOut::new(g, &mut dx),
                    None => InOut::in_place(&mut dx),
                };
                backward.in_training(launch, g_dx, true, daffine)?;
                backward.add_through_moments(launch, upstream, &mut dx)
            }
        }
    }
}
