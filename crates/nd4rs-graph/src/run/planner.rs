//! Turns instructions into steps, up to the next whose shapes depend on the data.

use std::sync::Arc;

use nd4rs_array::memory::{Access, Arena, Base, Memory, Place};
use nd4rs_array::{Element, Spec, SpecRef};
use nd4rs_declarable::descriptor::Arity;
use nd4rs_declarable::{Args, ErrorKind, Prepared};
use nd4rs_execution::{Charge, LaunchContext};
use smallvec::SmallVec;

use super::placement::Placement;
use super::plan::{Action, Launch, Plan, Step, is_like};
use super::workspace;
use crate::Result;
use crate::ir::{Call, accepts_outputs, has_values, infer_with_values};
use crate::program::{Instruction, Operation, Routine};

pub(super) struct Planner<'r> {
    routine: &'r Routine,
    launch: &'r LaunchContext,
    values: Placement<'r>,
    /// The instruction that is being planned.
    now: usize,
    steps: Vec<Step>,
}

/// What planning may do with the memory of the run: take views of it, to learn their strides.
pub(super) struct Sandbox<'a, 'm> {
    pub(super) memory: &'a mut Memory<'m>,
    pub(super) charge: &'a mut Charge,
    /// Whether steps have run, whose results the arena must keep.
    pub(super) is_in_use: bool,
}

/// An output of a call.
struct Output {
    spec: Spec,
    /// It has none if the node lacks this optional output.
    slot: Option<usize>,
    is_skipped: bool,
    /// The position of the input that it overwrites.
    overwrites: Option<usize>,
}

impl<'r> Planner<'r> {
    pub(super) fn new(
        routine: &'r Routine,
        launch: &'r LaunchContext,
        memory: &Memory,
    ) -> Result<Self> {
        Ok(Planner {
            routine,
            launch,
            values: Placement::new(routine, &memory.lent)?,
            now: 0,
            steps: Vec::new(),
        })
    }

    /// Adds to `plan` the steps up to the next `Discover`, or to the end. If the plan stands at one, `found`
    /// is what that has found.
    pub(super) fn extend(
        &mut self,
        plan: &mut Plan,
        mut found: Option<&[Spec]>,
        sandbox: &mut Sandbox,
    ) -> Result {
        loop {
            let Some(instruction) = self.routine.instructions.get(self.now) else {
                plan.results = Some(self.finish()?);
                break;
            };
            let is_planned = match found.take() {
                Some(specs) => self.go_on_after(instruction, specs).map(|()| true),
                None => self.plan(instruction, sandbox),
            };
            if !is_planned.map_err(|error| instruction.origin.blame(error))? {
                break;
            }
            self.values.release_operands(self.now);
            self.now += 1;
        }
        plan.steps.append(&mut self.steps);
        plan.sizes = self.values.sizes();
        Ok(())
    }

    /// Whether it could plan the instruction. If not, it has added a `Discover`.
    fn plan(&mut self, instruction: &Instruction, sandbox: &mut Sandbox) -> Result<bool> {
        let inferred = match &instruction.operation {
            Operation::Op(call) => {
                match infer_with_values(self.launch, call, &self.input_specs(instruction)) {
                    Err(error) if error.kind() == ErrorKind::UnknownValues => None,
                    inferred => Some((call, inferred?)),
                }
            }
            _ => None,
        };
        let Some((call, (prepared, specs))) = inferred else {
            let inputs = self.input_places(instruction)?;
            self.add(Action::Discover(None), inputs, &[]);
            return Ok(false);
        };
        accepts_outputs(call.op, specs.len(), instruction.outputs.len())?;
        if specs.iter().all(|spec| has_values(spec.spec())) {
            specs
                .into_iter()
                .take(instruction.outputs.len())
                .for_each(|spec| self.values.push_unwritten(spec));
        } else if let Some((source, place)) = self.view(instruction, call, sandbox)? {
            self.values.push_within(source, place);
        } else {
            self.launch(instruction, call, Some(prepared), &specs)?;
        }
        Ok(true)
    }

    fn go_on_after(&mut self, instruction: &Instruction, specs: &[Spec]) -> Result {
        if let Operation::Op(call) = &instruction.operation {
            accepts_outputs(call.op, specs.len(), instruction.outputs.len())?;
            return self.launch(instruction, call, None, specs);
        }
        self.values.release_operands(self.now);
        for (result, spec) in specs.iter().enumerate() {
            let place = self.values.push_fresh(spec.clone(), self.now)?;
            self.add(Action::Collect(result), [], &[place]);
        }
        Ok(())
    }

