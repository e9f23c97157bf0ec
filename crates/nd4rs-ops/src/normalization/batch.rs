//! Normalisation of each channel over a batch.

use nd4rs_array::{ArrayError, InOut, SpecRef, View, ViewMut, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_declarable::expansion::OutputShapes;
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::normalization::{BatchNorm, normalize_batch};
use nd4rs_loops::fill;

custom_op! {
    /// `(x − mean) / √(variance + epsilon) · gamma + beta`.
    ///
    /// Each parameter is a vector along the one of `axes`, by default the last. For several, it has
    /// the rank of `x`, with 1 for each other axis. If only one of `gamma` and `beta` is given,
    /// `apply_scale` and `apply_offset` must say which.
    batchnorm {
        inputs: [x: FLOATS, mean: FLOATS, variance: FLOATS, gamma?: FLOATS, beta?: FLOATS], outputs: [z: same_as(x)],
        t_args: [epsilon], i_args: [apply_scale: Option<bool> = None, apply_offset: Option<bool> = None, axes: [i64] = []],
        shape: check(BatchNorm::new(&axes, epsilon), x, [mean, variance], sort([gamma, beta], [apply_scale, apply_offset])?)?,
        in_place: [x -> z as x_z], gradient: batchnorm_inference_bp,
    }
    |launch| BatchNorm::new(&axes, epsilon).forward(launch, x_z, [mean, variance], sort([gamma, beta], [apply_scale, apply_offset])?)
}

custom_op! {
    /// The gradients of `batchnorm` for all its inputs, the given `mean` and `variance` included.
    batchnorm_inference_bp {
        inputs: [x: FLOATS, mean: FLOATS, variance: FLOATS, gamma?: FLOATS, beta?: FLOATS, g: FLOATS],
        outputs: [dx: same_as(g), dmean: same_as(g), dvariance: same_as(g), dgamma?: same_as(g), dbeta?: same_as(g)],
        t_args: [epsilon], i_args: [apply_scale: Option<bool> = None, apply_offset: Option<bool> = None, axes: [i64] = []],
        shape: gradient_shapes(BatchNorm::new(&axes, epsilon), [x, mean, variance, g], [gamma, beta], [apply_scale, apply_offset])?,
    }
    |launch| {
        let (gamma, gradients) = (gamma.filter(|_| apply_scale != Some(false)), sort([dgamma, dbeta], [apply_scale, apply_offset])?);
        BatchNorm::new(&axes, epsilon).backward_of_inference(launch, [x, mean, variance], gamma, InOut::new(g, dx), [dmean, dvariance], gradients)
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
        shape: gradient_shapes(BatchNorm::new(&axes, epsilon), [x, mean, variance, g], [gamma, beta], [apply_scale, apply_offset])?,
    }
    |launch| {
        let (gamma, gradients) = (gamma.filter(|_| apply_scale != Some(false)), sort([dgamma, dbeta], [apply_scale, apply_offset])?);
        BatchNorm::new(&axes, epsilon).backward(launch, [x, mean, variance], gamma, InOut::new(g, dx), gradients)?;
        fill(launch, dmean, 0).and(fill(launch, dvariance, 0))
    }
}

fn gradient_shapes<'a>(
    norm: BatchNorm,
    [x, mean, variance, g]: [SpecRef<'a>; 4],
    [gamma, beta]: [Option<SpecRef<'a>>; 2],
    flags: [Option<bool>; 2],
) -> Result<impl OutputShapes + use<'a>, ArrayError> {
    check(norm, x, [mean, variance], sort([gamma, beta], flags)?)?;
    g.require_shape("g", x.shape())?;
    Ok(((x, mean, variance), gamma, beta))
}

/// Optional operands are dealt out in order, so a lone `beta` arrives in the place of `gamma`.
fn sort<T>(
    [first, second]: [Option<T>; 2],
    flags: [Option<bool>; 2],
) -> Result<[Option<T>; 2], ArrayError> {
    let [has_gamma, has_beta] = flags.map(|flag| flag.unwrap_or(second.is_some()));
    let (given, announced) =
        (first.iter().chain(&second).count(), usize::from(has_gamma) + usize::from(has_beta));
    require_shape!(
        given == announced,
        "apply_scale and apply_offset announce {announced} of gamma and beta, but {given} came"
    );
    Ok(if has_gamma { [first, second] } else { [None, first] })
}

fn check<'a>(
    norm: BatchNorm,
    x: SpecRef<'a>,
    [mean, variance]: [SpecRef; 2],
    [gamma, beta]: [Option<SpecRef>; 2],
) -> Result<SpecRef<'a>, ArrayError> {
    norm.parameter_shape(
        x,
        [("mean", Some(mean)), ("variance", Some(variance)), ("gamma", gamma), ("beta", beta)],
    )
    .map(|_| x)
}

custom_op! {
    /// Batch normalisation of images, as TensorFlow has it: `(x − mean) / √(variance + epsilon) · gamma + beta`.
    ///
    /// With `training`, it uses the batch's own mean and variance, and returns the mean and the
    /// bias-corrected variance. Otherwise it uses the given ones, and returns zeros. An `epsilon`
    /// below 1.001·10⁻⁵ counts as that.
    fused_batch_norm {
        inputs: [x: ANY, gamma: FLOATS, beta: FLOATS, mean?: FLOATS, variance?: FLOATS],
        outputs: [z: float_of(x), batch_mean: same_as(gamma), batch_variance: same_as(gamma)],
        t_args: [epsilon = 0.001], i_args: [channels_first: bool, training: bool],
        shape: Fused::new(channels_first, epsilon).check(x, [gamma, beta], [mean, variance], training).map(|()| (x, gamma, gamma))?,
        in_place: [x -> z as x_z],
    }
    |launch| {
        let given = mean.zip(variance).filter(|_| !training);
        Fused::new(channels_first, epsilon).run(launch, x_z, [gamma, beta], given, [batch_mean, batch_variance])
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
        [gamma, beta]: [SpecRef; 2],
        given: [Option<SpecRef>; 2],
        training: bool,
    ) -> Result<(), ArrayError> {
        require_shape!(x.rank() == 4, "x must have 4 axes, but is {x}");
        require_shape!(
            training || given[1].is_some(),
            "mean and variance must be given, unless it is training"
        );
        let [mean, variance] = given.map(|parameter| parameter.filter(|_| !training));
        let parameters =
            [("gamma", Some(gamma)), ("beta", Some(beta)), ("mean", mean), ("variance", variance)];
        BatchNorm::new(&self.channel_axis, self.epsilon).parameter_shape(x, parameters).map(drop)
    }

    fn run(
        &self,
        launch: &LaunchContext,
        x_z: InOut,
        affine: [&View; 2],
        given: Option<(&View, &View)>,
        moments: [&mut ViewMut; 2],
    ) -> Result<(), ArrayError> {
        let Some((mean, variance)) = given else {
            return normalize_batch(
                launch,
                x_z,
                affine,
                self.channel_axis[0],
                self.epsilon,
                moments,
            );
        };
        BatchNorm::new(&self.channel_axis, self.epsilon).forward(
            launch,
            x_z,
            [mean, variance],
            affine.map(Some),
        )?;
        moments.into_iter().try_for_each(|moment| fill(launch, moment, 0))
    }
}
