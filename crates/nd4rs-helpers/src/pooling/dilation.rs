//! Greyscale dilation: max pooling with a weight added at each tap.

use nd4rs_array::{ArrayError, DType, Element, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill};

use super::parts::{Grain, for_each_part};
use super::patches::{Patch, gather, gather_volumes, scatter, volumes};
use super::real::{Real, with_real};
use crate::Result;
use crate::reshaped::Reshaped;
use crate::window::{Geometry, Padding, Window};

/// A dilation of images whose channels come last.
#[derive(Clone, Copy, Debug)]
pub struct Dilation {
    /// Whether to pad so that an axis gives `ceil(length / stride)` outputs.
    pub same: bool,
    /// From one tap to the next, along each axis of the images.
    pub rates: [usize; 4],
    /// From one window to the next, along each axis of the images.
    pub strides: [usize; 4],
}

impl Dilation {
    /// Checks the operands, and slides `weights` over `x`.
    pub fn geometry(self, x: SpecRef, weights: SpecRef) -> Result<Geometry> {
        let &[height, width, channels] = weights.shape() else {
            return Err(ArrayError::Shape(format!(
                "weights must be [height, width, channels], but is {weights}"
            )));
        };
        let window = Window {
            kernel: [height, width],
            stride: [self.strides[1], self.strides[2]],
            padding: if self.same { Padding::Same } else { Padding::NONE },
            dilation: [self.rates[1], self.rates[2]],
            ..Window::point(true)
        };
        let geometry = window.over("x", x)?;
        require_shape!(
            channels == geometry.channels,
            "weights must have the {} channels of x, but is {weights}",
            geometry.channels
        );
        Ok(geometry)
    }

    /// Dilates `x`.
    pub fn forward(
        self,
        launch: &LaunchContext,
        x: &View,
        weights: &View,
        z: &mut ViewMut,
    ) -> Result {
        let geometry = self.geometry(x.spec(), weights.spec())?;
        let [_, height, width] = geometry.axes.map(|axis| axis.kernel);
        with_real!([x.dtype(), weights.dtype()], T => {
            let weights = Reshaped::contiguous(launch, &weights.permute([2, 0, 1])?, T::DTYPE)?;
            let weights = weights.view().as_slice::<T>()?;
            for_each_part(&geometry, Grain::Channel, &mut |part| {
                let x = volumes(launch, &part.geometry, &part.of(x)?, T::DTYPE)?;
                let x = x.view().as_slice::<T>()?;
                gather(launch, &part.geometry, &mut part.of_mut(z)?, |patch| {
                    let x = &x[patch.start..];
                    let weights = &weights[part.channel_of(patch.volume) * height * width..];
                    let mut largest = T::NEG_INFINITY;
                    patch.for_each_tap(|at, [_, row, column]| {
                        largest = largest.larger(x[at] + weights[row * width + column]);
                    });
                    largest
                })
            })
        })
    }

    /// Gives each `g` to the point and the weight of the first tap that is its window's largest.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        x: &View,
        weights: &View,
        g: &View,
        dx: &mut ViewMut,
        dweights: &mut ViewMut,
    ) -> Result {
        let geometry = &self.geometry(x.spec(), weights.spec())?;
        if x.is_empty() || g.is_empty() {
            return fill(launch, dx, 0).and(fill(launch, dweights, 0));
        }
        let [_, height, width] = geometry.axes.map(|axis| axis.kernel);
        let by_channel = Reshaped::contiguous(launch, &weights.permute([2, 0, 1])?, DType::F64)?;
        let (images, upstream) =
            (volumes(launch, geometry, x, DType::F64)?, volumes(launch, geometry, g, DType::F64)?);
        let (x, weights) = (images.view().as_slice::<f64>()?, by_channel.view().as_slice::<f64>()?);
        // Its offset in the volume, and that of its weight.
        let winner = |patch: &Patch| {
            let (first_weight, mut best) =
                (patch.volume % geometry.channels * height * width, None::<(f64, _)>);
            patch.for_each_tap(|at, [_, row, column]| {
                let weight = first_weight + row * width + column;
                let value = x[patch.start + at] + weights[weight];
                if best.is_none_or(|(largest, _)| {
                    !largest.is_nan() && (value > largest || value.is_nan())
                }) {
                    best = Some((value, (at, weight)));
                }
            });
            best.map(|(_, place)| place)
        };

        let (mut winners, mut sums) = (
            launch.scratch(DType::U64, [g.len()])?,
            launch.scratch(DType::F64, by_channel.view().shape())?,
        );
        let (winners, totals) =
            (winners.view_mut().into_slice::<u64>()?, sums.view_mut().into_slice::<f64>()?);
        gather_volumes(launch, geometry, winners, |patch| {
            winner(patch).map_or(u64::MAX, |(_, weight)| weight as u64)
        });
        totals.fill(0.0);
        for (&weight, g) in winners.iter().zip(upstream.view().as_slice::<f64>()?) {
            totals.get_mut(weight as usize).into_iter().for_each(|total| *total += g);
        }
        scatter(launch, geometry, g, dx, |patch, g: f64, dx| {
            winner(patch).into_iter().for_each(|(at, _)| dx[at] += g)
        })?;
        copy(launch, &sums.view().permute([1, 2, 0])?, dweights)
    }
}
