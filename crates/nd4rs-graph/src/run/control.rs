//! Runs the subgraphs of an `If`, a `Loop` or a `Scan`.

use nd4rs_array::memory::Lent;
use nd4rs_array::{Element, Scalar, View};

use super::executor::{Context, Executor};
use super::workspace::{Buffer, Workspace};
use crate::error::require;
use crate::ir::{Loop, Type};
use crate::program::{Operation, Routine};
use crate::{Result, seed};

/// What one instruction's subgraphs keep. Its results lie here or in the workspace, until the next has run.
#[derive(Default)]
pub(super) struct Subgraphs {
    executors: [Executor; 2],
    /// The branch that an `If` has taken.
    taken: Option<usize>,
    /// A loop's carried values, and then its stacks.
    buffers: Vec<Buffer>,
}

/// The inputs of a loop.
struct LoopInputs<'a> {
    controls: &'a [View<'a>],
    initial: &'a [View<'a>],
    sequences: &'a [View<'a>],
    captures: &'a [View<'a>],
}

impl Subgraphs {
    pub(super) fn run(
        &mut self,
        operation: &Operation,
        context: Context,
        workspace: &mut Workspace,
        inputs: &[View],
    ) -> Result {
        match operation {
            Operation::If(branches) => {
                let taken = *self.taken.insert(usize::from(!is_true(&inputs[0])?));
                let lend = |lent: &mut Vec<_>| {
                    lent.extend(inputs[1..].iter().map(|capture| Lent::Shared(capture.view())));
                    Ok(())
                };
                self.executors[taken].run(&branches[taken], context, workspace, lend, &mut [])
            }
            Operation::Loop { body, carried, sequences, stacked } => {
                let (controls, rest) = inputs.split_at(Loop::CONTROLS);
                let (initial, rest) = rest.split_at(*carried);
                let (sequences, captures) = rest.split_at(*sequences);
                self.start_loop(context, initial, stacked)?;
                self.repeat(
                    body,
                    context,
                    workspace,
                    LoopInputs { controls, initial, sequences, captures },
                )
            }
            Operation::Op(_) => Ok(()),
        }
    }

    pub(super) fn result<'a>(&'a self, workspace: &'a Workspace, index: usize) -> Result<View<'a>> {
        self.taken.map_or_else(
            || self.buffers[index].view(),
            |taken| Ok(self.executors[taken].result(workspace, index)),
        )
    }

    fn start_loop(&mut self, context: Context, initial: &[View], stacked: &[Type]) -> Result {
        if self.buffers.is_empty() {
            let dtypes =
                initial.iter().map(View::dtype).chain(stacked.iter().map(|slice| slice.dtype));
            self.buffers = dtypes.map(Buffer::new).collect::<Result<_>>()?;
        }
        let (carried, stacks) = self.buffers.split_at_mut(initial.len());
        // With no turn to show it, the shape of a slice is as much of it as is fixed.
        stacks.iter_mut().zip(stacked).for_each(|(stack, slice)| {
            stack.clear(slice.lengths().map(|length| length.unwrap_or(0)))
        });
        carried
            .iter_mut()
            .zip(initial)
            .try_for_each(|(buffer, values)| buffer.set(context.launch, values))
    }

    fn repeat(
        &mut self,
        body: &Routine,
        context: Context,
        workspace: &mut Workspace,
        inputs: LoopInputs,
    ) -> Result {
        let LoopInputs { controls, initial, sequences, captures } = inputs;
        let (mut goes_on, mut turns) =
            (is_true(&controls[0])?, i64::from_scalar(only_value(&controls[1], "the most turns")?));
        for sequence in sequences {
            let (length, first) = (sequence.shape().first(), &sequences[0]);
            require!(
                length.is_some(),
                Shape,
                "a sequence must have an axis, but is {}",
                sequence.spec()
            );
            require!(
                length == first.shape().first(),
                Shape,
                "the sequences differ in length: one is {}, and another {}",
                first.spec(),
                sequence.spec()
            );
            turns = turns.min(sequence.shape()[0] as i64);
        }
        let (executor, (carried, stacks)) =
            (&mut self.executors[0], self.buffers.split_at_mut(initial.len()));
        for turn in 0..turns {
            if !goes_on {
                break;
            }
            context.check_cancelled()?;
            let number = [turn];
            let lend = |lent: &mut Vec<_>| {
                let slices =
                    sequences.iter().map(|sequence| Ok(sequence.index_axis(0, turn as usize)?));
                let parameters = [Ok(View::from_slice(&number, [])?)]
                    .into_iter()
                    .chain(carried.iter().map(Buffer::view))
                    .chain(slices);
                for view in parameters.chain(captures.iter().map(|capture| Ok(capture.view()))) {
                    lent.push(Lent::Shared(view?));
                }
                Ok(())
            };
            executor.run(
                body,
                Context { seed: seed::derive(context.seed, turn as u64), ..context },
                workspace,
                lend,
                &mut [],
            )?;

            goes_on = is_true(&executor.result(workspace, 0))?;
            for (index, buffer) in carried.iter_mut().enumerate() {
                let next = executor.result(workspace, 1 + index);
                let keeps_shape = sequences.is_empty() || buffer.spec().has_shape(next.shape());
                require!(
                    keeps_shape,
                    Shape,
                    "carried value {index} is {}, but becomes {}",
                    buffer.spec(),
                    next.spec()
                );
                buffer.set(context.launch, &next)?;
            }
            for (index, stack) in stacks.iter_mut().enumerate() {
                stack
                    .push(context.launch, &executor.result(workspace, 1 + carried.len() + index))?;
            }
        }
        Ok(())
    }
}

fn is_true(condition: &View) -> Result<bool> {
    only_value(condition, "a condition").map(bool::from_scalar)
}

fn only_value(array: &View, what: &str) -> Result<Scalar> {
    require!(array.len() == 1, Shape, "{what} must be one value, but is {}", array.spec());
    Ok(array.scalars().next().unwrap_or(Scalar::Bool(false)))
}
