//! The rewrites. Only they, in all that plans and runs a graph, know ops by name.
//!
//! A rule is given a node that has just been added, and may return a value to take the place of its
//! output. It is passed over if that value has another type or shape, or if the build lacks an op.

mod activations;
mod attention;
mod chains;
mod channels_last;
mod epilogues;
mod gradients;
mod layers;
mod layout;
mod normalization;
mod quantized;
mod quantizer;
mod scaling;
mod simplify;
mod softmax;
#[cfg(test)]
mod testing;

pub(super) use chains::Chains;
pub(super) use quantizer::Quantizer;

use super::rewriter::{Rewriter, Root};
use crate::ir::ValueId;

pub(super) type Rule = fn(&mut Rewriter, &Root) -> Option<ValueId>;

/// For a graph that is not differentiated again.
pub(super) const FOR_INFERENCE: &[Rule] = &[
    gradients::drop_stop_gradient,
    gradients::pass_through_sum,
    gradients::gate_relu_by_result,
    gradients::gate_relu_layer_by_result,
    quantized::multiply_dequantized,
];

/// Those rules look for these ops on constants, which are folded only after them.
pub(super) const READ_UNFOLDED: &[&str] = &["dequantize"];

pub(super) const SIMPLIFY: &[Rule] = &[
    simplify::drop_copy,
    simplify::name_power,
    simplify::name_reciprocal_root,
    layout::merge_permutations,
    layout::absorb_permutation,
    layout::postpone_permutation,
];

pub(super) const RECOGNIZE: &[Rule] = &[
    activations::swish,
    activations::hardswish,
    activations::ramp,
    activations::gelu,
    softmax::softmax,
    softmax::log_softmax,
    normalization::normalize,
    normalization::absorb_gain,
    normalization::absorb_bias,
    attention::attention,
    layers::absorb_bias,
];

pub(super) const FUSE: &[Rule] = &[
    layers::absorb_bias,
    scaling::fold_batch_norm,
    scaling::fold_scale,
    scaling::fold_shift,
    epilogues::absorb_residual,
    epilogues::absorb_activation,
    quantized::absorb_scale,
    quantized::absorb_addend,
    quantized::absorb_activation,
];

pub(super) const LAY_OUT: &[Rule] = &[
    channels_last::convolve,
    channels_last::follow_axes,
    layout::merge_permutations,
    layout::absorb_permutation,
    layout::postpone_permutation,
];
