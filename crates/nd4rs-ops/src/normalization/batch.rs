//! Normalisation of each channel over a batch.

use nd4rs_array::{ArrayError, SpecRef, ViewMut, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::normalization::{Affine, BatchNorm, Moments, Statistics};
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
        in_place: [g -> dx as g_dx], skippable: [dmean, dvariance, dgamma, dbeta], shape_only: [beta],
    }
    |launch| {
        let gamma = Applied { apply_scale, apply_offset }.sort(gamma, beta)?.gamma;
        let daffine = assign(gamma.is_some(), dgamma, dbeta);
        let dmoments = Moments { mean: dmean.map(ViewMut::view_mut), variance: dvariance.map(ViewMut::view_mut) };
        let given = (Moments { mean, variance }, Statistics::Given(dmoments));
        BatchNorm::new(&axes, epsilon).backpropagate(launch, x, given, gamma, g_dx, daffine)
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
        in_place: [g -> dx as g_dx], shape_only: [beta],
        no_gradient: "it is a gradient itself: `fused_batch_norm` is the op to differentiate in training",
    }
    |launch| {
        let gamma = Applied { apply_scale, apply_offset }.sort(gamma, beta)?.gamma;
        let (own, daffine) = ((Moments { mean, variance }, Statistics::Own), assign(gamma.is_some(), dgamma, dbeta));
        BatchNorm::new(&axes, epsilon).backpropagate(launch, x, own, gamma, g_dx, daffine)?;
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
        Ok(assign(has_gamma, first, second))
    }
}

fn assign<T>(has_gamma: bool, first: Option<T>, second: Option<T>) -> Affine<Option<T>> {
    match has_gamma {
        true => Affine { gamma: first, beta: second },
        false => Affine { gamma: None, beta: first.or(second) },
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
