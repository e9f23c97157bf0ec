//! Products and convolutions, with the bias or the normalisation that follows them.

use nd4rs_array::{DType, resolve_axis};
use nd4rs_declarable::Args;

use super::{Rewriter, Root, ValueId};
use crate::ir::Call;
use crate::optimize::patterns::either_order;

/// `x·w + bias + residual`, as any of the ops that compute it with no activation.
pub(super) struct Layer {
    is_convolution: bool,
    x: ValueId,
    w: ValueId,
    bias: Option<ValueId>,
    pub(super) residual: Option<ValueId>,
    /// By name. They are those of `xw_plus_b`, or of `conv2d`.
    args: Args,
    rank: usize,
    /// The axis of the output channels, in the result and in `w`.
    channel_axes: [usize; 2],
    channels: usize,
}

impl Layer {
    /// The layer that gives `value`, if nothing else reads that.
    pub(super) fn of(r: &Rewriter, value: ValueId) -> Option<Layer> {
        let call =
            r.inner(value, &["matmul", "xw_plus_b", "fused_dense", "conv2d", "fused_conv2d"])?;
        let (x, w, rank) = (call.inputs[0], call.inputs[1], r.rank(value)?);
        r.one_float_type(&call.inputs)?;
        call.option("activation").is_none_or(|activation| activation == "none").then_some(())?;
        let is_convolution = call.name().ends_with("conv2d");
        let (args, channel_axes) = match is_convolution {
            true => convolution_settings(&call)?,
            false => dense_settings(&call, rank).filter(|_| r.rank(w) == Some(2))?,
        };
        let (bias, residual) = (call.input("bias").or(call.input("b")), call.input("residual"));
        let channels = r.length(w, channel_axes[1] as i64)?;
        Some(Layer { is_convolution, x, w, bias, residual, args, rank, channel_axes, channels })
    }

    /// As the op that has a gradient.
    fn add_plain(self, r: &mut Rewriter) -> Option<ValueId> {
        let op = if self.is_convolution { "conv2d" } else { "xw_plus_b" };
        r.add(op, &[self.x, self.w, self.bias?], self.args)
    }

    /// As the fused op, with the arguments that `activation` adds.
    pub(super) fn add_fused(
        self,
        r: &mut Rewriter,
        activation: impl FnOnce(Args) -> Args,
    ) -> Option<ValueId> {
        let op = if self.is_convolution { "fused_conv2d" } else { "fused_dense" };
        let inputs: Vec<_> =
            [self.x, self.w].into_iter().chain(self.bias).chain(self.residual).collect();
        let args = if self.bias.is_none() { self.args.without("bias") } else { self.args };
        r.add(op, &inputs, activation(args))
    }
}

fn dense_settings(call: &Call, rank: usize) -> Option<(Args, [usize; 2])> {
    let flag = |name| call.argument::<bool>(name) == Some(true);
    let is_scaled = call.name() == "matmul" && call.argument::<f64>("alpha")? != 1.0;
    (!is_scaled && !flag("transpose_x") && !flag("transpose_z")).then_some(())?;
    let is_transposed = flag("transposed") || flag("transpose_y");
    Some((
        Args::new().named("transposed", is_transposed),
        [rank.checked_sub(1)?, usize::from(!is_transposed)],
    ))
}

fn convolution_settings(call: &Call) -> Option<(Args, [usize; 2])> {
    let own = call.given().filter(|(name, _)| !["activation", "alpha", "beta"].contains(name));
    let in_result = if call.option("data_layout")? == "channels_first" { 1 } else { 3 };
    let in_weights = if call.option("weight_layout")? == "kernel_in_out" { 3 } else { 0 };
    Some((
        own.fold(Args::new(), |args, (name, value)| args.named(name, value)),
        [in_result, in_weights],
    ))
}

