//! Random choices of classes, of an order and of a place.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut, require_shape, resolve_axis};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Tasks, copy, fill, generate, put_rows, take};

use super::Stream;
use crate::Result;
use crate::views::{AnyView, with_length};

/// Draws of classes, by the softmax of a matrix of logits.
#[derive(Clone, Copy, Debug)]
pub struct Multinomial {
    /// The other axis has the classes in the logits, and the draws in the result.
    pub batch_axis: i64,
    /// The seed of the draws.
    pub seed: u64,
}

impl Multinomial {
    /// The shape of `count` draws from each distribution.
    pub fn output_shape(self, logits: SpecRef, count: usize) -> Result<Shape> {
        let [_, classes] = self.axes(logits)?;
        Ok(with_length(logits.shape(), classes, count))
    }

    /// Fills `z` with classes.
    pub fn draw(self, launch: &LaunchContext, logits: &View, z: &mut ViewMut) -> Result {
        let axes = self.axes(logits.spec())?;
        let (logits, mut z) = (logits.permute(axes)?, z.view_mut().permute(axes)?);
        let (classes, count) = (logits.shape()[1], z.shape()[1]);
        let mut sums = launch.scratch(DType::F64, logits.shape())?;
        copy(launch, &logits, &mut sums.view_mut())?;
        let sums = sums.view_mut().into_slice::<f64>()?;
        Tasks::new(launch, sums.len() / classes, 8 * classes)
            .for_each(sums, |_, row| accumulate(row));
        if let Some(row) = sums.chunks(classes).position(|row| row[classes - 1].is_nan()) {
            let message = format!("the logits of distribution {row} have a NaN, or are all −∞");
            return Err(ArrayError::Value(message));
        }
        let stream = Stream::new(self.seed);
        generate(launch, &mut z, |index| {
            let row = &sums[index / count * classes..][..classes];
            let level = stream.unit(index as u64) * row[classes - 1];
            row.partition_point(|&sum| sum <= level) as i64
        })
    }

    /// The axis of the batch, and that of the classes.
    fn axes(self, logits: SpecRef) -> Result<[usize; 2]> {
        require_shape!(logits.rank() == 2, "logits must be a matrix, but is {logits}");
        let batch = resolve_axis(self.batch_axis, 2)?;
        require_shape!(logits.shape()[1 - batch] > 0, "logits must have a class, but is {logits}");
        Ok([batch, 1 - batch])
    }
}

/// Turns logits into the running sums of their weights.
fn accumulate(logits: &mut [f64]) {
    let peak = logits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut sum = 0.0;
    for logit in logits {
        sum += if *logit == f64::INFINITY { 1.0 } else { (*logit - peak).exp() };
        *logit = sum;
    }
}

/// The slices of `x` along its first axis, in any of their orders with equal chance.
pub fn shuffle(launch: &LaunchContext, x: &View, z: &mut ViewMut, seed: u64) -> Result {
    if x.len() <= 1 {
        return copy(launch, x, z);
    }
    take(launch, x, 0, random_order(launch, x.shape()[0], seed)?.view().as_slice()?, z)
}

/// The inverse of [`shuffle`].
pub fn unshuffle(launch: &LaunchContext, z: &View, x: &mut ViewMut, seed: u64) -> Result {
    if z.len() <= 1 {
        return copy(launch, z, x);
    }
    put_rows(launch, z, random_order(launch, z.shape()[0], seed)?.view().as_slice()?, x, 1)
}

/// The `u64`s below `len`, by Fisher and Yates's shuffle.
fn random_order(launch: &LaunchContext, len: usize, seed: u64) -> Result<Scratch> {
    let mut scratch = launch.scratch(DType::U64, [len])?;
    let (order, stream) = (scratch.view_mut().into_slice::<u64>()?, Stream::new(seed));
    for next in 0..len {
        order[next] = next as u64;
        order.swap(next, stream.below(next as u64, next + 1));
    }
    Ok(scratch)
}

/// Requires a block of `shape` to fit into `x`.
pub fn crop_shape(x: SpecRef, shape: &[usize]) -> Result<Shape> {
    let (fits, shape) =
        (shape.iter().zip(x.shape()).all(|(part, whole)| part <= whole), Shape::from(shape));
    require_shape!(
        shape.len() == x.rank() && fits,
        "shape must have a length for each axis of x that fits into it, but is {shape} (x is {x})"
    );
    Ok(shape)
}

/// A block of `x` that is shaped like `z`, at any of its places with equal chance.
pub fn crop(launch: &LaunchContext, x: &View, z: &mut ViewMut, seed: u64) -> Result {
    copy(launch, &random_block(x.view(), &crop_shape(x.spec(), z.shape())?, seed)?, z)
}

/// Puts `z` where [`crop`] takes its block of `x` from, and 0 elsewhere.
pub fn uncrop(launch: &LaunchContext, z: &View, x: &mut ViewMut, seed: u64) -> Result {
    let shape = crop_shape(x.spec(), z.shape())?;
    fill(launch, x, 0)?;
    copy(launch, z, &mut random_block(x.view_mut(), &shape, seed)?)
}

fn random_block<V: AnyView>(mut array: V, shape: &[usize], seed: u64) -> Result<V> {
    let stream = Stream::new(seed);
    for (axis, &len) in shape.iter().enumerate() {
        let start = stream.below(axis as u64, array.lengths()[axis] - len + 1);
        array = array.sliced(axis, start..start + len)?;
    }
    Ok(array)
}
