//! Each op's samples as a node: run, saved and differentiated.

use nd4rs::graph::{Error, Graph, Value};
use nd4rs::{Args, Array, DType, LaunchContext, Op, View};

use crate::support::{assert_close, assert_slope, dot, fixed, moved, try_run, uniform};

struct Case {
    op: &'static Op,
    names: Vec<String>,
    inputs: Vec<Array>,
    is_probed: Vec<bool>,
    args: Args,
    outputs: Vec<Array>,
}

/// The small samples of the ops that are not random. A random node has another seed in each run.
fn cases() -> impl Iterator<Item = Case> {
    nd4rs::all_ops().filter(|op| op.seed().is_none()).flat_map(|op| {
        nd4rs_ops::samples(op).into_iter().filter_map(move |sample| {
            let (inputs, args) = sample.draw(op, DType::F64)?;
            let (inputs, is_probed): (Vec<_>, _) = inputs.into_iter().unzip();
            inputs.iter().all(|input| input.len() <= 1000).then_some(())?;
            let outputs =
                call(op, &inputs, &args).filter(|outputs| (1..50).contains(&outputs.len()))?;
            let names = (0..inputs.len()).map(|index| format!("x{index}")).collect();
            let leaves_output_out = op
                .outputs()
                .iter()
                .any(|output| args.omitted().iter().any(|name| name == output.name()));
            (!leaves_output_out && outputs.iter().all(|output| output.len() <= 10_000))
                .then_some(Case { op, names, inputs, is_probed, args, outputs })
        })
    })
}

fn call(op: &'static Op, inputs: &[Array], args: &Args) -> Option<Vec<Array>> {
    op.run(LaunchContext::global(), &inputs.iter().map(Array::view).collect::<Vec<_>>(), args).ok()
}

impl Case {
    /// The graph's inputs, and the node's outputs. A copy of each input lets the node work in place.
    fn build<'g>(&self, g: &'g Graph) -> (Vec<Value<'g>>, Vec<Value<'g>>) {
        let input =
            |(name, array): (&String, &Array)| g.input(name, array.dtype(), fixed(array.shape()));
        let inputs: Vec<_> = self.names.iter().zip(&self.inputs).map(input).collect();
        let copies = inputs.iter().map(|&input| g.cast(input, input.element_type()));
        let outputs = g.node(self.op, copies, self.args.clone()).output_list(self.outputs.len());
        (inputs, outputs)
    }

    fn named(&self) -> Vec<(&str, View<'_>)> {
        self.names.iter().map(String::as_str).zip(self.inputs.iter().map(Array::view)).collect()
    }

    fn what(&self) -> String {
        format!(
            "{} on {:?} with {:?}",
            self.op.name(),
            self.inputs.iter().map(Array::spec).collect::<Vec<_>>(),
            self.args
        )
    }
}

#[test]
fn a_node_gives_what_its_op_does_also_after_a_save() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut last) = (folder.path().join("graph.safetensors"), "");
    for case in cases() {
        let (g, what) = (Graph::new(), case.what());
        case.build(&g)
            .1
            .into_iter()
            .enumerate()
            .for_each(|(index, output)| _ = g.output(&format!("z{index}"), output));
        assert_close(&try_run(&g, false, &case.named()).expect(&what), &case.outputs, 1e-6, &what);
        let is_first = std::mem::replace(&mut last, case.op.name()) != case.op.name();
        let g = if is_first {
            g.save(&path).and_then(|()| Graph::load(&path)).expect(&what)
        } else {
            g
        };
        assert_close(&try_run(&g, true, &case.named()).expect(&what), &case.outputs, 1e-6, &what);
    }
}

#[test]
fn a_gradient_is_right_or_refused() {
    let (mut checked, mut faults) = (0, Vec::new());
    for case in cases().filter(|case| case.op.gradient().is_some()) {
        let weights: Vec<_> =
            case.outputs.iter().map(|output| uniform(DType::F64, output.shape(), 5)).collect();
        let is_exact = |array: &Array| array.dtype() == DType::F64;
        if case.outputs.iter().any(|output| output.dtype().is_float() && !is_exact(output)) {
            continue;
        }
        for index in (0..case.inputs.len())
            .filter(|&index| case.is_probed[index] && is_exact(&case.inputs[index]))
        {
            let (g, what) = (Graph::new(), format!("input {index} of {}", case.what()));
            let (inputs, outputs) = case.build(&g);
            let terms = outputs
                .iter()
                .zip(&weights)
                .map(|(&output, weights)| g.reduce_sum(g.constant(weights.clone()) * output));
            g.output("dx", g.gradients(g.mergeadd(terms), [inputs[index]])[0]);
            let gradient = match try_run(&g, true, &case.named()) {
                Ok(mut gradients) => gradients.remove(0),
                Err(error) if matches!(error.root(), Error::NoGradient { .. }) => continue,
                Err(error) => {
                    faults.push(format!("{what}: {error}"));
                    continue;
                }
            };
            assert_eq!(gradient.shape(), case.inputs[index].shape(), "{what}");
            let direction = uniform(DType::F64, gradient.shape(), 6);
            let loss = |step| {
                let mut inputs = case.inputs.clone();
                inputs[index] = moved(&inputs[index], &direction, step);
                let outputs = call(case.op, &inputs, &case.args).filter(|outputs| {
                    outputs.iter().map(Array::shape).eq(weights.iter().map(Array::shape))
                });
                outputs.map_or(f64::NAN, |outputs| {
                    outputs.iter().zip(&weights).map(|(output, weights)| dot(output, weights)).sum()
                })
            };
            assert_slope(dot(&gradient, &direction), loss, &what);
            checked += 1;
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(checked > 1500, "{checked}");
}
