//! Draws the outlines of boxes on images.

use nd4rs_array::{DType, InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, mutable_copy};

use crate::Result;
use crate::reshaped::Reshaped;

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
        let boxes = boxes.view().as_slice::<f64>()?.as_chunks::<4>().0;
        let mut images = mutable_copy(launch, x_z)?;
        if images.is_empty() {
            return Ok(());
        }
        let [height, width, channels] = [1, 2, 3].map(|axis| images.shape()[axis]);
        let colors = match self.colors.filter(|colors| !colors.is_empty()) {
            Some(colors) => colors.slice(1, 0..channels)?,
            None if channels == 1 => View::from_slice(&[1.0_f32], [1, 1])?,
            None => View::from_slice(PALETTE.as_flattened(), [10, 4])?.slice(1, 0..channels)?,
        };
        // 0.7 of 10 pixels is 7 only where the product is rounded as the 0.7 was.
        let is_double = self.boxes.dtype() == DType::F64;
        let pixel = |share: f64, len: usize| {
            let exact = share * (len - 1) as f64;
            (if is_double { exact } else { f64::from(exact as f32) }).trunc()
        };
        let count = self.boxes.shape()[1];
        for (at, &[top, left, bottom, right]) in boxes.iter().enumerate() {
            let sides = [
                [top, bottom].map(|share| pixel(share, height)),
                [left, right].map(|share| pixel(share, width)),
            ];
            let color = colors.index_axis(0, at % count % colors.shape()[0])?;
            outline(launch, sides, &color, images.view_mut().index_axis(0, at / count)?)?;
        }
        Ok(())
    }
}

/// Draws the parts of a rectangle that lie in `image`. `sides` has its first and last row and column.
fn outline(
    launch: &LaunchContext,
    sides: [[f64; 2]; 2],
    color: &View,
    mut image: ViewMut,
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
            copy(launch, color, &mut line?)?;
        }
    }
    Ok(())
}
