//! The gradients of a whole graph, for some of its weights and inputs.

use foldhash::HashSet;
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

/// The names of the variables whose updates need no input or weight that the one output does not.
pub(super) fn states_on_the_way(ir: &Ir) -> Vec<String> {
    let of = ir.outputs[0].1;
    let needed = Schedule::new(ir, [of]).all.into_iter().flat_map(|node| ir[node].kind.operands());
    let needed: HashSet<_> = needed.chain([of]).collect();
    let weights =
        ir.variables.iter().filter(|weight| weight.role != Role::State && weight.next.is_none());
    let leaves =
        ir.inputs.iter().map(|input| input.value).chain(weights.map(|weight| weight.value));
    let mut aside: HashSet<_> = leaves.filter(|leaf| !needed.contains(leaf)).collect();
    for node in &ir.nodes {
        if node.kind.operands().any(|operand| aside.contains(&operand)) {
            aside.extend(node.outputs());
        }
    }
    let states =
        ir.variables.iter().filter(|state| state.next.is_some_and(|next| !aside.contains(&next)));
    states.map(|state| state.name.clone()).collect()
}

impl Graph {
    /// A graph whose outputs are the gradients of the sum of the output `of` in inference, each under the
    /// name of its weight or input. With no `names`, they are those of every float weight. With
    /// `keeps_output`, `of` comes first.
    #[doc(hidden)]
    pub fn backward(
        &self,
        of: &str,
        names: &[String],
        keeps_output: bool,
        launch: &LaunchContext,
    ) -> Result<Graph> {
        let (ir, origin) = (&*self.checked()?, Origin::default());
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

        let targets: HashSet<_> = names.iter().cloned().collect();
        let forward =
            optimize::read_as_constants(forward, &|weight| !targets.contains(&weight.name))?;
        let (mut ir, gradients) =
            with_gradients(forward, &names, &mut Budget::new(launch), &origin)?;
        ir.outputs.truncate(usize::from(keeps_output));
        for (name, gradient) in names.into_iter().zip(gradients) {
            let target = ir.named(&name).into_iter().collect::<Vec<_>>();
            let gradient =
                gradient.unwrap_or_else(|| ir.apply("zeros_as", &target, Args::new(), &origin));
            ir.outputs.push((name, gradient));
        }
        Ok(Graph::from_ir(ir))
    }
}
