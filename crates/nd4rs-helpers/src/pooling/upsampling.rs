//! Repeats each point of an image.

use nd4rs_array::{ArrayError, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::copy;

use super::average::{grain_of_sums, sum_windows};
use super::parts::for_each_part;
use crate::Result;
use crate::window::Window;

const SHORT_RUN: usize = 8;

/// Nearest-neighbour upsampling of `N` spatial axes by whole factors.
#[derive(Clone, Copy, Debug)]
pub struct Upsampling<const N: usize> {
    /// How often a point is repeated along each axis.
    pub factor: [usize; N],
    /// Whether the channels precede the spatial axes.
    pub channels_first: bool,
}

impl<const N: usize> Upsampling<N> {
    /// The upsampling that takes the shape of `x` to that of `g`. `arguments` has the factors, or the
    /// layout as libnd4j's gradient takes it, or both as the forward op does, or neither.
    pub fn between(
        x: SpecRef,
        g: SpecRef,
        arguments: &[usize],
        channels_first: bool,
    ) -> Result<Self> {
        let (given, layout) = arguments.split_at(if arguments.len() < N { 0 } else { N });
        let channels_first = match layout {
            [] | [0] => channels_first,
            [1] => true,
            _ => {
                return Err(ArrayError::Value(format!(
                    "factor must be {N} factors, or 0 or 1 for the layout, or both, but is {arguments:?}"
                )));
            }
        };
        let mut upsampling = Upsampling { factor: [1; N], channels_first };
        upsampling.output_shape(x)?;
        let first = upsampling.first_axis();
        upsampling.factor = given.try_into().unwrap_or_else(|_| {
            let ratio = |axis: usize| g.shape().get(axis)?.checked_div(x.shape()[axis]);
            std::array::from_fn(|axis| ratio(first + axis).unwrap_or(1).max(1))
        });
        g.require_shape("g", &upsampling.output_shape(x)?)?;
        Ok(upsampling)
    }

    /// Checks `x` and the factors.
    pub fn output_shape(self, x: SpecRef) -> Result<Shape> {
        let factor = self.factor;
        require_shape!(
            x.rank() == N + 2,
            "x must have a batch, channels and {N} spatial axes, but is {x}"
        );
        if factor.contains(&0) {
            return Err(ArrayError::Value(format!("factor must be at least 1, but is {factor:?}")));
        }
        let mut shape = Shape::from(x.shape());
        for (length, times) in shape[self.first_axis()..].iter_mut().zip(factor) {
            *length = length.checked_mul(times).ok_or_else(|| {
                ArrayError::Shape(format!("{x} is too large to upsample by {factor:?}"))
            })?;
        }
        Ok(shape)
    }

    /// Upsamples `x`.
    pub fn forward(self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        if z.is_empty() {
            return Ok(());
        }
        let across = self.factor[N - 1];
        if !self.channels_first || !(2..=SHORT_RUN).contains(&across) {
            return self.broadcast(launch, x, z);
        }
        // A broadcast along the last axis would copy runs of only a few values.
        let mut shape = Shape::from(x.shape());
        shape[N + 1] *= across;
        let mut wide = launch.scratch(x.dtype(), &shape)?;
        for repeat in 0..across {
            let columns = wide.view_mut().slice(N + 1, repeat..shape[N + 1])?;
            copy(launch, x, &mut columns.step_by(N + 1, across as isize)?)?;
        }
        let mut others = self;
        others.factor[N - 1] = 1;
        others.broadcast(launch, &wide.view(), z)
    }

    /// Sums `g` over the repeats of each point, which is a pooling.
    pub fn gradient(self, launch: &LaunchContext, g: &View, dx: &mut ViewMut) -> Result {
        if dx.is_empty() {
            return Ok(());
        }
        let window = Window {
            kernel: self.factor,
            stride: self.factor,
            ..Window::point(!self.channels_first)
        };
        for_each_part(&window.over("g", g.spec())?, grain_of_sums(g, dx), &mut |part| {
            sum_windows(launch, &part.geometry, &part.of(g)?, &mut part.of_mut(dx)?)?
                .1
                .finish(launch)
        })
    }

    fn first_axis(self) -> usize {
        1 + usize::from(self.channels_first)
    }

    /// Gives `z` an axis for the repeats after each spatial one, and broadcasts `x` along those.
    fn broadcast(self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        let factor =
            |axis: usize| *self.factor.get(axis.wrapping_sub(self.first_axis())).unwrap_or(&1);
        let axes =
            x.shape().iter().enumerate().flat_map(|(axis, &len)| [[len, len], [1, factor(axis)]]);
        // A view allocates from rank 7 on.
        let axes = axes.filter(|&[_, repeated]| repeated > 1);
        let [once, repeated] =
            [0, 1].map(|which| axes.clone().map(|lengths| lengths[which]).collect::<Shape>());
        copy(launch, &x.reshape(once)?, &mut z.view_mut().reshape(repeated)?)
    }
}
