//! What the test of each rule does.

use nd4rs_array::{Array, DType, Element};
use nd4rs_declarable::{Args, LaunchContext};

use crate::{CompileOptions, Dim, Graph, Value, inputs};

/// Values from −2 to 2.
pub(super) fn random(shape: &[usize], seed: i64) -> Array {
    let args = Args::new().t([-2.0, 2.0]).named("shape", shape).named("seed", seed);
    let op = nd4rs_declarable::op("randomuniform").unwrap();
    op.run(LaunchContext::global(), &[], &args).unwrap().remove(0)
}

impl Graph {
    pub(super) fn random(&self, shape: &[usize]) -> Value<'_> {
        self.constant(random(shape, self.node_count() as i64 + shape.len() as i64))
    }
}

/// The ops that remain of the graph that `build` makes of an input of `shape`, whose first length is named.
/// It fails unless they agree with the plain graph.
pub(super) fn optimized(
    shape: &[usize],
    build: impl for<'g> Fn(&'g Graph, Value<'g>) -> Value<'g>,
) -> Vec<&'static str> {
    let g = Graph::new();
    let dims =
        [Dim::from("batch")].into_iter().chain(shape[1..].iter().map(|&length| length.into()));
    g.output("z", build(&g, g.input("x", DType::F32, dims)));

    let x = random(shape, 1000);
    let [plain, fast] = [false, true].map(|optimizes| {
        let mut runner =
            g.compile_with(CompileOptions::new().optimize(optimizes)).unwrap().runner();
        runner.run(inputs!["x" => &x]).unwrap().get("z").unwrap().to_array().unwrap()
    });
    assert_eq!((plain.dtype(), plain.shape()), (fast.dtype(), fast.shape()));
    let [plain, fast] =
        [plain, fast].map(|z| z.view().scalars().map(f64::from_scalar).collect::<Vec<_>>());
    let largest = plain.iter().fold(0.0, |largest, value| value.abs().max(largest));
    assert!(largest > 0.0 && plain.iter().zip(&fast).all(|(a, b)| (a - b).abs() <= 1e-5 * largest));

    let optimized = g.optimized(LaunchContext::global()).unwrap();
    optimized.outline().unwrap().nodes.iter().map(|node| node.op).collect()
}

/// [`optimized`], without the permutations around convolutions.
pub(super) fn layers(
    shape: &[usize],
    build: impl for<'g> Fn(&'g Graph, Value<'g>) -> Value<'g>,
) -> Vec<&'static str> {
    optimized(shape, build).into_iter().filter(|&op| op != "permute").collect()
}
