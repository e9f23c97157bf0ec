//! Random graphs, with shared values, broadcasts, views, and the patterns that rules look for.

use nd4rs::graph::{Dim, Graph, Value};
use nd4rs::{Args, Array, DType, LaunchContext, View};
use nd4rs_tests::random::config;
use proptest::prelude::*;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use crate::support::{assert_close, assert_slope, dot, moved, try_run, uniform};

const NAMES: [&str; 3] = ["a", "b", "c"];

/// How a value comes about. The operands are the numbers of earlier values, and the inputs come first.
#[derive(Debug)]
enum Step {
    Constant(Array),
    Op(&'static str, Vec<usize>, Box<Args>),
}

/// A recipe that is made while it is run op by op, so that it keeps only the steps that are valid.
struct Recipe {
    rng: SmallRng,
    steps: Vec<Step>,
    values: Vec<Array>,
}

fn call(op: &str, operands: &[usize], args: &Args, values: &[Array]) -> Option<Array> {
    let inputs: Vec<_> = operands.iter().map(|&operand| values[operand].view()).collect();
    Some(nd4rs::op(op).unwrap().run(LaunchContext::global(), &inputs, args).ok()?.remove(0))
}

impl Recipe {
    fn new(seed: u64) -> Recipe {
        let mut rng = SmallRng::seed_from_u64(seed);
        let (rows, columns) = (rng.random_range(1..4), *[1, 3, 9].choose(&mut rng).unwrap());
        let shapes = [vec![3, rows, columns, columns], vec![3, rows, 1, columns], vec![columns]];
        let values = shapes.iter().map(|shape| uniform(DType::F64, shape, rng.random())).collect();
        let mut recipe = Recipe { rng, steps: Vec::new(), values };
        for _ in 0..recipe.rng.random_range(1..25) {
            recipe.extend();
        }
        recipe
    }

    fn add(&mut self, op: &'static str, operands: &[usize], args: Args) -> Option<usize> {
        let result = call(op, operands, &args, &self.values)
            .filter(|result| (1..5000).contains(&result.len()))?;
        self.values.push(result);
        self.steps.push(Step::Op(op, operands.to_vec(), Box::new(args)));
        Some(self.values.len() - 1)
    }

    fn plain(&mut self, op: &'static str, operands: &[usize]) -> Option<usize> {
        self.add(op, operands, Args::new())
    }

    fn constant(&mut self, array: Array) -> usize {
        self.values.push(array.clone());
        self.steps.push(Step::Constant(array));
        self.values.len() - 1
    }

    fn random(&mut self, shape: &[usize]) -> usize {
        let seed = self.rng.random();
        self.constant(uniform(DType::F64, shape, seed))
    }

    fn with_number(&mut self, op: &'static str, x: usize, number: f64) -> Option<usize> {
        let number = self.constant(Array::from_vec(vec![number], []).unwrap());
        self.plain(op, &[x, number])
    }

    /// Mostly a recent value, so that chains form.
    fn pick(&mut self) -> usize {
        let among = if self.rng.random_ratio(2, 3) { 2 } else { self.values.len() };
        self.values.len() - 1 - self.rng.random_range(0..among)
    }

