//! Trains a small transformer to sort lists of digits, which it draws at random.
//!
//! `cargo run --release --example transformer`

use indicatif::{ProgressBar, ProgressStyle};
use nd4rs::graph::{Graph, Layers, Optimizer, Trainer, Value, dims, inputs};
use nd4rs::{Array, DType, ops};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const DIGITS: usize = 10;
const LENGTH: usize = 8;
const FEATURES: usize = 32;
const HEADS: usize = 4;
const BATCH_SIZE: usize = 32;
const STEPS: u64 = 600;

fn main() -> Result {
    train().map(drop)
}

/// Attention and a feed-forward network, each after a layer norm and with a shortcut.
fn block<'g>(g: &'g Graph, nn: Layers<'g>, name: &str, x: Value<'g>) -> Value<'g> {
    let linear = |part: &str, x, outputs| nn.linear(&format!("{name}.{part}"), x, outputs);
    let normalized = nn.layer_norm(&format!("{name}.norm1"), x);
    let [q, k, v] = ["query", "key", "value"].map(|part| {
        let shape = [-1, LENGTH as i64, HEADS as i64, (FEATURES / HEADS) as i64];
        g.permute(g.reshape(linear(part, normalized, FEATURES), shape)).axes([0, 2, 1, 3])
    });
    let attended = g.permute(g.scaled_dot_product_attention(q, k, v)).axes([0, 2, 1, 3]);
    let x = x + linear("out", g.reshapeas(attended, x), FEATURES);
    let hidden = g.gelu(linear("up", nn.layer_norm(&format!("{name}.norm2"), x), 4 * FEATURES));
    x + linear("down", hidden, FEATURES)
}

/// Lists, and the same in order.
fn draw(count: usize, seed: u64) -> Result<(Array, Array)> {
    let lists = ops::randomuniform(seed as i64, &[count, LENGTH])
        .max(DIGITS as f64)
        .dtype(DType::I64)
        .run()?;
    let [sorted, _] = ops::sort(&lists).run()?;
    Ok((lists, sorted))
}

/// Returns the share of the digits that it puts right, in new lists.
fn train() -> Result<f64> {
    let g = Graph::new();
    let nn = g.layers(0);
    let lists = g.input("lists", DType::I64, dims!["batch", LENGTH]);
    let sorted = g.input("sorted", DType::I64, dims!["batch", LENGTH]);
    let places = g.constant(Array::from_vec((0..LENGTH as i64).collect(), [LENGTH])?);
    let x = nn.embedding("digits", lists, DIGITS, FEATURES)
        + nn.embedding("places", places, LENGTH, FEATURES);
    let x = ["first", "second"].iter().fold(x, |x, name| block(&g, nn, name, x));
    let logits = nn.linear("head", nn.layer_norm("norm", x), DIGITS);
    g.output("guess", g.argmax(logits).axes([-1]));
    let loss = g.reduce_mean(g.sparse_softmax_cross_entropy_loss_with_logits(sorted, logits));

    let mut trainer =
        Trainer::new(&g, loss, Optimizer::adam(0.0).weight_decay(0.01).clip_norm(1.0))?;
    let bar = ProgressBar::new(STEPS)
        .with_style(ProgressStyle::with_template("{bar:40} step {pos}/{len}, {msg}")?);
    for step in 0..STEPS {
        // The rate rises for a tenth of the steps, and then falls to 0.
        let progress = (step + 1) as f64 / STEPS as f64;
        trainer.set_learning_rate(1e-2 * (10.0 * progress).min(1.0 - progress));
        let (lists, sorted) = draw(BATCH_SIZE, step)?;
        bar.set_message(format!(
            "loss {:.4}",
            trainer.step(inputs!["lists" => &lists, "sorted" => &sorted])?
        ));
        bar.inc(1);
    }
    bar.finish_and_clear();

    let ((lists, sorted), mut runner) = (draw(1000, STEPS)?, g.compile()?.runner());
    let guess = runner.run(inputs!["lists" => &lists])?.get("guess")?;
    println!("{} is sorted as {}", lists.view().index_axis(0, 0)?, guess.index_axis(0, 0)?);
    let accuracy = ops::reduce_mean(&ops::equals(guess, &sorted).run()?).run()?.item()?;
    println!("accuracy on 1000 new lists: {:.1}% of the digits", 100.0 * accuracy);
    Ok(accuracy)
}

#[test]
fn it_learns() {
    assert!(train().unwrap() > 0.95);
}
