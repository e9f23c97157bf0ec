//! Products of quantised values, with what comes before and after them.

use nd4rs_array::{Array, DType};
use nd4rs_declarable::Args;

use super::epilogues::activation_of;
use super::layers::dense_settings;
use super::{Rewriter, Root, ValueId, layout};
use crate::ir::Call;
use crate::optimize::patterns::either_order;

/// A product of dequantised bytes takes the bytes themselves, on one side or on both.
pub(super) fn multiply_dequantized(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let &[x, w] = &root.of(&["matmul"])?.inputs[..] else { return None };
    let [bytes, scale, zero] =
        dequantized(r, w).filter(|_| r.rank(w) == Some(2) && r.dtype(x) == DType::F32)?;
    let (_, [_, axis]) = dense_settings(root, 2)?;
    let columns = r.length(w, axis as i64)?;
    let [scale, zero] = [scale, zero].map(|parameter| as_vector(r, parameter, axis, 2, columns));
    let (scale, zero, bytes) = (scale?, zero?, layout::permute(r, bytes, &[1 - axis, axis])?);
    let (codes, args) =
        (r.add("pack_quantized", &[bytes], Args::new())?, Args::new().named("columns", columns));

    let is_single = |value: &ValueId| r.rank(*value) == Some(0);
    if let Some([x, x_scale, x_zero]) =
        dequantized(r, x).filter(|parts| parts[1..].iter().all(is_single))
    {
        let scale = r.add("multiply", &[x_scale, scale], Args::new())?;
        return r.add("quantized_matmul", &[x, codes, x_zero, zero, scale], args);
    }
    // A whole column is one block.
    let &[panels, words, width] = r.ir.constant(codes)?.spec().shape() else { return None };
    let shift = r.add_scalar(if r.dtype(bytes) == DType::I8 { 128_i32 } else { 0 });
    let zero = r.add("add", &[shift, zero], Args::new())?;
    let zero = r.add("cast", &[zero], Args::new().named("dtype", DType::U8))?;
    let [scales, zero_points] = [scale, zero].map(|vector| {
        let last = r.length(vector, 0)? as i64 - 1;
        let places = (0..(panels * width) as i64).map(|column| column.min(last)).collect();
        let places = r.add_constant(Array::from_vec(places, [panels, 1, width]).ok()?.into());
        r.add("gather", &[vector, places], Args::new())
    });
    r.add("block_matmul", &[x, codes, scales?, zero_points?], args.named("block_size", 4 * words))
}

/// The bytes, the scale and the zero point that give `value`.
fn dequantized(r: &Rewriter, value: ValueId) -> Option<[ValueId; 3]> {
    let parts @ [bytes, scale, zero] =
        r.made_by(value, &["dequantize"])?.inputs[..].try_into().ok()?;
    (r.dtype(bytes).size() == 1 && r.dtype(zero) == r.dtype(bytes) && r.dtype(scale) == DType::F32)
        .then_some(parts)
}

/// `value` with one axis, if it is one value or varies only along `axis`.
fn as_vector(
    r: &mut Rewriter,
    value: ValueId,
    axis: usize,
    rank: usize,
    length: usize,
) -> Option<ValueId> {
    // A scale that is computed in each run has only a likely shape. If that is wrong, the product says so.
    let dims = r.ir.r#type(value).dims().filter(|dims| dims.len() <= rank)?;
    let fits = |(own, at)| own == Some(1) || at == axis && own == Some(length);
    dims.iter().copied().zip(rank - dims.len()..).all(fits).then_some(())?;
    r.add("reshape", &[value], Args::new().named("shape", [-1]))
}

/// [`as_vector`] along the columns of `product`.
fn for_each_column(r: &mut Rewriter, value: ValueId, product: ValueId) -> Option<ValueId> {
    let (rank, columns) = (r.rank(product)?, r.length(product, -1)?);
    as_vector(r, value, rank - 1, rank, columns)
}

