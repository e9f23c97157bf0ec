//! Copies the nodes that are needed, in their order, and lets a rule replace each.

use super::Budget;
use super::rewriter::{Rewriter, Root};
use crate::ir::{
    Body, Call, Ir, Kind, Node, Schedule, ScopeId, Source, ValueId, Values, Variable, add_like,
};
use crate::{Error, Result};

/// What becomes of the values that no node gives.
#[derive(Clone, Copy, Default)]
pub(super) struct Leaves<'a> {
    /// The constant that takes the place of `is_training`.
    pub(super) is_training: Option<bool>,
    /// Which of the variables with no update are read as constants.
    pub(super) is_fixed: Option<&'a dyn Fn(&Variable) -> bool>,
    /// Whether those are no longer listed among the variables.
    pub(super) drops_fixed: bool,
}

type Rules<'a> = &'a mut dyn FnMut(&mut Rewriter, &Root) -> Option<ValueId>;

pub(super) struct Pass<'a> {
    old: &'a Ir,
    schedule: &'a Schedule,
    leaves: Leaves<'a>,
    rules: Rules<'a>,
    new: Rewriter<'a>,
    /// For each old value, the new one, and the number of its readers.
    copies: Vec<Option<ValueId>>,
    readers: Vec<usize>,
    failure: Option<Error>,
}

