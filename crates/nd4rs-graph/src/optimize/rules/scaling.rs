//! What scales and shifts each channel of a layer by constants is applied to its constant weights.

use nd4rs_array::{Array, DType, Element, resolve_axis};
use nd4rs_declarable::Args;

use super::layers::Layer;
use super::{Rewriter, Root, ValueId};
use crate::optimize::patterns::either_order;

/// The layer that gives `sum`, if its weights and its bias can be replaced.
fn constant_layer(r: &Rewriter, root: &Root, sum: ValueId) -> Option<Layer> {
    let layer = Layer::of(r, sum).filter(|layer| layer.residual.is_none())?;
    let others = root.inputs.iter().filter(|&&input| input != sum);
    let are_constant = others
        .chain([&layer.w])
        .chain(&layer.bias)
        .all(|&operand| r.ir.constant(operand).is_some());
    // Weights in a half type would be rounded once more.
    let is_exact = matches!(r.one_float_type(&root.inputs)?, DType::F32 | DType::F64);
    (are_constant && is_exact).then_some(layer)
}

/// For `layer ∘ constant`, those two, if the constant is one number or has one for each channel.
fn with_constant(r: &Rewriter, root: &Root, commutes: bool) -> Option<(Layer, ValueId)> {
    either_order(&root.inputs).take(1 + usize::from(commutes)).find_map(|[sum, constant]| {
        let layer = constant_layer(r, root, sum).filter(|_| sum != constant)?;
        let is_vector =
            r.is_vector_along(constant, layer.channel_axes[0], layer.rank, layer.channels);
        (is_vector || r.number(constant).is_some()).then_some((layer, constant))
    })
}

fn reshape(r: &mut Rewriter, x: ValueId, shape: &[i64]) -> Option<ValueId> {
    r.add("reshape", &[x], Args::new().named("shape", shape))
}

/// The bias, or else zeros, after the root's op with `constant`.
fn changed_bias(
    r: &mut Rewriter,
    root: &Root,
    layer: &Layer,
    constant: ValueId,
) -> Option<ValueId> {
    let bias = match layer.bias {
        Some(bias) => reshape(r, bias, &[-1])?,
        None => r.add_constant(Array::zeros(r.dtype(layer.w), [layer.channels]).ok()?.into()),
    };
    let constant = reshape(r, constant, &[-1])?;
    r.add(root.name(), &[bias, constant], Args::new())
}

/// A layer times a constant, or over one.
pub(super) fn fold_scale(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (layer, scale) =
        with_constant(r, root, root.of(&["multiply", "divide"])?.name() == "multiply")?;
    // Shared weights would be held twice, and an extreme scale could take some out of range.
    let is_moderate = |scale| (1e-12..=1e12).contains(&f64::from_scalar(scale).abs());
    (r.readers(layer.w) <= 1
        && r.ir.constant(scale)?.load().ok()?.view().scalars().all(is_moderate))
    .then_some(())?;
    let mut shape = vec![1; r.rank(layer.w)?];
    shape[layer.channel_axes[1]] = -1;
    let along_weights = reshape(r, scale, &shape)?;
    let w = r.add(root.name(), &[layer.w, along_weights], Args::new())?;
    let bias = changed_bias(r, root, &layer, scale)?;
    r.ir.constant(w)?;
    layer.add_plain(r, w, bias)
}

/// A layer plus a constant, or less one.
pub(super) fn fold_shift(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (layer, shift) = with_constant(r, root, root.of(&["add", "subtract"])?.name() == "add")?;
    let (w, bias) = (layer.w, changed_bias(r, root, &layer, shift)?);
    layer.add_plain(r, w, bias)
}

/// A layer, normalised by constant statistics.
pub(super) fn fold_batch_norm(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (&sum, statistics) = root.of(&["batchnorm"])?.inputs.split_first()?;
    let layer = constant_layer(r, root, sum)?;
    let axis = match r.list(root, "axes")?[..] {
        [] => layer.rank - 1,
        [axis] => resolve_axis(axis, layer.rank).ok()?,
        _ => return None,
    };
    (axis == layer.channel_axes[0]).then_some(())?;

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
    layer.add_plain(r, w, bias)
}

#[cfg(test)]
mod tests {
    use super::super::testing::layers;
    use crate::{Graph, Value};

    #[test]
    fn scales_and_shifts_are_folded_in_any_order() {
        let ops = layers(&[2, 3, 4, 4], |g, x| {
            let z = g.conv2d(x, g.random(&[3, 3, 3, 4]));
            (0.5 * z + 1.5 - g.random(&[4, 1, 1])) / g.exp(g.random(&[1, 4, 1, 1]))
        });
        assert_eq!(ops, ["conv2d"]);
        assert_eq!(
            layers(&[2, 3], |g, x| g.matmul(x, g.random(&[3, 4])) * g.random(&[4])),
            ["xw_plus_b"]
        );
        assert_eq!(
            layers(&[2, 3], |g, x| 2.0 - g.matmul(x, g.random(&[3, 4]))),
            ["matmul", "subtract"]
        );
    }

    #[test]
    fn transposed_layers_and_those_along_one_axis_take_them_too() {
        for layout in ["kernel_in_out", "out_in_kernel", "out_kernel_in"] {
            let ops = layers(&[2, 4, 5], |g, x| {
                let x = normalized(g, g.conv1d(x, g.random(&[4, 4, 4])).weight_layout(layout), 1);
                normalized(g, g.deconv1d(x, g.random(&[4, 4, 4])).weight_layout(layout) * 3.0, 1)
            });
            assert_eq!(ops, ["conv1d", "deconv1d"]);
        }
    }

    fn normalized<'g>(g: &'g Graph, x: Value<'g>, axis: i64) -> Value<'g> {
        let norm = g.batchnorm(x, g.random(&[4]), g.exp(g.random(&[4])), 1e-3).axes([axis]);
        norm.gamma(g.sin(g.random(&[4]))).beta(g.cos(g.random(&[4])))
    }

    #[test]
    fn a_batch_norm_is_folded_into_the_weights() {
        let along = |axis| {
            layers(&[2, 3, 5, 4], |g, x| {
                let z = g
                    .conv2d(x, g.random(&[4, 3, 2, 1]))
                    .weight_layout("out_in_kernel")
                    .bias(g.random(&[4]));
                normalized(g, z, axis)
            })
        };
        assert_eq!((along(1), along(2)), (vec!["conv2d"], vec!["conv2d", "batchnorm"]));
        assert_eq!(
            layers(&[2, 3], |g, x| normalized(g, g.matmul(x, g.random(&[3, 4])), -1)),
            ["xw_plus_b"]
        );
    }
}
