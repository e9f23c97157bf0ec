//! Has convolutions with constant weights keep their channels last.
//!
//! A depthwise layer then reads its images in place, and a pointwise one is a dense layer, whose weights
//! are packed once. The permutations on either side are views, and cancel between layers.

use nd4rs_array::{DType, resolve_axis};
use nd4rs_declarable::Args;

use super::epilogues::is_of_activation;
use super::layout::{TO_CHANNELS_FIRST, TO_CHANNELS_LAST, permute, permute_broadcast, permuted};
use super::{Rewriter, Root, ValueId};

/// A convolution takes its images with their channels last.
pub(super) fn convolve(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let w = root.of(&["conv2d", "fused_conv2d"])?.inputs[1];

    let has_own_weights = r.ir.constant(w).is_some() && r.readers(w) <= 1;
    (has_own_weights && r.one_float_type(&root.inputs)? == DType::F32).then_some(())?;
    let axes = if root.option("data_layout")? == "channels_first" {
        [TO_CHANNELS_LAST, TO_CHANNELS_FIRST]
    } else {
        [[0, 1, 2, 3]; 2]
    };
    let mut inputs = root.inputs.clone();
    inputs[0] = permute(r, inputs[0], &axes[0])?;
    if let Some(residual) = root.input("residual") {
        *inputs.last_mut()? = permute_broadcast(r, residual, &axes[0])?;
    }
    let first_tap_axis = match root.option("weight_layout")? {
        "kernel_in_out" => 0,
        "out_kernel_in" => 1,
        _ => 2,
    };
    let [rows, columns] = [0, 1].map(|axis| r.length(w, first_tap_axis + axis));
    let is_zero = |padding: Option<[usize; 2]>| padding.is_none_or(|widths| widths == [0; 2]);
    let is_pointwise = [rows, columns, root.argument::<usize>("groups")] == [Some(1); 3]
        && is_zero(root.argument::<[usize; 2]>("padding"))
        && is_zero(root.argument::<Option<[usize; 2]>>("padding_after")?);
    let z = match is_pointwise {
        true => as_dense(r, root, &mut inputs)?,
        false => {
            r.add(root.name(), &inputs, root.args_by_name().named("data_layout", "channels_last"))?
        }
    };
    permute(r, z, &axes[1])
}

/// `inputs` are those of a pointwise convolution, with their channels last.
fn as_dense(r: &mut Rewriter, root: &Root, inputs: &mut [ValueId]) -> Option<ValueId> {
    let [down, across] = root.argument::<[usize; 2]>("stride")?;
    if [down, across] != [1, 1] {
        let whole = Args::new().named("begin", [0; 3]).named("end", [i64::MAX; 3]);
        inputs[0] =
            r.add("strided_slice", &inputs[..1], whole.named("strides", [1, down, across]))?;
    }
    let is_transposed = root.option("weight_layout")? != "kernel_in_out";
    let filters = r.length(inputs[1], if is_transposed { 0 } else { 3 })? as i64;
    let shape = if is_transposed { [filters, -1] } else { [-1, filters] };
    inputs[1] = r.add("reshape", &inputs[1..2], Args::new().named("shape", shape))?;
    r.ir.constant(inputs[1])?;
    let args = root.named_args(Args::new().named("transposed", is_transposed), is_of_activation);
    r.add(
        "fused_dense",
        inputs,
        if root.input("bias").is_none() { args.without("bias") } else { args },
    )
}