    fn extend(&mut self) -> Option<usize> {
        let (x, y) = (self.pick(), self.pick());
        let shape = self.values[x].shape().to_vec();
        let (rank, last) = (shape.len(), shape.last().copied().unwrap_or(1));
        let axis = self.rng.random_range(0..rank.max(1));
        let mean = Args::new().i([-1]).b([true]);
        let mut one_of = |names: &[&'static str]| *names.choose(&mut self.rng).unwrap();
        let unary = one_of(&[
            "tanh", "sigmoid", "relu", "sin", "neg", "identity", "gelu", "hardtanh", "softmax",
        ]);
        let binary = one_of(&["add", "add", "subtract", "multiply", "maximum"]);
        let reduction = one_of(&["reduce_sum", "reduce_mean", "reduce_max"]);
        match self.rng.random_range(0..18) {
            0..=2 => self.plain(unary, &[x]),
            3..=5 => self.plain(binary, &[x, y]),
            6 => {
                let mut axes: Vec<_> = (0..rank as i64).collect();
                axes.shuffle(&mut self.rng);
                self.add("permute", &[x], Args::new().i(axes))
            }
            7 => self.add("reshape", &[x], Args::new().i([-1, *shape.get(axis)? as i64])),
            8 => {
                let step = *[-1, 2, -2].choose(&mut self.rng)?;
                let strides: Vec<_> =
                    (0..rank).map(|at| if at == axis { step } else { 1 }).collect();
                let whole = Args::new()
                    .named("begin_mask", 15)
                    .named("end_mask", 15)
                    .named("strides", &strides[..]);
                self.add(
                    "strided_slice",
                    &[x],
                    whole.named("begin", &vec![0; rank][..]).named("end", &vec![0; rank][..]),
                )
            }
            9 => {
                let (grown, both) = (
                    self.add("expand_dims", &[x], Args::new().i([0]))?,
                    [&[2], &shape[..]].concat(),
                );
                self.add("broadcast_to", &[grown], Args::new().named("shape", &both[..]))
            }
            10 => self.add(reduction, &[x], Args::new().i([axis as i64]).b([y.is_multiple_of(2)])),
            11 => self.add("concat", &[x, y], Args::new().i([axis as i64])),
            12 => {
                let w = self.random(&[last, last]);
                let product = self.add(
                    "matmul",
                    &[x, w],
                    Args::new().named("transpose_y", y.is_multiple_of(2)),
                )?;
                let bias = self.random(&[last]);
                self.plain("add", &[product, bias])
            }
            13 => {
                let channels = *shape.get(1)?;
                let w = self.random(&[3, 3, channels, channels]);
                let z = self.add("conv2d", &[x, w], Args::new().named("padding", [1, 1]))?;
                let (centre, spread) = (self.random(&[channels]), self.random(&[channels]));
                let variance = self.plain("sigmoid", &[spread])?;
                self.add(
                    "batchnorm",
                    &[z, centre, variance],
                    Args::new().t([0.1]).named("axes", [1]),
                )
            }
            14 => {
                let centre = self.add("reduce_mean", &[x], mean.clone())?;
                let centred =
                    if y.is_multiple_of(2) { x } else { self.plain("subtract", &[x, centre])? };
                let squares = self.with_number("Pow", centred, 2.0)?;
                let variance = self.add("reduce_mean", &[squares], mean)?;
                let variance = self.with_number("add", variance, 0.01)?;
                let deviation = self.plain("sqrt", &[variance])?;
                self.plain("divide", &[centred, deviation])
            }
            15 => {
                let scores = self.add("matmul", &[x, y], Args::new().named("transpose_y", true))?;
                let scores = self.with_number("multiply", scores, 0.3)?;
                let weights = self.plain("softmax", &[scores])?;
                self.plain("matmul", &[weights, y])
            }
            16 => {
                let gate = self.plain("sigmoid", &[x])?;
                self.plain("multiply", &[x, gate])
            }
            _ => {
                let constant = self.random(&shape[axis.min(rank)..]);
                self.plain(binary, &[constant, x])
            }
        }
    }

    /// Every value, for other inputs, if each op takes them.
    fn replay(&self, inputs: &[Array]) -> Option<Vec<Array>> {
        let mut values = inputs.to_vec();
        for step in &self.steps {
            values.push(match step {
                Step::Constant(array) => array.clone(),
                Step::Op(op, operands, args) => call(op, operands, args, &values)?,
            });
        }
        Some(values)
    }

    /// With `is_batched`, the first length of the first two inputs has a name.
    fn build<'g>(&self, g: &'g Graph, is_batched: bool) -> Vec<Value<'g>> {
        let input = |(name, array): (&&str, &Array)| {
            let dim = |(axis, &length)| {
                if axis == 0 && array.rank() > 1 && is_batched {
                    "batch".into()
                } else {
                    Dim::Fixed(length)
                }
            };
            g.input(name, DType::F64, array.shape().iter().enumerate().map(dim))
        };
        let mut values: Vec<_> = NAMES.iter().zip(&self.values).map(input).collect();
        for step in &self.steps {
            values.push(match step {
                Step::Constant(array) => g.constant(array.clone()),
                Step::Op(op, operands, args) => g.node(
                    nd4rs::op(op).unwrap(),
                    operands.iter().map(|&at| values[at]),
                    Args::clone(args),
                ),
            });
        }
        values
    }