fn add(r: &mut Rewriter, call: Call) -> Option<ValueId> {
    r.add(call.name(), &call.inputs, call.args)
}

/// Exact sums, cast to `f32` and scaled.
pub(super) fn absorb_scale(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    r.one_float_type(&root.of(&["multiply"])?.inputs).filter(|&dtype| dtype == DType::F32)?;
    either_order(&root.inputs).find_map(|[sums, scale]| {
        let product = r.inner(r.inner(sums, &["cast"])?.inputs[0], &["quantized_matmul"])?;
        let scale = for_each_column(r, scale, sums).filter(|_| product.input("scale").is_none())?;
        add(r, product.with_input("scale", scale))
    })
}

/// The product that gives `value`, if that is in `f32` and has no activation yet.
fn open_product(r: &Rewriter, value: ValueId) -> Option<Call> {
    let product = r.inner(value, &["quantized_matmul", "block_matmul"])?;
    (r.dtype(value) == DType::F32 && product.option("activation")? == "none").then_some(product)
}

/// Such a product plus a bias, or an array of its shape.
pub(super) fn absorb_addend(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    r.one_float_type(&root.of(&["add"])?.inputs)?;
    either_order(&root.inputs).find_map(|[sums, addend]| {
        let product = open_product(r, sums)?;
        let (name, addend) =
            match for_each_column(r, addend, sums).filter(|_| product.input("bias").is_none()) {
                Some(bias) => ("bias", bias),
                None if r.have_one_shape(sums, addend) && product.input("residual").is_none() => {
                    ("residual", addend)
                }
                None => return None,
            };
        add(r, product.with_input(name, addend))
    })
}

/// An activation of such a product.
pub(super) fn absorb_activation(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (activation, product) = (activation_of(root)?, open_product(r, root.inputs[0])?);
    r.add(product.name(), &product.inputs, activation(product.args_by_name()))
}

#[cfg(test)]
mod tests {
    use nd4rs_array::DType;

    use super::super::testing::optimized;
    use crate::{Graph, Value};

    /// Some bytes, dequantised with parameters of that shape.
    fn weights<'g>(g: &'g Graph, shape: &[usize], parameters: &[usize], dtype: DType) -> Value<'g> {
        let [bytes, zero] = [shape, parameters].map(|shape| g.cast(g.random(shape) * 99.0, dtype));
        g.dequantize(bytes, g.random(parameters) / 99.0).zero_point(zero)
    }

    #[test]
    fn a_product_takes_the_bytes_of_dequantised_operands() {
        for dtype in [DType::I8, DType::U8] {
            let ops = optimized(&[2, 3, 20], |g, x| {
                g.gelu(
                    g.matmul(x, weights(g, &[20, 20], &[20, 1], dtype)).transpose_y(true)
                        + g.random(&[20])
                        + x,
                )
            });
            assert_eq!(ops, ["block_matmul"]);
            let ops = optimized(&[2, 3, 20], |g, x| {
                let (scale, zero) = (g.cast(0.02, DType::F32), g.cast(9, dtype));
                let x = g.dequantize(g.quantize(x, scale).zero_point(zero), scale).zero_point(zero);
                g.relu(g.matmul(x, weights(g, &[20, 7], &[], dtype)) + g.random(&[7]))
            });
            assert_eq!(ops, ["quantize", "quantized_matmul"]);
        }
        let along_inputs =
            optimized(&[2, 20], |g, x| g.matmul(x, weights(g, &[20, 20], &[20, 1], DType::I8)));
        assert_eq!(along_inputs, ["matmul"]);
    }

    #[test]
    fn exact_sums_take_their_scale() {
        let ops = optimized(&[2, 20], |g, x| {
            let sums = g.quantized_matmul(
                g.cast(x * 9.0, DType::I8),
                g.pack_quantized(g.cast(g.random(&[20, 7]), DType::I8)),
                7,
            );
            g.random(&[7]) * g.cast(sums, DType::F32)
        });
        assert_eq!(ops, ["multiply", "cast", "quantized_matmul"]);
    }
}