/// An op that is told its axes is told those of the images before they were permuted.
pub(super) fn follow_axes(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let images = if root.name() == "concat" { root.inputs.len() } else { 1 };
    let is_permuted =
        |&input: &ValueId| permuted(r, input).is_some_and(|(_, axes)| axes == TO_CHANNELS_FIRST);
    root.inputs.get(..images)?.iter().any(is_permuted).then_some(())?;
    let moved = |axis: &i64| Some(TO_CHANNELS_FIRST[resolve_axis(*axis, 4).ok()?]);
    let moved_axes = |if_none: &[i64]| {
        let axes = r.list(root, "axes")?;
        if axes.is_empty() { if_none } else { &axes }.iter().map(moved).collect::<Option<Vec<_>>>()
    };
    let (mut inputs, args, mut keeps_rank) = (root.inputs.clone(), root.args_by_name(), true);
    let args = match root.name() {
        "concat" if !root.argument::<bool>("axis_is_last_input")? => {
            args.named("axis", moved(&root.argument::<i64>("axis")?)?)
        }
        "group_norm" | "instance_norm" if root.argument::<bool>("channels_first")? => {
            args.named("channels_first", false)
        }
        "batchnorm" => args.named("axes", &moved_axes(&[3]).filter(|axes| axes.len() == 1)?[..]),
        "resize" if root.input("axes").is_none() => {
            args.named("axes", &moved_axes(&[0, 1, 2, 3])?[..])
        }
        "reduce_max" | "reduce_mean" | "reduce_sum" => {
            let axes = moved_axes(&[0, 1, 2, 3])?;
            keeps_rank = root.argument::<bool>("keep_dims")?;
            // Without the rows and the columns, the other axes are in one order.
            (keeps_rank || axes.contains(&1) && axes.contains(&2)).then_some(())?;
            inputs.truncate(1);
            args.named("axes", &axes[..])
        }
        _ => return None,
    };
    for input in &mut inputs[..images] {
        *input = permute(r, *input, &TO_CHANNELS_LAST)?;
    }
    let z = r.add(root.name(), &inputs, args)?;
    if keeps_rank { permute(r, z, &TO_CHANNELS_FIRST) } else { Some(z) }
}

#[cfg(test)]
mod tests {
    use super::super::testing::optimized;
    use crate::{Graph, Value};

    fn pointwise<'g>(g: &'g Graph, x: Value<'g>) -> Value<'g> {
        g.conv2d(x, g.random(&[8, 8, 1, 1])).weight_layout("out_in_kernel")
    }

    #[test]
    fn a_pointwise_layer_is_a_dense_one_in_any_layout() {
        for (layout, shape) in [
            ("kernel_in_out", [1, 1, 3, 9]),
            ("out_in_kernel", [9, 3, 1, 1]),
            ("out_kernel_in", [9, 1, 1, 3]),
        ] {
            let ops = optimized(&[2, 3, 5, 7], |g, x| {
                let layer = g.conv2d(x, g.random(&shape)).weight_layout(layout).stride([2, 3]);
                g.relu(layer.padding_mode("same").bias(g.random(&[9])))
            });
            assert_eq!(ops, ["permute", "strided_slice", "fused_dense", "permute"]);
        }
        let padded = optimized(&[2, 8, 5, 7], |g, x| pointwise(g, x).padding_after([0, 1]));
        assert_eq!(padded, ["permute", "conv2d", "permute"]);
    }

    #[test]
    fn the_ops_between_layers_keep_the_layout() {
        let between: [for<'g> fn(&'g Graph, Value<'g>) -> Value<'g>; 7] = [
            |g, x| x * g.sigmoid(g.reduce_mean(x).axes([2, -1]).keep_dims(true)),
            |g, x| g.concat([x, g.exp(x)]).axis(-2),
            |g, x| g.resize(x).scales([1.0, 1.0, 2.0, 1.5]).mode("linear"),
            |g, x| g.batchnorm(g.abs(x), g.random(&[8]), g.exp(g.random(&[8])), 1e-3).axes([1]),
            |g, x| g.group_norm(x, 2).gain(g.random(&[8])),
            |g, x| g.maxpool2d(x, [2, 3]) * g.random(&[8, 1, 1]),
            |g, x| x + g.conv2d(x, g.random(&[3, 3, 1, 8])).groups(8).padding([1, 1]),
        ];
        for ops_between in between {
            let ops = optimized(&[2, 8, 5, 6], |g, x| {
                g.reduce_max(pointwise(g, ops_between(g, pointwise(g, x)))).axes([2, 3])
            });
            assert_eq!(ops.iter().rposition(|&op| op == "permute"), Some(0), "{ops:?}");
        }
    }
}
