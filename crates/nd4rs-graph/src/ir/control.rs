//! Subgraphs, and the nodes that have them.

use nd4rs_array::{DType, Element, Spec};

use super::{Call, Ir, Kind, Node, NodeId, Origin, ScopeId, Source, Type, ValueId, Values};
use crate::Result;
use crate::error::require;

/// How deeply subgraphs may nest.
pub(crate) const MAX_DEPTH: usize = 24;

/// So many turns mean that only the condition ends a loop.
const ENDLESS_TURNS: f64 = 1e15;

/// A subgraph. Its nodes are those with its scope, and can read the values of the scopes around it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Body {
    pub(crate) scope: ScopeId,
    pub(crate) parameters: Vec<ValueId>,
    pub(crate) results: Vec<ValueId>,
}

/// A Loop, or with sequences a Scan.
///
/// | | First | Then | Then |
/// |---|---|---|---|
/// | inputs | the condition, and the most turns | the carried values | the sequences |
/// | parameters | the turn | the carried values | a slice of each sequence |
/// | results | the next condition | the next carried values | the values to stack |
/// | outputs | | the last carried values | the stacks |
#[derive(Clone, Debug)]
pub(crate) struct Loop {
    pub(crate) inputs: Values,
    pub(crate) sequences: usize,
    pub(crate) body: Body,
    /// Whether the carried values come back in the shapes that they were taken to have.
    keeps_shapes: bool,
}

impl Loop {
    /// The inputs before the carried values.
    pub(crate) const CONTROLS: usize = 2;

    pub(crate) fn carried(&self) -> usize {
        self.inputs.len() - Loop::CONTROLS - self.sequences
    }
}

impl Ir {
    /// The scope of the next node.
    pub(crate) fn scope(&self) -> ScopeId {
        self.open_scopes.last().copied().unwrap_or_default()
    }

    /// Puts the next nodes in a new subgraph, until it is [closed](Self::close_body).
    pub(crate) fn open_body(&mut self) -> Body {
        self.scope_count += 1;
        self.open_scopes.push(ScopeId(self.scope_count));
        Body { scope: self.scope(), ..Body::default() }
    }

    /// [`open_body`](Self::open_body) for a loop with these inputs, whose last are `sequences`.
    ///
    /// The carried values are taken to keep their shapes. If they do not, a copy of the loop knows it.
    pub(crate) fn open_loop_body(&mut self, inputs: &[ValueId], sequences: usize) -> Body {
        self.open_loop_body_knowing(inputs, sequences, true)
    }

