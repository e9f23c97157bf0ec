//! Element-wise ops that run one tile at a time, so that a large array passes through memory once.

use foldhash::HashMap;
use nd4rs_declarable::Args;

use super::{Rewriter, Root, ValueId};
use crate::ir::Call;

/// Smaller arrays stay in a cache from one op to the next anyway. On those, and with fewer steps, a chain
/// was slower than its ops in place, on a Zen 3.
const LEAST_BYTES: usize = 16 << 20;
const LEAST_STEPS: usize = 3;
/// The most that `elementwise_chain` takes.
const MOST_STEPS: usize = 16;

/// The calls that give each value so far, in their order, each with its result.
#[derive(Default)]
pub(in crate::optimize) struct Chains(HashMap<ValueId, Vec<(Call, ValueId)>>);

impl Chains {
    /// The rule: a node joins the chains of the operands that only it reads.
    pub(in crate::optimize) fn extend(&mut self, r: &mut Rewriter, root: &Root) -> Option<ValueId> {
        let is_large = r.ir.r#type(root.value).least_bytes()? >= LEAST_BYTES;
        (root.op.is_elementwise()
            && root.op.seed().is_none()
            && root.args.omitted().is_empty()
            && is_large)
            .then_some(())?;
        r.one_float_type(&[&root.inputs[..], &[root.value]].concat())?;

        let mut steps = Vec::new();
        for &input in &root.inputs {
            // An operand that is broadcast would be computed many times.
            let is_inner = r.readers(input) <= 1
                && r.call(input).is_some()
                && r.have_one_shape(input, root.value);
            let chain = self
                .0
                .get(&input)
                .filter(|chain| is_inner && steps.len() + chain.len() < MOST_STEPS);
            steps.extend(chain.into_iter().flatten().cloned());
        }
        steps.push((root.call.clone(), root.value));
        let fused = (steps.len() >= LEAST_STEPS)
            .then(|| add_chain(r, &steps))
            .flatten()
            .filter(|&fused| r.can_replace(fused, root.value));
        let result = fused.unwrap_or(root.value);
        steps.last_mut()?.1 = result;
        self.0.insert(result, steps);
        fused
    }
}

fn add_chain(r: &mut Rewriter, steps: &[(Call, ValueId)]) -> Option<ValueId> {
    let results: Vec<_> = steps.iter().map(|step| step.1).collect();
    let mut inputs = Vec::new();
    for &operand in steps.iter().flat_map(|step| &step.0.inputs) {
        if !results.contains(&operand) && !inputs.contains(&operand) {
            inputs.push(operand);
        }
    }
    let text = |(call, _): &(Call, _)| {
        let number =
            |operand| inputs.iter().chain(&results).position(|other| other == operand).unwrap_or(0);
        let operands = call.inputs.iter().map(|operand| number(operand).to_string());
        let arguments = call.given().map(|(name, value)| match value.scalars() {
            Some(([one], _)) => format!("{name}={one}"),
            _ => format!("{name}={value}"),
        });
        format!("{}({})", call.name(), operands.chain(arguments).collect::<Vec<_>>().join(", "))
    };
    let steps = steps.iter().map(text).collect::<Vec<_>>().join("; ");
    r.add("elementwise_chain", &inputs, Args::new().named("steps", steps))
}

#[cfg(test)]
mod tests {
    use super::super::testing::optimized;
    use crate::{Graph, Value};

    fn formula<'g>(g: &'g Graph, x: Value<'g>) -> Value<'g> {
        g.lrelu(g.sin(x) * g.cos(x + 1.0)).alpha(0.25) - x
    }

    #[test]
    fn only_large_arrays_are_chained() {
        assert_eq!(optimized(&[2, 1 << 22], formula), ["elementwise_chain"]);
        assert_eq!(optimized(&[2, 4], formula).len(), 6);
    }

    #[test]
    fn a_long_chain_is_cut() {
        assert_eq!(
            optimized(&[2, 1 << 22], |g, x| (0..20).fold(x, |x, _| g.softsign(x))),
            ["elementwise_chain"; 2]
        );
    }
}
