//! A graph runtime in miniature: every lookup, check and allocation happens before the first run.

use std::collections::BTreeMap;
use std::error::Error;

use nd4rs::{Args, Array, ArrayError, LaunchContext, Op, Spec};
use serde::Deserialize;
use smallvec::SmallVec;

/// The file. Its nodes come in the order that they run in.
#[derive(Deserialize)]
struct Description {
    input: Spec,
    constants: BTreeMap<String, Array>,
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    op: String,
    inputs: Vec<String>,
    outputs: Vec<String>,
    #[serde(default)]
    with: Args,
}

#[derive(Clone, Copy)]
enum Source {
    Constant(usize),
    Buffer(usize),
}

struct Step {
    op: &'static Op,
    args: Args,
    inputs: Vec<Source>,
    outputs: std::ops::Range<usize>,
}

/// A planned graph, which any number of threads can run at once.
pub(crate) struct Graph {
    constants: Vec<Array>,
    /// The input first, and the result last.
    buffers: Vec<Spec>,
    steps: Vec<Step>,
}

impl Graph {
    pub(crate) fn plan(json: &str) -> Result<Graph, Box<dyn Error>> {
        let Description { input, constants, nodes } = serde_json::from_str(json)?;
        let mut graph = Graph { constants: Vec::new(), buffers: vec![input], steps: Vec::new() };
        let mut sources = BTreeMap::from([("input".to_owned(), Source::Buffer(0))]);
        for (name, array) in constants {
            sources.insert(name, Source::Constant(graph.constants.len()));
            graph.constants.push(array);
        }
        for Node { op, inputs, outputs: names, with: args } in nodes {
            let op = nd4rs::op(&op)?;
            let find =
                |name| sources.get(name).copied().ok_or(format!("nothing is named `{name}`"));
            let inputs = inputs.iter().map(find).collect::<Result<Vec<_>, _>>()?;
            let specs: Vec<_> = inputs.iter().map(|&source| graph.spec(source)).collect();

            let first = graph.buffers.len();
            graph.buffers.extend(op.output_specs(&specs, &args)?);
            let outputs = first..graph.buffers.len();
            sources.extend(names.into_iter().zip(outputs.clone().map(Source::Buffer)));
            graph.steps.push(Step { op, args, inputs, outputs });
        }
        Ok(graph)
    }

    /// A constant's spec carries its values, for the shapes that depend on them.
    fn spec(&self, source: Source) -> Spec {
        match source {
            Source::Constant(index) => Spec::with_values(self.constants[index].clone()),
            Source::Buffer(index) => self.buffers[index].clone(),
        }
    }

    /// One thread's buffers. The first is the input.
    pub(crate) fn allocate(&self) -> Result<Vec<Array>, ArrayError> {
        self.buffers.iter().map(|spec| Array::zeros(spec.dtype(), spec.shape())).collect()
    }

    pub(crate) fn run<'a>(
        &self,
        launch: &LaunchContext,
        buffers: &'a mut [Array],
    ) -> Result<&'a Array, nd4rs::Error> {
        for Step { op, args, inputs, outputs } in &self.steps {
            let (earlier, outputs) = buffers[..outputs.end].split_at_mut(outputs.start);
            let view = |source: &Source| match *source {
                Source::Constant(index) => self.constants[index].view(),
                Source::Buffer(index) => earlier[index].view(),
            };
            let inputs: SmallVec<[_; 4]> = inputs.iter().map(view).collect();
            let mut outputs: SmallVec<[_; 4]> = outputs.iter_mut().map(Array::view_mut).collect();
            op.run_into(launch, &inputs, args, &mut outputs)?;
        }
        Ok(&buffers[buffers.len() - 1])
    }
}
