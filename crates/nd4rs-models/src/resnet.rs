//! ResNet-18: a stem, then four stages of two residual blocks, then a linear classifier.

use anyhow::Result;
use nd4rs::ops::{self, WeightLayout};
use nd4rs::{Array, View};

use crate::Source;
use crate::weights::{Linear, Weights};

/// Its name on Hugging Face.
pub const REPOSITORY: &str = "timm/resnet18.a1_in1k";

/// The model.
pub struct ResNet {
    stem: Convolution,
    blocks: Vec<Block>,
    classifier: Linear,
}

impl ResNet {
    /// Reads `model.safetensors`.
    pub fn load(source: &Source) -> Result<ResNet> {
        let weights = &Weights::load(source)?;
        let places = (1..=4).flat_map(|stage| [(stage, 0), (stage, 1)]);
        Ok(ResNet {
            stem: Convolution::take(weights, "conv1", "bn1", 2)?,
            blocks: places
                .map(|(stage, index)| Block::take(weights, stage, index))
                .collect::<Result<_>>()?,
            classifier: Linear::take(weights, "fc")?,
        })
    }

    /// The logits of ImageNet's classes for normalised `images`, shaped `[batch, 3, rows, columns]`.
    pub fn forward(&self, images: View) -> Result<Array> {
        let stem = relu(self.stem.apply(images)?)?;
        let mut x = ops::maxpool2d(&stem, [3, 3]).stride([2, 2]).padding([1, 1]).run()?;
        for block in &self.blocks {
            x = block.apply(&x)?;
        }
        self.classifier.apply(&ops::reduce_mean(&x).axes(&[2, 3]).run()?)
    }
}

struct Block {
    first: Convolution,
    second: Convolution,
    /// The shortcut of a block that halves the image.
    projection: Option<Convolution>,
}

impl Block {
    fn take(weights: &Weights, stage: usize, index: usize) -> Result<Block> {
        let halves = stage > 1 && index == 0;
        let take = |convolution, norm, stride| {
            let [convolution, norm] =
                [convolution, norm].map(|part: &str| format!("layer{stage}.{index}.{part}"));
            Convolution::take(weights, &convolution, &norm, stride)
        };
        Ok(Block {
            first: take("conv1", "bn1", if halves { 2 } else { 1 })?,
            second: take("conv2", "bn2", 1)?,
            projection: halves.then(|| take("downsample.0", "downsample.1", 2)).transpose()?,
        })
    }

    fn apply(&self, x: &Array) -> Result<Array> {
        let hidden = relu(self.first.apply(x.view())?)?;
        let mut residual = self.second.apply(hidden.view())?;
        let projected =
            self.projection.as_ref().map(|projection| projection.apply(x.view())).transpose()?;
        ops::add(&mut residual, projected.as_ref().unwrap_or(x)).run_in_place()?;
        relu(residual)
    }
}

/// A convolution and the batch normalisation after it.
struct Convolution {
    filters: Array,
    stride: usize,
    mean: Array,
    variance: Array,
    gamma: Array,
    beta: Array,
}

impl Convolution {
    fn take(weights: &Weights, name: &str, norm: &str, stride: usize) -> Result<Convolution> {
        Ok(Convolution {
            filters: weights.take(name, "weight")?,
            stride,
            mean: weights.take(norm, "running_mean")?,
            variance: weights.take(norm, "running_var")?,
            gamma: weights.take(norm, "weight")?,
            beta: weights.take(norm, "bias")?,
        })
    }

    fn apply(&self, x: View) -> Result<Array> {
        let Convolution { filters, stride, mean, variance, gamma, beta } = self;
        let padding = filters.shape().last().map_or(0, |width| width / 2);
        let convolution = ops::conv2d(x, filters).weight_layout(WeightLayout::OutInKernel);
        let mut z = convolution.stride([*stride; 2]).padding([padding; 2]).run()?;
        ops::batchnorm(&mut z, mean, variance, 1e-5)
            .gamma(gamma)
            .beta(beta)
            .axes(&[1])
            .run_in_place()?;
        Ok(z)
    }
}

fn relu(mut x: Array) -> Result<Array> {
    ops::relu(&mut x).run_in_place()?;
    Ok(x)
}
