//! A convolution layer, and the checks of its operands.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::Convolution;

use super::operands::{Gradients, Operands};
use super::plan::{BiasGradient, Kind, Plan};
use crate::Result;
use crate::window::Window;

/// The order of the axes of the weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WeightOrder {
    /// `[kernel.., inputs, outputs]`.
    KernelInOut,
    /// `[outputs, inputs, kernel..]`.
    OutInKernel,
    /// `[outputs, kernel.., inputs]`.
    OutKernelIn,
}

/// A convolution over `N` axes.
#[derive(Clone, Copy, Debug)]
pub struct Layer<const N: usize> {
    /// What it computes.
    pub kind: Kind,
    /// A kernel size of 0 stands for that of the weights.
    pub window: Window<N>,
    /// The order of the axes of the weights.
    pub order: WeightOrder,
}

impl<const N: usize> Layer<N> {
    /// The shape of the result.
    pub fn output_shape(&self, operands: Operands<SpecRef>) -> Result<Shape> {
        Ok(self.plan(operands, "w")?.output_shape())
    }

    /// Computes the result.
    pub fn forward(
        &self,
        launch: &LaunchContext,
        operands: Operands<&View>,
        z: &mut ViewMut,
    ) -> Result {
        self.plan(operands.specs(), "w")?.forward(launch, operands, z)
    }

    /// The shapes of the gradients, which are those of the operands.
    pub fn gradient_shapes<'a>(
        &self,
        operands: Operands<SpecRef<'a>>,
        g: SpecRef,
    ) -> Result<(SpecRef<'a>, SpecRef<'a>, Option<SpecRef<'a>>)> {
        g.require_shape("g", &self.output_shape(operands)?)?;
        Ok((operands.x, operands.w, operands.bias))
    }

    /// Computes the gradients that are wanted.
    pub fn backward(
        &self,
        launch: &LaunchContext,
        operands: Operands<&View>,
        g: &View,
        Gradients { dx, dw, dbias }: Gradients<&mut ViewMut>,
    ) -> Result {
        let plan = self.plan(operands.specs(), "w")?;
        let (x, w, g) = (plan.images(operands.x)?, plan.weights(operands.w)?, plan.images(g)?);
        let mut dx = dx.map(|dx| plan.images_mut(dx)).transpose()?;
        let mut dw = dw.map(|dw| plan.weights_mut(dw)).transpose()?;
        let products = [
            dx.as_mut().map(|dx| plan.input_gradient(launch, &w, &g, dx)).transpose()?,
            dw.as_mut().map(|dw| plan.weight_gradient(launch, &x, &g, dw)).transpose()?,
        ];
        BiasGradient::new(launch, dbias)?.sum(launch, &g)?;
        products.into_iter().flatten().for_each(Convolution::run);
        Ok(())
    }

    /// The shape of the gradient for the images, which the values of `shape` give.
    pub fn input_gradient_shape(&self, shape: SpecRef, w: SpecRef, g: SpecRef) -> Result<Shape> {
        require_shape!(
            shape.has_shape(&[N + 2]),
            "shape must have {} lengths, but is {shape}",
            N + 2
        );
        let lengths = shape.values("shape")?.scalars().map(|value| {
            let length = value.fit::<u64>().and_then(|length| usize::try_from(length).ok());
            length.ok_or_else(|| {
                ArrayError::Value(format!("shape must hold lengths, but has {value}"))
            })
        });
        let shape = lengths.collect::<Result<Shape>>()?;
        let x = SpecRef::new(g.dtype(), &shape);
        g.require_shape("g", &self.output_shape(Operands { x, w, bias: None })?)?;
        Ok(shape)
    }

    /// Computes the gradient for the images alone.
    pub fn input_gradient(
        &self,
        launch: &LaunchContext,
        w: &View,
        g: &View,
        dx: &mut ViewMut,
    ) -> Result {
        let plan = self.plan(Operands { x: dx.spec(), w: w.spec(), bias: None }, "w")?;
        let (g, w, mut dx) = (plan.images(g)?, plan.weights(w)?, plan.images_mut(dx)?);
        plan.input_gradient(launch, &w, &g, &mut dx).map(Convolution::run)
    }

    /// Checks the operands against each other. Errors call the weights `name`.
    pub(super) fn plan(
        &self,
        Operands { x, w, bias }: Operands<SpecRef>,
        name: &str,
    ) -> Result<Plan> {
        require_shape!(w.rank() == N + 2, "{name} must have {} axes, but is {w}", N + 2);
        let (outputs, inputs, first_tap) = match self.order {
            WeightOrder::KernelInOut => (N + 1, N, 0),
            WeightOrder::OutInKernel => (0, 1, 2),
            WeightOrder::OutKernelIn => (0, N + 1, 1),
        };
        let kernel: [usize; N] = std::array::from_fn(|axis| w.shape()[first_tap + axis]);
        let expected = self.window.kernel;
        require_shape!(
            expected
                .iter()
                .zip(kernel)
                .all(|(&expected, found)| expected == 0 || expected == found),
            "the kernel must be {expected:?}, but that of {name} is {kernel:?} ({name} is {w})"
        );
        let window = Window { kernel, ..self.window };
        let (geometry, taken, given) = match self.kind {
            Kind::Transposed => (window.giving("x", x)?, outputs, inputs),
            Kind::Full | Kind::Depthwise => (window.over("x", x)?, inputs, outputs),
        };
        require_shape!(
            geometry.channels == w.shape()[taken],
            "x has {} channels but {name} takes {}, in its axis {taken} (x is {x}, {name} is {w})",
            geometry.channels,
            w.shape()[taken]
        );
        let groups = if self.kind == Kind::Depthwise { geometry.channels } else { 1 };
        let channels = SpecRef::new(DType::U8, &[groups, w.shape()[given]]).byte_size()?;
        if let Some(bias) = bias {
            require_shape!(
                bias.len() == channels,
                "bias has {} values but the result has {channels} channels (bias is {bias}, {name} is {w})",
                bias.len()
            );
        }
        let weight_axes = [outputs, inputs].into_iter().chain(first_tap..first_tap + N).collect();
        Ok(Plan { kind: self.kind, geometry, channels, weight_axes })
    }
}
