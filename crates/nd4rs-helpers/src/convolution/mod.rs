//! Convolution layers in one to three dimensions, forward and backward.

mod plan;
mod separable;

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::Convolution;

use crate::Result;
use crate::window::Window;
use plan::{BiasGradient, Plan};
pub use separable::Separable;

/// What a layer computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Each output channel sees every input channel.
    Full,
    /// Each input channel has filters of its own.
    Depthwise,
    /// The gradient of `Full` for its images. The weights are those of that layer.
    Transposed,
}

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
    pub fn output_shape(&self, x: SpecRef, w: SpecRef, bias: Option<SpecRef>) -> Result<Shape> {
        Ok(self.plan(x, ("w", w), bias)?.output_shape())
    }

    /// Computes the result.
    pub fn forward(
        &self,
        launch: &LaunchContext,
        [x, w]: [&View; 2],
        bias: Option<&View>,
        z: &mut ViewMut,
    ) -> Result {
        self.plan(x.spec(), ("w", w.spec()), bias.map(View::spec))?.forward(launch, [x, w], bias, z)
    }

    /// The shapes of the gradients, which are those of the operands.
    pub fn gradient_shapes<'a>(
        &self,
        [x, w]: [SpecRef<'a>; 2],
        bias: Option<SpecRef<'a>>,
        g: SpecRef,
    ) -> Result<(SpecRef<'a>, SpecRef<'a>, Option<SpecRef<'a>>)> {
        g.require_shape("g", &self.output_shape(x, w, bias)?)?;
        Ok((x, w, bias))
    }

    /// Computes the gradients for `x`, `w` and the bias.
    pub fn backward(
        &self,
        launch: &LaunchContext,
        [x, w, g]: [&View; 3],
        [dx, dw]: [&mut ViewMut; 2],
        dbias: Option<&mut ViewMut>,
    ) -> Result {
        let plan =
            self.plan(x.spec(), ("w", w.spec()), dbias.as_ref().map(|dbias| dbias.spec()))?;
        let (x, w, g) = (plan.images(x)?, plan.weights(w)?, plan.images(g)?);
        let (mut dx, mut dw) = (plan.images_mut(dx)?, plan.weights_mut(dw)?);
        let products = [
            plan.input_gradient(launch, [&g, &w], &mut dx)?,
            plan.weight_gradient(launch, [&x, &g], &mut dw)?,
        ];
        BiasGradient::new(launch, dbias)?.sum(launch, &g)?;
        products.into_iter().for_each(Convolution::run);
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
        g.require_shape("g", &self.output_shape(SpecRef::new(g.dtype(), &shape), w, None)?)?;
        Ok(shape)
    }

    /// Computes the gradient for the images alone.
    pub fn input_gradient(
        &self,
        launch: &LaunchContext,
        [w, g]: [&View; 2],
        dx: &mut ViewMut,
    ) -> Result {
        let plan = self.plan(dx.spec(), ("w", w.spec()), None)?;
        let (g, w, mut dx) = (plan.images(g)?, plan.weights(w)?, plan.images_mut(dx)?);
        plan.input_gradient(launch, [&g, &w], &mut dx).map(Convolution::run)
    }

    /// Checks the operands against each other.
    fn plan(&self, x: SpecRef, (name, w): (&str, SpecRef), bias: Option<SpecRef>) -> Result<Plan> {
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
