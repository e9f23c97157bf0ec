//! The graph that a pass is making. A node that is added to it is merged or folded, if it can be.

use std::ops::Deref;
use std::sync::Arc;

use foldhash::HashMap;
use nd4rs_array::{Array, DType, Element, Shape};
use nd4rs_declarable::Args;
use nd4rs_execution::Charge;

use super::{Budget, folding};
use crate::Error;
use crate::ir::{Call, Data, Ir, NodeId, Origin, ScopeId, Type, ValueId, Values};

/// The node that a rule may replace, and which of its outputs.
pub(super) struct Root {
    pub(super) call: Call,
    pub(super) output: usize,
    pub(super) value: ValueId,
}

impl Deref for Root {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}

pub(super) struct Rewriter<'a> {
    pub(super) ir: Ir,
    /// That of the node which is being replaced.
    pub(super) origin: Origin,
    /// With none, nodes are added as they are.
    budget: Option<&'a mut Budget>,
    /// Whether a value that replaces it can be checked for its shape.
    pub(super) root_has_rank: bool,
    readers: Vec<usize>,
    /// The large constants that this pass has folded, each with its call and its memory.
    folded: HashMap<ValueId, (CallKey, Charge)>,
    calls: HashMap<CallKey, Values>,
    /// The arguments that a key with none stands for.
    first_args: HashMap<CallKey, Arc<Args>>,
    small_constants: HashMap<(DType, Shape, Vec<u8>), ValueId>,
}

/// Two random nodes with one seed draw the same values, so they are merged too.
#[derive(Clone, PartialEq, Eq, Hash)]
struct CallKey {
    scope: ScopeId,
    op: &'static str,
    inputs: Values,
    args: String,
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(budget: Option<&'a mut Budget>) -> Self {
        let (ir, origin, root_has_rank, readers, folded, calls, first_args, small_constants) =
            Default::default();
        Rewriter {
            ir,
            origin,
            budget,
            root_has_rank,
            readers,
            folded,
            calls,
            first_args,
            small_constants,
        }
    }

    pub(super) fn finish(self) -> Ir {
        if let Some(budget) = self.budget {
            budget.charges.extend(self.folded.into_values().map(|(_, charge)| charge));
        }
        self.ir
    }

    /// The first output of `op`. It is `None` if the build lacks that op, or if it refuses the call.
    pub(super) fn add(
        &mut self,
        op: &str,
        inputs: &[ValueId],
        args: impl Into<Arc<Args>>,
    ) -> Option<ValueId> {
        self.add_outputs(op, inputs, args).map(|outputs| outputs[0])
    }

    pub(super) fn add_outputs(
        &mut self,
        op: &str,
        inputs: &[ValueId],
        args: impl Into<Arc<Args>>,
    ) -> Option<Values> {
        let outputs =
            self.add_call(Call::new(nd4rs_declarable::op(op).ok()?, inputs, args), None, None);
        if self.failure(outputs[0]).is_some() {
            self.ir.abandon(outputs[0]);
            return None;
        }
        Some(outputs)
    }

    /// The first output of such a node, if the graph has one already.
    pub(super) fn find(&self, op: &str, inputs: &[ValueId], args: Arc<Args>) -> Option<ValueId> {
        let call = Call::new(nd4rs_declarable::op(op).ok()?, inputs, args);
        self.calls.get(&self.key(&call)).map(|outputs| outputs[0])
    }

    /// With `count` outputs or all, whose `types` are inferred unless they are given.
    pub(super) fn add_call(
        &mut self,
        call: Call,
        count: Option<usize>,
        types: Option<Vec<Type>>,
    ) -> Values {
        let key = self.budget.is_some().then(|| self.key(&call));
        let earlier = key.as_ref().and_then(|key| self.calls.get(key));
        if let Some(outputs) =
            earlier.filter(|outputs| count.is_none_or(|count| count == outputs.len()))
        {
            return outputs.clone();
        }
        if let Some(key) = key.clone().filter(|key| key.args.is_empty()) {
            self.first_args.entry(key).or_insert_with(|| Arc::clone(&call.args));
        }
        let node = match types {
            Some(types) => self.ir.add_typed_op(call.clone(), types, &self.origin),
            None => self.ir.add_op(call.clone(), count, &self.origin),
        };
        let outputs = self.fold(&call, node).unwrap_or_else(|| self.ir[node].outputs().collect());
        self.calls.extend(key.map(|key| (key, outputs.clone())));
        outputs
    }

    pub(super) fn add_constant(&mut self, data: Data) -> ValueId {
        let key = data.if_small().and_then(|array| {
            Some((array.dtype(), array.shape().into(), array.view().as_bytes().ok()?.to_vec()))
        });
        match key {
            Some(key) => {
                *self.small_constants.entry(key).or_insert_with(|| self.ir.add_constant(data))
            }
            None => self.ir.add_constant(data),
        }
    }

    pub(super) fn add_scalar(&mut self, value: impl Element) -> ValueId {
        self.add_constant(Array::from_vec(vec![value], []).expect("it is one value").into())
    }

    pub(super) fn add_readers(&mut self, value: ValueId, count: usize) {
        self.readers.resize(self.ir.values.len(), 0);
        self.readers[value.0] += count;
    }

    /// Notes that a reader of `value` has been folded. A folded constant is freed with its last reader.
    pub(super) fn drop_reader(&mut self, value: ValueId) {
        self.readers[value.0] -= 1;
        if let Some((key, _charge)) =
            (self.readers[value.0] == 0).then(|| self.folded.remove(&value)).flatten()
        {
            self.calls.remove(&key);
            self.ir.take_constant(value);
        }
    }

    /// How many read it in the graph that is being copied. That decides only whether a rule pays: a node
    /// that a rule has passed over stays for its other readers.
    pub(super) fn readers(&self, value: ValueId) -> usize {
        self.readers.get(value.0).copied().unwrap_or(0)
    }

    /// Whether `new` has the type and the shape of `old`, which spares the rules many checks.
    pub(super) fn can_replace(&self, new: ValueId, old: ValueId) -> bool {
        self.ir.r#type(new).can_replace(self.ir.r#type(old))
    }

    pub(super) fn failure(&self, value: ValueId) -> Option<&Error> {
        self.ir[self.ir.producer(value)?].failure.as_deref()
    }

    fn key(&self, call: &Call) -> CallKey {
        let mut key = CallKey {
            scope: self.ir.scope(),
            op: call.name(),
            inputs: call.inputs.clone(),
            args: String::new(),
        };
        // Few calls share their op and their inputs, and only those need their arguments written out.
        if let Some(first) =
            self.first_args.get(&key).filter(|&first| !Arc::ptr_eq(first, &call.args))
        {
            key.args = Some(format!("{:?}", call.args))
                .filter(|own| *own != format!("{first:?}"))
                .unwrap_or_default();
        }
        key
    }

    /// The outputs of `node` as constants, if it reads only constants and fixed shapes.
    fn fold(&mut self, call: &Call, node: NodeId) -> Option<Values> {
        let budget = self.budget.as_ref().filter(|budget| !budget.spared.contains(&call.name()))?;
        let folded = folding::fold(&self.ir, call, &self.ir[node], &budget.launch)?;
        let mut outputs = Values::new();
        for (data, charge) in folded {
            let constant = self.add_constant(data);
            if self.ir.small_constant(constant).is_none() {
                self.folded.insert(constant, (self.key(call), charge));
            }
            outputs.push(constant);
        }
        Some(outputs)
    }
}