    fn open_loop_body_knowing(
        &mut self,
        inputs: &[ValueId],
        sequences: usize,
        keeps_shapes: bool,
    ) -> Body {
        let body = self.open_body();
        let (carried, sliced) =
            inputs[Loop::CONTROLS..].split_at(inputs.len() - Loop::CONTROLS - sequences);

        let carried = carried.iter().map(|&value| {
            self.r#type(value).reshaped(|shape| keeps_shapes.then(|| shape.to_vec()))
        });
        let slices = sliced
            .iter()
            .map(|&value| self.r#type(value).reshaped(|shape| Some(shape.get(1..)?.to_vec())));
        let types: Vec<_> =
            [Type::scalar(DType::I64)].into_iter().chain(carried).chain(slices).collect();
        let parameters =
            types.into_iter().map(|r#type| self.add_value(Source::Parameter(body.scope), r#type));
        Body { parameters: parameters.collect(), ..body }
    }

    pub(crate) fn close_body(&mut self, body: Body, results: Vec<ValueId>) -> Body {
        self.open_scopes.retain(|&scope| scope != body.scope);
        Body { results, ..body }
    }

    pub(crate) fn add_if(
        &mut self,
        condition: ValueId,
        branches: [Body; 2],
        origin: &Origin,
    ) -> NodeId {
        let (types, count) = (self.types_of_if(condition, &branches), branches[0].results.len());
        self.add_node(Kind::If { condition, branches: Box::new(branches) }, types, count, origin)
    }

    pub(crate) fn add_loop(
        &mut self,
        inputs: Values,
        sequences: usize,
        body: Body,
        origin: &Origin,
    ) -> NodeId {
        let mut repeated = Loop { inputs, sequences, body, keeps_shapes: false };
        let turns = repeated.body.parameters.iter().zip(&repeated.body.results).skip(1);
        let keeps_shape = |(&before, &after)| {
            let (before, after) = (self.r#type(before), self.r#type(after));
            before.has_shape_of(after) && before.if_exact().is_some() == after.if_exact().is_some()
        };
        // A Scan refuses to run otherwise.
        repeated.keeps_shapes = sequences > 0 || turns.take(repeated.carried()).all(keeps_shape);
        let count = repeated.body.results.len().saturating_sub(1).max(repeated.carried());
        let types = self.types_of_loop(&repeated);
        self.add_node(Kind::Loop(Box::new(repeated)), types, count, origin)
    }

    fn types_of_if(&self, condition: ValueId, branches: &[Body; 2]) -> Result<Vec<Type>> {
        self.require_visible(&[condition])?;
        branches.iter().try_for_each(|branch| self.check_body(branch))?;
        let [firsts, seconds] = branches.each_ref().map(|branch| &branch.results);
        let counts = (firsts.len(), seconds.len());
        require!(
            counts.0 == counts.1,
            Count,
            "one branch has {} results, and the other {}",
            counts.0,
            counts.1
        );
        let either = |(index, (&first, &second))| {
            let (first, second) = (self.r#type(first), self.r#type(second));
            require!(
                first.dtype == second.dtype,
                Type,
                "result {index} is {first} in one branch, and {second} in the other"
            );
            if first.has_shape_of(second)
                && first.if_exact().is_some() == second.if_exact().is_some()
            {
                return Ok(first.reshaped(|shape| Some(shape.to_vec())));
            }
            // A condition on shapes is known in each probe.
            Ok(Type::probed(first.dtype, |probe| {
                let is_true = self
                    .r#type(condition)
                    .probe(probe)?
                    .spec()
                    .values("")
                    .ok()?
                    .scalars()
                    .next()
                    .map(bool::from_scalar)?;
                Some(if is_true { first } else { second }.probe(probe)?.spec().into())
            }))
        };
        firsts.iter().zip(seconds).enumerate().map(either).collect()
    }

    fn types_of_loop(&self, repeated: &Loop) -> Result<Vec<Type>> {
        let (Loop { inputs, sequences, body, keeps_shapes }, carried) =
            (repeated, repeated.carried());
        self.require_visible(inputs)?;
        self.check_body(body)?;
        let given = body.results.len().saturating_sub(1);
        require!(
            body.results.len() > carried,
            Count,
            "it carries {carried} values, but its body gives {given}"
        );
        let is_true = |condition| self.number(condition).is_some_and(|number| number != 0.0);
        let is_endless = *sequences == 0
            && is_true(inputs[0])
            && is_true(body.results[0])
            && self.number(inputs[1]) >= Some(ENDLESS_TURNS);
        require!(!is_endless, Value, "it would never end: its condition is always true");
        let (next, stacked) = body.results[1..].split_at(carried);
        let mut types = Vec::new();
        for (index, (&before, &after)) in body.parameters[1..].iter().zip(next).enumerate() {
            let (before, after) = (self.r#type(before), self.r#type(after));
            require!(
                before.dtype == after.dtype,
                Type,
                "carried value {index} is {before}, but becomes {after}"
            );
            types.push(before.reshaped(|shape| keeps_shapes.then(|| shape.to_vec())));
        }
        let sequence =
            inputs.last().filter(|_| *sequences > 0).map(|&sequence| self.r#type(sequence));
        types.extend(stacked.iter().map(|&slice| self.r#type(slice)).map(|slice| {
            Type::probed(slice.dtype, |probe| {
                let turns = sequence?.probe(probe)?.shape().get(..1)?;
                Some(Spec::new(slice.dtype, [turns, slice.probe(probe)?.shape()].concat()))
            })
        }));
        Ok(types)
    }

    fn check_body(&self, body: &Body) -> Result {
        require!(
            self.open_scopes.len() < MAX_DEPTH,
            Count,
            "subgraphs nest more than {MAX_DEPTH} deep"
        );
        let is_own = |result: &&ValueId| self.scope_of(**result) == body.scope;
        body.results
            .iter()
            .filter(|result| !is_own(result))
            .try_for_each(|&result| self.require_visible(&[result]))
    }

    pub(crate) fn scope_of(&self, value: ValueId) -> ScopeId {
        match self[value].source {
            Source::Parameter(scope) => scope,
            Source::Node(node) => self[node].scope,
            _ => ScopeId::default(),
        }
    }

    /// Whether the next node can read the values of `scope`.
    pub(crate) fn is_open(&self, scope: ScopeId) -> bool {
        scope == ScopeId::default() || self.open_scopes.contains(&scope)
    }

    pub(crate) fn require_visible(&self, values: &[ValueId]) -> Result {
        let are_visible = values.iter().all(|&value| self.is_open(self.scope_of(value)));
        require!(
            are_visible,
            Value,
            "a value of a subgraph is read outside it, and not as its result"
        );
        Ok(())
    }

    pub(crate) fn require_outside_subgraphs(&self, value: ValueId) -> Result {
        require!(self.open_scopes.is_empty(), Value, "it cannot be within a branch or a loop");
        require!(
            self.scope_of(value) == ScopeId::default(),
            Value,
            "its value belongs to a subgraph"
        );
        Ok(())
    }
}

/// Adds a node like `node` on other `inputs`. `fill` is given each new body, still open, with the old one.
pub(crate) fn add_like<T: AsMut<Ir>>(
    owner: &mut T,
    node: &Node,
    inputs: Values,
    mut fill: impl FnMut(&mut T, Body, &Body) -> Body,
) -> NodeId {
    let (count, origin) = (node.outputs().len(), &node.origin);
    match &node.kind {
        Kind::Op(call) => {
            owner.as_mut().add_op(Call { inputs, ..call.clone() }, Some(count), origin)
        }
        Kind::If { branches, .. } => {
            let branches = branches.each_ref().map(|old| {
                let new = owner.as_mut().open_body();
                fill(owner, new, old)
            });
            owner.as_mut().add_if(inputs[0], branches, origin)
        }
        Kind::Loop(old) => {
            let new =
                owner.as_mut().open_loop_body_knowing(&inputs, old.sequences, old.keeps_shapes);
            let body = fill(owner, new, &old.body);
            owner.as_mut().add_loop(inputs, old.sequences, body, origin)
        }
        Kind::Failed(_) => unreachable!("a graph is checked before it is copied"),
    }
}

impl AsMut<Ir> for Ir {
    fn as_mut(&mut self) -> &mut Ir {
        self
    }
}
