//! Passes that turn a graph into a cheaper one with the same results.

mod folding;
mod pass;
mod patterns;
mod rewriter;
mod rules;

use nd4rs_execution::{Charge, LaunchContext};
use pass::{Leaves, Pass};
use rewriter::Root;

use crate::ir::{Ir, ValueId, Variable};
use crate::{Quantization, Result};

/// The memory that folded constants take, counted against one limit through all the passes.
pub(crate) struct Budget {
    launch: LaunchContext,
    charges: Vec<Charge>,
    /// The ops that are not folded for now.
    spared: &'static [&'static str],
}

impl Budget {
    pub(crate) fn new(launch: &LaunchContext) -> Budget {
        Budget { launch: launch.for_call().into_owned(), charges: Vec::new(), spared: &[] }
    }
}

/// What `outputs` and the updates need in training, or in inference. It has every input and variable.
pub(crate) fn select(ir: &Ir, outputs: &[(String, ValueId)], is_training: bool) -> Result<Ir> {
    Pass::plain(ir, outputs, Leaves { is_training: Some(is_training), ..Leaves::default() })
}

/// Turns each variable that no run updates into a constant.
pub(crate) fn fix_variables(ir: Ir) -> Result<Ir> {
    Pass::plain(
        &ir,
        &ir.outputs,
        Leaves { is_training: None, is_fixed: Some(&|_| true), drops_fixed: true },
    )
}

/// Has the nodes read some variables as constants, so that rules see their values. They stay listed.
pub(crate) fn read_as_constants(ir: Ir, is_fixed: &dyn Fn(&Variable) -> bool) -> Result<Ir> {
    Pass::plain(&ir, &ir.outputs, Leaves { is_fixed: Some(is_fixed), ..Leaves::default() })
}

/// Finds the ops that exporters take apart. Each has a gradient, which is cheaper than its parts' are.
pub(crate) fn recognize(ir: Ir, budget: &mut Budget) -> Result<Ir> {
    apply(apply(ir, rules::SIMPLIFY, budget)?, rules::RECOGNIZE, budget)
}

/// Every rewrite. The result may have no gradient.
pub(crate) fn optimize(ir: Ir, budget: &mut Budget) -> Result<Ir> {
    budget.spared = rules::READ_UNFOLDED;
    let ir = apply(ir, rules::FOR_INFERENCE, budget)?;
    budget.spared = &[];
    let ir = recognize(ir, budget)?;
    let ir = apply(apply(ir, rules::FUSE, budget)?, rules::LAY_OUT, budget)?;
    let mut chains = rules::Chains::default();
    Pass::rewriting(&ir, budget, &mut |rewriter, root| chains.extend(rewriter, root))
}

/// Rounds the constant weights of an optimised graph.
pub(crate) fn quantize(ir: Ir, quantization: Quantization, budget: &mut Budget) -> Result<Ir> {
    let mut quantizer = rules::Quantizer::new(quantization);
    Pass::rewriting(&ir, budget, &mut |rewriter, root| quantizer.replace(rewriter, root))
}

/// Each pass counts the readers afresh, so a rule sees what the earlier passes have made dead.
fn apply(ir: Ir, rules: &[rules::Rule], budget: &mut Budget) -> Result<Ir> {
    Pass::rewriting(&ir, budget, &mut |rewriter, root: &Root| {
        rules.iter().find_map(|rule| {
            rule(rewriter, root).filter(|&new| rewriter.can_replace(new, root.value))
        })
    })
}
