use nd4rs_array::{
    ArrayError, DType, Scalar, Shape, SpecRef, View, ViewMut, require_shape, resolve_axis,
};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, copy, fill, fold, take};

use crate::Result;
use crate::views::{length, lengths, with_length};

/// The shapes in which an array broadcasts to its repetition, from their lengths along each axis.
///
/// Axes of length 1 are left out, so that splitting each axis in two does not pass the rank limit.
fn broadcast_pair(axes: impl Iterator<Item = [usize; 2]> + Clone) -> [Shape; 2] {
    [0, 1].map(|side| axes.clone().filter(|pair| pair[1] != 1).map(|pair| pair[side]).collect())
}

/// A whole array, repeated along each axis.
#[derive(Clone, Debug)]
pub struct Tiling {
    tile: Shape,
    repeats: Shape,
}

impl Tiling {
    /// `repeats` has a count from 1 up for each axis of `x`.
    pub fn new(x: SpecRef, repeats: &[i64]) -> Result<Tiling> {
        require_shape!(
            repeats.len() == x.rank(),
            "repeats must have a value for each axis of x, but has {} (x is {x})",
            repeats.len()
        );
        Ok(Tiling { tile: x.shape().into(), repeats: lengths("repeats", repeats, 1)? })
    }

    /// The shape of the result.
    pub fn shape(&self) -> Shape {
        self.axes().map(|(&length, &count)| length.saturating_mul(count)).collect()
    }

    /// Fills `z` with copies of `x`.
    pub fn forward(&self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        if x.is_empty() {
            return Ok(());
        }
        let [tile, tiled] = self.split();
        copy(launch, &x.reshape(tile)?, &mut z.view_mut().reshape(tiled)?)
    }

    /// Sums the tiles of `g`.
    pub fn backward(&self, launch: &LaunchContext, g: &View, dx: &mut ViewMut) -> Result {
        if dx.is_empty() {
            return Ok(());
        }
        let [tile, tiled] = self.split();
        fold(launch, Fold::Sum, &g.reshape(tiled)?, &mut dx.view_mut().reshape(tile)?)
    }

    fn axes(&self) -> impl Iterator<Item = (&usize, &usize)> + Clone {
        self.tile.iter().zip(self.repeats.iter())
    }

    fn split(&self) -> [Shape; 2] {
        broadcast_pair(self.axes().flat_map(|(&length, &count)| [[1, count], [length, length]]))
    }
}

/// Each slice along an axis, repeated.
#[derive(Clone, Debug)]
pub struct Repetition<'a> {
    counts: &'a [i64],
    axis: usize,
    shape: Shape,
}

impl<'a> Repetition<'a> {
    /// The list has one count for all the slices or one for each, and then the axis.
    pub fn new(x: SpecRef, counts_then_axis: &'a [i64]) -> Result<Self> {
        let Some((&axis, counts)) = counts_then_axis.split_last() else {
            return Err(ArrayError::Value("counts_then_axis has no axis".to_owned()));
        };
        let axis = resolve_axis(axis, x.rank())?;
        let slices = x.shape()[axis];
        require_shape!(
            counts.len() == 1 || counts.len() == slices,
            "there must be 1 count or {slices} for axis {axis} of x, but there are {} (x is {x})",
            counts.len()
        );
        let mut total = 0_usize;
        for (at, &count) in counts.iter().enumerate() {
            total = total.saturating_add(length("counts_then_axis", at, Scalar::Int(count), 0)?);
        }
        let total = if counts.len() == 1 { total.saturating_mul(slices) } else { total };
        Ok(Repetition { counts, axis, shape: with_length(x.shape(), axis, total) })
    }

    /// The shape of the result.
    pub fn shape(&self) -> Shape {
        self.shape.clone()
    }

    /// Fills `z` with the repeated slices of `x`.
    pub fn apply(&self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        if z.is_empty() {
            return Ok(());
        }
        if let [count] = *self.counts {
            let [once, repeated] = self.split(x.shape(), count as usize);
            return copy(launch, &x.reshape(once)?, &mut z.view_mut().reshape(repeated)?);
        }
        let mut scratch = launch.scratch(DType::U64, [self.shape[self.axis]])?;
        let sources = scratch.view_mut().into_slice::<u64>()?;
        let mut start = 0;
        for (slice, &count) in (0..).zip(self.counts) {
            sources[start..][..count as usize].fill(slice);
            start += count as usize;
        }
        take(launch, x, self.axis, sources, z)
    }

    /// Sums the copies of each slice in `g`.
    pub fn backward(&self, launch: &LaunchContext, g: &View, dx: &mut ViewMut) -> Result {
        if g.is_empty() {
            return fill(launch, dx, 0);
        }
        if let [count] = *self.counts {
            let [once, repeated] = self.split(dx.shape(), count as usize);
            return fold(
                launch,
                Fold::Sum,
                &g.reshape(repeated)?,
                &mut dx.view_mut().reshape(once)?,
            );
        }
        let mut start = 0;
        for (slice, &count) in self.counts.iter().enumerate() {
            let copies = g.slice(self.axis, start..start + count as usize)?;
            fold(
                launch,
                Fold::Sum,
                &copies,
                &mut dx.view_mut().slice(self.axis, slice..slice + 1)?,
            )?;
            start += count as usize;
        }
        Ok(())
    }

    /// The [`broadcast_pair`] for an array of `shape` whose slices each come `count` times.
    fn split(&self, shape: &[usize], count: usize) -> [Shape; 2] {
        let count = |axis| if axis == self.axis { count } else { 1 };
        let axes = shape.iter().enumerate();
        broadcast_pair(axes.flat_map(|(axis, &length)| [[length, length], [1, count(axis)]]))
    }
}
