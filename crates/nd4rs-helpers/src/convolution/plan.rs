//! A layer whose operands are checked, in the terms of the loops.

use nd4rs_array::{Shape, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Connections, Convolution, Filters, Fold, PostOps, Structure, fold};

use super::operands::Operands;
use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::window::{Geometry, with_three_axes};

pub(super) struct Plan {
    pub(super) is_transposed: bool,
    pub(super) connections: Connections,
    pub(super) groups: usize,
    /// For a transposed layer, that of the layer whose gradient it is.
    pub(super) geometry: Geometry,
    /// Those of the result.
    pub(super) channels: usize,
    /// Where the weights have their outputs, their inputs and each axis of the kernel.
    pub(super) weight_axes: Shape,
}

impl Plan {
    pub(super) fn output_shape(&self) -> Shape {
        match self.is_transposed {
            true => self.geometry.input_shape(self.channels),
            false => self.geometry.output_shape(self.channels),
        }
    }

    pub(super) fn images<'a>(&self, images: &View<'a>) -> Result<View<'a>> {
        self.geometry.volumes(images)
    }

    pub(super) fn images_mut<'a>(&self, images: &'a mut ViewMut) -> Result<ViewMut<'a>> {
        self.geometry.volumes_mut(images.view_mut())
    }

    pub(super) fn weights<'a>(&self, w: &View<'a>) -> Result<View<'a>> {
        let ordered = w.permute(&self.weight_axes)?;
        let volumes = ordered.reshape(with_three_axes(ordered.shape()))?;
        Ok(match w.hint::<Filters>() {
            Some(filters) => volumes.with_hint(filters),
            None => volumes,
        })
    }

    pub(super) fn weights_mut<'a>(&self, w: &'a mut ViewMut) -> Result<ViewMut<'a>> {
        let w = w.view_mut().permute(&self.weight_axes)?;
        let shape = with_three_axes(w.shape());
        w.reshape(shape)
    }

    fn structure(&self) -> Structure {
        Structure { axes: self.geometry.axes, connections: self.connections, groups: self.groups }
    }

    /// Takes the operands as the caller has them.
    pub(super) fn forward(
        &self,
        launch: &LaunchContext,
        operands: Operands<&View>,
        z: &mut ViewMut,
    ) -> Result {
        self.forward_then(launch, operands, PostOps::NONE, z)
    }

    /// The same, with `post_ops` applied to the result.
    pub(super) fn forward_then(
        &self,
        launch: &LaunchContext,
        Operands { x, w, bias }: Operands<&View>,
        post_ops: PostOps,
        z: &mut ViewMut,
    ) -> Result {
        let residual = post_ops.residual.map(|all| self.images(&all.broadcast(z.shape())?));
        let residual = residual.transpose()?;
        let post_ops = PostOps { residual: residual.as_ref(), ..post_ops };
        let bias = bias.map(|bias| Reshaped::new(launch, bias, &[self.channels])).transpose()?;
        let bias = bias.as_ref().map(Reshaped::view);
        let (x, w, mut z) = (self.images(x)?, self.weights(w)?, self.images_mut(z)?);
        let (structure, bias) = (self.structure(), bias.as_ref());
        if self.is_transposed {
            Convolution::image_gradient(launch, structure, &x, &w, bias, &mut z)?.run();
            return post_ops.apply(launch, &mut z);
        }
        Convolution::run_fused(launch, structure, &x, &w, bias, post_ops, &mut z)
    }

    /// Takes [`images`](Self::images) and [`weights`](Self::weights).
    pub(super) fn input_gradient<'a>(
        &self,
        launch: &'a LaunchContext,
        w: &'a View,
        g: &'a View,
        dx: &'a mut ViewMut,
    ) -> Result<Convolution<'a>> {
        let prepare =
            if self.is_transposed { Convolution::forward } else { Convolution::image_gradient };
        prepare(launch, self.structure(), g, w, None, dx)
    }

    /// Takes [`images`](Self::images) and [`weights`](Self::weights).
    pub(super) fn weight_gradient<'a>(
        &self,
        launch: &'a LaunchContext,
        x: &'a View,
        g: &'a View,
        dw: &'a mut ViewMut,
    ) -> Result<Convolution<'a>> {
        let (x, g) = if self.is_transposed { (g, x) } else { (x, g) };
        Convolution::weight_gradient(launch, self.structure(), x, g, dw)
    }
}

/// The gradient for a bias, if there is one, with its scratch memory reserved.
pub(super) struct BiasGradient<'a>(Option<ReshapedMut<'a>>);

impl<'a> BiasGradient<'a> {
    pub(super) fn new(launch: &LaunchContext, dbias: Option<&'a mut ViewMut>) -> Result<Self> {
        let along_channels = |dbias: &'a mut ViewMut| {
            let shape = [dbias.len(), 1, 1, 1];
            ReshapedMut::new(launch, dbias, &shape)
        };
        dbias.map(along_channels).transpose().map(BiasGradient)
    }

    /// Sums `g`, which has five axes, over each channel.
    pub(super) fn sum(self, launch: &LaunchContext, g: &View) -> Result {
        let Some(mut dbias) = self.0 else { return Ok(()) };
        fold(launch, Fold::Sum, g, &mut dbias.view_mut())?;
        dbias.finish(launch)
    }
}
