//! The networks whose training steps are timed, and held to allocating nothing.
//!
//! `xtask/peers/training.py` has the same in PyTorch, under the same names.

use nd4rs::graph::{Dim, Graph, Value};
use nd4rs::{Array, DType, ops};

/// A network that classifies, and the shape of its batches.
#[derive(Clone, Copy, Debug)]
pub struct Network {
    /// Its name.
    pub name: &'static str,
    /// The shape of a batch.
    pub shape: &'static [usize],
    logits: for<'g> fn(&'g Graph, Value<'g>) -> Value<'g>,
}

/// An MLP, a CNN with batch norm, and a transformer block.
pub const NETWORKS: [Network; 3] = [
    Network { name: "mlp", shape: &[128, 784], logits: mlp },
    Network { name: "cnn", shape: &[32, 3, 32, 32], logits: cnn },
    Network { name: "transformer", shape: &[8, 128, 256], logits: transformer },
];

const CLASSES: usize = 10;

impl Network {
    /// Builds it on the inputs `x` and `labels`, and returns its loss.
    pub fn loss(self, g: &Graph) -> Value<'_> {
        let dims = [Dim::from("batch")]
            .into_iter()
            .chain(self.shape[1..].iter().map(|&length| length.into()));
        let logits = g.output("logits", (self.logits)(g, g.input("x", DType::F32, dims)));
        let labels = g.input("labels", DType::I64, ["batch".into()]);
        g.reduce_mean(g.sparse_softmax_cross_entropy_loss_with_logits(labels, logits))
    }

    /// A random `x`, and `labels`.
    pub fn batch(self) -> nd4rs::Result<[Array; 2]> {
        let labels = ops::randomuniform(2, &self.shape[..1]).max(CLASSES as f64).dtype(DType::I64);
        Ok([ops::random_normal(1, self.shape).run()?, labels.run()?])
    }
}

fn mlp<'g>(g: &'g Graph, x: Value<'g>) -> Value<'g> {
    let nn = g.layers(0);
    let x = g.relu(nn.linear("fc1", x, 512));
    nn.linear("head", g.relu(nn.linear("fc2", x, 512)), CLASSES)
}

fn cnn<'g>(g: &'g Graph, images: Value<'g>) -> Value<'g> {
    let nn = g.layers(0);
    let x = [32, 64, 128].into_iter().fold(images, |x, channels| {
        let x = nn.batch_norm(
            &format!("bn{channels}"),
            nn.conv2d(&format!("conv{channels}"), x, channels, 3),
        );
        g.maxpool2d(g.relu(x), [2, 2]).stride([2, 2])
    });
    nn.linear("head", g.flatten_2d(x), CLASSES)
}

fn transformer<'g>(g: &'g Graph, x: Value<'g>) -> Value<'g> {
    let nn = g.layers(0);
    let normalized = nn.layer_norm("norm1", x);
    let heads = |name| {
        g.permute(g.reshape(nn.linear(name, normalized, 256), [-1, 128, 4, 64])).axes([0, 2, 1, 3])
    };
    let attended = g.scaled_dot_product_attention(heads("query"), heads("key"), heads("value"));
    let x = x + nn.linear("out", g.reshapeas(g.permute(attended).axes([0, 2, 1, 3]), x), 256);
    let x = x + nn.linear("down", g.gelu(nn.linear("up", nn.layer_norm("norm2", x), 1024)), 256);
    nn.linear("head", g.reduce_mean(x).axes([1]), CLASSES)
}
