//! Batch normalisation of images, which finds its own moments in training.

use nd4rs_array::{ArrayError, InOut, SpecRef, View, ViewMut, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::normalization::{Affine, BatchNorm, Moments, Statistics};
use nd4rs_loops::fill;

custom_op! {
    /// Batch normalisation of images, as TensorFlow has it: `(x − mean) / √(variance + epsilon) · gamma + beta`.
    ///
    /// With `training`, it uses the batch's own mean and variance, and returns the mean and the
    /// bias-corrected variance. Otherwise it uses the given ones, and returns zeros. An `epsilon`
    /// below 1.001·10⁻⁵ counts as that.
    #[doc(alias("batch_norm", "BatchNormalization"))]
    fused_batch_norm {
        inputs: [x: ANY, gamma: FLOATS, beta: FLOATS, mean?: FLOATS, variance?: FLOATS],
        outputs: [z: float_of(x), batch_mean: same_as(gamma), batch_variance: same_as(gamma)],
        t_args: [epsilon = 0.001], i_args: [channels_first: bool, training: bool],
        shape: Fused::new(channels_first, epsilon)
            .check(x, Affine { gamma, beta }, Moments { mean, variance }, training)
            .map(|()| (x, gamma, gamma))?,
        in_place: [x -> z as x_z],
        gradient: fused_batch_norm_bp(
            x, gamma, mean, variance, output(batch_mean), output(batch_variance),
            upstream(z), upstream(batch_mean), upstream(batch_variance)
        ) -> [x, gamma, beta, mean, variance],
    }
    |launch| {
        let given = mean.zip(variance).filter(|_| !training).map(|(mean, variance)| Moments { mean, variance });
        let own = Moments { mean: batch_mean, variance: batch_variance };
        Fused::new(channels_first, epsilon).run(launch, x_z, Affine { gamma, beta }, given, own)
    }
}

custom_op! {
    /// The gradients of `fused_batch_norm` for all its inputs, from the moments that it returned.
    ///
    /// In training, `dx` includes what flows through the batch's moments, and the gradients of any
    /// given ones are 0.
    fused_batch_norm_bp {
        inputs: [
            x: ANY, gamma: FLOATS, mean?: FLOATS, variance?: FLOATS, batch_mean: FLOATS, batch_variance: FLOATS,
            g: FLOATS, g_mean: FLOATS, g_variance: FLOATS,
        ],
        outputs: [
            dx: same_as(g), dgamma: same_as(gamma), dbeta: same_as(gamma),
            dmean?: same_as(gamma), dvariance?: same_as(gamma),
        ],
        t_args: [epsilon = 0.001], i_args: [channels_first: bool, training: bool],
        shape: {
            let affine = Affine { gamma, beta: gamma };
            Fused::new(channels_first, epsilon).check(x, affine, Moments { mean, variance }, training)?;
            g.require_shape("g", x.shape())?;
            batch_mean.require_shape("batch_mean", gamma.shape())?;
            batch_variance.require_shape("batch_variance", gamma.shape())?;
            g_mean.require_shape("g_mean", gamma.shape())?;
            g_variance.require_shape("g_variance", gamma.shape())?;
            ((x, gamma, gamma), mean, variance)
        },
        in_place: [g -> dx as g_dx], skippable: [dgamma, dbeta, dmean, dvariance],
    }
    |launch| {
        let (fused, daffine) = (Fused::new(channels_first, epsilon), Affine { gamma: dgamma, beta: dbeta });
        if let Some((mean, variance)) = mean.zip(variance).filter(|_| !training) {
            let dmoments = Moments { mean: dmean.map(ViewMut::view_mut), variance: dvariance.map(ViewMut::view_mut) };
            let given = (Moments { mean, variance }, Statistics::Given(dmoments));
            fused.norm().backpropagate(launch, x, given, Some(gamma), g_dx, daffine)
        } else {
            let upstream = Moments { mean: g_mean.view(), variance: g_variance.view() };
            let own = (Moments { mean: batch_mean, variance: batch_variance }, Statistics::Returned(upstream));
            fused.norm().backpropagate(launch, x, own, Some(gamma), g_dx, daffine)?;
            dmean.into_iter().chain(dvariance).try_for_each(|unused| fill(launch, unused, 0))
        }
    }
}

struct Fused {
    channel_axis: [i64; 1],
    epsilon: f64,
}

impl Fused {
    fn new(channels_first: bool, epsilon: f64) -> Fused {
        Fused { channel_axis: [if channels_first { 1 } else { 3 }], epsilon: epsilon.max(1.001e-5) }
    }

    fn norm(&self) -> BatchNorm<'_> {
        BatchNorm::new(&self.channel_axis, self.epsilon)
    }

    fn check(
        &self,
        x: SpecRef,
        Affine { gamma, beta }: Affine<SpecRef>,
        given: Moments<Option<SpecRef>>,
        training: bool,
    ) -> Result<(), ArrayError> {
        require_shape!(x.rank() == 4, "x must have 4 axes, but is {x}");
        require_shape!(
            training || (given.mean.is_some() && given.variance.is_some()),
            "mean and variance must be given, unless it is training"
        );
        let [mean, variance] =
            [given.mean, given.variance].map(|parameter| parameter.filter(|_| !training));
        let parameters =
            [("gamma", Some(gamma)), ("beta", Some(beta)), ("mean", mean), ("variance", variance)];
        self.norm().parameter_shape(x, parameters).map(drop)
    }

    fn run(
        &self,
        launch: &LaunchContext,
        x_z: InOut,
        affine: Affine<&View>,
        given: Option<Moments<&View>>,
        own: Moments<&mut ViewMut>,
    ) -> Result<(), ArrayError> {
        let norm = self.norm();
        let Some(given) = given else { return norm.apply_in_training(launch, x_z, affine, own) };
        norm.apply(
            launch,
            x_z,
            given,
            Affine { gamma: Some(affine.gamma), beta: Some(affine.beta) },
        )?;
        fill(launch, own.mean, 0)?;
        fill(launch, own.variance, 0)
    }
}