    /// The slot that the output is a view of, and its place, if it can be one.
    fn view(
        &mut self,
        instruction: &Instruction,
        call: &Call,
        sandbox: &mut Sandbox,
    ) -> Result<Option<(usize, Place)>> {
        let Some(viewed) =
            call.op.viewed_input().map(|declared| call.input_ranges()[declared].start)
        else {
            return Ok(None);
        };
        let is_known = |at: usize| has_values(self.values.spec(instruction.inputs[at]).spec());
        let has_settings = (0..instruction.inputs.len())
            .all(|at| at == viewed || !instruction.reads_values[at] || is_known(at));
        if !has_settings || self.values.direct_result(instruction.outputs.start).is_some() {
            return Ok(None);
        }
        let source = self.place(instruction.inputs[viewed])?;
        // The arena may not reach that far yet, so the view is taken of a like array at its start.
        let is_moved = source.base() == Base::Arena;
        let mut sizes = [Arena::ALIGNMENT; 2];
        if is_moved {
            sizes[Arena::bank_of(source.spec().dtype())] += source.extent();
        }
        workspace::reserve(
            self.launch,
            sandbox.memory.arena,
            sandbox.charge,
            sizes,
            sandbox.is_in_use,
        )?;
        let model = source.moved_to(0).filter(|_| is_moved).unwrap_or(source.clone());

        let (specs, memory) = (self.input_specs(instruction), &*sandbox.memory);
        let stand_ins =
            specs.iter().map(|&spec| Place::stand_in(spec)).collect::<Result<Vec<_>, _>>()?;
        let view = |at: usize| match at == viewed {
            true => memory.view(&model),
            false => specs[at].values("").unwrap_or_else(|_| memory.view(&stand_ins[at])),
        };
        let view = call.op.view(&(0..specs.len()).map(view).collect::<Vec<_>>(), &call.args)?;
        let place = view.and_then(|view| memory.place_of(&view, &model));
        let place = if is_moved {
            place.and_then(|place| place.moved_to(source.lowest() + place.lowest()))
        } else {
            place
        };
        Ok(place.map(|place| (instruction.inputs[viewed], place)))
    }

    /// Adds the step that runs the op. `prepared` is `None` if its shapes depend on the data.
    fn launch(
        &mut self,
        instruction: &Instruction,
        call: &Call,
        mut prepared: Option<Prepared>,
        specs: &[Spec],
    ) -> Result {
        let slots = instruction.outputs.clone().map(Some).chain(std::iter::repeat(None));
        let output = |(spec, slot): (&Spec, _)| Output {
            spec: spec.clone(),
            slot,
            is_skipped: false,
            overwrites: None,
        };
        let mut outputs: SmallVec<[_; 3]> = specs.iter().zip(slots).map(output).collect();
        let (mut args, seed) = seeded(call);
        if let Some(checked) = &prepared {
            for (output, declared) in outputs.iter_mut().zip(checked.declared_outputs()) {
                let is_used = output.slot.is_some_and(|slot| self.routine.slots[slot].is_used);
                if !is_used && call.op.skippable_outputs().contains(&declared) {
                    output.is_skipped = true;
                    args = Arc::new(Args::clone(&args).without(call.op.outputs()[declared].name()));
                }
            }
        }
        if outputs.iter().any(|output| output.is_skipped) {
            prepared = Some(call.op.prepare(self.launch, &self.input_specs(instruction), &args)?.0);
        }
        let mut inputs: SmallVec<[_; 4]> =
            self.input_places(instruction)?.into_iter().map(Some).collect();
        let in_place = self.pair_up(instruction, call, &mut outputs);

        let (mut places, mut spare_blocks) = (SmallVec::<[Place; 3]>::new(), Vec::new());
        for Output { spec, slot, is_skipped, overwrites } in outputs {
            match (
                slot,
                overwrites.and_then(|at| Some((instruction.inputs[at], inputs[at].take()?))),
            ) {
                (Some(_), _) if is_skipped => self.values.push_unwritten(spec),
                (None, _) if is_skipped => {}
                (Some(_), Some((source, place))) => {
                    self.values.push_within(source, place.clone());
                    places.push(place);
                }
                (Some(_), None) => places.push(self.values.push_fresh(spec, self.now)?),
                (None, _) => {
                    let (place, block) = self.values.allocate(spec.spec())?;
                    spare_blocks.push(block);
                    places.push(place);
                }
            }
        }
        spare_blocks.into_iter().for_each(|block| self.values.release(block));
        let prepared = prepared.filter(|_| !self.check_may_read_values(instruction, call));
        self.add(
            Action::Launch(Launch { op: call.op, args, prepared, in_place, seed }),
            inputs.into_iter().flatten(),
            &places,
        );
        Ok(())
    }

