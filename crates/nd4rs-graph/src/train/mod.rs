//! Training: a program whose updates are an optimiser's step.

mod backward;
mod optimizer;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use nd4rs_array::memory::Lent;
use nd4rs_array::{Array, View};
use nd4rs_execution::LaunchContext;
pub use optimizer::Optimizer;
use optimizer::Settings;

use crate::error::require;
use crate::file::{self, Checkpoint};
use crate::ir::{Data, Origin, Role, ValueId, make_unique};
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
    optimizer: Optimizer,
    /// The names of the weights that it trains.
    weights: Vec<String>,
    /// For each of the graph's variables, whether a step writes it.
    is_updated: Vec<bool>,
    /// The states that the optimiser adds: its settings, and then its moments.
    own_states: Vec<Arc<Array>>,
    session: Session,
}

impl Trainer {
    /// Trains every weight that `loss`, a single float, depends on, unless it is [frozen](Graph::freeze).
    #[track_caller]
    pub fn new(graph: &Graph, loss: Value, optimizer: Optimizer) -> Result<Trainer> {
        let is_trainable =
            |role, dtype: nd4rs_array::DType| role == Role::Weight && dtype.is_float();
        let weights = graph
            .draft()
            .ir
            .variables
            .iter()
            .filter(|weight| is_trainable(weight.role, weight.data.spec().dtype()))
            .map(|weight| weight.name.clone())
            .collect();
        Trainer::of_weights(graph, loss.id_in(graph)?, optimizer, weights, &Origin::caller())
    }

    /// Goes on from a file that [`save`](Self::save) has written. The steps that follow have the bits that
    /// they would have had, on the same SIMD level.
    pub fn load(path: impl AsRef<Path>) -> Result<Trainer> {
        let path = path.as_ref();
        let (graph, checkpoint) = file::load(path, LaunchContext::global())?;
        let resume = || {
            let Some(Checkpoint { loss, optimizer, weights, moments, seed, steps }) = checkpoint
            else {
                return Err(Error::Name("it holds a graph, but no trainer".to_owned()));
            };
            let mut trainer =
                Trainer::of_weights(&graph, loss, optimizer, weights, &Origin::default())?;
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
            (trainer.session.seed, trainer.session.runs) = (seed, steps);
            Ok(trainer)
        };
        resume().map_err(|cause| Error::File { path: path.into(), cause: Box::new(cause) })
    }

    fn of_weights(
        graph: &Graph,
        loss: ValueId,
        optimizer: Optimizer,
        weights: Vec<String>,
        origin: &Origin,
    ) -> Result<Trainer> {
        let (launch, origin) = (LaunchContext::global(), origin.clone().named("optimizer"));
        let (budget, mut draft) = (&mut Budget::new(launch), graph.draft());
        let forward = optimize::select(draft.checked()?, &[("loss".to_owned(), loss)], true)?;
        let r#type = forward.r#type(forward.outputs[0].1);
        require!(
            r#type.rank().is_none() || r#type.lengths().all(|length| length == Some(1)),
            Shape,
            "the loss must be one value, but is {type}"
        );
        for variable in &mut draft.ir.variables {
            variable.data = Data::Held(variable.data.load()?);
        }
        drop(draft);

        let (backward, gradients) = backward::with_gradients(forward, &weights, budget, &origin)?;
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
        let session = Session::new(Arc::new(Code::new(step, Some(launch))?), launch);
        Ok(Trainer {
            graph: graph.share(),
            loss,
            optimizer,
            weights,
            is_updated,
            own_states,
            session,
        })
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
        self.optimizer.learning_rate = learning_rate;
    }

    /// The learning rate of the next step.
    pub fn learning_rate(&self) -> f64 {
        self.optimizer.learning_rate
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
        let settings = self.optimizer.write_settings(&mut own, self.session.runs)?;

        let variables = &mut self.graph.draft().ir.variables;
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
        let checkpoint = Checkpoint {
            loss: self.loss,
            optimizer: self.optimizer.clone(),
            weights: self.weights.clone(),
            moments: moments.skip(Settings::COUNT).collect(),
            seed: self.session.seed,
            steps: self.session.runs,
        };
        file::save(path.as_ref(), self.graph.draft().checked()?, Some(checkpoint))
    }

    /// The bytes of the arena.
    #[doc(hidden)]
    pub fn arena_size(&self) -> usize {
        self.session.arena_size()
    }
}

impl fmt::Debug for Trainer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trainer")
            .field("optimizer", &self.optimizer)
            .field("steps", &self.steps())
            .finish_non_exhaustive()
    }
}