impl Pass<'_> {
    /// It only drops what is dead, and the `If`s on a constant.
    pub(super) fn plain(old: &Ir, outputs: &[(String, ValueId)], leaves: Leaves) -> Result<Ir> {
        Pass::run(old, outputs, leaves, Rewriter::new(None), &mut |_, _| None)
    }

    /// It also folds constants, and merges repeated nodes.
    pub(super) fn rewriting(old: &Ir, budget: &mut Budget, rules: Rules) -> Result<Ir> {
        Pass::run(old, &old.outputs, Leaves::default(), Rewriter::new(Some(budget)), rules)
    }

    fn run<'a>(
        old: &'a Ir,
        outputs: &[(String, ValueId)],
        leaves: Leaves<'a>,
        new: Rewriter<'a>,
        rules: Rules,
    ) -> Result<Ir> {
        let updates =
            || old.variables.iter().filter_map(|variable| Some((variable.value, variable.next?)));
        let roots =
            || outputs.iter().map(|output| output.1).chain(updates().map(|update| update.1));
        let schedule = &Schedule::checked(old, roots())?;
        let mut readers = vec![0; old.values.len()];
        for read in schedule.all.iter().flat_map(|&node| old[node].kind.operands()).chain(roots()) {
            readers[read.0] += 1;
        }
        let (copies, rules) =
            (vec![None; readers.len()], &mut |new: &mut Rewriter, root: &Root| rules(new, root));
        let mut pass = Pass { old, schedule, leaves, rules, new, copies, readers, failure: None };

        pass.new.ir.lengths_may_differ = old.lengths_may_differ;
        for input in &old.inputs {
            let copy = pass.new.ir.add_input(&input.name, input.dtype, input.dims.clone())?;
            pass.record(input.value, copy);
        }
        for variable in &old.variables {
            let is_fixed = variable.next.is_none()
                && leaves.is_fixed.is_some_and(|is_fixed| is_fixed(variable));
            if !(is_fixed && leaves.drops_fixed) {
                let copy = pass.new.ir.add_variable(
                    &variable.name,
                    variable.role,
                    variable.data.clone(),
                )?;
                (!is_fixed).then(|| pass.record(variable.value, copy));
            }
        }
        pass.copy_body(&Body::default());
        pass.failure.take().map_or(Ok(()), Err)?;
        pass.new.ir.outputs =
            outputs.iter().map(|(name, value)| (name.clone(), pass.copy_of(*value))).collect();
        for (variable, next) in updates() {
            let (variable, next) = (pass.copy_of(variable), pass.copy_of(next));
            if variable != next {
                pass.new.ir.set_update(variable, next)?;
            }
        }
        Ok(pass.new.finish())
    }

    /// Copies the nodes of `body` into the open scope, and returns its results.
    fn copy_body(&mut self, body: &Body) -> Vec<ValueId> {
        for &node in self.schedule.of(body.scope) {
            let node = &self.old[node];
            let inputs = node.kind.inputs().iter().map(|&input| self.copy_of(input)).collect();
            for (output, copy) in node.outputs().zip(self.copy_node(node, inputs)) {
                self.record(output, copy);
            }
        }
        body.results.iter().map(|&result| self.copy_of(result)).collect()
    }

    fn copy_node(&mut self, node: &Node, inputs: Values) -> Values {
        let outputs = match &node.kind {
            Kind::Op(call) => self.copy_call(node, Call { inputs, ..call.clone() }),
            Kind::If { branches, .. } if self.new.ir.number(inputs[0]).is_some() => {
                let taken = usize::from(self.new.ir.number(inputs[0]) == Some(0.0));
                self.copy_body(&branches[taken]).into()
            }
            _ => {
                let copy = add_like(self, node, inputs, |pass, new, old| {
                    old.parameters
                        .iter()
                        .zip(&new.parameters)
                        .for_each(|(&old, &new)| pass.record(old, new));
                    let results = pass.copy_body(old);
                    pass.new.ir.close_body(new, results)
                });
                self.new.ir[copy].outputs().collect()
            }
        };
        // What has become known can show a node to be wrong.
        if let Some(failure) = outputs.first().and_then(|&output| self.new.failure(output)) {
            self.failure.get_or_insert_with(|| node.blame(failure.clone()));
        }
        outputs
    }

    fn copy_call(&mut self, node: &Node, call: Call) -> Values {
        self.new.origin = node.origin.clone();
        let (old, new) = (self.old, &self.new.ir);
        // Shape functions would take most of a pass's time. A node that leaves a subgraph is held to more.
        let is_unchanged = (node.scope == ScopeId::default())
            == (new.scope() == ScopeId::default())
            && node
                .kind
                .inputs()
                .iter()
                .zip(&call.inputs)
                .all(|(&was, &is)| old.r#type(was).tells_as_much_as(new.r#type(is)));
        let types =
            is_unchanged.then(|| node.outputs().map(|output| old.r#type(output).clone()).collect());
        let mut outputs = self.new.add_call(call.clone(), Some(node.outputs().len()), types);
        if self.new.ir.constant(outputs[0]).is_some() {
            call.inputs.iter().for_each(|&input| self.new.drop_reader(input));
            return outputs;
        }
        let mut root = Root { call, output: 0, value: outputs[0] };
        for (index, output) in outputs.iter_mut().enumerate() {
            if self.new.failure(*output).is_none() {
                self.new.root_has_rank = self.new.rank(*output).is_some();
                (root.output, root.value) = (index, *output);
                *output = (self.rules)(&mut self.new, &root).unwrap_or(*output);
            }
        }
        outputs
    }

    fn copy_of(&mut self, value: ValueId) -> ValueId {
        self.copies[value.0].unwrap_or_else(|| {
            let copy = match (&self.old[value].source, self.leaves.is_training) {
                (Source::Constant(data), _) => self.new.add_constant(data.clone()),
                (&Source::Variable(index), _) => {
                    self.new.add_constant(self.old.variables[index].data.clone())
                }
                (Source::IsTraining, Some(is_training)) => self.new.add_scalar(is_training),
                (Source::IsTraining, None) => self.new.ir.add_is_training(),
                _ => unreachable!("a value is copied before its readers"),
            };
            self.record(value, copy);
            copy
        })
    }

    fn record(&mut self, old: ValueId, new: ValueId) {
        self.copies[old.0] = Some(new);
        self.new.add_readers(new, self.readers[old.0]);
    }
}

impl AsMut<Ir> for Pass<'_> {
    fn as_mut(&mut self) -> &mut Ir {
        &mut self.new.ir
    }
}
