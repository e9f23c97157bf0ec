//! Layer and RMS normalisation, in the primitives that exporters leave.

use nd4rs_array::resolve_axis;
use nd4rs_declarable::Args;

use super::{Rewriter, Root, ValueId};
use crate::ir::Call;
use crate::optimize::patterns::either_order;

/// `c / √(mean(c²) + epsilon)` along the last axis is `rms_norm(c)`, and where `c` is `x − mean(x)`, it
/// is `standardize(x)`.
pub(super) fn normalize(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (centred, under_root) = match root.name() {
        "divide" | "realdiv" => (root.inputs[0], r.inner(root.inputs[1], &["sqrt"])?.inputs[0]),
        "multiply" => either_order(&root.inputs)
            .find_map(|[centred, scale]| Some((centred, r.inner(scale, &["rsqrt"])?.inputs[0])))?,
        _ => return None,
    };
    // With no epsilon, the primitives give NaN for a row that the ops make 0.
    let (mean_square, epsilon) = r.offset(under_root).filter(|offset| offset.1 > 0.0)?;
    let squares = averaged(r, mean_square)?;
    r.inner(squares, &["square"]).filter(|square| square.inputs[0] == centred)?;
    r.one_float_type(&[centred, root.value])?;

    let difference = r.made_by(centred, &["subtract"]).filter(|_| r.readers(centred) <= 2);
    match difference
        .filter(|difference| averaged(r, difference.inputs[1]) == Some(difference.inputs[0]))
    {
        Some(difference) => {
            r.add("standardize", &difference.inputs[..1], Args::new().t([epsilon]).i([-1]))
        }
        None => r.add("rms_norm", &[centred], Args::new().t([epsilon])),
    }
}

/// What `mean` is the mean of, along its last axis, which it keeps.
fn averaged(r: &Rewriter, mean: ValueId) -> Option<ValueId> {
    let call = r.inner(mean, &["reduce_mean"])?;
    (call.argument::<bool>("keep_dims")? && is_along_last_axis(r, &call)?).then_some(call.inputs[0])
}

fn is_along_last_axis(r: &Rewriter, call: &Call) -> Option<bool> {
    let (axes, rank) = (r.list(call, "axes")?, r.rank(call.inputs[0])?);
    Some(axes.len() == 1 && resolve_axis(axes[0], rank).ok()? + 1 == rank)
}

/// Whether `vector` has one value for each place on the last axis of `x`, and its type.
fn is_parameter(r: &Rewriter, vector: ValueId, x: ValueId) -> Option<()> {
    let rank = r.rank(x)?;
    r.one_float_type(&[vector, x])?;
    (r.rank(vector)? == 1
        && r.is_vector_along(vector, rank.checked_sub(1)?, rank, r.length(x, -1)?))
    .then_some(())
}

/// A normalisation with no gain, times a vector.
pub(super) fn absorb_gain(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (norm, gain) =
        either_order(&root.of(&["multiply"])?.inputs).find_map(|[normalized, gain]| {
            is_parameter(r, gain, normalized)?;
            Some((r.inner(normalized, &["standardize", "rms_norm"])?, gain))
        })?;
    let x = norm.inputs[0];
    if norm.name() == "rms_norm" {
        return norm
            .input("gain")
            .is_none()
            .then(|| r.add("rms_norm", &[x, gain], norm.args.clone()))?;
    }
    is_along_last_axis(r, &norm)?.then_some(())?;
    let args = Args::new().t([norm.argument::<f64>("epsilon")?]).i([-1]).b([false]);
    r.add("layer_norm", &[x, gain], args)
}

/// A layer normalisation with no bias, plus a vector.
pub(super) fn absorb_bias(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (norm, bias) =
        either_order(&root.of(&["add"])?.inputs).find_map(|[normalized, bias]| {
            is_parameter(r, bias, normalized)?;
            Some((r.inner(normalized, &["layer_norm"])?, bias))
        })?;
    let has_room = norm.input("bias").is_none() && !norm.argument::<bool>("channels_first")?;
    has_room
        .then(|| r.add("layer_norm", &[norm.inputs[0], norm.inputs[1], bias], norm.args.clone()))?
}

#[cfg(test)]
mod tests {
    use super::super::testing::optimized;
    use crate::{Graph, Value};

    fn mean<'g>(g: &'g Graph, x: Value<'g>, axis: i64) -> Value<'g> {
        g.reduce_mean(x).axes([axis]).keep_dims(true)
    }

    #[test]
    fn layer_norm_is_found_with_its_gain_and_bias() {
        let along = |axis| {
            optimized(&[2, 5, 5], |g, x| {
                let centred = x - mean(g, x, axis);
                centred / g.sqrt(mean(g, g.pow(centred, 2), axis) + 1e-3) * g.random(&[5])
                    + g.random(&[5])
            })
        };
        assert_eq!([along(-1), along(2)], [["layer_norm"]; 2]);
        assert!(along(1).contains(&"sqrt"));
    }

    #[test]
    fn rms_norm_is_found_with_its_gain() {
        let ops = optimized(&[2, 5], |g, x| {
            g.random(&[5]) * (x * (1.0 / g.sqrt(mean(g, x * x, -1) + 1e-3)))
        });
        assert_eq!(ops, ["rms_norm"]);
    }
}
