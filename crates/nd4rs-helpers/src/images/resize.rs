//! Resizes any axes of an array, two neighbours at a time.

use nd4rs_array::{ArrayError, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Resampler, Taps, copy, fill, formula_type, sort_few_by_key};
use smallvec::SmallVec;

use super::{Coordinates, Filter};
use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

/// What becomes of one axis.
#[derive(Clone, Copy, Debug)]
pub struct AxisResize {
    /// Its number, from 0.
    pub axis: usize,
    /// Its new length.
    pub len: usize,
    /// Where the outputs lie.
    pub coordinates: Coordinates,
    /// How each is made of the inputs.
    pub filter: Filter,
}

/// A resizing of some axes.
#[derive(Clone, Debug)]
pub struct Resize {
    /// In rising order, and none twice.
    pub axes: SmallVec<[AxisResize; 4]>,
    /// The value of an output that has no position along some axis.
    pub outside: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    Backward,
}

impl Resize {
    /// Checks `x` and the new lengths.
    pub fn output_shape(&self, x: SpecRef) -> Result<Shape> {
        let mut shape = Shape::from(x.shape());
        for &AxisResize { axis, len, .. } in &self.axes {
            if len == 0 {
                return Err(ArrayError::Value(format!(
                    "the size to resize to must be at least 1, but is 0 for axis {axis} of {x}"
                )));
            }
            require_shape!(
                shape.get(axis).is_some_and(|&len| len > 0),
                "x must have values along axis {axis} to resize it, but is {x}"
            );
            shape[axis] = len;
        }
        Ok(shape)
    }

    /// The shape of `x`, if `g` is shaped like the result.
    pub fn gradient_shape(&self, x: SpecRef, g: SpecRef) -> Result<Shape> {
        g.require_shape("g", &self.output_shape(x)?)?;
        Ok(x.shape().into())
    }

    /// Resizes `x`.
    pub fn forward(&self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        if z.is_empty() {
            return Ok(());
        }
        self.resample(launch, Direction::Forward, x, z)?;
        let bounded = self.axes.iter().filter(|own| own.coordinates.is_bounded());
        for &AxisResize { axis, len, coordinates, .. } in bounded {
            // The positions are in order, so only some at each end can be missing.
            let is_inside = |&output: &usize| coordinates.position(output).is_some();
            let start = (0..len).find(is_inside).unwrap_or(len);
            let end = (start..len).rfind(is_inside).map_or(len, |last| last + 1);
            for outputs in [0..start, end..len] {
                fill(launch, &mut z.view_mut().slice(axis, outputs)?, self.outside)?;
            }
        }
        Ok(())
    }

    /// Shares each value of `g` among the inputs that its output is made of.
    pub fn gradient(&self, launch: &LaunchContext, g: &View, dx: &mut ViewMut) -> Result {
        if dx.is_empty() { Ok(()) } else { self.resample(launch, Direction::Backward, g, dx) }
    }

    fn resample(
        &self,
        launch: &LaunchContext,
        direction: Direction,
        source: &View,
        target: &mut ViewMut,
    ) -> Result {
        if self.axes.is_empty() {
            return copy(launch, source, target);
        }
        let selects = direction == Direction::Forward
            && self.axes.iter().all(|axis| matches!(axis.filter, Filter::Nearest(_)));
        let (from, to) = (source.dtype(), target.dtype());
        let [input_type, work, output_type] = match selects {
            true => [from; 3],
            false => [Resampler::input_type(from, to), formula_type([from, to]), to],
        };
        let goal = Shape::from(target.shape());
        let passes = self.passes(source.shape(), &goal);
        let mut current = Reshaped::contiguous(launch, source, input_type)?;
        let mut output = ReshapedMut::contiguous(launch, target, output_type)?;
        let (last, earlier) = passes.split_last().expect("there is an axis");
        for axes in earlier {
            let mut shape = Shape::from(current.view().shape());
            axes.iter().for_each(|own| shape[own.axis] = goal[own.axis]);
            let mut next = launch.scratch(work, &shape)?;
            Pass { axes, direction, selects }.run(launch, &current.view(), next.view_mut())?;
            current = Reshaped::Copy(next);
        }
        Pass { axes: last, direction, selects }.run(launch, &current.view(), output.view_mut())?;
        output.finish(launch)
    }

    /// One axis or two neighbours for each pass. Those that shrink the array most come first.
    fn passes(&self, from: &[usize], to: &[usize]) -> SmallVec<[&[AxisResize]; 4]> {
        let neighbours = self.axes.chunk_by(|a, b| a.axis + 1 == b.axis);
        let mut passes: SmallVec<[_; 4]> = neighbours.flat_map(|axes| axes.rchunks(2)).collect();
        let growth = |axes: &[AxisResize]| -> f64 {
            axes.iter().map(|own| to[own.axis] as f64 / from[own.axis] as f64).product()
        };
        sort_few_by_key(&mut passes, |axes| growth(axes));
        passes
    }
}

/// One run of the resampler.
struct Pass<'a> {
    axes: &'a [AxisResize],
    direction: Direction,
    selects: bool,
}

impl Pass<'_> {
    fn run(&self, launch: &LaunchContext, source: &View, target: ViewMut) -> Result {
        /// From this many values after it on, a single axis is best taken as the vertical one.
        const LONG_RUN: usize = 16;
        let taps = |&AxisResize { axis, coordinates, filter, .. }: &AxisResize| {
            let (from, to) = (source.shape()[axis], target.shape()[axis]);
            match self.direction {
                Direction::Forward => filter.taps(launch, from, to, coordinates),
                Direction::Backward => {
                    filter.taps(launch, to, from, coordinates)?.transposed(launch)
                }
            }
        };
        let (first, last) = (self.axes[0].axis, self.axes[self.axes.len() - 1].axis);
        let images = source.shape()[..first].iter().product();
        let channels = source.shape()[last + 1..].iter().product();
        let [vertical, horizontal] = match self.axes {
            [vertical, horizontal] => [Some(vertical), Some(horizontal)],
            _ if channels >= LONG_RUN => [self.axes.first(), None],
            _ => [None, self.axes.first()],
        };
        let as_images = |shape: &[usize]| {
            let len = |own: Option<&AxisResize>| own.map_or(1, |own| shape[own.axis]);
            [images, len(vertical), len(horizontal), channels]
        };
        let (x, shape) = (source.reshape(as_images(source.shape()))?, as_images(target.shape()));
        let table = |own: Option<_>| own.map_or_else(|| Taps::identity(launch, 1), taps);
        let resampler = Resampler { vertical: &table(vertical)?, horizontal: &table(horizontal)? };
        match self.selects {
            true => resampler.select(launch, &x, &mut target.reshape(shape)?),
            false => resampler.interpolate(launch, &x, &mut target.reshape(shape)?),
        }
    }
}
