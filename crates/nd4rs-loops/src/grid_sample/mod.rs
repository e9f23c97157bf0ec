//! Samples images at points that a grid gives.
//!
//! A task packs a few channels of an image so that those of a pixel lie together. A tap is then
//! one vector, and the taps are worked out once for all of them.

mod group;
mod stencil;
mod worker;

use group::{FEW, MANY};
use nd4rs_array::{DType, RawView, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use stencil::{Counter, MAX_AXES};
use worker::{Job, Pass};

use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::strided::StridedArray;
use crate::{Result, formula_type};

/// How a value is found between pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interpolant {
    /// The nearest pixel, and the even one of two.
    Nearest,
    /// From 2 pixels along each axis.
    Linear,
    /// From 4 pixels along each axis, by cubic convolution with the coefficient −0.75.
    Cubic,
}

impl Interpolant {
    /// Along one axis.
    #[inline(always)]
    fn taps(self) -> usize {
        match self {
            Interpolant::Nearest => 1,
            Interpolant::Linear => 2,
            Interpolant::Cubic => 4,
        }
    }
}

/// What lies outside an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outside {
    /// Zeros.
    Zeros,
    /// The nearest pixel.
    Border,
    /// The image, mirrored at −1 and 1 again and again.
    Reflection,
}

/// Samples `x`, which is `[images, channels, pixels]`, at a `grid` of `[images, points, axes]`.
///
/// The result is `[images, channels, points]`. No array may be empty.
#[derive(Clone, Copy, Debug)]
pub struct GridSampler<'a> {
    /// The spatial axes that the pixels make up.
    pub lengths: &'a [usize],
    /// How a value is found between pixels.
    pub interpolant: Interpolant,
    /// What lies outside an image.
    pub outside: Outside,
    /// Whether −1 and 1 are the centres of the outermost pixels, and not their outer edges.
    pub align_corners: bool,
}

impl GridSampler<'_> {
    /// The most spatial axes.
    pub const MAX_AXES: usize = MAX_AXES;

    /// The type that operands of these types are computed in.
    pub fn work_type(self, dtypes: [DType; 3]) -> DType {
        if self.pixels() as f64 > f32::ORIGIN { DType::F64 } else { formula_type(dtypes) }
    }

    /// Writes the value at each point.
    pub fn forward(self, launch: &LaunchContext, x: &View, grid: &View, z: &mut ViewMut) -> Result {
        self.run(launch, [x.raw(), grid.raw(), z.raw()], [Some((Pass::Values, z.raw())), None])
    }

    /// Writes the gradients that are wanted. `dgrid` is contiguous, and of the
    /// [`work_type`](Self::work_type) of `x`, `grid` and `g`.
    pub fn backward(
        self,
        launch: &LaunchContext,
        [x, grid, g]: [&View; 3],
        dx: Option<&mut ViewMut>,
        dgrid: Option<&mut ViewMut>,
    ) -> Result {
        if let Some(dx) = &dx {
            dx.spec().require_shape("dx", x.shape())?;
        }
        if let Some(dgrid) = &dgrid {
            dgrid.spec().require_shape("dgrid", grid.shape())?;
            dgrid.spec().require_type("dgrid", self.work_type([x, grid, g].map(View::dtype)))?;
            require_shape!(dgrid.layout().is_contiguous(), "dgrid must be contiguous");
        }
        let passes = [
            dx.as_ref().map(|dx| (Pass::InputGradient, dx.raw())),
            dgrid.as_ref().map(|dgrid| (Pass::GridGradient, dgrid.raw())),
        ];
        self.run(launch, [x, grid, g].map(View::raw), passes)
    }

    /// `sampled` is the result or its gradient. Each pass comes with its output, which the caller
    /// has borrowed exclusively.
    fn run(
        self,
        launch: &LaunchContext,
        [x, grid, sampled]: [RawView; 3],
        passes: [Option<(Pass, RawView)>; 2],
    ) -> Result {
        let [images, channels, points] = self.check([x, grid, sampled])?;
        let work = self.work_type([x, grid, sampled].map(|array| array.dtype));
        let lanes = if channels > 2 * FEW { MANY } else { FEW };
        let groups = channels.div_ceil(lanes);
        let cost = sampled.layout.len().saturating_mul(self.taps());
        let room = self.pixels().saturating_mul(lanes);
        let affordable = launch.memory_left() / work.size() / room;
        let workers = workers_for(launch, cost, VALUES_PER_THREAD).min(affordable.max(1));
        let mut scratch = launch.scratch(work, [workers, room])?;
        let scratch = scratch.view_mut();

        // SAFETY: these are only read, and not while a pass writes `sampled` as its output.
        let [x, grid, sampled] =
            [x, grid, sampled].map(|array| unsafe { StridedArray::new(array, false) });
        for (pass, output) in passes.into_iter().flatten() {
            // SAFETY: a task has its own part of the output, and its worker's row of the scratch.
            let [output, scratch] =
                [output, scratch.raw()].map(|array| unsafe { StridedArray::new(array, true) });
            // Sums over the channels or over the points stay within one task. The points are cut
            // only for workers that would be idle, since each part packs the image again.
            let channel_parts = if pass == Pass::GridGradient { 1 } else { groups };
            let point_parts = match pass {
                Pass::InputGradient => 1,
                _ => workers.div_ceil(images * channel_parts),
            };
            let job = Job { launch, sampler: self, pass, x, grid, sampled, output };
            let tasks = images * channel_parts * point_parts;
            for_each_task(launch, workers, tasks, &|worker, task| {
                let (rest, part) = (task / point_parts, task % point_parts);
                let (image, group) = (rest / channel_parts, rest % channel_parts);
                let share = points.div_ceil(point_parts);
                let points = part * share..points.min((part + 1) * share);
                let channels = match pass {
                    Pass::GridGradient => 0..channels,
                    _ => group * lanes..channels.min((group + 1) * lanes),
                };
                let run = match (work, lanes) {
                    (DType::F32, FEW) => Job::run::<f32, FEW>,
                    (DType::F32, _) => Job::run::<f32, MANY>,
                    (_, FEW) => Job::run::<f64, FEW>,
                    _ => Job::run::<f64, MANY>,
                };
                // SAFETY: this is the worker's row, which is of the type that `run` has.
                unsafe {
                    run(&job, image, channels, points, scratch.as_rows(room).from(worker, 0))
                };
            });
        }
        Ok(())
    }

    /// Gives the numbers of images, channels and points.
    fn check(self, [x, grid, sampled]: [RawView; 3]) -> Result<[usize; 3]> {
        let (axes, sizes) = (self.lengths.len(), sampled.layout.shape().try_into());
        let sizes @ [images, channels, points] = sizes.unwrap_or([0; 3]);
        require_shape!(
            (1..=MAX_AXES).contains(&axes)
                && !(x.layout.is_empty() || grid.layout.is_empty())
                && x.layout.shape() == [images, channels, self.pixels()]
                && grid.layout.shape() == [images, points, axes],
            "the images, the grid and the result do not fit each other"
        );
        Ok(sizes)
    }

    fn pixels(self) -> usize {
        self.lengths.iter().fold(1, |pixels, &len| pixels.saturating_mul(len))
    }

    /// Of one point.
    fn taps(self) -> usize {
        self.interpolant.taps().pow(self.lengths.len() as u32)
    }
}
