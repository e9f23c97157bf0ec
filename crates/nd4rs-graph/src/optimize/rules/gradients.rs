//! Gradients that need less than their ops declare.

use nd4rs_declarable::Args;

use super::{Rewriter, Root, ValueId};

pub(super) fn drop_stop_gradient(_: &mut Rewriter, root: &Root) -> Option<ValueId> {
    root.of(&["stop_gradient"]).map(|call| call.inputs[0])
}

/// The gradient of a sum is `g` itself, unless the operand was broadcast. Planning makes `sum_as` a view if not.
pub(super) fn pass_through_sum(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (operand, g) = (root.of(&["add_bp", "subtract_bp"])?.inputs[root.output], root.inputs[2]);
    let sum = match r.have_one_fixed_shape(g, operand) {
        true => g,
        false => r.add("sum_as", &[g, operand], Args::new())?,
    };
    if (root.name(), root.output) == ("subtract_bp", 1) {
        r.add("neg", &[sum], Args::new())
    } else {
        Some(sum)
    }
}

/// `relu(x)` is above 0 just where `x` is. So `x` need not be kept, and the ReLU can be fused.
pub(super) fn gate_relu_by_result(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let (x, g) = (root.of(&["relu_bp"])?.inputs[0], root.inputs[1]);
    root.argument::<f64>("cutoff").filter(|&cutoff| cutoff == 0.0)?;
    let z = r.find("relu", &[x], root.args.clone())?;
    r.add("relu_bp", &[z, g], root.args.clone())
}

/// Likewise, which spares `relu_layer_bp` computing the product again.
pub(super) fn gate_relu_layer_by_result(r: &mut Rewriter, root: &Root) -> Option<ValueId> {
    let &[x, w, b, g] = &root.of(&["relu_layer_bp"])?.inputs[..] else { return None };
    root.argument::<f64>("cutoff").filter(|&cutoff| cutoff == 0.0)?;
    let z = r.find("relu_layer", &[x, w, b], root.args.clone())?;
    let gated = r.add("relu_bp", &[z, g], Args::new())?;
    r.add_outputs("xw_plus_b_bp", &[x, w, b, gated], Args::new())?.get(root.output).copied()
}

#[cfg(test)]
mod tests {
    use super::super::testing::optimized;

    #[test]
    fn a_sum_passes_its_gradient_on() {
        let ops =
            optimized(&[2, 3], |g, x| g.gradients(g.sin(g.stop_gradient(g.exp(x)) - x), [x])[0]);
        assert!(
            ops.ends_with(&["sin_bp", "sum_as", "neg"]) && !ops.contains(&"stop_gradient"),
            "{ops:?}"
        );
    }

    #[test]
    fn a_relu_is_gated_by_its_result() {
        let layer = |ops: Vec<&str>| {
            ops.into_iter().filter(|&op| op != "ones_as").collect::<Vec<_>>().join(" ")
        };
        let ops = optimized(&[2, 3], |g, x| {
            g.gradients(g.relu(g.xw_plus_b(x, g.random(&[3, 9]), g.random(&[9]))), [x])[0]
        });
        assert_eq!(layer(ops), "fused_dense relu_bp xw_plus_b_bp");
        let ops = optimized(&[2, 3], |g, x| {
            g.gradients(g.relu_layer(x, g.random(&[3, 9]), g.random(&[9])), [x])[0]
        });
        assert_eq!(layer(ops), "relu_layer relu_bp xw_plus_b_bp");
    }
}
