//! The gradients of a whole graph, for some of its weights and inputs.

use nd4rs_declarable::Args;
use nd4rs_execution::LaunchContext;

use crate::ir::{Ir, Origin, Role, Schedule, ValueId};
use crate::optimize::{self, Budget};
use crate::{Error, Graph, Result, gradient};

/// `forward` with the gradient of the sum of its one output for each of `names`, where that is not 0.
pub(super) fn with_gradients(
    forward: Ir,
    names: &[String],
    budget: &mut Budget,
    origin: &Origin,
) -> Result<(Ir, Vec<Option<ValueId>>)> {
    let differentiate = |mut ir: Ir| {
        let find = |name: &String| {
            let known = ir
                .variables
                .iter()
                .map(|weight| &*weight.name)
                .chain(ir.inputs.iter().map(|input| &*input.name));
            ir.named(name).ok_or_else(|| Error::unknown("weight or input", name, known))
        };
        let (of, targets) = (ir.outputs[0].1, names.iter().map(find).collect::<Result<Vec<_>>>()?);
        let gradients = gradient::where_not_zero(&mut ir, of, &targets, origin)?;
        Schedule::checked(&ir, gradients.iter().flatten().copied())?;
        Ok((ir, gradients))
    };
    // An op that is recognised may lack a gradient that its parts have, as attention does for its mask.
    differentiate(optimize::recognize(forward.clone(), budget)?)
        .or_else(|_: Error| differentiate(forward))
}

impl Graph {
    /// A graph whose outputs are the gradients of the sum of the output `of` in inference, each under the
    /// name of its weight or input. With no `names`, they are those of every float weight.
    #[doc(hidden)]
    pub fn backward(&self, of: &str, names: &[String], launch: &LaunchContext) -> Result<Graph> {
        let draft = self.draft();
        let (ir, origin) = (draft.checked()?, Origin::default());
        let forward = optimize::select(ir, &[(of.to_owned(), ir.output(of)?)], false)?;
        let weights = ir
            .variables
            .iter()
            .filter(|weight| weight.role != Role::State && weight.data.spec().dtype().is_float());
        let names = if names.is_empty() {
            weights.map(|weight| weight.name.clone()).collect()
        } else {
            names.to_vec()
        };
        if names.is_empty() {
            return Err(Error::Name(
                "the graph has no float weight: name an input to take the gradient for".to_owned(),
            ));
        }

        let (mut ir, gradients) =
            with_gradients(forward, &names, &mut Budget::new(launch), &origin)?;
        ir.outputs.clear();
        for (name, gradient) in names.into_iter().zip(gradients) {
            let target = ir.named(&name).into_iter().collect::<Vec<_>>();
            let gradient =
                gradient.unwrap_or_else(|| ir.apply("zeros_as", &target, Args::new(), &origin));
            ir.outputs.push((name, gradient));
        }
        Ok(Graph::from_ir(ir))
    }
}
