//! Normalisation of each channel over a batch.

use nd4rs_array::{ArrayError, InOut, SpecRef, View, ViewMut, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::normalization::{Affine, BatchNorm, BatchNormGradients, Moments};
use nd4rs_loops::fill;

custom_op! {
    /// `(x − mean) / √(variance + epsilon) · gamma + beta`.
    ///
    /// Each parameter is a vector along the one of `axes`, by default the last. For several, it has
    /// the rank of `x`, with 1 for each other axis. If only one of `gamma` and `beta` is given,
    /// `apply_scale` and `apply_offset` must say which.
    #[doc(alias("BatchNormalization"))]
    batchnorm {
        inputs: [x: FLOATS, mean: FLOATS, variance: FLOATS, gamma?: FLOATS, beta?: FLOATS], outputs: [z: same_as(x)],
        t_args: [epsilon], i_args: [apply_scale: Option<bool> = None, apply_offset: Option<bool> = None, axes: [i64] = []],
        shape: {
            let affine = Applied { apply_scale, apply_offset }.sort(gamma, beta)?;
            check(BatchNorm::new(&axes, epsilon), x, Moments { mean, variance }, affine).map(|()| x)?
        },
        in_place: [x -> z as x_z], gradient: batchnorm_inference_bp,
    }
    |launch| {
        let affine = Applied { apply_scale, apply_offset }.sort(gamma, beta)?;
        BatchNorm::new(&axes, epsilon).apply(launch, x_z, Moments { mean, variance }, affine)
    }
}

custom_op! {
    /// The gradients of `batchnorm` for all its inputs, the given `mean` and `variance` included.
    batchnorm_inference_bp {
        inputs: [x: FLOATS, mean: FLOATS, variance: FLOATS, gamma?: FLOATS, beta?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dmean: same_as(g), dvariance: same_as(g), dgamma?: same_as(g), dbeta?: same_as(g)],
        t_args: [epsilon], i_args: [apply_scale: Option<bool> = None, apply_offset: Option<bool> = None, axes: [i64] = []],
        shape: {
            let affine = Applied { apply_scale, apply_offset }.sort(gamma, beta)?;
            check(BatchNorm::new(&axes, epsilon), x, Moments { mean, variance }, affine)?;
            g.require_shape("g", x.shape())?;
            ((x, mean, variance), gamma, beta)
        },
    }
    |launch| {
        let gamma = gamma.filter(|_| apply_scale != Some(false));
        let affine = Applied { apply_scale, apply_offset }.sort(dgamma, dbeta)?;
        let gradients = BatchNormGradients { moments: Some(Moments { mean: dmean, variance: dvariance }), affine };
        BatchNorm::new(&axes, epsilon)
            .gradients(launch, x, Moments { mean, variance }, gamma, InOut::new(g, dx), gradients)
    }
}

custom_op! {
    /// The gradients of `batchnorm` in training, where `mean` and `variance` are those of `x` itself.
    ///
    /// So `dx` includes what flows through those two, and their own gradients are 0. The derivative
    /// of `batchnorm` on given statistics is `batchnorm_inference_bp`.
    batchnorm_bp {
        inputs: [x: FLOATS, mean: FLOATS, variance: FLOATS, gamma?: FLOATS, beta?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dmean: same_as(g), dvariance: same_as(g), dgamma?: same_as(g), dbeta?: same_as(g)],
        t_args: [epsilon], i_args: [apply_scale: Option<bool> = None, apply_offset: Option<bool> = None, axes: [i64] = []],
        shape: {
            let affine = Applied { apply_scale, apply_offset }.sort(gamma, beta)?;
            check(BatchNorm::new(&axes, epsilon), x, Moments { mean, variance }, affine)?;
            g.require_shape("g", x.shape())?;
            ((x, mean, variance), gamma, beta)
        },
    }
    |launch| {
        let gamma = gamma.filter(|_| apply_scale != Some(false));
        let affine = Applied { apply_scale, apply_offset }.sort(dgamma, dbeta)?;
        let gradients = BatchNormGradients { moments: None, affine };
        BatchNorm::new(&axes, epsilon)
            .gradients(launch, x, Moments { mean, variance }, gamma, InOut::new(g, dx), gradients)?;
        fill(launch, dmean, 0).and(fill(launch, dvariance, 0))
    }
}

/// The arguments that say which of `gamma` and `beta` a call has.
struct Applied {
    apply_scale: Option<bool>,
    apply_offset: Option<bool>,
}

impl Applied {
    /// Optional operands are filled in order, so a lone `beta` arrives in the place of `gamma`.
    fn sort<T>(self, first: Option<T>, second: Option<T>) -> Result<Affine<Option<T>>, ArrayError> {
        let has_gamma = self.apply_scale.unwrap_or(first.is_some() && second.is_some());
        let has_beta = self.apply_offset.unwrap_or(second.is_some());
        let given = first.iter().chain(&second).count();
        let announced = usize::from(has_gamma) + usize::from(has_beta);
        require_shape!(
            given == announced,
            "apply_scale and apply_offset announce {announced} of gamma and beta, but {given} came"
        );
        require_shape!(
            first.is_some() || !has_gamma,
            "apply_scale announces gamma, which is left out"
        );
        Ok(match has_gamma {
            true => Affine { gamma: first, beta: second },
            false => Affine { gamma: None, beta: first.or(second) },
        })
    }
}

fn check(
    norm: BatchNorm,
    x: SpecRef,
    Moments { mean, variance }: Moments<SpecRef>,
    Affine { gamma, beta }: Affine<Option<SpecRef>>,
) -> Result<(), ArrayError> {
    let parameters =
        [("mean", Some(mean)), ("variance", Some(variance)), ("gamma", gamma), ("beta", beta)];
    norm.parameter_shape(x, parameters).map(drop)
}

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
    }
    |launch| {
        let given = mean.zip(variance).filter(|_| !training).map(|(mean, variance)| Moments { mean, variance });
        let own = Moments { mean: batch_mean, variance: batch_variance };
        Fused::new(channels_first, epsilon).run(launch, x_z, Affine { gamma, beta }, given, own)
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
        BatchNorm::new(&self.channel_axis, self.epsilon).parameter_shape(x, parameters).map(drop)
    }

    fn run(
        &self,
        launch: &LaunchContext,
        x_z: InOut,
        affine: Affine<&View>,
        given: Option<Moments<&View>>,
        own: Moments<&mut ViewMut>,
    ) -> Result<(), ArrayError> {
        let norm = BatchNorm::new(&self.channel_axis, self.epsilon);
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
