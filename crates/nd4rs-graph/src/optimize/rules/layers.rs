//! Products and convolutions, with the bias that follows them.

use nd4rs_declarable::Args;

use super::epilogues::is_of_activation;
use super::{Rewriter, Root, ValueId};
use crate::ir::Call;
use crate::optimize::patterns::either_order;

/// `x·w + bias + residual`, as any of the ops that compute it with no activation.
pub(super) struct Layer {
    /// The op that has a gradient.
    op: &'static str,
    x: ValueId,
    pub(super) w: ValueId,
    pub(super) bias: Option<ValueId>,
    pub(super) residual: Option<ValueId>,
    /// By name. They are those of `op`.
    args: Args,
    pub(super) rank: usize,
    /// The axis of the output channels, in the result and in `w`.
    pub(super) channel_axes: [usize; 2],
    pub(super) channels: usize,
}

impl Layer {
    /// The layer that gives `value`, if nothing else reads that.
    pub(super) fn of(r: &Rewriter, value: ValueId) -> Option<Layer> {
        let call = r.call(value).filter(|_| r.readers(value) <= 1)?;
        let op = match call.name() {
            "matmul" | "xw_plus_b" | "fused_dense" => "xw_plus_b",
            "fused_conv2d" => "conv2d",
            op @ ("conv1d" | "conv2d" | "conv3dnew" | "deconv1d" | "deconv2d" | "deconv3d") => op,
            _ => return None,
        };
        let (x, w, rank) = (call.inputs[0], call.inputs[1], r.rank(value)?);
        r.one_float_type(&call.inputs)?;
        call.option("activation").is_none_or(|activation| activation == "none").then_some(())?;
        let (args, channel_axes) = match op {
            "xw_plus_b" => dense_settings(&call, rank).filter(|_| r.rank(w) == Some(2))?,
            _ => convolution_settings(&call, rank)?,
        };
        let (bias, residual) = (call.input("bias").or(call.input("b")), call.input("residual"));
        let channels = r.length(w, channel_axes[1] as i64)?;
        Some(Layer { op, x, w, bias, residual, args, rank, channel_axes, channels })
    }

    /// With other weights and another bias, as the op that has a gradient. It must have no residual.
    pub(super) fn add_plain(self, r: &mut Rewriter, w: ValueId, bias: ValueId) -> Option<ValueId> {
        r.add(self.op, &[self.x, w, bias], self.args)
    }

    /// As the fused op, with the arguments that `activation` adds.
    pub(super) fn add_fused(
        self,
        r: &mut Rewriter,
        activation: impl FnOnce(Args) -> Args,
    ) -> Option<ValueId> {
        let op = match self.op {
            "xw_plus_b" => "fused_dense",
            "conv2d" => "fused_conv2d",
            _ => return None,
        };
        let inputs: Vec<_> =
            [self.x, self.w].into_iter().chain(self.bias).chain(self.residual).collect();
        let args = if self.bias.is_none() { self.args.without("bias") } else { self.args };
        r.add(op, &inputs, activation(args))
    }
}

pub(super) fn dense_settings(call: &Call, rank: usize) -> Option<(Args, [usize; 2])> {
    let flag = |name| call.argument::<bool>(name) == Some(true);
    let is_scaled = call.name() == "matmul" && call.argument::<f64>("alpha")? != 1.0;
    (!is_scaled && !flag("transpose_x") && !flag("transpose_z")).then_some(())?;
    let is_transposed = flag("transposed") || flag("transpose_y");
    Some((
        Args::new().named("transposed", is_transposed),
        [rank.checked_sub(1)?, usize::from(!is_transposed)],
    ))
}

fn convolution_settings(call: &Call, rank: usize) -> Option<(Args, [usize; 2])> {
    let in_result = if call.option("data_layout")? == "channels_first" { 1 } else { rank - 1 };
    // In the weights of a transposed layer, the results have the place of the inputs, for one group.
    let is_transposed = call.name().starts_with("deconv");
    (!is_transposed || call.argument::<usize>("groups")? == 1).then_some(())?;
    let in_weights = match (call.option("weight_layout")?, is_transposed) {
        ("kernel_in_out", _) => rank - 1 - usize::from(is_transposed),
        (_, false) => 0,
        ("out_in_kernel", true) => 1,
        (_, true) => rank - 1,
    };
    Some((call.named_args(Args::new(), |name| !is_of_activation(name)), [in_result, in_weights]))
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
    let w = layer.w;
    layer.add_plain(r, w, bias)
}

#[cfg(test)]
mod tests {
    use super::super::testing::layers;

    #[test]
    fn a_vector_along_the_channels_is_a_bias() {
        assert_eq!(
            layers(&[2, 5, 3], |g, x| g.random(&[9]) + g.matmul(x, g.random(&[3, 9]))),
            ["xw_plus_b"]
        );
        let with_bias = |shape: &'static [usize]| {
            layers(&[2, 3, 4, 5], |g, x| g.conv2d(x, g.random(&[1, 2, 3, 4])) + g.random(shape))
        };
        assert_eq!(with_bias(&[4, 1, 1]), ["conv2d"]);
        assert_ne!(with_bias(&[4]), ["conv2d"]);
    }
}
