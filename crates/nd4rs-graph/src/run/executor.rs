//! Runs one routine, and keeps what the next run can use again.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use nd4rs_array::memory::{Lent, Memory};
use nd4rs_array::{Spec, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::control::Subgraphs;
use super::plan::{Action, Plan, Step, is_like};
use super::planner::{Planner, Sandbox};
use super::recycle;
use super::workspace::{self, Workspace};
use crate::program::{Operation, Routine};
use crate::{Error, Result};

/// Text and images come in every size, and planning again is cheap.
const KEPT_PLANS: usize = 8;

/// What a run hands on to its subgraphs.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) cancel: Option<&'a AtomicBool>,
    /// That of this run, or of this turn of a loop.
    pub(super) seed: u64,
}

impl Context<'_> {
    #[inline]
    pub(super) fn check_cancelled(self) -> Result {
        if self.cancel.is_some_and(|flag| flag.load(Relaxed)) {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }
}

#[derive(Default)]
pub(super) struct Executor {
    /// The one that was used last comes first.
    plans: Vec<Plan>,
    stepper: Stepper,
    spare_lent: Vec<Lent<'static>>,
    /// The time that each instruction has taken, and then the steps that end a run, if it is asked for.
    pub(super) times: Option<Vec<Duration>>,
}

/// What the steps need, apart from the memory.
#[derive(Default)]
struct Stepper {
    /// By instruction.
    subgraphs: BTreeMap<usize, Subgraphs>,
    spare_inputs: Vec<View<'static>>,
    spare_outputs: Vec<ViewMut<'static>>,
}

impl Executor {
    /// `lend` appends the inputs and the states. The results go to `outputs`, or with none stay in the arena.
    pub(super) fn run<'a>(
        &mut self,
        routine: &'a Routine,
        context: Context,
        workspace: &mut Workspace,
        lend: impl FnOnce(&mut Vec<Lent<'a>>) -> Result,
        outputs: &'a mut [ViewMut],
    ) -> Result {
        let mut lent = recycle(std::mem::take(&mut self.spare_lent));
        let outcome = lend(&mut lent).and_then(|()| {
            lent.extend(routine.constants.iter().map(|constant| Lent::Shared(constant.view())));
            lent.extend(outputs.iter_mut().map(|output| Lent::Exclusive(output.view_mut())));
            self.choose_plan(routine, &lent);
            self.run_plan(routine, context, workspace, &mut lent)
        });
        self.spare_lent = recycle(lent);
        outcome
    }

    /// A result of the last run, which was given no outputs and has succeeded.
    pub(super) fn result<'a>(&'a self, workspace: &'a Workspace, index: usize) -> View<'a> {
        workspace.arena.view(&self.plans[0].results.as_ref().expect("the run has ended")[index])
    }

    fn choose_plan(&mut self, routine: &Routine, lent: &[Lent]) {
        let key = || lent[..routine.inputs].iter().chain(&lent[routine.leaves()..]);
        let index = self.plans.iter().position(|plan| plan.is_for(key())).unwrap_or_else(|| {
            self.plans.truncate(KEPT_PLANS - 1);
            self.plans.push(Plan::new(key()));
            self.plans.len() - 1
        });
        self.plans[..=index].rotate_right(1);
    }

    fn run_plan(
        &mut self,
        routine: &Routine,
        context: Context,
        workspace: &mut Workspace,
        lent: &mut Vec<Lent>,
    ) -> Result {
        let (Executor { plans, stepper, times, .. }, Workspace { arena, charge, nested }) =
            (self, workspace);
        let (plan, mut planner, mut done) = (&mut plans[0], None, 0);
        let mut memory = Memory { arena, lent: std::mem::take(lent) };
        let outcome = (|| loop {
            if done == plan.steps.len() && plan.results.is_none() {
                let mut sandbox = Sandbox { memory: &mut memory, charge, is_in_use: done > 0 };
                extend(plan, &mut planner, routine, context.launch, &mut sandbox)
                    .inspect_err(|_| plan.steps.clear())?;
            }
            workspace::reserve(context.launch, memory.arena, charge, plan.sizes, done > 0)?;
            let mut is_outdated = false;
            while let Some(step) = plan.steps.get_mut(done).filter(|_| !is_outdated) {
                let start = times.is_some().then(Instant::now);
                is_outdated =
                    stepper.run(step, routine, context, &mut memory, nested).map_err(|error| {
                        match routine.instructions.get(step.instruction) {
                            Some(failed) => failed.origin.blame(error),
                            None => error,
                        }
                    })?;
                if let Some((times, start)) = times.as_mut().zip(start) {
                    times[step.instruction] += start.elapsed();
                }
                done += 1;
            }
            if is_outdated {
                plan.steps.truncate(done);
                plan.results = None;
            } else if plan.results.is_some() {
                return Ok(());
            }
        })();
        *lent = recycle(memory.lent);
        outcome
    }
}

