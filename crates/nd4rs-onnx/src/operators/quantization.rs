//! Operators on quantised tensors.

use nd4rs_array::DType;
use nd4rs_graph::{Graph, Result, Value};

use super::convolution::convolve;
use super::shape_math::ShapeMath;
use crate::{Node, operators, require};

operators! {
    "";
    "ConvInteger" 10 => |n| n.gives(Product::of(n, [0, 2], [1, 3])?.convolution(n)?),
    "DequantizeLinear" 10 => dequantize_linear,
    "DynamicQuantizeLinear" 11 => dynamic_quantize_linear,
    "MatMulInteger" 10 => |n| n.gives(Product::of(n, [0, 2], [1, 3])?.of_matrices()),
    "QLinearConv" 10 => q_linear_conv,
    "QLinearMatMul" 10 => q_linear_matmul,
    "QuantizeLinear" 10 => quantize_linear,
}

operators! {
    "com.microsoft";
    "DequantizeLinear" 1 => dequantize_linear,
    "MatMulNBits" 1 => matmul_n_bits,
    "QuantizeLinear" 1 => quantize_linear,
}

/// A convolution with more taps is not unfolded into a product.
const MOST_TAPS: usize = 128;

fn rank(value: Value) -> Option<usize> {
    value.dims().map(|dims| dims.len())
}

fn is_single(parameter: Value) -> bool {
    parameter.dims().is_some_and(|dims| dims.iter().all(|&length| length == Some(1)))
}

/// A scale or a zero point that broadcasts to `x`, where a vector of them lies along `axis`.
fn oriented<'g>(g: &'g Graph, parameter: Value<'g>, x: Value<'g>, axis: i64) -> Value<'g> {
    match rank(parameter) {
        _ if is_single(parameter) => g.reshape(parameter, [0; 0]),
        Some(1) => g.along(parameter, x, axis),
        _ => parameter,
    }
}

/// The scale and the zero point of `x`, which is 0 in `dtype` unless it is given. They broadcast to `x`.
fn parameters<'g>(n: &Node<'_, 'g>, x: Value<'g>, dtype: DType) -> Result<[Value<'g>; 2]> {
    let (g, axis, block) = (n.graph(), n.int("axis", 1)?, n.int("block_size", 0)?);
    n.freeze(1);
    Ok([n.input(1)?.as_setting(), n.optional(2)?.unwrap_or_else(|| g.number(0.0, dtype))].map(
        |parameter| {
            if block == 0 || is_single(parameter) {
                return oriented(g, parameter, x, axis);
            }
            g.gather(parameter, g.indices(g.size_at(x, axis)) / block).axis(axis)
        },
    ))
}

fn quantize_linear(n: &Node) -> Result {
    // It holds only for 8-bit floats.
    n.accepts(&["saturate"]);
    let (g, x) = (n.graph(), n.input(0)?);
    let [scale, zero] = parameters(n, x, n.dtype("output_dtype")?.unwrap_or(DType::U8))?;
    let quantized = match n.dtype("precision")?.unwrap_or(scale.element_type()) {
        DType::F32 => g.quantize(x, scale),
        precision => g.quantize(g.cast(x, precision) / scale, g.number(1.0, precision)),
    };
    n.gives(quantized.zero_point(zero))
}

fn dequantize_linear(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let [scale, zero] = parameters(n, x, x.element_type())?;
    let scale = n.dtype("output_dtype")?.map_or(scale, |dtype| g.cast(scale, dtype));
    n.gives(g.dequantize(x, scale).zero_point(zero))
}

fn dynamic_quantize_linear(n: &Node) -> Result {
    let (g, x) = (n.graph(), n.input(0)?);
    let least = g.minimum(g.reduce_min(x), 0);
    let range = g.maximum(g.reduce_max(x), 0) - least;
    let scale = g.select(g.equals(range, 0), 1.0, range / 255.0);
    let zero = g.quantize(-least, scale);
    n.gives_all([g.quantize(x, scale).zero_point(zero), scale, zero])
}

