//! Gated activations, in the primitives that exporters leave.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use nd4rs_declarable::Args;

use super::{Rewriter, Root, ValueId};
use crate::ir::Call;
use crate::optimize::patterns::{either_order, is_rounding_of};

/// `x·sigmoid(x)`.
pub(super) fn swish(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let gate = own_gate(r, root, "sigmoid")?;
    r.add("swish", &gate.inputs, Args::new())
}

/// `x·hardsigmoid(x)`.
pub(super) fn hardswish(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let gate = own_gate(r, root, "hardsigmoid")?;
    let (alpha, beta) = (gate.argument::<f64>("alpha")?, gate.argument::<f64>("beta")?);
    r.add("hardswish", &gate.inputs, Args::new().t([alpha, beta]))
}

/// `clip(x + b, 0, c) / c` is `hardsigmoid(x)`, and times `x` it is `hardswish(x)`.
pub(super) fn ramp(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let product =
        r.product_of(root.value, Some(root.of(&["multiply", "divide", "realdiv"])?.clone()));
    let line = |gate| {
        let clip = r.inner(gate, &["clipbyvalue"])?;
        let ((x, offset), top) = (r.offset(clip.inputs[0])?, clip.argument::<f64>("max")?);
        let ends_at_one =
            is_rounding_of(product.coefficient * top, 1.0, r.one_float_type(&[x, root.value])?);
        (clip.argument::<f64>("min")? == 0.0 && ends_at_one)
            .then_some((x, [top.recip(), offset / top]))
    };
    let (op, (x, line)) = match product.factors[..] {
        [gate] => ("hardsigmoid", line(gate)?),
        _ => (
            "hardswish",
            either_order(&product.factors)
                .find_map(|[x, gate]| line(gate).filter(|line| line.0 == x))?,
        ),
    };
    r.add(op, &[x], Args::new().t(line))
}

fn own_gate(r: &Rewriter, root: &Root, op: &str) -> Option<Call> {
    either_order(&root.of(&["multiply"])?.inputs)
        .find_map(|[x, gate]| r.inner(gate, &[op]).filter(|gate| gate.inputs[0] == x))
}

/// `x·(1 + gate)/2`, multiplied in any order.
pub(super) fn gelu(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let product =
        r.product_of(root.value, Some(root.of(&["multiply", "divide", "realdiv"])?.clone()));
    is_rounding_of(product.coefficient, 0.5, r.dtype(root.value)).then_some(())?;
    let (x, form) = either_order(&product.factors).find_map(|[x, sum]| {
        let (gate, _) = r.offset(sum).filter(|offset| offset.1 == 1.0)?;
        Some((x, gelu_form(r, x, gate)?))
    })?;
    r.add("gelu", &[x], Args::new().named("form", form))
}

/// The gate is `erf(x/√2)`, or `tanh(√(2/π)·(x + 0.044715x³))`.
fn gelu_form(r: &Rewriter, x: ValueId, gate: ValueId) -> Option<&'static str> {
    let gate = r.inner(gate, &["erf", "tanh"])?;
    let is_gate = if gate.name() == "erf" {
        r.multiple(gate.inputs[0], FRAC_1_SQRT_2) == Some([x])
    } else {
        let [sum] = r.multiple(gate.inputs[0], FRAC_2_PI.sqrt())?;
        let sum = r.inner(sum, &["add"])?;
        either_order(&sum.inputs)
            .any(|[linear, cubic]| linear == x && r.multiple(cubic, 0.044715) == Some([x; 3]))
    };
    is_gate.then_some(gate.name())
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{FRAC_2_PI, SQRT_2};

    use super::super::testing::optimized;

    #[test]
    fn a_value_times_its_own_gate_is_one_op() {
        assert_eq!(optimized(&[2, 9], |g, x| g.sigmoid(x) * x), ["swish"]);
        assert_eq!(optimized(&[2, 9], |g, x| x * g.hardsigmoid(x).alpha(0.3)), ["hardswish"]);
        assert_eq!(optimized(&[2, 9], |g, x| g.sigmoid(-x) * x).len(), 3);
    }

    #[test]
    fn a_clipped_line_is_a_hard_gate() {
        assert_eq!(
            optimized(&[2, 9], |g, x| x * g.clipbyvalue(x + 1.0, 0.0, 2.0) / 2.0),
            ["hardswish"]
        );
        assert_eq!(
            optimized(&[2, 9], |g, x| g.clipbyvalue(x + 3.0, 0.0, 6.0) / 6.0),
            ["hardsigmoid"]
        );
        assert_eq!(optimized(&[2, 9], |g, x| g.clipbyvalue(x + 3.0, 0.0, 6.0) / 5.0).len(), 3);
    }

    #[test]
    fn gelu_is_found_in_any_order() {
        assert_eq!(optimized(&[2, 9], |g, x| x * (g.erf(x / SQRT_2) + 1.0) * 0.5), ["gelu"]);
        assert_eq!(
            optimized(&[2, 9], |g, x| (1.0 + g.erf(x * SQRT_2.recip())) * (0.5 * x)),
            ["gelu"]
        );
        let ops = optimized(&[2, 9], |g, x| {
            0.5 * x * (1.0 + g.tanh(FRAC_2_PI.sqrt() * (x + 0.044715 * g.pow(x, 3))))
        });
        assert_eq!(ops, ["gelu"]);
        assert!(optimized(&[2, 9], |g, x| x * (g.erf(x / 1.414) + 1.0) * 0.5).contains(&"erf"));
    }
}
