//! Draws the outlines of boxes on images.

use nd4rs_array::{DType, InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, copy, fill, fold, mutable_copy};

use crate::reshaped::Reshaped;
use crate::{Result, bilinear};

/// Yellow, blue, red, lime, purple, olive, maroon, navy, aqua and fuchsia, all opaque.
const PALETTE: [[f32; 4]; 10] = [
    [1.0, 1.0, 0.0, 1.0],
    [0.0, 0.0, 1.0, 1.0],
    [1.0, 0.0, 0.0, 1.0],
    [0.0, 1.0, 0.0, 1.0],
    [0.5, 0.0, 0.5, 1.0],
    [0.5, 0.5, 0.0, 1.0],
    [0.5, 0.0, 0.0, 1.0],
    [0.0, 0.0, 0.5, 1.0],
    [0.0, 1.0, 1.0, 1.0],
    [1.0, 0.0, 1.0, 1.0],
];

/// What is drawn, as views or specs.
#[derive(Clone, Copy, Debug)]
pub struct Outlines<T> {
    /// `[batch, boxes, 4]`: the top, the left, the bottom and the right, from 0 to 1.
    pub boxes: T,
    /// `[colours, channels]`, which the boxes of an image take in turn.
    pub colors: Option<T>,
}

impl Outlines<SpecRef<'_>> {
    /// Checks them against the images `x`.
    pub fn output_shape(self, x: SpecRef) -> Result<Shape> {
        let Outlines { boxes, colors } = self;
        require_shape!(x.rank() == 4, "x must be [batch, height, width, channels], but is {x}");
        let (batch, channels) = (x.shape()[0], x.shape()[3]);
        require_shape!(
            matches!(*boxes.shape(), [images, _, 4] if images == batch),
            "boxes must be [{batch}, boxes, 4], but is {boxes}"
        );
        if let Some(colors) = colors {
            require_shape!(
                matches!(*colors.shape(), [_, own] if own >= channels),
                "colors must be [colours, at least {channels} channels], but is {colors}"
            );
        }
        require_shape!(
            channels <= 4 || colors.is_some_and(|colors| !colors.is_empty()),
            "x must have 4 channels at most where there are no colors, but is {x}"
        );
        Ok(x.shape().into())
    }
}

impl Outlines<&View<'_>> {
    /// Copies the images, and draws on them.
    pub fn draw(self, launch: &LaunchContext, x_z: InOut) -> Result {
        let boxes = Reshaped::contiguous(launch, self.boxes, DType::F64)?;
        let mut images = mutable_copy(launch, x_z)?;
        if images.is_empty() {
            return Ok(());
        }
        let channels = images.shape()[3];
        let colors = match self.colors.filter(|colors| !colors.is_empty()) {
            Some(colors) => colors.slice(1, 0..channels)?,
            None if channels == 1 => View::from_slice(&[1.0_f32], [1, 1])?,
            None => View::from_slice(PALETTE.as_flattened(), [10, 4])?.slice(1, 0..channels)?,
        };
        for (image, number, sides) in self.rectangles(&boxes, images.shape())? {
            let color = colors.index_axis(0, number % colors.shape()[0])?;
            for_each_side(sides, images.view_mut().index_axis(0, image)?, &mut |side| {
                copy(launch, &color, side)
            })?;
        }
        Ok(())
    }

    /// Moves the `g` of each pixel that is drawn on to the colour that it is given last.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        g_dx: InOut,
        dcolors: Option<&mut ViewMut>,
    ) -> Result {
        let boxes = Reshaped::contiguous(launch, self.boxes, DType::F64)?;
        let [colors, channels] =
            dcolors.as_ref().map_or([0; 2], |dcolors| [dcolors.shape()[0], dcolors.shape()[1]]);
        let (mut sums, mut term) = (
            launch.scratch(DType::F64, [colors, channels])?,
            launch.scratch(DType::F64, [channels * colors.min(1)])?,
        );
        fill(launch, &mut sums.view_mut(), 0)?;
        let mut images = mutable_copy(launch, g_dx)?;
        if !images.is_empty() {
            let used = 0..images.shape()[3];
            for (image, number, sides) in self.rectangles(&boxes, images.shape())?.rev() {
                for_each_side(sides, images.view_mut().index_axis(0, image)?, &mut |side| {
                    if colors > 0 {
                        let mut term = term.view_mut().slice(0, used.clone())?;
                        let mut sum = sums
                            .view_mut()
                            .index_axis(0, number % colors)?
                            .slice(0, used.clone())?;
                        fold(launch, Fold::Sum, &side.view(), &mut term)?;
                        bilinear::add(launch, 1.0, &term.view(), &mut sum)?;
                    }
                    fill(launch, side, 0)
                })?;
            }
        }
        dcolors.map_or(Ok(()), |dcolors| copy(launch, &sums.view(), dcolors))
    }

    /// For each box its image, its number there, and its sides.
    fn rectangles<'b>(
        self,
        boxes: &'b Reshaped,
        images: &[usize],
    ) -> Result<impl DoubleEndedIterator<Item = (usize, usize, Sides)> + use<'b>> {
        let (count, height, width) = (self.boxes.shape()[1], images[1], images[2]);
        // 0.7 of 10 pixels is 7 only where the product is rounded as the 0.7 was.
        let is_double = self.boxes.dtype() == DType::F64;
        let pixel = move |share: f64, len: usize| {
            let exact = share * (len - 1) as f64;
            (if is_double { exact } else { f64::from(exact as f32) }).trunc()
        };
        let boxes = boxes.view().as_slice::<f64>()?.as_chunks::<4>().0;
        Ok(boxes.iter().enumerate().map(move |(at, &[top, left, bottom, right])| {
            let rows = [top, bottom].map(|share| pixel(share, height));
            (at / count, at % count, [rows, [left, right].map(|share| pixel(share, width))])
        }))
    }
}

/// The first and the last row of a rectangle, and its first and last column.
type Sides = [[f64; 2]; 2];

/// Visits what lies in `image` of each side of a rectangle, as `[pixels, channels]`.
fn for_each_side(
    sides: Sides,
    mut image: ViewMut,
    visit: &mut dyn FnMut(&mut ViewMut) -> Result,
) -> Result {
    if !sides.iter().all(|[first, last]| first <= last) {
        return Ok(());
    }
    for (axis, along) in [(0, 1), (1, 0)] {
        let [first, last] = sides[along];
        let [start, end] = [first, last + 1.0].map(|at| (at as usize).min(image.shape()[along]));
        let lines = 0.0..image.shape()[axis] as f64;
        for &line in sides[axis].iter().filter(|line| lines.contains(line)) {
            let line = image.view_mut().slice(along, start..end)?.index_axis(axis, line as usize);
            visit(&mut line?)?;
        }
    }
    Ok(())
}