/// The factors of an exact product, each with its zero point, and an integer to add to each channel.
#[derive(Clone, Copy)]
struct Product<'g> {
    g: &'g Graph,
    x: [Value<'g>; 2],
    w: [Value<'g>; 2],
    bias: Option<Value<'g>>,
}

impl<'g> Product<'g> {
    /// From the indices of those inputs.
    fn of(n: &Node<'_, 'g>, x: [usize; 2], w: [usize; 2]) -> Result<Self> {
        let (g, bias) = (n.graph(), n.optional(8)?);
        let factor = |[values, zero]: [usize; 2]| -> Result<_> {
            let values = n.input(values)?;
            Ok([values, n.optional(zero)?.unwrap_or_else(|| g.number(0.0, values.element_type()))])
        };
        Ok(Product { g, x: factor(x)?, w: factor(w)?, bias })
    }

    /// For the forms that the op does not take: each factor less its zero point, in a float that holds every sum.
    fn centred(self, axes: [i64; 2], dtype: DType) -> [Value<'g>; 2] {
        [(self.x, axes[0]), (self.w, axes[1])].map(|([values, zero], axis)| {
            self.g
                .dequantize(values, self.g.number(1.0, dtype))
                .zero_point(oriented(self.g, zero, values, axis))
        })
    }

    fn of_matrices(self) -> Value<'g> {
        let Product { g, x: [x, x_zero], w: [w, w_zero], bias } = self;
        match w.dims().as_deref() {
            Some(&[_, Some(columns)])
                if [x_zero, w_zero].iter().all(|&zero| rank(zero).is_some_and(|rank| rank < 2)) =>
            {
                let x_zero = if is_single(x_zero) { g.reshape(x_zero, [0; 0]) } else { x_zero };
                let product = g
                    .quantized_matmul(x, g.pack_quantized(w), columns)
                    .x_zero(x_zero)
                    .w_zero(w_zero);
                bias.map_or(product, |bias| product.bias(bias))
            }
            _ => {
                let [x, w] = self.centred([-2, -1], DType::F64);
                g.cast(g.matmul(x, w), DType::I32)
            }
        }
    }

    fn convolution(self, n: &Node<'_, 'g>) -> Result<Value<'g>> {
        let (g, w) = (self.g, self.w[0]);
        let shape = w
            .dims()
            .and_then(|dims| dims.into_iter().collect::<Option<Vec<_>>>())
            .filter(|shape| shape.len() > 2);
        let taps = shape.as_ref().map_or(0, |shape| {
            shape[2..].iter().fold(1_usize, |taps, &side| taps.saturating_mul(side))
        });
        let is_small = (1..=MOST_TAPS).contains(&taps);
        let is_plain = n.int("group", 1)? == 1 && n.string("auto_pad", "NOTSET")? == "NOTSET";
        if let Some(shape) = shape.as_ref().filter(|_| is_small && is_plain) {
            n.accepts(&["kernel_shape"]);
            let w = g.transpose(g.flatten_2d(g.move_axis(w, 1, -1)));
            let product = Product {
                x: [self.patches(n, &shape[2..])?, self.x[1]],
                w: [w, self.w[1]],
                ..self
            };
            return Ok(g.move_axis(product.of_matrices(), -1, 1));
        }
        // `f32` holds the sums of a depthwise layer. Winograd's algorithm rounds by far less than a half in `f64`.
        let is_depthwise =
            is_small && n.int("group", 1)? > 1 && shape.is_some_and(|shape| shape[1] == 1);
        let [x, w] = self.centred([1, 0], if is_depthwise { DType::F32 } else { DType::F64 });
        let sums = g.cast(g.rint(convolve(n, x, w, None)?), DType::I32);
        Ok(self.bias.map_or(sums, |bias| sums + g.along(bias, sums, 1)))
    }

    /// The images with their channels last, and there what each tap of the `kernel` sees, in turn.
    fn patches(self, n: &Node<'_, 'g>, kernel: &[usize]) -> Result<Value<'g>> {
        let (g, [x, zero]) = (self.g, self.x);
        let mut images = g.move_axis(x, 1, -1);
        if let Some(pads) = n.ints("pads")?.filter(|pads| pads.iter().any(|&width| width != 0)) {
            let widths = g.concat([
                g.reshape([0, 0], [1, 2]),
                g.transpose(g.reshape(pads, [2, -1])),
                g.reshape([0, 0], [1, 2]),
            ]);
            images = g.pad(images, widths).constant(zero);
        }
        let mut slices = vec![(vec![0], vec![i64::MAX])];
        let mut strides = vec![1];
        for (axis, &taps) in kernel.iter().enumerate() {
            let (taps, dilation, stride) =
                (taps as i64, n.int_at("dilations", axis, 1)?, n.int_at("strides", axis, 1)?);
            require!(dilation > 0 && stride > 0, "its strides and dilations must be positive");
            strides.push(stride);
            let with_tap = |(starts, ends): &(Vec<i64>, Vec<i64>), tap: i64| {
                let end = if tap + 1 == taps {
                    i64::MAX
                } else {
                    dilation.saturating_mul(tap + 1 - taps)
                };
                (
                    [&starts[..], &[dilation.saturating_mul(tap)]].concat(),
                    [&ends[..], &[end]].concat(),
                )
            };
            slices =
                slices.iter().flat_map(|slice| (0..taps).map(|tap| with_tap(slice, tap))).collect();
        }
        let seen: Vec<_> = slices
            .iter()
            .map(|(starts, ends)| {
                g.strided_slice(images, &starts[..], &ends[..]).strides(&strides[..])
            })
            .collect();
        Ok(if let [only] = seen[..] { only } else { g.concat(seen).axis(-1) })
    }
}

