use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use nd4rs_array::memory::Lent;
use nd4rs_array::{View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::executor::{Context, Executor};
use super::workspace::Workspace;
use crate::program::Code;
use crate::{Result, seed};

/// What a runner and a trainer share: all that runs a program, but for its states.
pub(crate) struct Session {
    pub(crate) code: Arc<Code>,
    pub(super) executor: Executor,
    workspace: Workspace,
    /// It has one count of memory for all the runs, since the arena outlives each.
    launch: LaunchContext,
    pub(crate) cancel: Option<Arc<AtomicBool>>,
    pub(crate) seed: u64,
    /// Those that have succeeded since the seed was set.
    pub(crate) runs: u64,
}

impl Session {
    pub(crate) fn new(code: Arc<Code>, launch: &LaunchContext) -> Session {
        let launch = launch.for_call().into_owned();
        Session {
            code,
            executor: Executor::default(),
            workspace: Workspace::default(),
            launch,
            cancel: None,
            seed: 0,
            runs: 0,
        }
    }

    pub(crate) fn on(self, launch: &LaunchContext) -> Session {
        Session {
            executor: Executor::default(),
            workspace: Workspace::default(),
            launch: launch.for_call().into_owned(),
            ..self
        }
    }

    /// With no `outputs`, the [results](Self::result) stay in the arena.
    pub(crate) fn run<'a>(
        &'a mut self,
        inputs: &'a [(&str, View)],
        states: impl Iterator<Item = Lent<'a>>,
        outputs: &'a mut [ViewMut],
    ) -> Result {
        let Code { signature, routine } = &*self.code;
        let context = Context {
            launch: &self.launch,
            cancel: self.cancel.as_deref(),
            seed: seed::derive(self.seed, self.runs),
        };
        context.check_cancelled()?;
        let lend = |lent: &mut Vec<_>| {
            signature.bind(inputs, |input| lent.push(Lent::Shared(input)))?;
            lent.extend(states);
            Ok(())
        };
        self.executor.run(routine, context, &mut self.workspace, lend, outputs)?;
        self.runs = self.runs.wrapping_add(1);
        Ok(())
    }

    pub(crate) fn result(&self, index: usize) -> View<'_> {
        self.executor.result(&self.workspace, index)
    }

    pub(crate) fn arena_size(&self) -> usize {
        self.workspace.size()
    }
}
