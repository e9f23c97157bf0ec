//! The steps of a routine, for one set of input shapes.

use std::sync::Arc;

use nd4rs_array::memory::{Access, Lent, Memory, Place};
use nd4rs_array::{Spec, SpecRef, View, ViewMut};
use nd4rs_declarable::{Args, Op, Prepared};

use super::executor::Context;
use crate::seed;

pub(super) struct Plan {
    /// The inputs, then any outputs of the caller's: each one's spec, and whether it is contiguous.
    key: Vec<(Spec, bool)>,
    pub(super) steps: Vec<Step>,
    /// Where the results lie. It is `None` while the steps end at a [`Discover`](Action::Discover).
    pub(super) results: Option<Vec<Place>>,
    /// The size of each bank of the arena.
    pub(super) sizes: [usize; 2],
}

pub(super) struct Step {
    pub(super) action: Action,
    pub(super) access: Access,
    /// The instruction that it serves. The steps that end a run have the number of instructions.
    pub(super) instruction: usize,
}

pub(super) enum Action {
    Launch(Launch),
    Copy,
    /// Writes values that planning has worked out.
    Set(Spec),
    /// Learns the specs of the instruction's outputs from the data, by running its shape function or its
    /// subgraph. The later steps hold for the specs that it found last.
    Discover(Option<Vec<Spec>>),
    /// Copies this result of the instruction's subgraph.
    Collect(usize),
}

/// A call of an op.
pub(super) struct Launch {
    pub(super) op: &'static Op,
    pub(super) args: Arc<Args>,
    /// With none, each run checks the call, because the check may read values.
    pub(super) prepared: Option<Prepared>,
    pub(super) in_place: bool,
    /// The node's own, if it is random.
    pub(super) seed: Option<u64>,
}

impl Launch {
    #[inline(always)]
    pub(super) fn run_few<const N: usize>(
        &mut self,
        context: Context,
        memory: &mut Memory,
        access: &Access,
    ) -> crate::Result {
        let (inputs, mut outputs) = memory.lend_few::<N>(access);
        Ok(self.run(context, &inputs, &mut outputs)?)
    }

    #[inline]
    pub(super) fn run(
        &mut self,
        Context { launch, seed: run_seed, .. }: Context,
        inputs: &[View],
        outputs: &mut [ViewMut],
    ) -> Result<(), nd4rs_declarable::Error> {
        if let Some(own) = self.seed
            && let Some(argument) = self.op.seed()
        {
            let seed = seed::as_argument(seed::derive(run_seed, own));
            Arc::make_mut(&mut self.args).set(argument.name().into(), seed.into());
        }
        match &self.prepared {
            Some(prepared) => prepared.run(launch, inputs, &self.args, outputs, self.in_place),
            None if self.in_place => self.op.run_in_place(launch, outputs, inputs, &self.args),
            None => self.op.run_into(launch, inputs, &self.args, outputs),
        }
    }
}

impl Plan {
    pub(super) fn new<'a>(arrays: impl Iterator<Item = &'a Lent<'a>>) -> Plan {
        let key = arrays
            .map(describe)
            .map(|(spec, is_contiguous)| (spec.into(), is_contiguous))
            .collect();
        Plan { key, steps: Vec::new(), results: None, sizes: [0; 2] }
    }

    pub(super) fn is_for<'a>(&self, arrays: impl Iterator<Item = &'a Lent<'a>>) -> bool {
        let mut key = self.key.iter();
        let mut matches = |(spec, is_contiguous)| {
            key.next().is_some_and(|own| is_like(&own.0, spec) && own.1 == is_contiguous)
        };
        arrays.map(describe).all(&mut matches) && key.next().is_none()
    }
}

pub(super) fn is_like(known: &Spec, found: SpecRef) -> bool {
    known.dtype() == found.dtype() && found.has_shape(known.shape())
}

/// The spec of a lent array, and whether it is contiguous.
pub(super) fn describe<'a>(array: &'a Lent) -> (SpecRef<'a>, bool) {
    match array {
        Lent::Shared(view) => (view.spec(), view.layout().is_contiguous()),
        Lent::Exclusive(view) => (view.spec(), view.layout().is_contiguous()),
    }
}