fn q_linear_matmul(n: &Node) -> Result {
    let (g, sums) = (n.graph(), Product::of(n, [0, 2], [3, 5])?.of_matrices());
    requantize(n, sums, oriented(g, n.input(1)?, sums, -2), n.input(4)?)
}

fn q_linear_conv(n: &Node) -> Result {
    let sums = Product::of(n, [0, 2], [3, 5])?.convolution(n)?;
    requantize(n, sums, n.input(1)?, oriented(n.graph(), n.input(4)?, sums, 1))
}

fn requantize<'g>(
    n: &Node<'_, 'g>,
    sums: Value<'g>,
    x_scale: Value<'g>,
    w_scale: Value<'g>,
) -> Result {
    let (g, zero) = (n.graph(), n.input(7)?);
    let scale = g.cast(x_scale, DType::F32) * w_scale / n.input(6)?;
    let steps = g.cast(sums, DType::F32) * scale;
    n.gives(g.quantize(steps, g.number(1.0, DType::F32)).zero_point(oriented(g, zero, sums, -2)))
}

/// Its weights are `[columns, blocks, bytes]`, which only need putting in panels.
fn matmul_n_bits(n: &Node) -> Result {
    let (g, x, columns, bits) = (n.graph(), n.input(0)?, n.required_int("N")?, n.int("bits", 4)?);
    if ![4, 8].contains(&bits) || n.optional(4)?.is_some() {
        return n.lacks("other than 4 or 8 bits, or the input `g_idx`,");
    }
    // The shapes of the operands are held to it anyway.
    n.accepts(&["K"]);
    n.freeze(2);
    let by_column = |values| g.reshape(values, [columns, -1]);
    let in_panels = |rows| {
        let padded = g.pad(rows, g.reshape([0, columns.wrapping_neg() & 15, 0, 0], [2, 2]));
        let panels = g.reshape(padded, g.list([[-1, 16].into(), g.size_at(rows, 1).into()]));
        g.permute(panels).axes([0, 2, 1])
    };
    let codes = g.bitcast(g.reshape(n.input(1)?, [columns, -1, 4]), DType::U32);
    let scales = by_column(n.input(2)?);
    let mut product =
        g.block_matmul(x, in_panels(codes), in_panels(g.cast(scales, DType::F32)), columns);
    product = product
        .bits(bits)
        .block_size(n.required_int("block_size")?)
        .quantize_x(n.int("accuracy_level", 0)? == 4);
    if let Some(mut zero_points) = n.optional(3)?.map(by_column) {
        if zero_points.element_type() != DType::U8 {
            return n.lacks("zero points that are floats");
        }
        if bits == 4 {
            let halves = g.stack([g.floormod(zero_points, 16), zero_points / 16]).axis(-1);
            zero_points = g.slice_axis(by_column(halves), 1, 0, g.size_at(scales, 1));
        }
        product = product.zero_points(in_panels(zero_points));
    }
    n.gives(n.optional(5)?.map_or(product, |bias| product.bias(bias)))
}