/// A layer with no bias, plus one value for each channel.
pub(super) fn absorb_bias(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let orders = either_order(&root.of(&["add", "biasadd"])?.inputs)
        .take(if root.name() == "add" { 2 } else { 1 });
    let (layer, bias) = orders.into_iter().find_map(|[sum, bias]| {
        let layer =
            Layer::of(r, sum).filter(|layer| layer.bias.is_none() && layer.residual.is_none())?;
        let Layer { rank, channel_axes: [axis, _], channels, .. } = layer;
        let is_bias = match root.argument::<bool>("channels_first") {
            Some(channels_first) => axis == if channels_first { 1 } else { rank - 1 },
            None => r.is_vector_along(bias, axis, rank, channels),
        };
        r.one_float_type(&[sum, bias]).filter(|_| is_bias).map(|_| (layer, bias))
    })?;
    Layer { bias: Some(bias), ..layer }.add_plain(r)
}

/// A batch normalisation with constant statistics is applied to the constant weights before it.
pub(super) fn fold_batch_norm(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (&sum, statistics) = root.of(&["batchnorm"])?.inputs.split_first()?;
    let layer = Layer::of(r, sum).filter(|layer| layer.residual.is_none())?;
    let axis = match r.list(root, "axes")?[..] {
        [] => layer.rank - 1,
        [axis] => resolve_axis(axis, layer.rank).ok()?,
        _ => return None,
    };
    let mut operands = statistics.iter().chain([&layer.w]).chain(&layer.bias);
    let are_constant = operands.all(|&operand| r.ir.constant(operand).is_some());
    // Weights in a half type would be rounded once more.
    let is_exact = matches!(r.one_float_type(&root.inputs)?, DType::F32 | DType::F64);
    (axis == layer.channel_axes[0] && are_constant && is_exact).then_some(())?;

    let zeros = r.add("zeros_as", &statistics[..1], Args::new())?;
    let scaling = match *statistics {
        [_, variance] => vec![layer.w, zeros, variance],
        [_, variance, gamma, _] => vec![layer.w, zeros, variance, gamma, zeros],
        _ => return None,
    };
    let along = |axis: usize| root.args_by_name().named("axes", [axis]);
    let w = r.add("batchnorm", &scaling, along(layer.channel_axes[1]))?;
    let bias =
        layer.bias.map_or(Some(zeros), |bias| r.add("reshapeas", &[bias, zeros], Args::new()))?;
    let bias = r.add("batchnorm", &[&[bias], statistics].concat(), along(0))?;
    r.ir.constant(w)?;
    Layer { w, bias: Some(bias), ..layer }.add_plain(r)
}

#[cfg(test)]
mod tests {
    use super::super::testing::optimized;
    use crate::{Graph, Value};

    #[test]
    fn a_vector_along_the_channels_is_a_bias() {
        assert_eq!(
            optimized(&[2, 5, 3], |g, x| g.random(&[9]) + g.matmul(x, g.random(&[3, 9]))),
            ["xw_plus_b"]
        );
        let with_bias = |shape: &'static [usize]| {
            optimized(&[2, 3, 4, 4], |g, x| g.conv2d(x, g.random(&[1, 1, 3, 4])) + g.random(shape))
        };
        assert_eq!(with_bias(&[4, 1, 1]), ["conv2d"]);
        assert_ne!(with_bias(&[4]), ["conv2d"]);
    }

    fn normalized<'g>(g: &'g Graph, x: Value<'g>, axis: i64) -> Value<'g> {
        let norm = g.batchnorm(x, g.random(&[4]), g.exp(g.random(&[4])), 1e-3).axes([axis]);
        norm.gamma(g.sin(g.random(&[4]))).beta(g.cos(g.random(&[4])))
    }

    #[test]
    fn a_batch_norm_is_folded_into_the_weights() {
        let along = |axis| {
            optimized(&[2, 3, 4, 4], |g, x| {
                let z = g
                    .conv2d(x, g.random(&[4, 3, 1, 1]))
                    .weight_layout("out_in_kernel")
                    .bias(g.random(&[4]));
                normalized(g, z, axis)
            })
        };
        assert_eq!((along(1), along(2)), (vec!["conv2d"], vec!["conv2d", "batchnorm"]));
        assert_eq!(
            optimized(&[2, 3], |g, x| normalized(g, g.matmul(x, g.random(&[3, 4])), -1)),
            ["xw_plus_b"]
        );
    }
}
