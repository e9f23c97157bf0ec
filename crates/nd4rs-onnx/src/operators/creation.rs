//! Operators that make a tensor.

use nd4rs_array::{Array, DType};
use nd4rs_graph::{Operand, Result};

use super::shape_math::ShapeMath;
use crate::node::Item;
use crate::{Node, operators};

operators! {
    "";
    "Bernoulli" 15 => bernoulli,
    "Constant" 1 => constant,
    "ConstantOfShape" 9 => constant_of_shape,
    "Dropout" 7 => dropout,
    "EyeLike" 9 => eye_like,
    "Multinomial" 7 => multinomial,
    "OneHot" 9 => one_hot,
    "RandomNormal" 1 => |n| normal(n, n.required_ints("shape")?.into(), DType::F32),
    "RandomNormalLike" 1 => |n| normal(n, n.graph().shape_of(n.input(0)?).into(), n.input(0)?.element_type()),
    "RandomUniform" 1 => |n| uniform(n, n.required_ints("shape")?.into(), DType::F32),
    "RandomUniformLike" 1 => |n| uniform(n, n.graph().shape_of(n.input(0)?).into(), n.input(0)?.element_type()),
    "Range" 11 => range,
}

fn constant(n: &Node) -> Result {
    if let Some(item) = n.tensor("value")?.or(n.sparse_tensor("sparse_value")?) {
        return n.gives_item(item);
    }
    let array = match (
        n.optional_float("value_float")?,
        n.floats("value_floats")?,
        n.optional_int("value_int")?,
        n.ints("value_ints")?,
    ) {
        (Some(value), ..) => Array::from_vec(vec![value as f32], []),
        (_, Some(values), ..) => Array::from_vec(values.to_vec(), [values.len()]),
        (.., Some(value), _) => Array::from_vec(vec![value], []),
        (.., Some(values)) => Array::from_vec(values.to_vec(), [values.len()]),
        _ => return n.lacks("a value that is no number"),
    };
    n.gives(n.graph().constant(array?))
}

fn constant_of_shape(n: &Node) -> Result {
    let g = n.graph();
    let value = if let Some(Item::Tensor(value)) = n.tensor("value")? {
        g.reshape(value, [0; 0])
    } else {
        g.number(0.0, DType::F32)
    };
    n.gives(g.broadcast_to(value, n.input(0)?))
}

fn eye_like(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let [rows, columns] = [0, 1].map(|axis| g.indices(g.size_at(x, axis)));
    let is_on_diagonal = g.equals(g.expand_dims(rows, 1) + n.int("k", 0)?, columns);
    n.gives(g.cast(is_on_diagonal, n.dtype("dtype")?.unwrap_or(x.element_type())))
}

fn one_hot(n: &Node) -> Result {
    let (g, values, axis) = (n.graph(), n.input(2)?, n.int("axis", -1)?);
    let (indices, depth) = (
        g.cast(n.input(0)?, DType::I64),
        g.reshape(g.list([n.setting(1)?.unwrap_or(values).into()]), [0; 0]),
    );
    let is_on = g.onehot(indices + depth * g.less(indices, 0), depth).axis(axis).dtype(DType::Bool);
    n.gives(g.select(is_on, g.gather(values, 1), g.gather(values, 0)).broadcast(true))
}

/// `range` refuses a step that leads away from the limit, which here gives no values.
fn range(n: &Node) -> Result {
    n.accepts(&["stash_type"]);
    let (g, setting) = (n.graph(), |index| {
        n.input(index).map(|input| n.graph().reshape(input.as_setting(), [0; 0]))
    });
    let (start, limit, delta) = (setting(0)?, setting(1)?, setting(2)?);
    let limit = g.select(g.greater(delta, 0), g.maximum(limit, start), g.minimum(limit, start));
    n.gives(g.range(start).limit(limit).delta(delta).dtype(start.element_type()))
}

/// A node that has no seed gets one that no other has.
fn seed(n: &Node) -> Result<u64> {
    Ok(n.optional_float("seed")?.map_or(n.graph().node_count() as u64, |seed| seed.to_bits() >> 1))
}

fn normal<'g>(n: &Node<'_, 'g>, shape: Operand<'g>, dtype: DType) -> Result {
    let draw = n.graph().random_normal(seed(n)?, shape).dtype(n.dtype("dtype")?.unwrap_or(dtype));
    n.gives(draw.mean(n.float("mean", 0.0)?).deviation(n.float("scale", 1.0)?))
}

fn uniform<'g>(n: &Node<'_, 'g>, shape: Operand<'g>, dtype: DType) -> Result {
    let (low, high) = (n.float("low", 0.0)?, n.float("high", 1.0)?);
    n.gives(
        n.graph().randomuniform(seed(n)?, shape).dtype(n.dtype("dtype")?.unwrap_or(dtype))
            * (high - low)
            + low,
    )
}

fn bernoulli(n: &Node) -> Result {
    let (g, probability) = (n.graph(), n.input(0)?);
    let is_one = g.less(g.randomuniform(seed(n)?, g.shape_of(probability)), probability);
    n.gives(g.cast(is_one, n.dtype("dtype")?.unwrap_or(probability.element_type())))
}

fn multinomial(n: &Node) -> Result {
    let draw = n.graph().random_multinomial(n.input(0)?, seed(n)?, n.int("sample_size", 1)?);
    n.gives(draw.dtype(n.dtype("dtype")?.unwrap_or(DType::I32)))
}

/// It drops only where its `training_mode` is true.
fn dropout(n: &Node) -> Result {
    n.accepts(&["ratio"]);
    let (g, x) = (n.graph(), n.input(0)?);
    let seed = n.optional_int("seed")?.map_or(g.node_count() as u64, i64::unsigned_abs);
    let Some(is_training) =
        n.optional(2)?.filter(|_| !matches!(n.known(2).ok().flatten().as_deref(), Some([false])))
    else {
        return n
            .gives_all([x].into_iter().chain(n.wants(1).then(|| g.ones_as(x).dtype(DType::Bool))));
    };
    let ratio = n.setting(1)?.unwrap_or_else(|| g.number(0.5, DType::F32)) * is_training;
    let is_kept = g.greater_equal(g.randomuniform(seed >> 1, g.shape_of(x)), ratio);
    n.gives_all([x * is_kept / (1.0 - ratio), is_kept])
}
