//! Operators on quantised tensors. They are exact, and not yet fast.

use nd4rs_array::DType;
use nd4rs_graph::{Graph, Result, Value};

use super::convolution::convolve;
use super::shape_math::ShapeMath;
use crate::{Node, operators};

operators! {
    "";
    "ConvInteger" 10 => |n| n.gives(n.graph().cast(integer_convolution(n, [0, 2], [1, 3], None)?, DType::I32)),
    "DequantizeLinear" 10 => dequantize_linear,
    "DynamicQuantizeLinear" 11 => dynamic_quantize_linear,
    "MatMulInteger" 10 => |n| n.gives(integer_product(n, [0, 2], [1, 3])?),
    "QLinearConv" 10 => q_linear_conv,
    "QLinearMatMul" 10 => q_linear_matmul,
    "QuantizeLinear" 10 => quantize_linear,
}

fn is_single(parameter: Value) -> bool {
    parameter.dims().is_some_and(|dims| dims.iter().all(|&length| length == Some(1)))
}

/// A scale or a zero point, shaped so that it broadcasts to `x`: one in all, along `axis`, or for each block.
fn spread<'g>(n: &Node<'_, 'g>, parameter: Value<'g>, x: Value<'g>) -> Result<Value<'g>> {
    let (g, axis, block) = (n.graph(), n.int("axis", 1)?, n.int("block_size", 0)?);
    Ok(match block {
        _ if is_single(parameter) => g.reshape(parameter, [0; 0]),
        0 => g.along(parameter, x, axis),
        _ => g.gather(parameter, g.indices(g.size_at(x, axis)) / block).axis(axis),
    })
}

/// A cast from a float saturates.
fn quantize<'g>(
    g: &'g Graph,
    steps: Value<'g>,
    zero: Option<Value<'g>>,
    dtype: DType,
) -> Value<'g> {
    let whole = g.rint(
        g.cast(steps, if steps.element_type() == DType::F64 { DType::F64 } else { DType::F32 }),
    );
    g.cast(zero.map_or(whole, |zero| whole + zero), dtype)
}

fn quantize_linear(n: &Node) -> Result {
    // It holds only for 8-bit floats.
    n.accepts(&["saturate"]);
    let (g, x, scale) = (n.graph(), n.input(0)?, n.input(1)?.as_setting());
    let zero = n.optional(2)?.map(|zero| spread(n, zero, x)).transpose()?;
    let dtype = n.dtype("output_dtype")?.or(zero.map(Value::element_type)).unwrap_or(DType::U8);
    let precision = n.dtype("precision")?.unwrap_or(scale.element_type());
    n.gives(quantize(g, g.cast(x, precision) / spread(n, scale, x)?, zero, dtype))
}

fn dequantize_linear(n: &Node) -> Result {
    let (g, x, scale) = (n.graph(), n.input(0)?, n.input(1)?.as_setting());
    let steps = n.optional(2)?.map_or(Ok(g.cast(x, DType::F32)), |zero| {
        spread(n, zero, x).map(|zero| g.cast(x, DType::F32) - zero)
    })?;
    n.gives(g.cast(
        steps * spread(n, scale, x)?,
        n.dtype("output_dtype")?.unwrap_or(scale.element_type()),
    ))
}

fn dynamic_quantize_linear(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let least = g.minimum(g.reduce_min(x), 0);
    let range = g.maximum(g.reduce_max(x), 0) - least;
    let scale = g.select(g.equals(range, 0), 1.0, range / 255.0);
    let zero = quantize(g, -least / scale, None, DType::U8);
    n.gives_all([quantize(g, x / scale, Some(zero), DType::U8), scale, zero])
}

/// The input `operand[0]` in `dtype`, less its zero point `operand[1]`, a vector of which lies along `axis`.
fn centred<'g>(
    n: &Node<'_, 'g>,
    operand: [usize; 2],
    axis: i64,
    dtype: DType,
) -> Result<Value<'g>> {
    let values = n.graph().cast(n.input(operand[0])?, dtype);
    Ok(n.optional(operand[1])?
        .map_or(values, |zero| values - oriented(n.graph(), zero, values, axis)))
}

fn oriented<'g>(g: &'g Graph, parameter: Value<'g>, x: Value<'g>, axis: i64) -> Value<'g> {
    if !is_single(parameter) && parameter.dims().is_some_and(|dims| dims.len() == 1) {
        g.along(parameter, x, axis)
    } else {
        parameter
    }
}

fn integer_product<'g>(n: &Node<'_, 'g>, a: [usize; 2], b: [usize; 2]) -> Result<Value<'g>> {
    Ok(n.graph().matmul(centred(n, a, -2, DType::I32)?, centred(n, b, -1, DType::I32)?))
}

/// In `f64`, which holds every sum. Winograd's algorithm rounds on the way, by far less than a half.
fn integer_convolution<'g>(
    n: &Node<'_, 'g>,
    x: [usize; 2],
    w: [usize; 2],
    bias: Option<Value<'g>>,
) -> Result<Value<'g>> {
    let (g, x, w) = (n.graph(), centred(n, x, 1, DType::F64)?, centred(n, w, 0, DType::F64)?);
    Ok(g.rint(convolve(n, x, w, bias.map(|bias| g.cast(bias, DType::F64)))?))
}

fn q_linear_matmul(n: &Node) -> Result {
    let (g, sums) = (n.graph(), integer_product(n, [0, 2], [3, 5])?);
    requantize(n, sums, oriented(g, n.input(1)?, sums, -2), n.input(4)?)
}

fn q_linear_conv(n: &Node) -> Result {
    let sums = integer_convolution(n, [0, 2], [3, 5], n.optional(8)?)?;
    requantize(n, sums, n.input(1)?, oriented(n.graph(), n.input(4)?, sums, 1))
}

fn requantize<'g>(
    n: &Node<'_, 'g>,
    sums: Value<'g>,
    first_scale: Value<'g>,
    second_scale: Value<'g>,
) -> Result {
    let (g, zero) = (n.graph(), n.input(7)?);
    let scale = g.cast(first_scale, DType::F32) * second_scale / n.input(6)?;
    n.gives(quantize(g, g.cast(sums, DType::F32) * scale, Some(zero), zero.element_type()))
}
