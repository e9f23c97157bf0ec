//! Images sampled at the points of a grid.

use nd4rs_array::{Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{GridSampler, Interpolant, Outside, fill};

use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

/// The inputs of [`GridSample`], their specs or their gradients.
#[derive(Clone, Copy, Debug)]
pub struct GridOperands<T> {
    /// The images: `[batch, channels, spatial axes…]`.
    pub x: T,
    /// The points: `[batch, spatial axes…, coordinates]`.
    pub grid: T,
}

/// How images are sampled.
#[derive(Clone, Copy, Debug)]
pub struct GridSample {
    /// How a value is found between pixels.
    pub interpolant: Interpolant,
    /// What lies outside an image.
    pub outside: Outside,
    /// Whether −1 and 1 are the centres of the outermost pixels, and not their outer edges.
    pub align_corners: bool,
}

impl GridOperands<SpecRef<'_>> {
    /// Checks the operands.
    pub fn output_shape(self) -> Result<Shape> {
        let GridOperands { x, grid } = self;
        let axes = x.rank().saturating_sub(2);
        require_shape!(
            (1..=GridSampler::MAX_AXES).contains(&axes),
            "x must have a batch, channels and 1 to {} spatial axes, but is {x}",
            GridSampler::MAX_AXES
        );
        require_shape!(!x.shape()[2..].contains(&0), "x must have pixels to sample, but is {x}");
        let batch = x.shape()[0];
        require_shape!(
            grid.rank() == x.rank() && grid.shape()[0] == batch && grid.shape()[axes + 1] == axes,
            "grid must be [{batch}, {axes} spatial axes, {axes}] for x {x}, but is {grid}"
        );
        Ok(x.shape()[..2].iter().chain(&grid.shape()[1..=axes]).copied().collect())
    }
}

impl GridSample {
    /// Writes the value of each channel at each point.
    pub fn forward(
        self,
        launch: &LaunchContext,
        GridOperands { x, grid }: GridOperands<&View>,
        z: &mut ViewMut,
    ) -> Result {
        if z.is_empty() {
            return Ok(());
        }
        let images = Reshaped::new(launch, x, &as_planes(x.shape()))?;
        let points = Reshaped::new(launch, grid, &as_points(grid.shape()))?;
        let shape = as_planes(z.shape());
        let mut z = ReshapedMut::new(launch, z, &shape)?;
        self.on(x).forward(launch, &images.view(), &points.view(), &mut z.view_mut())?;
        z.finish(launch)
    }

    /// Writes those of the `gradients` that are wanted.
    pub fn backward(
        self,
        launch: &LaunchContext,
        GridOperands { x, grid }: GridOperands<&View>,
        g: &View,
        gradients: GridOperands<Option<&mut ViewMut>>,
    ) -> Result {
        let GridOperands { x: dx, grid: dgrid } = gradients;
        if g.is_empty() {
            dx.map_or(Ok(()), |dx| fill(launch, dx, 0))?;
            return dgrid.map_or(Ok(()), |dgrid| fill(launch, dgrid, 0));
        }
        let (sampler, planes, list) = (self.on(x), as_planes(x.shape()), as_points(grid.shape()));
        let work = sampler.work_type([x, grid, g].map(View::dtype));
        let (x, grid) = (Reshaped::new(launch, x, &planes)?, Reshaped::new(launch, grid, &list)?);
        let g = Reshaped::new(launch, g, &as_planes(g.shape()))?;
        let mut dx = dx.map(|dx| ReshapedMut::new(launch, dx, &planes)).transpose()?;
        let mut dgrid =
            dgrid.map(|dgrid| ReshapedMut::contiguous(launch, dgrid, work)).transpose()?;
        sampler.backward(
            launch,
            [&x.view(), &grid.view(), &g.view()],
            dx.as_mut().map(ReshapedMut::view_mut).as_mut(),
            dgrid.as_mut().map(|dgrid| dgrid.view_mut().reshape(list)).transpose()?.as_mut(),
        )?;
        dx.map_or(Ok(()), |dx| dx.finish(launch))?;
        dgrid.map_or(Ok(()), |dgrid| dgrid.finish(launch))
    }

    fn on<'a>(self, x: &'a View) -> GridSampler<'a> {
        let GridSample { interpolant, outside, align_corners } = self;
        GridSampler { lengths: &x.shape()[2..], interpolant, outside, align_corners }
    }
}

/// `[batch, channels, pixels]`.
fn as_planes(images: &[usize]) -> [usize; 3] {
    [images[0], images[1], images[2..].iter().product()]
}

/// `[batch, points, coordinates]`.
fn as_points(grid: &[usize]) -> [usize; 3] {
    let last = grid.len() - 1;
    [grid[0], grid[1..last].iter().product(), grid[last]]
}
