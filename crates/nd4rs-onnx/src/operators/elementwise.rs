//! Operators that work value by value.

use nd4rs_array::{DType, Element};
use nd4rs_declarable::Args;
use nd4rs_graph::{Result, Value};

use super::shape_math::ShapeMath;
use crate::{Node, invalid, operators};

operators! {
    "";
    "Abs" 6 => |n| as_op(n, "abs"),
    "Acos" 7 => |n| as_op(n, "acos"),
    "Acosh" 9 => |n| as_op(n, "acosh"),
    "Asin" 7 => |n| as_op(n, "asin"),
    "Asinh" 9 => |n| as_op(n, "asinh"),
    "Atan" 7 => |n| as_op(n, "atan"),
    "Atanh" 9 => |n| as_op(n, "atanh"),
    "BitwiseNot" 18 => |n| as_op(n, "toggle_bits"),
    "Ceil" 6 => |n| as_op(n, "ceil"),
    "Cos" 7 => |n| as_op(n, "cos"),
    "Cosh" 9 => |n| as_op(n, "cosh"),
    "Erf" 9 => |n| as_op(n, "erf"),
    "Exp" 6 => |n| as_op(n, "exp"),
    "Expm1" 29 => |n| as_op(n, "expm1"),
    "Floor" 6 => |n| as_op(n, "Floor"),
    "HardSwish" 14 => |n| as_op(n, "hardswish"),
    "Log" 6 => |n| as_op(n, "log"),
    "Log1p" 29 => |n| as_op(n, "log1p"),
    "Mish" 18 => |n| as_op(n, "mish"),
    "Neg" 6 => |n| as_op(n, "neg"),
    "Not" 1 => |n| as_op(n, "boolean_not"),
    "Reciprocal" 6 => |n| as_op(n, "reciprocal"),
    "Relu" 6 => |n| as_op(n, "relu"),
    "Round" 11 => |n| as_op(n, "rint"),
    "Sigmoid" 6 => |n| as_op(n, "sigmoid"),
    "Sign" 9 => |n| as_op(n, "sign"),
    "Sin" 7 => |n| as_op(n, "sin"),
    "Sinh" 9 => |n| as_op(n, "sinh"),
    "Softplus" 1 => |n| as_op(n, "softplus"),
    "Softsign" 1 => |n| as_op(n, "softsign"),
    "Sqrt" 6 => |n| as_op(n, "sqrt"),
    "Tan" 7 => |n| as_op(n, "tan"),
    "Tanh" 6 => |n| as_op(n, "tanh"),
    "Add" 7 => |n| as_op(n, "add"),
    "And" 7 => |n| as_op(n, "boolean_and"),
    "BitwiseAnd" 18 => |n| as_op(n, "bitwise_and"),
    "BitwiseOr" 18 => |n| as_op(n, "bitwise_or"),
    "BitwiseXor" 18 => |n| as_op(n, "bitwise_xor"),
    "Div" 7 => |n| as_op(n, "divide"),
    "Mul" 7 => |n| as_op(n, "multiply"),
    "Or" 7 => |n| as_op(n, "boolean_or"),
    "Pow" 7 => |n| as_op(n, "Pow"),
    "Sub" 7 => |n| as_op(n, "subtract"),
    "Xor" 7 => |n| as_op(n, "boolean_xor"),

    "Equal" 7 => |n| n.gives(node(n, "equals", n.inputs()?)?),
    "Greater" 7 => |n| n.gives(node(n, "greater", n.inputs()?)?),
    "GreaterOrEqual" 12 => |n| n.gives(node(n, "greater_equal", n.inputs()?)?),

    "Less" 7 => |n| n.gives(node(n, "less", n.inputs()?)?),
    "LessOrEqual" 12 => |n| n.gives(node(n, "less_equal", n.inputs()?)?),

    "Max" 6 => |n| n.gives(fold(n, "maximum")?),
    "Mean" 6 => |n| n.gives(fold(n, "add")? / n.inputs()?.len()),
    "Min" 6 => |n| n.gives(fold(n, "minimum")?),
    "Sum" 6 => |n| n.gives(fold(n, "add")?),

    "BitCast" 26 => |n| n.gives(n.graph().bitcast(n.input(0)?, target_type(n)?)),
    "BitShift" 11 => |n| as_op(n, n.choice("direction", &[("LEFT", "shift_bits"), ("RIGHT", "rshift_bits")])?),
    "Cast" 6 => |n| cast(n, target_type(n)?),
    "CastLike" 15 => |n| cast(n, n.input(1)?.element_type()),
    "Celu" 12 => celu,
    "Clip" 6 => clip,
    "Elu" 6 => |n| n.gives(n.graph().elu(n.input(0)?).alpha(n.float("alpha", 1.0)?)),
    "GeGLU" 29 => |n| gated_linear_unit(n, gelu),
    "Gelu" 20 => |n| n.gives(gelu(n, n.input(0)?)?),
    "HardSigmoid" 6 => hard_sigmoid,
    "IsInf" 10 => is_inf,
    "IsNaN" 9 => is_nan,
    "LeakyRelu" 6 => |n| n.gives(n.graph().lrelu(n.input(0)?).alpha(n.float("alpha", 0.01)?)),
    "Mod" 10 => modulo,
    "PRelu" 7 => prelu,
    "Selu" 6 => selu,
    "Shrink" 9 => shrink,
    "SwiGLU" 28 => |n| gated_linear_unit(n, |n, x| swish(n, x, 1.0)),
    "Swish" 24 => |n| n.gives(swish(n, n.input(0)?, 1.0)?),
    "ThresholdedRelu" 10 => |n| n.gives(n.graph().thresholdedrelu(n.input(0)?).theta(n.float("alpha", 1.0)?)),
    "Where" 9 => |n| n.gives(n.graph().select(n.input(0)?, n.input(1)?, n.input(2)?).broadcast(true)),
}

