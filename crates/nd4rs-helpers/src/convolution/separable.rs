//! A depthwise convolution and then a pointwise one.

use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Convolution, work_type};

use super::layer::{Kind, Layer, WeightOrder};
use super::operands::{Gradients, Operands, SeparableGradients, SeparableOperands};
use super::plan::{BiasGradient, Plan};
use crate::Result;
use crate::window::Window;

impl Layer<2> {
    /// A layer whose kernel is one pixel.
    pub fn pointwise(channels_last: bool, order: WeightOrder) -> Self {
        Layer { kind: Kind::Full { groups: 1 }, window: Window::point(channels_last), order }
    }
}

/// A depthwise layer that pointwise weights, a bias or both may follow.
#[derive(Clone, Copy, Debug)]
pub struct Separable(pub Layer<2>);

impl Separable {
    /// The shape of the result.
    pub fn output_shape(&self, operands: SeparableOperands<SpecRef>) -> Result<Shape> {
        let (depthwise, pointwise) = self.plans(operands)?;
        Ok(pointwise.unwrap_or(depthwise).output_shape())
    }

    /// Computes the result.
    pub fn forward(
        &self,
        launch: &LaunchContext,
        operands: SeparableOperands<&View>,
        z: &mut ViewMut,
    ) -> Result {
        let (first, second) = self.plans(operands.specs())?;
        let SeparableOperands { x, w, pointwise, bias } = operands;
        let Some((second, pointwise)) = second.zip(pointwise) else {
            return first.forward(launch, Operands { x, w, bias: pointwise.or(bias) }, z);
        };
        let middle =
            depthwise(launch, &first, x, w, work_type([x, w, pointwise].map(View::dtype)))?;
        second.forward(launch, Operands { x: &middle.view(), w: pointwise, bias }, z)
    }

    /// Computes the gradients that are wanted.
    pub fn backward(
        &self,
        launch: &LaunchContext,
        operands: SeparableOperands<&View>,
        g: &View,
        SeparableGradients { dx, dw, dpointwise, dbias }: SeparableGradients<&mut ViewMut>,
    ) -> Result {
        let (first, second) = self.plans(operands.specs())?;
        let SeparableOperands { x, w, pointwise, bias } = operands;
        let Some((second, pointwise)) = second.zip(pointwise) else {
            let (bias, dbias) = (pointwise.or(bias), dpointwise.or(dbias));
            return self.0.backward(
                launch,
                Operands { x, w, bias },
                g,
                Gradients { dx, dw, dbias },
            );
        };
        let dtype = work_type([x, w, pointwise, g].map(View::dtype));
        let (pointwise, g) = (second.weights(pointwise)?, second.images(g)?);
        // `middle` is the array between the two layers. Only `dpointwise` needs it, and only `dx`
        // and `dw` need its gradient.
        let middle =
            dpointwise.is_some().then(|| depthwise(launch, &first, x, w, dtype)).transpose()?;
        let needs_dmiddle = dx.is_some() || dw.is_some();
        let mut dmiddle =
            needs_dmiddle.then(|| launch.scratch(dtype, first.output_shape())).transpose()?;
        if let Some(mut dmiddle) = dmiddle.as_mut().map(Scratch::view_mut) {
            second
                .input_gradient(launch, &pointwise, &g, &mut second.images_mut(&mut dmiddle)?)?
                .run();
        }

        let middle = middle.as_ref().map(|middle| first.images(&middle.view())).transpose()?;
        let dmiddle = dmiddle.as_ref().map(|dmiddle| first.images(&dmiddle.view())).transpose()?;
        let (x, w) = (first.images(x)?, first.weights(w)?);
        let mut dx = dx.map(|dx| first.images_mut(dx)).transpose()?;
        let mut dw = dw.map(|dw| first.weights_mut(dw)).transpose()?;
        let mut dpointwise = dpointwise.map(|dw| second.weights_mut(dw)).transpose()?;
        let (middle, dmiddle) = (middle.as_ref(), dmiddle.as_ref());
        let for_x = dmiddle.zip(dx.as_mut()).map(|(g, dx)| first.input_gradient(launch, &w, g, dx));
        let for_w =
            dmiddle.zip(dw.as_mut()).map(|(g, dw)| first.weight_gradient(launch, &x, g, dw));
        let for_pointwise = middle
            .zip(dpointwise.as_mut())
            .map(|(x, dw)| second.weight_gradient(launch, x, &g, dw));
        let products = [for_x.transpose()?, for_w.transpose()?, for_pointwise.transpose()?];
        BiasGradient::new(launch, dbias)?.sum(launch, &g)?;
        products.into_iter().flatten().for_each(Convolution::run);
        Ok(())
    }

    /// The depthwise layer, and the pointwise one if there is one.
    fn plans(&self, operands: SeparableOperands<SpecRef>) -> Result<(Plan, Option<Plan>)> {
        let SeparableOperands { x, w, pointwise, bias } = operands;
        let Some(mixing) = pointwise.filter(|weights| weights.rank() == 4 || bias.is_some()) else {
            return Ok((self.0.plan(Operands { x, w, bias: pointwise.or(bias) }, "w")?, None));
        };
        let first = self.0.plan(Operands { x, w, bias: None }, "w")?;
        let inputs = self.0.order.axes(2).inputs;
        require_shape!(
            mixing.shape().get(inputs) == Some(&first.channels),
            "pointwise must take the {} channels that w gives, in its axis {inputs}, but is {mixing}",
            first.channels
        );
        let (pointwise, middle) =
            (Layer::pointwise(self.0.window.channels_last, self.0.order), first.output_shape());
        let x = SpecRef::new(x.dtype(), &middle);
        let second = pointwise.plan(Operands { x, w: mixing, bias }, "pointwise")?;
        Ok((first, Some(second)))
    }
}

/// The result of the depthwise layer, which is not rounded to a half type.
fn depthwise(
    launch: &LaunchContext,
    plan: &Plan,
    x: &View,
    w: &View,
    dtype: DType,
) -> Result<Scratch> {
    let mut result = launch.scratch(dtype, plan.output_shape())?;
    plan.forward(launch, Operands { x, w, bias: None }, &mut result.view_mut())?;
    Ok(result)
}