    /// The last value, and two more.
    fn outputs(&mut self) -> [usize; 3] {
        [self.values.len() - 1, self.pick(), self.rng.random_range(0..self.values.len())]
    }
}

fn named(inputs: &[Array]) -> Vec<(&str, View<'_>)> {
    NAMES.into_iter().zip(inputs.iter().map(Array::view)).collect()
}

proptest! {
    #![proptest_config(config(1500))]

    #[test]
    fn programs_agree_with_the_ops_called_one_by_one(seed: u64, is_batched: bool) {
        let (g, mut recipe) = (Graph::new(), Recipe::new(seed));
        let (values, outputs) = (recipe.build(&g, is_batched), recipe.outputs());
        outputs.iter().zip(NAMES).for_each(|(&output, name)| _ = g.output(name, values[output]));

        for batch in if is_batched { &[3, 1, 4][..] } else { &[3] } {
            let resized = |input: &Array| match input.shape() {
                [_, rest @ ..] if !rest.is_empty() => uniform(DType::F64, &[&[*batch], rest].concat(), input.len() as i64),
                _ => input.clone(),
            };
            let inputs: Vec<_> = recipe.values[..3].iter().map(resized).collect();
            let Some(all) = recipe.replay(&inputs) else { continue };
            let (expected, what) = (outputs.map(|output| all[output].clone()), format!("{:?}", recipe.steps));
            for optimizes in [false, true] {
                assert_close(&try_run(&g, optimizes, &named(&inputs)).expect(&what), &expected, 1e-9, &what);
            }

            // The caller's outputs, with other strides.
            let transposed = |like: &Array| Array::zeros(DType::F64, like.view().transpose().shape()).unwrap().into_transposed();
            let mut given = expected.each_ref().map(transposed);
            g.compile().unwrap().runner().run_into(&named(&inputs), &mut given.each_mut().map(Array::view_mut)).unwrap();
            assert_close(&given, &expected, 1e-9, &what);
        }
    }

    #[test]
    fn gradients_agree_with_finite_differences(seed: u64, is_batched: bool) {
        let (g, mut recipe) = (Graph::new(), Recipe::new(seed));
        let (values, outputs) = (recipe.build(&g, is_batched), recipe.outputs());
        let weights = outputs.map(|output| uniform(DType::F64, recipe.values[output].shape(), output as i64));
        let terms = outputs.iter().zip(&weights).map(|(&output, weights)| g.reduce_sum(values[output] * g.constant(weights.clone())));
        for (name, gradient) in NAMES.iter().zip(g.gradients(g.mergeadd(terms), values[..3].iter().copied())) {
            g.output(name, gradient);
        }

        let (inputs, what) = (&recipe.values[..3], format!("{:?}", recipe.steps));
        let [plain, optimized] = [false, true].map(|optimizes| try_run(&g, optimizes, &named(inputs)).expect(&what));
        assert_close(&optimized, &plain, 1e-8, &what);
        for (index, gradient) in optimized.iter().enumerate() {
            let direction = uniform(DType::F64, inputs[index].shape(), 77);
            let loss = |step| {
                let mut inputs = inputs.to_vec();
                inputs[index] = moved(&inputs[index], &direction, step);
                let all = recipe.replay(&inputs).unwrap();
                outputs.iter().zip(&weights).map(|(&output, weights)| dot(&all[output], weights)).sum()
            };
            assert_slope(dot(gradient, &direction), loss, &what);
        }
    }
}

#[test]
fn the_random_graphs_reach_the_rewrites() {
    let mut ops = std::collections::BTreeSet::new();
    for seed in 0..300 {
        let (g, recipe) = (Graph::new(), Recipe::new(seed));
        g.output("z", *recipe.build(&g, true).last().unwrap());
        ops.extend(
            g.optimized(LaunchContext::global())
                .unwrap()
                .outline()
                .unwrap()
                .nodes
                .iter()
                .map(|node| node.op),
        );
    }
    let expected = [
        "fused_dense",
        "fused_conv2d",
        "rms_norm",
        "standardize",
        "scaled_dot_product_attention",
        "swish",
        "strided_slice",
    ];
    assert!(expected.iter().all(|op| ops.contains(op)), "{ops:?}");
}
