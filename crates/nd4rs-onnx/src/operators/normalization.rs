//! Normalisations.

use nd4rs_array::DType;
use nd4rs_graph::{Graph, Result, Value};

use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "BatchNormalization" 7 => batch_normalization,
    "GroupNormalization" 18 => group_normalization,
    "InstanceNormalization" 6 => |n| n.gives(n.graph().instance_norm(n.input(0)?).gain(n.input(1)?).bias(n.input(2)?).epsilon(epsilon(n)?)),
    "LayerNormalization" 1 => layer_normalization,
    "LpNormalization" 1 => lp_normalization,
    "LRN" 1 => lrn,
    "MeanVarianceNormalization" 9 => mean_variance_normalization,
    "RMSNormalization" 23 => rms_normalization,
    "SimplifiedLayerNormalization" 1 => rms_normalization,
}

/// Sums are taken in `f32` at least, whatever the `stash_type`.
fn epsilon(n: &Node) -> Result<f64> {
    n.accepts(&["stash_type"]);
    n.float("epsilon", 1e-5)
}

fn batch_normalization(n: &Node) -> Result {
    let (g, x, epsilon, momentum) =
        (n.graph(), n.input(0)?, epsilon(n)?, n.float("momentum", 0.9)?);
    let (gamma, beta, running) = (n.input(1)?, n.input(2)?, [n.input(3)?, n.input(4)?]);
    [3, 4].into_iter().for_each(|statistic| n.freeze(statistic));
    let normalize = |[mean, variance]: [_; 2]| {
        g.batchnorm(x, mean, variance, epsilon).axes([1]).gamma(gamma).beta(beta)
    };
    if !n.flag("spatial", true)? {
        return n.gives((x - running[0]) * g.rsqrt(running[1] + epsilon) * gamma + beta);
    }
    if !n.flag("training_mode", n.wants(1))? {
        return n.gives(normalize(running));
    }
    let own = g.moments(x).axes(g.list([0.into(), g.axes_from(x, 2).into()])).outputs::<2>();
    let next = [0, 1].map(|which| running[which] * momentum + own[which] * (1.0 - momentum));
    n.gives_all([normalize(own)].into_iter().chain(next).chain(own))
}

/// Before opset 21, the scale and the bias have a value for each group.
fn group_normalization(n: &Node) -> Result {
    let (g, x, groups) = (n.graph(), n.input(0)?, n.required_int("num_groups")?);
    let channels = g.size_at(x, 1);
    let per_channel = |values| {
        if n.opset() < 21 {
            g.gather(values, g.indices(channels) * groups / channels)
        } else {
            values
        }
    };
    n.gives(
        g.group_norm(x, groups)
            .gain(per_channel(n.input(1)?))
            .bias(per_channel(n.input(2)?))
            .epsilon(epsilon(n)?),
    )
}

/// Over the axes from `axis` on.
pub(super) fn layer_norm<'g>(
    g: &'g Graph,
    x: Value<'g>,
    axis: i64,
    epsilon: f64,
    gain: Value<'g>,
    bias: Option<Value<'g>>,
) -> Value<'g> {
    let is_vector = |parameter: Value| matches!(parameter.dims().as_deref(), Some([Some(2..)]));
    if axis == -1 && is_vector(gain) && bias.is_none_or(is_vector) {
        let norm = g.layer_norm(x, gain, [-1]).channels_first(false).epsilon(epsilon);
        return bias.map_or(norm, |bias| norm.bias(bias));
    }
    let scaled = g.standardize(x, g.axes_from(x, axis)).epsilon(epsilon) * gain;
    bias.map_or(scaled, |bias| scaled + bias)
}

fn layer_normalization(n: &Node) -> Result {
    let (g, x, axis, epsilon) = (n.graph(), n.input(0)?, n.int("axis", -1)?, epsilon(n)?);
    n.gives(layer_norm(g, x, axis, epsilon, n.input(1)?, n.optional(2)?))?;
    if n.output_count() == 1 {
        return Ok(());
    }
    let stashed = g.cast(x, n.dtype("stash_type")?.unwrap_or(DType::F32));
    let [mean, variance] = g.moments(stashed).axes(g.axes_from(x, axis)).keep_dims(true).outputs();
    n.gives_all([mean, g.rsqrt(variance + epsilon)])
}

fn rms_normalization(n: &Node) -> Result {
    let (g, gain) = (n.graph(), n.input(1)?);
    n.gives(g.cast_like(
        g.rms_norm(n.input(0)?).gain(gain).axis(n.int("axis", -1)?).epsilon(epsilon(n)?),
        gain,
    ))
}

fn lp_normalization(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let norm = match n.int("p", 2)? {
        1 => g.reduce_norm1(x),
        2 => g.reduce_norm2(x),
        p => return n.lacks(format_args!("the p {p}")),
    };
    n.gives(g.divide_no_nan(x, norm.axes([n.int("axis", -1)?]).keep_dims(true)))
}

/// The mean of the squares over a window of channels is a pooling of them as an image.
fn lrn(n: &Node) -> Result {
    let (g, x, size) = (n.graph(), n.graph().widened(n.input(0)?), n.required_int("size")?.max(0));
    let squares = g.reshape(
        g.square(x),
        g.list([g.size_at(x, 0).into(), 1.into(), g.size_at(x, 1).into(), (-1).into()]),
    );
    let means = g
        .avgpool2d(squares, [size, 1])
        .padding([(size - 1) / 2, 0])
        .padding_after([size / 2, 0])
        .include_padding(true);
    let base = g.reshapeas(means, x) * n.float("alpha", 1e-4)? + n.float("bias", 1.0)?;
    n.gives(g.cast_like(x / g.pow(base, n.float("beta", 0.75)?), n.input(0)?))
}

fn mean_variance_normalization(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let [mean, variance] =
        g.moments(x).axes(n.ints("axes")?.unwrap_or(&[0, 2, 3])).keep_dims(true).outputs();
    n.gives((x - mean) / (g.sqrt(variance) + n.float("epsilon", 1e-9)?))
}
