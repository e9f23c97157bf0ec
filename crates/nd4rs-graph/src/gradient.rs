//! Reverse-mode differentiation, from the gradients that ops declare. It appends to the graph.

use std::borrow::Cow;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use nd4rs_declarable::descriptor::{Arity, Gradient, GradientInput};
use nd4rs_declarable::{Args, Op};

use crate::error::require;
use crate::ir::{Body, Call, Ir, Kind, Node, NodeId, Origin, Schedule, ValueId, Values, add_like};
use crate::{Error, Result};

/// The gradient of the sum of `of`, for each of `targets`.
pub(crate) fn of_sum(
    ir: &mut Ir,
    of: ValueId,
    targets: &[ValueId],
    origin: &Origin,
) -> Result<Vec<ValueId>> {
    let gradients = where_not_zero(ir, of, targets, origin)?;
    Ok(or_zeros(ir, gradients, targets, origin))
}

/// [`of_sum`], with `None` for a target that has no effect.
pub(crate) fn where_not_zero(
    ir: &mut Ir,
    of: ValueId,
    targets: &[ValueId],
    origin: &Origin,
) -> Result<Vec<Option<ValueId>>> {
    Schedule::checked(ir, targets.iter().copied().chain([of]))?;
    for &value in targets.iter().chain([&of]) {
        let r#type = ir.r#type(value);
        require!(
            r#type.dtype.is_float(),
            Type,
            "a gradient is of floats and for floats, but one value is {type}"
        );
    }
    let ones = ir.apply("ones_as", &[of], Args::new(), origin);
    differentiate(ir, &[(of, ones)], targets, NodeId::default())
}

fn or_zeros(
    ir: &mut Ir,
    gradients: Vec<Option<ValueId>>,
    targets: &[ValueId],
    origin: &Origin,
) -> Vec<ValueId> {
    let pairs = gradients.into_iter().zip(targets);
    pairs
        .map(|(gradient, &target)| gradient.unwrap_or_else(|| zeros_as(ir, target, origin)))
        .collect()
}

fn zeros_as(ir: &mut Ir, like: ValueId, origin: &Origin) -> ValueId {
    ir.apply("zeros_as", &[like], Args::new(), origin)
}

/// Carries the gradient of each of some values back to `targets`, through the nodes from `first` on.
fn differentiate(
    ir: &mut Ir,
    seeds: &[(ValueId, ValueId)],
    targets: &[ValueId],
    first: NodeId,
) -> Result<Vec<Option<ValueId>>> {
    let schedule = Schedule::since(ir, seeds.iter().map(|seed| seed.0), first);
    let active = dependents(ir, &schedule, targets);
    let mut pass = Backward { ir, schedule: &schedule, active, gradients: HashMap::default() };
    for &(value, gradient) in seeds {
        pass.accumulate(value, gradient, &Origin::default());
    }
    for &node in schedule.all.iter().rev() {
        let node = pass.ir[node].clone();
        let has_gradient = node.outputs().any(|output| pass.gradients.contains_key(&output));
        if has_gradient && pass.ir.is_open(node.scope) {
            pass.step(&node).map_err(|error| node.blame(error))?;
        }
    }
    Ok(targets.iter().map(|target| pass.gradients.get(target).copied()).collect())
}

