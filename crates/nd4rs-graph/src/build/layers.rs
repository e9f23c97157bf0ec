use nd4rs_array::{Array, DType, SpecRef};
use nd4rs_declarable::{Args, ErrorKind, LaunchContext};

use super::{Graph, Value};
use crate::error::require;
use crate::ir::{Origin, Role};
use crate::run::require_like;
use crate::{Error, Result, seed};

/// What keeps a normalisation from dividing by 0.
const EPSILON: f64 = 1e-5;
/// The share that a batch has in the running statistics.
const MOMENTUM: f64 = 0.1;

/// Adds common layers, with their weights, to a graph. [`Graph::layers`] makes it.
///
/// A layer named `fc` has the weights `fc.weight` and `fc.bias`. Their names, layouts and initial
/// distributions are PyTorch's, and their type is that of the layer's input. Layers with one name share
/// their weights.
#[derive(Clone, Copy, Debug)]
pub struct Layers<'g> {
    graph: &'g Graph,
    seed: u64,
}

/// What a new weight or state holds.
#[derive(Clone, Copy)]
enum Initial {
    Constant(f64),
    /// Within `±1/√n`, for a layer that sums `n` inputs.
    Uniform(usize),
    Normal,
}

impl Graph {
    /// Layers whose initial weights follow from `seed` and their names.
    pub fn layers(&self, seed: u64) -> Layers<'_> {
        Layers { graph: self, seed }
    }
}

