//! Training: a program whose updates are an optimiser's step.

mod backward;
mod optimizer;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use foldhash::HashSet;
use nd4rs_array::memory::Lent;
use nd4rs_array::{Array, View};
use nd4rs_execution::LaunchContext;
pub use optimizer::Optimizer;
use optimizer::Settings;

use crate::error::require;
use crate::file::{self, Checkpoint, Progress};
use crate::ir::{Data, Ir, Origin, Role, ValueId, Variable, make_unique};
use crate::optimize::{self, Budget};
use crate::program::Code;
use crate::run::{Session, require_like};
use crate::{Error, Graph, Result, Value};

/// Lowers a loss, by changing the weights of its graph.
///
/// It works on the graph's own weights and states, so whatever is compiled, saved or read from the graph
/// after a step has that step's. A step with shapes that it has met lately allocates nothing.
pub struct Trainer {
    graph: Graph,
    loss: ValueId,
    /// Its seed and its steps are the session's to keep.
    progress: Progress,
    /// For each of the graph's variables, whether a step writes it.
    is_updated: Vec<bool>,
    /// The states that the optimiser adds: its settings, and then its moments.
    own_states: Vec<Arc<Array>>,
    session: Session,
}

impl Trainer {
    /// Trains every weight that `loss`, a single float, depends on, unless it is [frozen](Graph::freeze).
    ///
    /// A step also runs the updates that need no weight or input beyond those of the loss, such as those of
    /// the batch norms on its way.
    #[track_caller]
    pub fn new(graph: &Graph, loss: Value, optimizer: Optimizer) -> Result<Trainer> {
        let (loss, origin) = (loss.id_in(graph)?, Origin::caller());
        let forward = forward_pass(graph, loss)?;
        let is_trainable = |weight: &&Variable| {
            weight.role == Role::Weight && weight.data.spec().dtype().is_float()
        };
        let weights = forward
            .variables
            .iter()
            .filter(is_trainable)
            .map(|weight| weight.name.clone())
            .collect();
        let progress = Progress {
            optimizer,
            weights,
            states: backward::states_on_the_way(&forward),
            seed: 0,
            steps: 0,
        };
        Trainer::from_parts(graph, loss, forward, progress, origin)
    }

    /// Goes on from a file that [`save`](Self::save) has written. The steps that follow have the bits that
    /// they would have had, on the same SIMD level.
    pub fn load(path: impl AsRef<Path>) -> Result<Trainer> {
        let path = path.as_ref();
        let (graph, checkpoint) = file::load(path, LaunchContext::global())?;
        let resume = || {
            let Some(Checkpoint { loss, moments, progress }) = checkpoint else {
                return Err(Error::Name("it holds a graph, but no trainer".to_owned()));
            };
            let mut trainer = Trainer::from_parts(
                &graph,
                loss,
                forward_pass(&graph, loss)?,
                progress,
                Origin::default(),
            )?;
            let fresh = &mut trainer.own_states[Settings::COUNT..];
            require!(
                moments.len() == fresh.len(),
                Count,
                "it has {} moments, but needs {}",
                moments.len(),
                fresh.len()
            );
            for (fresh, (name, saved)) in fresh.iter_mut().zip(moments) {
                require_like(&name, saved.spec(), fresh.spec())?;
                *fresh = saved.load()?;
            }

            Ok(trainer)
        };
        resume().map_err(|cause| cause.in_file(path))
    }

    fn from_parts(
        graph: &Graph,
        loss: ValueId,
        mut forward: Ir,
        progress: Progress,
        origin: Origin,
    ) -> Result<Trainer> {
        let (launch, origin) = (LaunchContext::global(), origin.named("optimizer"));
        let (budget, Progress { optimizer, weights, states, .. }) =
            (&mut Budget::new(launch), &progress);
        let states: HashSet<_> = states.iter().collect();
        forward
            .variables
            .iter_mut()
            .for_each(|state| state.next = state.next.filter(|_| states.contains(&state.name)));
        for variable in &mut graph.ir().variables {
            variable.data = Data::Held(variable.data.load()?);
        }

        // A frozen scalar is a setting, such as an epsilon, that rules must see.
        let is_setting =
            |weight: &Variable| weight.role == Role::FrozenWeight && weight.data.spec().rank() == 0;
        let forward = optimize::read_as_constants(forward, &is_setting)?;
        let (backward, gradients) = backward::with_gradients(forward, weights, budget, &origin)?;
        let (shared, step) = (backward.variables.len(), Graph::from_ir(backward));
        let pairs = weights
            .iter()
            .zip(gradients)
            .filter_map(|(name, gradient)| Some((&**name, step.value(gradient?))));
        let first = step.node_count();
        optimizer.add_step(&step, pairs.collect())?;
        step.attribute(first, &origin);

        let step = optimize::optimize(step.into_ir()?, budget)?;
        let is_updated =
            step.variables[..shared].iter().map(|variable| variable.next.is_some()).collect();
        let own_states = step.variables[shared..]
            .iter()
            .map(|state| state.data.load())
            .collect::<Result<_>>()?;
        let mut session = Session::new(Arc::new(Code::new(step, Some(launch))?), launch);
        (session.seed, session.runs) = (progress.seed, progress.steps);
        Ok(Trainer { graph: graph.share(), loss, progress, is_updated, own_states, session })
    }