/// Plans on from the last step. Without the planner that has made the earlier steps, it makes them again,
/// from what they have discovered, and they come out the same.
fn extend<'r>(
    plan: &mut Plan,
    planner: &mut Option<Planner<'r>>,
    routine: &'r Routine,
    launch: &'r LaunchContext,
    sandbox: &mut Sandbox,
) -> Result {
    let found =
        |step: &Step| if let Action::Discover(specs) = &step.action { specs.clone() } else { None };
    if let Some(planner) = planner {
        let last = plan.steps.last().and_then(found);
        return planner.extend(plan, last.as_deref(), sandbox);
    }
    let discovered: Vec<_> = plan.steps.drain(..).filter_map(|step| found(&step)).collect();
    let planner = planner.insert(Planner::new(routine, launch, sandbox.memory)?);
    planner.extend(plan, None, sandbox)?;
    for specs in discovered {
        plan.steps.last_mut().expect("it ends where it did before").action =
            Action::Discover(Some(specs.clone()));
        planner.extend(plan, Some(&specs), sandbox)?;
    }
    Ok(())
}

impl Stepper {
    /// Whether the step has discovered specs for which the later steps do not hold.
    #[inline]
    fn run(
        &mut self,
        step: &mut Step,
        routine: &Routine,
        mut context: Context,
        memory: &mut Memory,
        nested: &mut Option<Box<Workspace>>,
    ) -> Result<bool> {
        context.cancel = context.cancel.filter(|_| step.instruction < routine.commit_from);
        context.check_cancelled()?;
        // The usual calls are worth a way round the lists.
        if let (Action::Launch(call), access) = (&mut step.action, &step.access) {
            match (access.reads().len(), access.writes().len()) {
                (0, 1) => return call.run_few::<0>(context, memory, access).map(|()| false),
                (1, 1) => return call.run_few::<1>(context, memory, access).map(|()| false),
                (2, 1) => return call.run_few::<2>(context, memory, access).map(|()| false),
                _ => {}
            }
        }
        let mut inputs = recycle(std::mem::take(&mut self.spare_inputs));
        let mut outputs = recycle(std::mem::take(&mut self.spare_outputs));
        memory.lend(&step.access, &mut inputs, &mut outputs);

        let mut copy = |source: &View| nd4rs_loops::copy(context.launch, source, &mut outputs[0]);
        let mut is_outdated = false;
        match &mut step.action {
            Action::Copy => copy(&inputs[0])?,
            Action::Set(known) => copy(&known.spec().values("")?)?,
            Action::Collect(result) => copy(
                &self.subgraphs[&step.instruction]
                    .result(nested.get_or_insert_default(), *result)?,
            )?,
            Action::Launch(launch) => launch.run(context, &inputs, &mut outputs)?,
            Action::Discover(last) => {
                is_outdated = self.discover(
                    step.instruction,
                    routine,
                    context,
                    nested.get_or_insert_default(),
                    &inputs,
                    last,
                )?
            }
        }
        (self.spare_inputs, self.spare_outputs) = (recycle(inputs), recycle(outputs));
        Ok(is_outdated)
    }

    /// Whether the specs of the instruction's outputs differ from the `last`, which they replace.
    #[inline(never)]
    fn discover(
        &mut self,
        index: usize,
        routine: &Routine,
        context: Context,
        nested: &mut Workspace,
        inputs: &[View],
        last: &mut Option<Vec<Spec>>,
    ) -> Result<bool> {
        let instruction = &routine.instructions[index];
        let found = if let Operation::Op(call) = &instruction.operation {
            let specs: smallvec::SmallVec<[SpecRef; 8]> = inputs.iter().map(View::spec).collect();
            let (_, found) = call.op.prepare(context.launch, &specs, &call.args)?;
            if last.as_deref() == Some(&found[..]) {
                return Ok(false);
            }
            found.into_vec()
        } else {
            let subgraphs = self.subgraphs.entry(index).or_default();
            subgraphs.run(&instruction.operation, context, nested, inputs)?;
            let results =
                || (0..instruction.outputs.len()).map(|result| subgraphs.result(nested, result));
            let is_same = |(known, found): (&Spec, Result<View>)| {
                found.is_ok_and(|found| is_like(known, found.spec()))
            };
            if last.as_ref().is_some_and(|last| last.iter().zip(results()).all(is_same)) {
                return Ok(false);
            }
            results().map(|result| Ok(result?.spec().into())).collect::<Result<_>>()?
        };
        *last = Some(found);
        Ok(true)
    }
}