impl<'g> Layers<'g> {
    /// A dense layer from the last axis of `x` to `outputs` values.
    #[track_caller]
    pub fn linear(self, name: &str, x: Value<'g>, outputs: usize) -> Value<'g> {
        let Some(inputs) = length(x, -1) else { return self.refuse(name, x, -1) };
        let (dtype, initial) = (x.element_type().to_float(), Initial::Uniform(inputs));
        let w = self.variable(Role::Weight, [name, "weight"], dtype, &[outputs, inputs], initial);
        let b = self.variable(Role::Weight, [name, "bias"], dtype, &[outputs], initial);
        self.graph.xw_plus_b(x, w, b).transposed(true).named(name)
    }

    /// A convolution of `[batch, channels, height, width]` to `outputs` channels, padded by half its
    /// square `kernel`. It takes the options of `conv2d`, such as `stride`.
    #[track_caller]
    pub fn conv2d(self, name: &str, x: Value<'g>, outputs: usize, kernel: usize) -> Value<'g> {
        let Some(inputs) = length(x, 1) else { return self.refuse(name, x, 1) };
        let (dtype, shape) = (x.element_type().to_float(), [outputs, inputs, kernel, kernel]);
        let initial = Initial::Uniform(inputs.saturating_mul(kernel).saturating_mul(kernel));
        let w = self.variable(Role::Weight, [name, "weight"], dtype, &shape, initial);
        let b = self.variable(Role::Weight, [name, "bias"], dtype, &[outputs], initial);
        self.graph
            .conv2d(x, w)
            .weight_layout("out_in_kernel")
            .padding([kernel / 2; 2])
            .bias(b)
            .named(name)
    }

    /// Batch normalisation of axis 1 of `x`, which has two to four axes.
    ///
    /// Training uses each batch's own statistics, and moves the states `running_mean` and `running_var`
    /// a tenth of the way to them. Inference uses those states.
    #[track_caller]
    pub fn batch_norm(self, name: &str, x: Value<'g>) -> Value<'g> {
        let Some(channels) = length(x, 1) else { return self.refuse(name, x, 1) };
        let (g, dtype, origin) = (self.graph, x.element_type(), Origin::caller().named(name));
        let [gamma, beta] = self.gain_and_bias(name, dtype, channels);
        let mean = self.variable(
            Role::State,
            [name, "running_mean"],
            dtype,
            &[channels],
            Initial::Constant(0.0),
        );
        let variance = self.variable(
            Role::State,
            [name, "running_var"],
            dtype,
            &[channels],
            Initial::Constant(1.0),
        );
        let first = g.node_count();
        let in_training = || {
            let rank = x.dims().map_or(4, |lengths| lengths.len());
            let images = (rank..4).fold(x, |x, _| g.expand_dims(x, -1));
            let [z, batch_mean, batch_variance] =
                g.fused_batch_norm(images, gamma, beta, true, true).epsilon(EPSILON).outputs();
            let blend =
                |running: Value<'g>, batch: Value<'g>| running + (batch - running) * MOMENTUM;
            [
                if rank < 4 { g.reshapeas(z, x) } else { z },
                blend(mean, batch_mean),
                blend(variance, batch_variance),
            ]
        };
        let in_inference = || {
            [
                g.batchnorm(x, mean, variance, EPSILON).axes([1]).gamma(gamma).beta(beta),
                mean,
                variance,
            ]
        };
        let results = g.if_else(g.is_training(), in_training, in_inference);
        g.attribute(first, &origin);
        g.update(mean, results[1]);
        g.update(variance, results[2]);
        results[0]
    }

    /// Layer normalisation of the last axis of `x`.
    #[track_caller]
    pub fn layer_norm(self, name: &str, x: Value<'g>) -> Value<'g> {
        let Some(features) = length(x, -1) else { return self.refuse(name, x, -1) };
        let [gain, bias] = self.gain_and_bias(name, x.element_type(), features);
        self.graph
            .layer_norm(x, gain, [-1])
            .channels_first(false)
            .epsilon(EPSILON)
            .bias(bias)
            .named(name)
    }

    /// For each of `ids`, its row in a table of `count` rows of `features` values, in `f32`.
    #[track_caller]
    pub fn embedding(self, name: &str, ids: Value<'g>, count: usize, features: usize) -> Value<'g> {
        let table = self.variable(
            Role::Weight,
            [name, "weight"],
            DType::F32,
            &[count, features],
            Initial::Normal,
        );
        self.graph.gather(table, ids).named(name)
    }

    /// In training, drops each value with `probability`, and scales the others to make up for that. In
    /// inference it is `x`. The op `dropout` itself always drops.
    #[track_caller]
    pub fn dropout(self, x: Value<'g>, probability: f64) -> Value<'g> {
        let (g, origin) = (self.graph, Origin::caller().named("dropout"));
        let first = g.node_count();
        g.declare(format_args!("dropout"), |_| {
            require!(
                (0.0..1.0).contains(&probability),
                Argument,
                "the probability must be from 0 to below 1, but is {probability}"
            );
            Ok(x.id)
        });
        let seed = seed::as_argument(seed::derive(self.seed, first as u64));
        let results =
            g.if_else(g.is_training(), || [g.dropout(x, 1.0 - probability, seed)], || [x]);
        g.attribute(first, &origin);
        results[0]
    }

    #[track_caller]
    fn gain_and_bias(self, name: &str, dtype: DType, len: usize) -> [Value<'g>; 2] {
        [
            self.variable(Role::Weight, [name, "weight"], dtype, &[len], Initial::Constant(1.0)),
            self.variable(Role::Weight, [name, "bias"], dtype, &[len], Initial::Constant(0.0)),
        ]
    }

    #[track_caller]
    fn variable(
        self,
        role: Role,
        name: [&str; 2],
        dtype: DType,
        shape: &[usize],
        initial: Initial,
    ) -> Value<'g> {
        let name = name.join(".");
        self.graph.declare(format_args!("weight `{name}`"), |ir| match ir.find_variable(&name) {
            Some(shared) => require_like(&name, SpecRef::new(dtype, shape), shared.data.spec())
                .map(|()| shared.value),
            None => ir.add_variable(
                &name,
                role,
                initial.array(dtype, shape, seed::derive_for(self.seed, &name))?.into(),
            ),
        })
    }

    /// The result of a layer whose weights have no size, because `x` has no fixed length along `axis`.
    #[track_caller]
    fn refuse(self, name: &str, x: Value<'g>, axis: i64) -> Value<'g> {
        let reason = format!("its input needs a fixed length along axis {axis}, but is {x:?}");
        self.graph.declare(format_args!("layer `{name}`"), |_| {
            Err(Error::invalid(ErrorKind::Shape, reason))
        })
    }
}

fn length(x: Value, axis: i64) -> Option<usize> {
    x.graph.ir().r#type(x.id).likely_length(axis)
}

impl Initial {
    fn array(self, dtype: DType, shape: &[usize], seed: u64) -> Result<Array> {
        let (launch, mut array) = (LaunchContext::global(), Array::zeros(dtype, shape)?);
        let args = Args::new()
            .named("shape", shape)
            .named("dtype", dtype)
            .named("seed", seed::as_argument(seed));
        let (op, args) = match self {
            Initial::Constant(value) => {
                nd4rs_loops::fill(launch, &mut array.view_mut(), value)?;
                return Ok(array);
            }
            Initial::Uniform(inputs) => {
                let bound = (inputs.max(1) as f64).sqrt().recip();
                ("randomuniform", args.named("min", -bound).named("max", bound))
            }
            Initial::Normal => ("random_normal", args),
        };
        nd4rs_declarable::op(op)?.run_into(launch, &[], &args, &mut [array.view_mut()])?;
        Ok(array)
    }
}
