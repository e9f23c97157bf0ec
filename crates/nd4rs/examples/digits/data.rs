//! The images, and what the examples do with them. `README.md` credits their makers.

use indicatif::{ProgressBar, ProgressStyle};
use nd4rs::graph::{Graph, Trainer, inputs};
use nd4rs::{Array, ops};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;

pub(crate) type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const SIDE: usize = 8;
const DARKEST: f32 = 16.0;
const BATCH_SIZE: usize = 32;

struct Digit {
    /// From 0 to 1.
    pixels: Vec<f32>,
    label: i64,
}

/// The digits, a random fifth of which are held out.
pub(crate) struct Digits {
    training: Vec<Digit>,
    held_out: Vec<Digit>,
    rng: SmallRng,
}

impl Digits {
    pub(crate) fn load() -> Result<Digits> {
        let mut training =
            include_str!("digits.csv").lines().map(parse).collect::<Result<Vec<_>>>()?;
        let mut rng = SmallRng::seed_from_u64(0);
        training.shuffle(&mut rng);
        Ok(Digits { held_out: training.split_off(training.len() * 4 / 5), training, rng })
    }

    /// Gives `trainer` shuffled batches of `images` and `labels`, with a learning rate that falls to 0.
    pub(crate) fn train(&mut self, trainer: &mut Trainer, epochs: usize) -> Result {
        println!("training on {} images", self.training.len());
        let style = ProgressStyle::with_template("{bar:40} epoch {pos}/{len}, {msg}")?;
        let (bar, first_rate) =
            (ProgressBar::new(epochs as u64).with_style(style), trainer.learning_rate());
        for epoch in 0..epochs {
            trainer.set_learning_rate(first_rate * (1.0 - epoch as f64 / epochs as f64));
            self.training.shuffle(&mut self.rng);
            let mut total = 0.0;
            for batch in self.training.chunks(BATCH_SIZE) {
                let (images, labels) = arrays(batch)?;
                total += trainer.step(inputs!["images" => &images, "labels" => &labels])?
                    * batch.len() as f64;
            }
            bar.set_message(format!("loss {:.4}", total / self.training.len() as f64));
            bar.inc(1);
        }
        bar.finish_and_clear();
        println!("after {epochs} epochs: {}", bar.message());
        Ok(())
    }

    /// The share of the held-out digits whose largest `logits` are right.
    pub(crate) fn accuracy(&self, graph: &Graph) -> Result<f64> {
        let ((images, labels), mut runner) = (arrays(&self.held_out)?, graph.compile()?.runner());
        let logits = runner.run(inputs!["images" => &images])?.get("logits")?;
        let are_right = ops::equals(&ops::argmax(logits).axes(&[1]).run()?, &labels).run()?;
        let accuracy = ops::reduce_mean(&are_right).run()?.item()?;
        println!("accuracy on {} held-out images: {:.1}%", self.held_out.len(), 100.0 * accuracy);
        Ok(accuracy)
    }
}

fn parse(line: &str) -> Result<Digit> {
    let (pixels, label) = line.rsplit_once(',').ok_or("a line has no label")?;
    let pixels = pixels.split(',').map(|pixel| Ok(pixel.parse::<f32>()? / DARKEST));
    Ok(Digit { pixels: pixels.collect::<Result<_>>()?, label: label.parse()? })
}

/// The images, as `[batch, 1, 8, 8]`, and the labels.
fn arrays(digits: &[Digit]) -> Result<(Array, Array)> {
    let pixels = digits.iter().flat_map(|digit| &digit.pixels).copied().collect();
    let labels = digits.iter().map(|digit| digit.label).collect();
    Ok((
        Array::from_vec(pixels, [digits.len(), 1, SIDE, SIDE])?,
        Array::from_vec(labels, [digits.len()])?,
    ))
}
