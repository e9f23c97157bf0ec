//! A graph or a subgraph as a list of instructions, with what planning needs that no shape changes.

use std::ops::Range;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::constants::{Constant, Constants};
use crate::ir::{Body, Call, Ir, Kind, NodeId, Origin, Schedule, ScopeId, Type, ValueId};

/// Its values have *slots*: the inputs, the states, the constants, and the outputs of each instruction.
#[derive(Default)]
pub(crate) struct Routine {
    pub(crate) inputs: usize,
    pub(crate) state_names: Vec<String>,
    pub(crate) constants: Vec<Arc<Constant>>,
    pub(crate) instructions: Vec<Instruction>,
    /// The first of the instructions that only update states. Once they have begun, a run goes to its end.
    pub(crate) commit_from: usize,
    pub(crate) results: Vec<usize>,
    /// Only the graph itself names them.
    pub(crate) result_names: Vec<String>,
    /// Each state that is updated, and the slot that it gets.
    pub(crate) updates: Vec<(usize, usize)>,
    pub(crate) slots: Vec<Slot>,
}

/// What becomes of a value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Slot {
    /// The last instruction that reads its elements.
    pub(crate) last_read: Option<usize>,
    /// Whether anything needs it, if only for its shape.
    pub(crate) is_used: bool,
    /// The first result that it is.
    pub(crate) result: Option<usize>,
    /// The first state that gets it.
    pub(crate) next_of: Option<usize>,
}

pub(crate) struct Instruction {
    pub(crate) operation: Operation,
    pub(crate) inputs: SmallVec<[usize; 4]>,
    /// For each input, whether its elements are read.
    pub(crate) reads_values: SmallVec<[bool; 8]>,
    pub(crate) outputs: Range<usize>,
    pub(crate) name: &'static str,
    pub(crate) origin: Origin,
}

/// The values that subgraphs read around them are the instruction's last inputs, and theirs.
pub(crate) enum Operation {
    Op(Call),
    If(Box<[Routine; 2]>),
    Loop { body: Box<Routine>, carried: usize, sequences: usize, stacked: Vec<Type> },
}

impl Routine {
    pub(super) fn of_graph(
        ir: &Ir,
        schedule: &Schedule,
        constants: &Constants,
        inputs: &[ValueId],
    ) -> Routine {
        let lowering = Lowering { ir, schedule, constants };
        let (nodes, commit_from) = updates_last(ir, schedule);
        let leaves: Vec<_> =
            inputs.iter().copied().chain(ir.variables.iter().map(|state| state.value)).collect();
        let mut routine = lowering.routine(&leaves, &nodes, &ir.roots().collect::<Vec<_>>());

        let updated = (0..ir.variables.len()).filter(|&state| ir.variables[state].next.is_some());
        routine.updates = updated.zip(routine.results.split_off(ir.outputs.len())).collect();
        for &(state, slot) in routine.updates.iter().rev() {
            let slot = &mut routine.slots[slot];
            (slot.next_of, slot.result) =
                (Some(state), slot.result.filter(|&result| result < ir.outputs.len()));
        }
        Routine {
            inputs: inputs.len(),
            state_names: ir.variables.iter().map(|state| state.name.clone()).collect(),
            result_names: ir.outputs.iter().map(|output| output.0.clone()).collect(),
            commit_from,
            ..routine
        }
    }

    /// The inputs, the states and the constants, which a run is lent in that order.
    pub(crate) fn leaves(&self) -> usize {
        self.inputs + self.state_names.len() + self.constants.len()
    }
}

