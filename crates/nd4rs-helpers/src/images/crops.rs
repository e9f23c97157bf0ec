//! Boxes that are cut out of images and resized alike.

use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Resampler, copy, fill, work_type};

use super::{AxisResize, Coordinates, Filter, Resize};
use crate::indices::Indices;
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::views::with_length;
use crate::{Result, bilinear};

/// How crops are made.
#[derive(Clone, Copy, Debug)]
pub struct Crops {
    /// Their height and width.
    pub size: [usize; 2],
    /// How a pixel is made of those of the image.
    pub filter: Filter,
    /// The value outside an image.
    pub outside: f64,
}

impl Crops {
    /// Checks the operands.
    pub fn output_shape(self, x: SpecRef, boxes: SpecRef, box_indices: SpecRef) -> Result<Shape> {
        require_shape!(x.rank() == 4, "x must be [batch, height, width, channels], but is {x}");
        require_shape!(matches!(boxes.shape(), [_, 4]), "boxes must be [boxes, 4], but is {boxes}");
        box_indices.require_shape("box_indices", &boxes.shape()[..1])?;
        let mut shape = self.of_box(x.shape(), [0.0; 4]).output_shape(x)?;
        shape[0] = box_indices.len();
        Ok(shape)
    }

    /// Cuts each of `boxes` out of the image that `box_indices` names for it.
    pub fn cut(
        self,
        launch: &LaunchContext,
        x: &View,
        boxes: &View,
        box_indices: &View,
        z: &mut ViewMut,
    ) -> Result {
        let indices = Indices::new(launch, "box_indices", box_indices)?;
        let indices = indices.below(x.shape()[0], format_args!("the images of {}", x.spec()))?;
        let boxes = Reshaped::contiguous(launch, boxes, DType::F64)?;
        let boxes = boxes.view().as_slice::<f64>()?.as_chunks().0;
        if z.is_empty() {
            return Ok(());
        }
        // The images are converted once, and not for each of their boxes.
        let input_type = match self.filter {
            Filter::Nearest(_) => x.dtype(),
            Filter::Weighted { .. } => Resampler::input_type(x.dtype(), z.dtype()),
        };
        let x = Reshaped::contiguous(launch, x, input_type)?;
        let (x, dtype) = (x.view(), z.dtype());
        let mut crops = ReshapedMut::contiguous(launch, z, dtype)?;
        for (at, (&corners, &image)) in boxes.iter().zip(indices).enumerate() {
            let image = x.slice(0, image as usize..image as usize + 1)?;
            let mut crop = crops.view_mut().slice(0, at..at + 1)?;
            self.of_box(x.shape(), corners).forward(launch, &image, &mut crop)?;
        }
        crops.finish(launch)
    }

    /// Adds the `g` of each crop to the pixels that it is made of.
    pub fn gradient(
        self,
        launch: &LaunchContext,
        boxes: &View,
        box_indices: &View,
        g: &View,
        dx: &mut ViewMut,
    ) -> Result {
        let indices = Indices::new(launch, "box_indices", box_indices)?;
        let indices = indices.below(dx.shape()[0], format_args!("the images of {}", dx.spec()))?;
        let boxes = Reshaped::contiguous(launch, boxes, DType::F64)?;
        let boxes = boxes.view().as_slice::<f64>()?.as_chunks().0;
        if g.is_empty() {
            return fill(launch, dx, 0);
        }
        let dtype = work_type([g.dtype(), dx.dtype()]);
        let (mut sums, mut term) = (
            launch.scratch(dtype, dx.shape())?,
            launch.scratch(dtype, with_length(dx.shape(), 0, 1))?,
        );
        fill(launch, &mut sums.view_mut(), 0)?;
        for (at, (&corners, &image)) in boxes.iter().zip(indices).enumerate() {
            self.of_box(dx.shape(), corners).gradient(
                launch,
                &g.slice(0, at..at + 1)?,
                &mut term.view_mut(),
            )?;
            let mut sum = sums.view_mut().slice(0, image as usize..image as usize + 1)?;
            bilinear::add(launch, 1.0, &term.view(), &mut sum)?;
        }
        copy(launch, &sums.view(), dx)
    }

    fn of_box(self, images: &[usize], [top, left, bottom, right]: [f64; 4]) -> Resize {
        let along = |axis: usize, ends| {
            let len = self.size[axis - 1];
            let coordinates = Coordinates::crop(images[axis], len, ends);
            AxisResize { axis, len, coordinates, filter: self.filter }
        };
        Resize {
            axes: [along(1, [top, bottom]), along(2, [left, right])].into_iter().collect(),
            outside: self.outside,
        }
    }
}
