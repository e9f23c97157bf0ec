use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use nd4rs_array::memory::Lent;
use nd4rs_array::{Array, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::{Session, require_like};
use crate::error::require;
use crate::ir::{Data, make_unique};
use crate::{Error, Program, Result};

/// Runs a [`Program`], in an arena that it keeps. It has the program's states.
///
/// The first run with some input shapes plans for them. A run with shapes that it has met lately
/// allocates nothing, unless a shape depends on the data.
pub struct Runner {
    session: Session,
    states: Vec<Arc<Array>>,
}

/// The outputs of a run. They lie in the runner's arena, row-major, until the next run.
#[derive(Clone, Copy)]
pub struct Outputs<'r>(&'r Session);

impl Runner {
    pub(crate) fn new(program: &Program) -> Runner {
        Runner {
            session: Session::new(Arc::clone(&program.code), &program.launch),
            states: program.states.to_vec(),
        }
    }

    /// Runs with `launch`, and not with the context that the program was compiled for.
    ///
    /// Its memory limit covers the arena and the scratch memory together.
    #[must_use]
    pub fn on(self, launch: &LaunchContext) -> Runner {
        Runner { session: self.session.on(launch), ..self }
    }

    /// Has a run end with [`Error::Cancelled`] while `flag` is true. A run looks at it between nodes, and
    /// in each turn of a loop.
    #[must_use]
    pub fn cancel_on(mut self, flag: Arc<AtomicBool>) -> Runner {
        self.session.cancel = Some(flag);
        self
    }

    /// Starts the random nodes afresh. What one draws follows from its own seed, from this one, which is
    /// 0 by default, and from the number of runs since.
    pub fn set_seed(&mut self, seed: u64) {
        (self.session.seed, self.session.runs) = (seed, 0);
    }

    /// Runs on `inputs`, which [`inputs!`](crate::inputs) lists.
    ///
    /// The states are written last. So a run that fails or is cancelled changes none, unless an output reads
    /// its new values, or the op that fails is itself the one that gives an update.
    pub fn run(&mut self, inputs: &[(&str, View)]) -> Result<Outputs<'_>> {
        self.execute(inputs, &mut [])?;
        Ok(Outputs(&self.session))
    }

    /// [`run`](Self::run) into the caller's arrays, one for each output, in their order and with their
    /// types and shapes.
    pub fn run_into(&mut self, inputs: &[(&str, View)], outputs: &mut [ViewMut]) -> Result {
        let (expected, given) = (self.session.code.routine.results.len(), outputs.len());
        require!(
            given == expected,
            Count,
            "the program has {expected} outputs, but {given} arrays are given"
        );
        self.execute(inputs, outputs)
    }

    /// What a state holds now. One that no run updates is a constant, and not among these.
    pub fn state(&self, name: &str) -> Result<View<'_>> {
        Ok(self.states[self.state_index(name)?].view())
    }

    /// Replaces what a state holds, by an array of the same type and shape.
    pub fn set_state(&mut self, name: &str, array: Array) -> Result {
        let index = self.state_index(name)?;
        require_like(name, array.spec(), self.states[index].spec())?;
        self.states[index] = Data::row_major(array)?.load()?;
        Ok(())
    }

    /// The bytes of the arena.
    #[doc(hidden)]
    pub fn arena_size(&self) -> usize {
        self.session.arena_size()
    }

    /// The name, the op and the mean time of each node, over so many runs.
    #[doc(hidden)]
    pub fn profile(
        &mut self,
        inputs: &[(&str, View)],
        runs: u32,
    ) -> Result<Vec<(String, &'static str, Duration)>> {
        let code = Arc::clone(&self.session.code);
        self.session.executor.times =
            Some(vec![Duration::ZERO; code.routine.instructions.len() + 1]);
        let outcome = (0..runs).try_for_each(|_| self.execute(inputs, &mut []));
        let times = self.session.executor.times.take().into_iter().flatten();
        let nodes = code.routine.instructions.iter().zip(times);
        outcome.map(|()| {
            nodes
                .map(|(node, time)| (node.origin.to_string(), node.name, time / runs.max(1)))
                .collect()
        })
    }

    fn execute(&mut self, inputs: &[(&str, View)], outputs: &mut [ViewMut]) -> Result {
        self.states.iter_mut().try_for_each(make_unique)?;
        let states = self
            .states
            .iter_mut()
            .filter_map(Arc::get_mut)
            .map(|state| Lent::Exclusive(state.view_mut()));
        self.session.run(inputs, states, outputs)
    }

    fn state_index(&self, name: &str) -> Result<usize> {
        index_of("state", name, &self.session.code.routine.state_names)
    }
}

impl<'r> Outputs<'r> {
    /// The output with this name.
    pub fn get(self, name: &str) -> Result<View<'r>> {
        Ok(self.0.result(index_of("output", name, &self.0.code.routine.result_names)?))
    }

    /// Each output after its name, in their order.
    pub fn iter(self) -> impl ExactSizeIterator<Item = (&'r str, View<'r>)> {
        let names = self.0.code.routine.result_names.iter().enumerate();
        names.map(move |(index, name)| (&**name, self.0.result(index)))
    }
}

fn index_of(kind: &str, name: &str, names: &[String]) -> Result<usize> {
    let index = names.iter().position(|other| other == name);
    index.ok_or_else(|| Error::unknown(kind, name, names.iter().map(String::as_str)))
}

impl fmt::Debug for Runner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Runner").field("runs", &self.session.runs).finish_non_exhaustive()
    }
}

impl fmt::Debug for Outputs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
