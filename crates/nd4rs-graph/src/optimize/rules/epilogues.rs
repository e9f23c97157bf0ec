//! What a product or a convolution does to its result while that is in the cache.

use nd4rs_declarable::Args;

use super::layers::Layer;
use super::{Rewriter, Root, ValueId};
use crate::ir::Call;
use crate::optimize::patterns::either_order;

/// A layer plus an array of its shape.
pub(super) fn absorb_residual(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let layer = either_order(&root.of(&["add"])?.inputs).find_map(|[sum, residual]| {
        let mut layer = Layer::of(r, sum).filter(|_| r.have_one_shape(sum, residual))?;
        r.one_float_type(&[sum, residual])?;
        layer.residual.replace(residual).is_none().then_some(layer)
    })?;
    layer.add_fused(r, |args| args)
}

/// An activation of a layer.
pub(super) fn absorb_activation(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let activation = activation_of(root)?;
    Layer::of(r, root.inputs[0])?.add_fused(r, activation)
}

/// Whether it is one of the arguments that choose a fused op's activation.
pub(super) fn is_of_activation(argument: &str) -> bool {
    ["activation", "alpha", "beta"].contains(&argument)
}

/// What adds this activation to the arguments of a fused op.
pub(super) fn activation_of(call: &Call) -> Option<impl FnOnce(Args) -> Args + use<>> {
    let number = |name| call.argument::<f64>(name);
    let (activation, parameters) = match call.name() {
        "relu" if number("cutoff")? == 0.0 => ("relu", vec![]),
        "relu6" if number("cutoff")? < 6.0 => ("clip", vec![number("cutoff")?, 6.0]),
        "hardtanh" => ("clip", vec![-1.0, 1.0]),
        "clipbyvalue" => ("clip", vec![number("min")?, number("max")?]),
        "lrelu" => ("lrelu", vec![number("alpha")?]),
        name @ ("hardsigmoid" | "hardswish") => (name, vec![number("alpha")?, number("beta")?]),
        "gelu" if call.option("form")? == "erf" => ("gelu", vec![]),
        "gelu" if call.option("form")? == "tanh" => ("gelu_tanh", vec![]),
        name @ ("swish" | "sigmoid" | "tanh") => (name, vec![]),
        _ => return None,
    };
    let named = ["alpha", "beta"].into_iter().zip(parameters);
    Some(move |args: Args| {
        named.fold(args.named("activation", activation), |args, (name, value)| {
            args.named(name, value)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::super::testing::layers;
    use crate::{Graph, Value};

    #[test]
    fn a_product_takes_its_bias_residual_and_any_activation() {
        let activations: [for<'g> fn(&'g Graph, Value<'g>) -> Value<'g>; 12] = [
            |g, x| g.relu(x),
            |g, x| g.relu6(x, 0.5),
            |g, x| g.hardtanh(x),
            |g, x| g.clipbyvalue(x, -0.5, 2.0),
            |g, x| g.lrelu(x).alpha(0.3),
            |g, x| g.hardsigmoid(x),
            |g, x| x * g.hardsigmoid(x),
            |g, x| g.gelu(x),
            |g, x| g.gelu(x).form("tanh"),
            |g, x| x * g.sigmoid(x),
            |g, x| g.sigmoid(x),
            |g, x| g.tanh(x),
        ];
        for activation in activations {
            let ops = layers(&[2, 3, 9], |g, x| {
                activation(g, g.matmul(x, g.random(&[9, 9])) + g.random(&[9]) + x)
            });
            assert_eq!(ops, ["fused_dense"]);
        }
    }

    #[test]
    fn a_convolution_does_too() {
        let ops = layers(&[2, 4, 5, 5], |g, x| {
            g.relu(x + g.conv2d(x, g.random(&[3, 3, 4, 4])).padding([1, 1]))
        });
        assert_eq!(ops, ["fused_conv2d"]);
    }

    #[test]
    fn a_result_with_another_reader_is_not_computed_twice() {
        let ops = layers(&[2, 9], |g, x| {
            let z = g.matmul(x, g.random(&[9, 9]));
            g.relu(z) - z
        });
        assert_eq!(ops, ["matmul", "relu", "subtract"]);
    }
}
