//! im2col and col2im: images unrolled into the taps of each window, and summed back.

use std::ops::Range;

use nd4rs_array::{ArrayError, InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill, formula, work_type, zip};

use crate::Result;
use crate::reshaped::ReshapedMut;
use crate::window::{Window, WindowAxis};

/// Relates images `[batch, channels, height, width]` to their columns
/// `[batch, channels, kernel height, kernel width, output height, output width]`.
#[derive(Clone, Copy, Debug)]
pub struct Columns {
    leading: [usize; 2],
    axes: [WindowAxis; 2],
}

/// One tap along one axis, with the outputs for which it lies in the image.
struct Tap {
    index: usize,
    outputs: Range<usize>,
    /// From the first of its positions to just after the last.
    positions: Range<usize>,
    stride: isize,
}

/// The points that a tap reaches, of a `View` or a `ViewMut` of the images.
macro_rules! in_image {
    ($images:expr, $taps:ident) => {{
        let [row, column] = $taps;
        let part = $images.slice(2, row.positions.clone())?.slice(3, column.positions.clone())?;
        part.step_by(2, row.stride)?.step_by(3, column.stride)?
    }};
}

/// The same points in the columns, in the same shape.
macro_rules! in_columns {
    ($columns:expr, $taps:ident) => {{
        let [row, column] = $taps;
        let part = $columns
            .slice(2, row.index..row.index + 1)?
            .slice(3, column.index..column.index + 1)?;
        let part = part.slice(4, row.outputs.clone())?.slice(5, column.outputs.clone())?;
        let shape = [0, 1, 4, 5].map(|axis| part.shape()[axis]);
        part.reshape(shape)?
    }};
}

impl Columns {
    /// The columns of `x`. `window` gives the number of windows, and the first starts `before` the image.
    pub fn of_images(x: SpecRef, window: Window<2>, before: [usize; 2]) -> Result<Columns> {
        let geometry = window.over("x", x)?;
        let [_, height, width] = geometry.axes;
        Columns::checked([geometry.batch, geometry.channels], [height, width], before)
    }

    /// The columns `x` of images with the lengths `size`. They need not cover those exactly.
    pub fn given(
        x: SpecRef,
        size: [usize; 2],
        stride: [usize; 2],
        before: [usize; 2],
        dilation: [usize; 2],
    ) -> Result<Columns> {
        let shape = x.shape();
        require_shape!(
            shape.len() == 6,
            "x must be [batch, channels, kernel height, kernel width, output height, output width], but is {x}"
        );
        let kernel = [shape[2], shape[3]];
        Window { kernel, stride, dilation, ..Window::point(false) }.check_sizes()?;
        let axes = [0, 1].map(|axis| WindowAxis {
            input: size[axis],
            output: shape[4 + axis],
            kernel: kernel[axis],
            stride: stride[axis],
            dilation: dilation[axis],
            ..WindowAxis::SINGLE
        });
        Columns::checked([shape[0], shape[1]], axes, before)
    }

    fn checked(
        leading: [usize; 2],
        mut axes: [WindowAxis; 2],
        before: [usize; 2],
    ) -> Result<Columns> {
        for (axis, before) in axes.iter_mut().zip(before) {
            let places = axis.output.saturating_sub(1).saturating_mul(axis.stride);
            let reach = places.saturating_add((axis.kernel - 1).saturating_mul(axis.dilation));
            if reach.max(before).max(axis.input) > WindowAxis::LIMIT {
                return Err(ArrayError::Shape("the padded images are too large".to_owned()));
            }
            axis.before = before as isize;
        }
        Ok(Columns { leading, axes })
    }

    /// The shape of the columns.
    pub fn shape(self) -> Shape {
        let (kernel, outputs) =
            (self.axes.map(|axis| axis.kernel), self.axes.map(|axis| axis.output));
        [self.leading, kernel, outputs].into_iter().flatten().collect()
    }

    /// The shape of the images.
    pub fn image_shape(self) -> Shape {
        self.leading.into_iter().chain(self.axes.map(|axis| axis.input)).collect()
    }

    /// [`image_shape`](Self::image_shape), if `g` is shaped like the columns.
    pub fn gradient_shape(self, g: SpecRef) -> Result<Shape> {
        g.require_shape("g", &self.shape())?;
        Ok(self.image_shape())
    }

    /// Copies `images` to their `columns`, which have `padding` outside them.
    pub fn unroll(
        self,
        launch: &LaunchContext,
        images: &View,
        padding: f64,
        columns: &mut ViewMut,
    ) -> Result {
        if columns.is_empty() {
            return Ok(());
        }
        let is_padded = |axis: &WindowAxis| {
            [0, axis.kernel - 1].iter().any(|&tap| axis.outputs_of(tap).len() < axis.output)
        };
        if self.axes.iter().any(is_padded) {
            fill(launch, columns, padding)?;
        }
        self.for_each_tap(|taps| {
            copy(launch, &in_image!(images, taps), &mut in_columns!(columns.view_mut(), taps))
        })
    }

    /// Sets each point of `images` to the sum of the `columns` that stand for it.
    pub fn sum(self, launch: &LaunchContext, columns: &View, images: &mut ViewMut) -> Result {
        if images.is_empty() || columns.is_empty() {
            return fill(launch, images, 0);
        }
        let mut sums = ReshapedMut::contiguous(launch, images, work_type([columns.dtype()]))?;
        fill(launch, &mut sums.view_mut(), 0)?;
        self.for_each_tap(|taps| {
            let mut points = in_image!(sums.view_mut(), taps);
            let terms = in_columns!(columns, taps);
            zip(launch, InOut::in_place(&mut points), &terms, formula!(|sum, term| sum + term))
        })?;
        sums.finish(launch)
    }

    fn for_each_tap(self, mut visit: impl FnMut([&Tap; 2]) -> Result) -> Result {
        let taps = |axis: WindowAxis| {
            (0..axis.kernel).filter_map(move |index| {
                let outputs = axis.outputs_of(index);
                let [first, last] = [outputs.start, outputs.clone().next_back()?]
                    .map(|output| axis.position(output, index) as usize);
                Some(Tap {
                    index,
                    outputs,
                    positions: first..last + 1,
                    stride: axis.stride as isize,
                })
            })
        };
        taps(self.axes[0])
            .try_for_each(|row| taps(self.axes[1]).try_for_each(|column| visit([&row, &column])))
    }
}