/// The op with this name, on the node's inputs. The result has the type of the first.
pub(super) fn as_op(n: &Node, op: &str) -> Result {
    n.gives(n.graph().cast_like(node(n, op, n.inputs()?)?, n.input(0)?))
}

pub(super) fn node<'g>(n: &Node<'_, 'g>, op: &str, inputs: Vec<Value<'g>>) -> Result<Value<'g>> {
    node_with(n, op, inputs, Args::new())
}

/// Each option that is set on a value checks its node again, so many are better given at once.
pub(super) fn node_with<'g>(
    n: &Node<'_, 'g>,
    op: &str,
    inputs: Vec<Value<'g>>,
    args: Args,
) -> Result<Value<'g>> {
    Ok(n.graph().node(nd4rs_declarable::op(op)?, inputs, args))
}

fn fold<'g>(n: &Node<'_, 'g>, op: &str) -> Result<Value<'g>> {
    n.inputs()?[1..].iter().try_fold(n.input(0)?, |so_far, &x| node(n, op, vec![so_far, x]))
}

fn target_type(n: &Node) -> Result<DType> {
    n.dtype("to")?.ok_or_else(|| invalid("it has no attribute `to`"))
}

fn cast(n: &Node, dtype: DType) -> Result {
    // They hold only for 8-bit floats.
    n.accepts(&["saturate", "round_mode"]);
    let x = n.input(0)?;
    n.gives(if x.element_type() == dtype { x } else { n.graph().cast(x, dtype) })
}

fn celu(n: &Node) -> Result {
    let alpha = n.float("alpha", 1.0)?;
    let (g, x) = (n.graph(), n.input(0)?);
    n.gives(g.relu(x) + g.minimum(g.expm1(x / alpha) * alpha, 0))
}

fn clip(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let bound = |name, index| {
        Ok::<_, nd4rs_graph::Error>(
            n.optional_float(name)?
                .map(|bound| g.number(bound, x.element_type()))
                .or(n.setting(index)?),
        )
    };
    let (min, max) = (bound("min", 1)?, bound("max", 2)?);
    let known = |bound: Option<Value>, open: f64| {
        bound.map_or(Some(open), |bound| Some(f64::from_scalar(*bound.known()?.first()?)))
    };
    n.gives(match known(min, f64::NEG_INFINITY).zip(known(max, f64::INFINITY)) {
        Some((min, max)) if min < max && x.element_type().is_float() => g.clipbyvalue(x, min, max),
        _ => {
            let raised = min.map_or(x, |min| g.maximum(x, min));
            max.map_or(raised, |max| g.minimum(raised, max))
        }
    })
}

