//! Softmax and its logarithm, in their primitives.

use nd4rs_array::resolve_axis;
use nd4rs_declarable::Args;

use super::{Rewriter, Root, ValueId};

/// `e / Σe`, where `e` is `exp(x − max x)`.
pub(super) fn softmax(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let powers = root.of(&["divide", "realdiv"])?.inputs[0];
    let (x, axis) = shifted_by_maximum(r, powers, root.inputs[1])?;
    r.add("softmax", &[x], Args::new().named("axis", axis))
}

/// `d − log Σ exp d`, where `d` is `x − max x`.
pub(super) fn log_softmax(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let sum = r.inner(root.of(&["subtract"])?.inputs[1], &["log"])?.inputs[0];
    let powers = r.inner(sum, &["reduce_sum"])?.inputs[0];
    r.inner(powers, &["exp"]).filter(|exp| exp.inputs[0] == root.inputs[0])?;
    let (x, axis) = shifted_by_maximum(r, powers, sum)?;
    r.add("log_softmax", &[x], Args::new().named("axis", axis))
}

/// The `x` and the axis, if `powers` is `exp(x − max x)`, and `sum` is its sum along the same axis.
fn shifted_by_maximum(r: &Rewriter, powers: ValueId, sum: ValueId) -> Option<(ValueId, usize)> {
    let axis_of = |result, op, operand| {
        let call = r.inner(result, &[op]).filter(|call| call.inputs[0] == operand)?;
        let &[axis] = &r.list(&call, "axes")?[..] else { return None };
        resolve_axis(axis, r.rank(operand)?)
            .ok()
            .filter(|_| call.argument::<bool>("keep_dims") == Some(true))
    };
    let difference = r.made_by(r.made_by(powers, &["exp"])?.inputs[0], &["subtract"])?;
    let (x, axis) = (difference.inputs[0], axis_of(sum, "reduce_sum", powers)?);
    r.one_float_type(&[x])?;
    (axis_of(difference.inputs[1], "reduce_max", x)? == axis).then_some((x, axis))
}

#[cfg(test)]
mod tests {
    use super::super::testing::optimized;

    #[test]
    fn both_are_found_where_the_axes_agree() {
        let along = |axes: [i64; 2], is_logarithm| {
            optimized(&[2, 3, 4], |g, x| {
                let shifted = x - g.reduce_max(x).axes([axes[0]]).keep_dims(true);
                let sum = g.reduce_sum(g.exp(shifted)).axes([axes[1]]).keep_dims(true);
                if is_logarithm { shifted - g.log(sum) } else { g.exp(shifted) / sum }
            })
        };
        assert_eq!([along([1, -2], false), along([2, 2], true)], [["softmax"], ["log_softmax"]]);
        assert_eq!(along([1, 2], false).len(), 5);
    }
}