/// The floats that change with `targets`. Only those need a gradient.
fn dependents(ir: &Ir, schedule: &Schedule, targets: &[ValueId]) -> HashSet<ValueId> {
    let mut active: HashSet<_> = targets.iter().copied().collect();
    for node in schedule.all.iter().map(|&node| &ir[node]) {
        let is_reached = match &node.kind {
            Kind::Op(call) => varying_inputs(call).any(|(_, input)| active.contains(&input)),
            other => other.operands().any(|operand| active.contains(&operand)),
        };
        if is_reached {
            active.extend(node.outputs().filter(|&output| ir.r#type(output).dtype.is_float()));
        }
    }
    active
}

/// The inputs whose gradient is not declared to be 0, each after its declared index.
fn varying_inputs(call: &Call) -> impl Iterator<Item = (usize, ValueId)> {
    let inputs = call.declared_inputs().into_iter().zip(call.inputs.iter().copied());
    inputs.filter(|(declared, _)| {
        !call.op.zero_gradient_inputs().contains(declared)
            && !call.op.shape_only_inputs().contains(declared)
    })
}

/// The arguments of `call`, leaving out only the inputs that `gradient` has.
fn arguments_for(gradient: &Op, call: &Call) -> Arc<Args> {
    let is_its_input = |name: &&Cow<str>| {
        gradient
            .inputs()
            .iter()
            .any(|input| input.name() == *name && input.arity() == Arity::Optional)
    };
    if call.args.omitted().iter().all(|name| is_its_input(&name)) {
        return Arc::clone(&call.args);
    }
    let named = call.given().fold(Args::new(), |args, (name, value)| args.named(name, value));
    Arc::new(call.args.omitted().iter().filter(is_its_input).cloned().fold(named, Args::without))
}

struct Backward<'a> {
    ir: &'a mut Ir,
    schedule: &'a Schedule,
    active: HashSet<ValueId>,
    /// The sum so far, for each active value.
    gradients: HashMap<ValueId, ValueId>,
}

impl Backward<'_> {
    fn step(&mut self, node: &Node) -> Result {
        match &node.kind {
            Kind::Op(call) => self.through_op(node, call),
            Kind::If { condition, branches } => self.through_if(node, *condition, branches),
            kind if kind.operands().any(|operand| self.active.contains(&operand)) => {
                Err(Error::NoGradient { op: kind.name(), reason: ": unroll it".to_owned() })
            }
            _ => Ok(()),
        }
    }

    fn accumulate(&mut self, value: ValueId, mut gradient: ValueId, origin: &Origin) {
        if !self.active.contains(&value) {
            return;
        }
        let dtype = self.ir.r#type(value).dtype;
        if self.ir.r#type(gradient).dtype != dtype {
            gradient =
                self.ir.apply("cast", &[gradient], Args::new().named("dtype", dtype), origin);
        }
        if let Some(&earlier) = self.gradients.get(&value) {
            // The sum overwrites its first operand, and the newer is the likelier to have no other reader.
            gradient = self.ir.apply("add", &[gradient, earlier], Args::new(), origin);
        }
        self.gradients.insert(value, gradient);
    }

    fn through_op(&mut self, node: &Node, call: &Call) -> Result {
        let Some(gradient) = self.declared_gradient(call)? else { return Ok(()) };
        let (origin, ranges) = (node.origin.gradient(), call.input_ranges());
        let outputs: Values = node.outputs().collect();
        let outputs_of = |declared: usize| {
            let is_last = declared + 1 == call.op.outputs().len();
            outputs.iter().copied().skip(declared).take(if is_last { usize::MAX } else { 1 })
        };

        let mut inputs = Values::new();
        for &source in gradient.inputs() {
            match source {
                GradientInput::Input(declared) => {
                    inputs.extend_from_slice(&call.inputs[ranges[declared].clone()])
                }
                GradientInput::Output(declared) => inputs.extend(outputs_of(declared)),
                GradientInput::Upstream(declared) => {
                    inputs
                        .extend(outputs_of(declared).map(|output| self.upstream(output, &origin)));
                }
                _ => unreachable!("the two crates are released together"),
            }
        }

        // A gradient op that takes no upstream gradient is that of the output's sum, which for a
        // scalar only lacks a factor.
        let mut factor = None;
        for (declared, output) in call.op.outputs().iter().enumerate() {
            let upstream =
                outputs_of(declared).find_map(|output| self.gradients.get(&output).copied());
            if let Some(upstream) =
                upstream.filter(|_| !gradient.inputs().contains(&GradientInput::Upstream(declared)))
            {
                if outputs.len() > 1 || self.ir.r#type(outputs[0]).rank() != Some(0) {
                    return Err(Error::NoGradient {
                        op: call.name(),
                        reason: format!(" through its output `{output}`"),
                    });
                }
                factor = Some(upstream);
            }
        }

        let parts_for = |&declared: &usize| {
            call.inputs[ranges[declared].clone()].iter().map(move |&input| (declared, input))
        };
        let targets: Vec<_> = gradient.with_respect_to().iter().flat_map(parts_for).collect();
        let backward = Call::new(gradient.op()?, &inputs, arguments_for(gradient.op()?, call));
        let backward = self.ir.add_op(backward, Some(targets.len()), &origin);
        for ((declared, target), mut part) in targets.into_iter().zip(self.ir[backward].outputs()) {
            // Such as the copy of its indices that one of libnd4j's gradients gives.
            if call.op.zero_gradient_inputs().contains(&declared) {
                continue;
            }
            if let Some(factor) = factor {
                part = self.ir.apply("multiply", &[part, factor], Args::new(), &origin);
            }
            self.accumulate(target, part, &origin);
        }
        Ok(())
    }

    /// It is `None` if no input needs it, and an error if one that does is not covered.
    fn declared_gradient(&self, call: &Call) -> Result<Option<&'static Gradient>> {
        let (op, mut needed) = (call.op, None);
        for (declared, _) in varying_inputs(call).filter(|(_, input)| self.active.contains(input)) {
            let reason = match (op.gradient(), op.why_no_gradient()) {
                (Some(gradient), _) if gradient.with_respect_to().contains(&declared) => {
                    needed = Some(gradient);
                    continue;
                }
                (Some(_), _) => format!(" for its input `{}`", op.inputs()[declared].name()),
                (None, Some(reason)) => format!(": {reason}"),
                (None, None) => ": it declares none".to_owned(),
            };
            return Err(Error::NoGradient { op: op.name(), reason });
        }
        Ok(needed)
    }

    fn upstream(&mut self, output: ValueId, origin: &Origin) -> ValueId {
        self.gradients.get(&output).copied().unwrap_or_else(|| {
            let args = Args::new().named("dtype", self.ir.r#type(output).dtype.to_float());
            self.ir.apply("zeros_as", &[output], args, origin)
        })
    }

    /// Another `If` on the same condition, whose branches compute the first one's again and go back
    /// through them.
    fn through_if(&mut self, node: &Node, condition: ValueId, branches: &[Body; 2]) -> Result {
        let origin = node.origin.gradient();
        let mut targets = self.schedule.captures(self.ir, branches);
        targets.retain(|target| self.active.contains(target));

        if targets.is_empty() {
            return Ok(());
        }
        let mut backward = |branch: &Body| {
            let (body, first) = (self.ir.open_body(), NodeId(self.ir.nodes.len()));
            let results = copy_nodes(self.ir, self.schedule, branch, &mut HashMap::default());
            let upstream = node.outputs().map(|output| self.gradients.get(&output).copied());
            let seeds: Vec<_> = results
                .into_iter()
                .zip(upstream)
                .filter_map(|(result, seed)| Some((result, seed?)))
                .collect();
            let gradients = differentiate(self.ir, &seeds, &targets, first)
                .map(|found| or_zeros(self.ir, found, &targets, &origin));
            let body = self.ir.close_body(body, gradients.clone().unwrap_or_default());
            gradients.map(|_| body)
        };
        let branches = [backward(&branches[0])?, backward(&branches[1])?];
        let backward = self.ir.add_if(condition, branches, &origin);
        for (target, part) in targets.into_iter().zip(self.ir[backward].outputs()) {
            self.accumulate(target, part, &origin);
        }
        Ok(())
    }
}

/// Adds the nodes of `body` again, in the open scope, and returns the copies of its results.
fn copy_nodes(
    ir: &mut Ir,
    schedule: &Schedule,
    body: &Body,
    copies: &mut HashMap<ValueId, ValueId>,
) -> Vec<ValueId> {
    let copied = |values: &[ValueId], copies: &HashMap<_, _>| -> Values {
        values.iter().map(|value| *copies.get(value).unwrap_or(value)).collect()
    };
    for &node in schedule.of(body.scope) {
        let node = ir[node].clone();
        let inputs = copied(node.kind.inputs(), copies);
        let copy = add_like(ir, &node, inputs, |ir, new, old| {
            copies.extend(old.parameters.iter().copied().zip(new.parameters.iter().copied()));
            let results = copy_nodes(ir, schedule, old, copies);
            ir.close_body(new, results)
        });
        copies.extend(node.outputs().zip(ir[copy].outputs()));
    }
    copied(&body.results, copies).into_vec()
}