    /// Runs with `launch`, and not with the global context.
    #[must_use]
    pub fn on(self, launch: &LaunchContext) -> Trainer {
        Trainer { session: self.session.on(launch), ..self }
    }

    /// See [`Runner::cancel_on`](crate::Runner::cancel_on).
    #[must_use]
    pub fn cancel_on(mut self, flag: Arc<AtomicBool>) -> Trainer {
        self.session.cancel = Some(flag);
        self
    }

    /// Seeds the random nodes, such as dropout's. What one draws follows from its own seed, from this
    /// one, which is 0 by default, and from the number of steps.
    pub fn set_seed(&mut self, seed: u64) {
        self.session.seed = seed;
    }

    /// Sets the learning rate of the next steps.
    pub fn set_learning_rate(&mut self, learning_rate: f64) {
        self.progress.optimizer.learning_rate = learning_rate;
    }

    /// The learning rate of the next step.
    pub fn learning_rate(&self) -> f64 {
        self.progress.optimizer.learning_rate
    }

    /// The number of steps so far, those before a checkpoint included.
    pub fn steps(&self) -> u64 {
        self.session.runs
    }

    /// The graph, with the weights as they are now.
    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// Takes one step on `inputs`, which [`inputs!`](crate::inputs) lists, and returns the loss before it.
    ///
    /// A step that fails or is cancelled changes nothing.
    pub fn step(&mut self, inputs: &[(&str, View)]) -> Result<f64> {
        self.own_states.iter_mut().try_for_each(make_unique)?;
        let mut own = self.own_states.iter_mut().filter_map(Arc::get_mut);
        let settings = self.progress.optimizer.write_settings(&mut own, self.session.runs)?;

        let variables = &mut self.graph.ir().variables;
        for (variable, _) in
            variables.iter_mut().zip(&self.is_updated).filter(|(_, is_updated)| **is_updated)
        {
            make_unique(variable.data.held_mut())?;
        }
        let shared =
            variables.iter_mut().zip(&self.is_updated).map(|(variable, is_updated)| match variable
                .data
                .held_mut()
            {
                array if *is_updated => {
                    Lent::Exclusive(Arc::get_mut(array).expect("it was made unique").view_mut())
                }
                array => Lent::Shared(Array::view(array)),
            });
        let own = settings.into_iter().chain(own).map(|state| Lent::Exclusive(state.view_mut()));
        self.session.run(inputs, shared.chain(own), &mut [])?;
        Ok(self.session.result(0).item()?)
    }

    /// Saves the graph as [`Graph::save`] does, and with it all that training needs to go on.
    pub fn save(&self, path: impl AsRef<Path>) -> Result {
        let names = &self.session.code.routine.state_names[self.is_updated.len()..];
        let moments = names.iter().cloned().zip(self.own_states.iter().cloned().map(Data::Held));
        let progress =
            Progress { seed: self.session.seed, steps: self.session.runs, ..self.progress.clone() };
        let checkpoint = Checkpoint {
            loss: self.loss,
            moments: moments.skip(Settings::COUNT).collect(),
            progress,
        };
        file::save(path.as_ref(), &*self.graph.checked()?, Some(checkpoint))
    }

    /// The bytes of the arena.
    #[doc(hidden)]
    pub fn arena_size(&self) -> usize {
        self.session.arena_size()
    }
}

/// The graph in training, with `loss` as its one output.
fn forward_pass(graph: &Graph, loss: ValueId) -> Result<Ir> {
    let forward = optimize::select(&*graph.checked()?, &[("loss".to_owned(), loss)], true)?;
    let r#type = forward.r#type(forward.outputs[0].1);
    require!(
        r#type.lengths().all(|length| length == Some(1)),
        Shape,
        "the loss must be one value, but is {type}"
    );
    Ok(forward)
}

impl fmt::Debug for Trainer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer")
            .field("optimizer", &self.progress.optimizer)
            .field("steps", &self.steps())
            .finish_non_exhaustive()
    }
}
