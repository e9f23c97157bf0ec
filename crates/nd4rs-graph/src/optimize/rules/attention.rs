//! Attention, in the primitives that exporters leave.

use nd4rs_array::{DType, resolve_axis};
use nd4rs_declarable::Args;

use super::{Rewriter, Root, ValueId, layout};
use crate::ir::Call;
use crate::optimize::patterns::either_order;

/// `softmax(q·kᵀ·scale + mask)·v`. The scale may be on the product, or on either of its factors.
pub(super) fn attention(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (weights, v) = (plain_product(root)?.inputs[0], root.inputs[1]);
    let (guarded, rank) = (guarded_softmax(r, weights), r.rank(weights)?);
    let softmax = guarded.clone().or_else(|| r.inner(weights, &["softmax"]))?;
    let is_last_axis = resolve_axis(softmax.argument::<i64>("axis")?, rank).ok()? + 1 == rank;
    (is_last_axis
        && !root.argument::<bool>("transpose_y")?
        && root.argument::<f64>("alpha")? == 1.0)
        .then_some(())?;

    let logits = softmax.inputs[0];
    let is_own = r.readers(logits) <= 1 + usize::from(guarded.is_some());
    let masked = r.made_by(logits, &["add"]).filter(|_| is_own).and_then(|sum| {
        either_order(&sum.inputs).find_map(|[scores, mask]| {
            r.have_one_shape(scores, logits).then_some(())?;
            Some((Scores::of(r, scores)?, Some(mask)))
        })
    });
    let (Scores { q, k, is_transposed, scale }, mask) =
        masked.or_else(|| Some((Scores::of(r, logits)?, None)))?;
    let mut inputs: Vec<_> = [q, k, v].into_iter().chain(mask).collect();
    let least = match r.one_float_type(&inputs)? {
        DType::F32 => f32::MIN.into(),
        DType::F64 => f64::MIN,
        _ => return None,
    };
    (rank >= 2 && [q, k, v].iter().all(|&operand| r.rank(operand) == Some(rank))).then_some(())?;
    if !is_transposed {
        let axes: Vec<_> = (0..rank - 2).chain([rank - 1, rank - 2]).collect();
        inputs[1] = layout::permute(r, k, &axes)?;
    }
    if let Some(mask) = mask.filter(|_| guarded.is_none()) {
        // `softmax` spreads a row that is all −∞ evenly, where the op would give zeros.
        inputs[3] = r.add("relu", &[mask], Args::new().t([least]))?;
    }
    r.add("scaled_dot_product_attention", &inputs, Args::new().named("scale", scale))
}

/// The softmax of `weights`, if they are 0 where that is NaN or its row is all −∞, and otherwise it.
fn guarded_softmax(r: &Rewriter, weights: ValueId) -> Option<Call> {
    let &[guard, zero, unguarded] = &r.inner(weights, &["select"])?.inputs[..] else { return None };
    let softmax = r.made_by(unguarded, &["softmax"]).filter(|_| r.readers(unguarded) <= 2)?;
    let &[is_nan, is_empty] = &r.inner(guard, &["boolean_or"])?.inputs[..] else { return None };
    let &[largest, least] = &r.inner(is_empty, &["equals"])?.inputs[..] else { return None };
    let maximum = r.inner(largest, &["reduce_max"])?;
    let is_guard = r.inner(is_nan, &["isnan"])?.inputs[0] == unguarded
        && maximum.inputs[0] == softmax.inputs[0]
        && r.list(&maximum, "axes")? == [softmax.argument::<i64>("axis")?]
        && maximum.argument::<bool>("keep_dims")?
        && (r.number(zero)?, r.number(least)?) == (0.0, f64::NEG_INFINITY);
    is_guard.then_some(softmax)
}

/// A call of `matmul` that transposes neither its first factor nor its result.
fn plain_product(call: &Call) -> Option<&Call> {
    let transposes = call.of(&["matmul"])?.argument::<bool>("transpose_x")?
        || call.argument::<bool>("transpose_z")?;
    (!transposes).then_some(call)
}

struct Scores {
    q: ValueId,
    k: ValueId,
    /// Whether the product itself transposes `k`.
    is_transposed: bool,
    scale: f64,
}

impl Scores {
    fn of(r: &Rewriter, scores: ValueId) -> Option<Scores> {
        let mut scale = 1.0;
        let mut unscaled = |value| {
            let product = r.product(value);
            let &[factor] = &product.factors[..] else { return value };
            scale *= product.coefficient;
            factor
        };
        let product = r.inner(unscaled(scores), &["matmul"])?;
        let (q, k) = (unscaled(plain_product(&product)?.inputs[0]), unscaled(product.inputs[1]));
        let (is_transposed, alpha) =
            (product.argument::<bool>("transpose_y")?, product.argument::<f64>("alpha")?);
        Some(Scores { q, k, is_transposed, scale: scale * alpha })
            .filter(|scores| scores.scale.is_finite())
    }
}

#[cfg(test)]
mod tests {
    use nd4rs_array::Array;

    use super::super::testing::optimized;

    const FUSED: &str = "scaled_dot_product_attention";

    #[test]
    fn attention_is_found_wherever_its_scale_is() {
        let ops = optimized(&[2, 3, 5, 4], |g, x| {
            g.matmul(g.softmax(g.matmul(x, g.sin(x)).transpose_y(true) / 2.0), g.cos(x))
        });
        assert_eq!(ops, ["sin", "cos", FUSED]);
        let ops = optimized(&[2, 5, 4], |g, x| {
            g.matmul(g.softmax(g.matmul(x * 0.7, g.permute(x).axes([0, 2, 1]) * 0.6)), x)
        });
        assert_eq!(ops, [FUSED]);
    }

    #[test]
    fn a_row_that_is_all_masked_keeps_its_result() {
        let ops = optimized(&[2, 2, 4], |g, x| {
            let mask = Array::from_vec(
                vec![0.5, f32::NEG_INFINITY, f32::NEG_INFINITY, f32::NEG_INFINITY],
                [2, 2],
            );
            g.matmul(g.softmax(g.constant(mask.unwrap()) + g.matmul(x, x).transpose_y(true)), x)
        });
        assert_eq!(ops, [FUSED]);
    }

    #[test]
    fn a_guard_against_such_a_row_is_part_of_it() {
        let ops = optimized(&[2, 2, 4], |g, x| {
            let hidden = g.log(g.reshape([1.0, 0.0, 0.0, 0.0], [2, 2]));
            let logits = g.matmul(x, x).transpose_y(true) + g.cast(hidden, x.element_type());
            let is_empty =
                g.equals(g.reduce_max(logits).axes([-1]).keep_dims(true), f64::NEG_INFINITY);
            let guard = g.boolean_or(g.isnan(g.softmax(logits)), is_empty);
            g.matmul(g.select(guard, 0.0, g.softmax(logits)).broadcast(true), x)
        });
        assert_eq!(ops, [FUSED]);
    }

    #[test]
    fn a_softmax_along_another_axis_is_no_attention() {
        let ops = optimized(&[2, 5, 4], |g, x| {
            g.matmul(g.softmax(g.matmul(x, x).transpose_y(true)).axis(1), x)
        });
        assert_eq!(ops, ["matmul", "softmax", "matmul"]);
    }
}
