//! A convolution layer, and the checks of its operands.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Connections, Convolution, PostOps};

use super::operands::{Gradients, Operands};
use super::plan::{BiasGradient, Plan};
use crate::Result;
use crate::window::{ImageSize, Window};

/// What a layer computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind<const N: usize> {
    /// Each output channel sees every input channel of its group.
    Full {
        /// The weights have the outputs of them all, and the inputs of one.
        groups: usize,
    },
    /// Each input channel has filters of its own.
    Depthwise,
    /// The gradient of `Full` for its images. The weights are those of that layer.
    Transposed {
        /// Those of that layer.
        groups: usize,
        /// That of its images.
        size: ImageSize<N>,
    },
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

/// Where some weights have each of their axes.
pub(super) struct WeightAxes {
    outputs: usize,
    pub(super) inputs: usize,
    first_tap: usize,
}

impl WeightOrder {
    /// For a kernel of `rank` axes.
    pub(super) fn axes(self, rank: usize) -> WeightAxes {
        match self {
            WeightOrder::KernelInOut => {
                WeightAxes { outputs: rank + 1, inputs: rank, first_tap: 0 }
            }
            WeightOrder::OutInKernel => WeightAxes { outputs: 0, inputs: 1, first_tap: 2 },
            WeightOrder::OutKernelIn => WeightAxes { outputs: 0, inputs: rank + 1, first_tap: 1 },
        }
    }
}

/// A convolution over `N` axes.
#[derive(Clone, Copy, Debug)]
pub struct Layer<const N: usize> {
    /// What it computes.
    pub kind: Kind<N>,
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

    /// Computes the result, with `post_ops` applied to it.
    pub(crate) fn forward_then(
        &self,
        launch: &LaunchContext,
        operands: Operands<&View>,
        post_ops: PostOps,
        z: &mut ViewMut,
    ) -> Result {
        self.plan(operands.specs(), "w")?.forward_then(launch, operands, post_ops, z)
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
        let WeightAxes { outputs, inputs, first_tap } = self.order.axes(N);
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
        let (geometry, connections, groups) = match self.kind {
            Kind::Full { groups } => (window.over("x", x)?, Connections::Full, groups),
            Kind::Depthwise => (window.over("x", x)?, Connections::Depthwise, 1),
            Kind::Transposed { groups, size } => {
                (window.giving("x", x, size)?, Connections::Full, groups)
            }
        };
        if groups == 0 {
            return Err(ArrayError::Value("groups must be at least 1, but is 0".to_owned()));
        }
        let [filters, per_group] = [outputs, inputs].map(|axis| w.shape()[axis]);
        require_shape!(
            filters.is_multiple_of(groups),
            "axis {outputs} of {name} must be a multiple of the {groups} groups, but {name} is {w}"
        );
        let product = |a, b| SpecRef::new(DType::U8, &[a, b]).byte_size();
        let (taken, channels, axis) = match self.kind {
            Kind::Full { .. } => (product(groups, per_group)?, filters, inputs),
            Kind::Depthwise => (per_group, product(per_group, filters)?, inputs),
            Kind::Transposed { .. } => (filters, product(groups, per_group)?, outputs),
        };
        let is_transposed = matches!(self.kind, Kind::Transposed { .. });
        require_shape!(
            geometry.channels == taken,
            "x has {} channels but {name} takes {taken}, in its axis {axis}{} (x is {x}, {name} is {w})",
            geometry.channels,
            if groups > 1 && !is_transposed {
                format!(" times {groups} groups")
            } else {
                String::new()
            }
        );
        if let Some(bias) = bias {
            require_shape!(
                bias.len() == channels,
                "bias has {} values but the result has {channels} channels (bias is {bias}, {name} is {w})",
                bias.len()
            );
        }
        let weight_axes = [outputs, inputs].into_iter().chain(first_tap..first_tap + N).collect();
        Ok(Plan { is_transposed, connections, groups, geometry, channels, weight_axes })
    }
}