/// The graph's nodes, and the index from which they only serve to update states. So a run that fails or is
/// cancelled before that has changed no state, unless an output reads the new one.
fn updates_last(ir: &Ir, schedule: &Schedule) -> (Vec<NodeId>, usize) {
    let for_outputs: HashSet<_> = Schedule::new(ir, ir.outputs.iter().map(|output| output.1))
        .all
        .into_iter()
        .map(|node| node.0)
        .collect();
    let updates = ir.variables.iter().filter_map(|state| ir.producer(state.next?));
    let mut late: HashSet<_> =
        updates.map(|node| node.0).filter(|node| !for_outputs.contains(node)).collect();
    for &node in &schedule.all {
        if ir[node]
            .kind
            .operands()
            .any(|operand| ir.producer(operand).is_some_and(|node| late.contains(&node.0)))
        {
            late.insert(node.0);
        }
    }
    let (last, first): (Vec<_>, Vec<_>) =
        schedule.of(ScopeId::default()).iter().partition(|node| late.contains(&node.0));
    let commit_from = first.len();
    ([first, last].concat(), commit_from)
}

struct Lowering<'a> {
    ir: &'a Ir,
    schedule: &'a Schedule,
    constants: &'a Constants,
}

impl Lowering<'_> {
    fn routine(&self, inputs: &[ValueId], nodes: &[NodeId], results: &[ValueId]) -> Routine {
        let mut routine =
            Routine { inputs: inputs.len(), commit_from: nodes.len(), ..Routine::default() };
        let mut slots: HashMap<_, _> = inputs.iter().copied().zip(0..).collect();
        for value in nodes.iter().flat_map(|&node| self.ir[node].kind.inputs()).chain(results) {
            if let Some(constant) = self.constants.get(value).filter(|_| !slots.contains_key(value))
            {
                slots.insert(*value, slots.len());
                routine.constants.push(Arc::clone(constant));
            }
        }
        for node in nodes.iter().map(|&node| &self.ir[node]) {
            let mut captures = self.schedule.captures(self.ir, node.kind.bodies());
            captures.retain(|value| !self.constants.contains_key(value));
            let inputs: SmallVec<_> =
                node.kind.inputs().iter().chain(&captures).map(|input| slots[input]).collect();
            let reads_values = match &node.kind {
                Kind::Op(call) => call.reads_values(),
                _ => SmallVec::from_elem(true, inputs.len()),
            };
            let outputs = slots.len()..slots.len() + node.outputs().len();
            slots.extend(node.outputs().zip(outputs.clone()));
            let (operation, origin) = (self.operation(&node.kind, &captures), node.origin.clone());
            routine.instructions.push(Instruction {
                operation,
                inputs,
                reads_values,
                outputs,
                name: node.kind.name(),
                origin,
            });
        }
        routine.results = results.iter().map(|result| slots[result]).collect();

        routine.slots = vec![Slot::default(); slots.len()];
        for (index, instruction) in routine.instructions.iter().enumerate() {
            for (&input, &is_read) in instruction.inputs.iter().zip(&instruction.reads_values) {
                let slot = &mut routine.slots[input];
                (slot.is_used, slot.last_read) =
                    (true, if is_read { Some(index) } else { slot.last_read });
            }
        }
        for (index, &result) in routine.results.iter().enumerate().rev() {
            (routine.slots[result].is_used, routine.slots[result].result) = (true, Some(index));
        }
        routine
    }

    fn operation(&self, kind: &Kind, captures: &[ValueId]) -> Operation {
        let routine = |body: &Body| {
            self.routine(
                &[&body.parameters, captures].concat(),
                self.schedule.of(body.scope),
                &body.results,
            )
        };
        match kind {
            Kind::Op(call) => Operation::Op(call.clone()),
            Kind::If { branches, .. } => Operation::If(Box::new(branches.each_ref().map(routine))),
            Kind::Loop(repeated) => {
                let (body, carried) = (&repeated.body, repeated.carried());
                let stacked = body.results[1 + carried..]
                    .iter()
                    .map(|&slice| self.ir.r#type(slice).clone())
                    .collect();
                Operation::Loop {
                    body: Box::new(routine(body)),
                    carried,
                    sequences: repeated.sequences,
                    stacked,
                }
            }
            Kind::Failed(_) => unreachable!("the schedule was checked"),
        }
    }
}