fn hard_sigmoid(n: &Node) -> Result {
    n.gives(
        n.graph()
            .hardsigmoid(n.input(0)?)
            .alpha(n.float("alpha", 0.2)?)
            .beta(n.float("beta", 0.5)?),
    )
}

fn is_inf(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    n.gives(match (n.flag("detect_negative", true)?, n.flag("detect_positive", true)?) {
        (true, true) => g.isinf(x),
        (true, false) => g.equals(x, f64::NEG_INFINITY),
        (false, true) => g.equals(x, f64::INFINITY),
        (false, false) => g.zeros_as(x).dtype(DType::Bool),
    })
}

/// Our softmax spreads a row that is all −∞ evenly, where ONNX's is NaN. Exported attention asks for that.
fn is_nan(n: &Node) -> Result {
    let (g, x, softmax) = (n.graph(), n.input(0)?, nd4rs_declarable::op("softmax")?);
    let Some((logits, args)) = x.made_by(softmax) else { return n.gives(g.isnan(x)) };
    let largest =
        g.reduce_max(logits).axes([softmax.argument::<i64>("axis", &args)?]).keep_dims(true);
    n.gives(g.boolean_or(g.isnan(x), g.equals(largest, f64::NEG_INFINITY)))
}

/// With `fmod`, the remainder has the sign of the dividend.
fn modulo(n: &Node) -> Result {
    let (g, x, y) = (n.graph(), n.input(0)?, n.input(1)?);
    n.gives(match (n.flag("fmod", false)?, x.element_type().is_float()) {
        (false, _) => g.floormod(x, y),
        (true, true) => g.floormod(g.abs(x), g.abs(y)) * g.sign(x),
        (true, false) => x - x / y * y,
    })
}

fn prelu(n: &Node) -> Result {
    let (g, x, slope) = (n.graph(), n.input(0)?, n.input(1)?);
    n.gives(match (x.dims().as_deref(), slope.dims().as_deref()) {
        // A slope for each channel of an image has an op of its own.
        (
            Some([_, channels, _, _]),
            Some([slopes, Some(1), Some(1)] | [Some(1), slopes, Some(1), Some(1)]),
        ) if channels == slopes && slopes.is_some() && x.element_type().is_float() => {
            g.prelu(x, slope).shared_axes([2, 3])
        }
        _ => g.select(g.less(x, 0), x * slope, x).broadcast(true),
    })
}

fn selu(n: &Node) -> Result {
    let (alpha, gamma) =
        (n.float("alpha", 1.673_263_192_176_818_8)?, n.float("gamma", 1.050_701_022_148_132_3)?);
    n.gives(n.graph().elu(n.input(0)?).alpha(alpha) * gamma)
}

fn shrink(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let shrunk = g.select(
        g.greater(g.abs(x), n.float("lambd", 0.5)?),
        x - g.sign(x) * n.float("bias", 0.0)?,
        0,
    );
    n.gives(g.cast_like(shrunk.broadcast(true), x))
}

fn gelu<'g>(n: &Node<'_, 'g>, x: Value<'g>) -> Result<Value<'g>> {
    Ok(n.graph().gelu(x).form(n.choice("approximate", &[("none", "erf"), ("tanh", "tanh")])?))
}

pub(super) fn swish<'g>(n: &Node<'_, 'g>, x: Value<'g>, default_alpha: f64) -> Result<Value<'g>> {
    let (g, alpha) = (n.graph(), n.float("alpha", default_alpha)?);
    Ok(if alpha == 1.0 { g.swish(x) } else { x * g.sigmoid(x * alpha) })
}

fn gated_linear_unit(
    n: &Node,
    activation: for<'g> fn(&Node<'_, 'g>, Value<'g>) -> Result<Value<'g>>,
) -> Result {
    let (g, gate) = (n.graph(), n.input(0)?);
    n.gives(g.cast_like(activation(n, g.widened(gate))? * n.input(1)?, gate))
}