    /// Has each output overwrite its input, if all that the op pairs can. An op works in place wholly or not.
    fn pair_up(&self, instruction: &Instruction, call: &Call, outputs: &mut [Output]) -> bool {
        let Some(last) = call.op.in_place().iter().map(|pair| pair.1).max() else { return false };
        let (ranges, mut pairs) = (call.input_ranges(), SmallVec::<[_; 4]>::new());
        for &(input, first) in call.op.in_place() {
            let is_variadic = call.op.outputs()[first].arity() == Arity::Variadic;
            if is_variadic && outputs.len() != first + ranges[input].len() {
                return false;
            }
            pairs.extend(ranges[input].clone().zip(first..));
        }
        let fits = |&(at, output): &(usize, usize)| {
            let Output { spec, slot, .. } = &outputs[output];
            is_like(spec, self.values.spec(instruction.inputs[at]).spec())
                && slot.is_some_and(|slot| self.values.may_overwrite(self.now, at, slot))
        };
        let in_place =
            outputs[..=last].iter().all(|output| !output.is_skipped) && pairs.iter().all(fits);
        pairs
            .into_iter()
            .filter(|_| in_place)
            .for_each(|(at, output)| outputs[output].overwrites = Some(at));
        in_place
    }

    /// Whether an input that planning did not know may be axes, indices or a setting.
    fn check_may_read_values(&self, instruction: &Instruction, call: &Call) -> bool {
        let is_setting = |declared| {
            call.op.arguments().iter().any(|argument| argument.or_input() == Some(declared))
        };
        let inputs = self
            .input_specs(instruction)
            .into_iter()
            .zip(call.declared_inputs())
            .zip(&instruction.reads_values);
        inputs.into_iter().any(|((spec, declared), &is_read)| {
            let is_single = call.op.inputs()[declared].arity() != Arity::Variadic;
            is_read
                && !has_values(spec)
                && (is_setting(declared) || (is_single && !spec.dtype().is_float()))
        })
    }

    /// Adds the steps that deliver the results and the updates, and returns the places of the results.
    fn finish(&mut self) -> Result<Vec<Place>> {
        let mut results = Vec::new();
        for (result, &slot) in self.routine.results.iter().enumerate() {
            let place = self.place(slot)?;
            results.push(match self.values.destination(result).cloned() {
                Some(destination) if place.base() == destination.base() => place,
                Some(destination) => {
                    self.values.require_fit_for_result(result, place.spec())?;
                    self.copy(place, destination)
                }
                None if place.base() == Base::Arena && place.is_contiguous() => place,
                None => self.copy_to_arena(place)?,
            });
        }
        // One state may get another's old values, so all are read before any is written.
        let mut pending = Vec::new();
        for &(state, slot) in &self.routine.updates {
            let (place, target) = (self.place(slot)?, self.values.state(state).clone());
            self.values.require_fit_for_state(state, place.spec())?;
            if !(place.is_whole() && place.base() == target.base()) {
                pending.push((
                    if self.values.is_in_state(&place) {
                        self.copy_to_arena(place)?
                    } else {
                        place
                    },
                    target,
                ));
            }
        }
        pending.into_iter().for_each(|(place, target)| _ = self.copy(place, target));
        Ok(results)
    }

    fn copy_to_arena(&mut self, source: Place) -> Result<Place> {
        let (target, _) = self.values.allocate(source.spec())?;
        Ok(self.copy(source, target))
    }

    fn copy(&mut self, source: Place, target: Place) -> Place {
        self.add(Action::Copy, [source], std::slice::from_ref(&target));
        target
    }

    fn input_specs(&self, instruction: &Instruction) -> SmallVec<[SpecRef<'_>; 8]> {
        instruction.inputs.iter().map(|&slot| self.values.spec(slot).spec()).collect()
    }

    fn input_places(&mut self, instruction: &Instruction) -> Result<SmallVec<[Place; 4]>> {
        let place = |(&slot, &is_read)| {
            if is_read {
                self.place(slot)
            } else {
                Ok(Place::stand_in(self.values.spec(slot).spec())?)
            }
        };
        instruction.inputs.iter().zip(&instruction.reads_values).map(place).collect()
    }

    /// The place of a slot. One that was only known is written first.
    fn place(&mut self, slot: usize) -> Result<Place> {
        if let Some(place) = self.values.place(slot) {
            return Ok(place.clone());
        }
        let place = self.values.materialize(slot)?;
        self.add(Action::Set(self.values.spec(slot).clone()), [], std::slice::from_ref(&place));
        Ok(place)
    }

    fn add(&mut self, action: Action, reads: impl IntoIterator<Item = Place>, writes: &[Place]) {
        self.steps.push(Step { action, access: Access::new(reads, writes), instruction: self.now });
    }
}

/// The arguments of a step, and the node's own seed. Those of a random node are the step's to change.
fn seeded(call: &Call) -> (Arc<Args>, Option<u64>) {
    let Some(argument) = call.op.seed() else { return (Arc::clone(&call.args), None) };
    let given = call.given().find(|(name, _)| *name == argument.name());
    let own = given
        .and_then(|(_, seed)| seed.scalars()?.0.first().copied().map(u64::from_scalar))
        .unwrap_or(0);
    (Arc::new(call.args_by_name().named(argument.name(), 0)), Some(own))
}
