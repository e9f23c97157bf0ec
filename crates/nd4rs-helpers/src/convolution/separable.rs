//! A depthwise convolution and then a pointwise one.

use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Convolution, work_type};

use super::plan::{BiasGradient, Plan};
use super::{Kind, Layer, WeightOrder};
use crate::Result;
use crate::window::{Padding, Window};

impl Layer<2> {
    /// A layer whose kernel is one pixel.
    pub fn pointwise(channels_last: bool, order: WeightOrder) -> Self {
        let (ones, padding) = ([1; 2], Padding::Explicit([0; 2]));
        let window = Window { kernel: ones, stride: ones, padding, dilation: ones, channels_last };
        Layer { kind: Kind::Full, window, order }
    }
}

/// A depthwise layer that pointwise weights, a bias or both may follow.
///
/// The optional operands come in that order. One alone is the weights if it has four axes.
#[derive(Clone, Copy, Debug)]
pub struct Separable(pub Layer<2>);

impl Separable {
    /// The shape of the result.
    pub fn output_shape(
        &self,
        [x, w]: [SpecRef; 2],
        optional: [Option<SpecRef>; 2],
    ) -> Result<Shape> {
        let (depthwise, pointwise) = self.plans([x, w], optional)?;
        Ok(pointwise.unwrap_or(depthwise).output_shape())
    }

    /// Computes the result.
    pub fn forward(
        &self,
        launch: &LaunchContext,
        [x, w]: [&View; 2],
        optional: [Option<&View>; 2],
        z: &mut ViewMut,
    ) -> Result {
        let (first, second) =
            self.plans([x.spec(), w.spec()], optional.map(|array| array.map(View::spec)))?;
        let (Some(second), [Some(mixing), bias]) = (second, optional) else {
            return first.forward(launch, [x, w], optional[0], z);
        };
        let middle =
            filtered(launch, &first, [x, w], work_type([x.dtype(), w.dtype(), mixing.dtype()]))?;
        second.forward(launch, [&middle.view(), mixing], bias, z)
    }

    /// Computes the gradients for `x`, `w` and the optional operands.
    pub fn backward(
        &self,
        launch: &LaunchContext,
        [x, w, g]: [&View; 3],
        optional: [Option<&View>; 2],
        [dx, dw]: [&mut ViewMut; 2],
        [dthird, dbias]: [Option<&mut ViewMut>; 2],
    ) -> Result {
        let (first, second) =
            self.plans([x.spec(), w.spec()], optional.map(|array| array.map(View::spec)))?;
        let (second, mixing, dmixing) = match (second, optional[0], dthird) {
            (Some(second), Some(mixing), Some(dmixing)) => (second, mixing, dmixing),
            (.., dbias) => return self.0.backward(launch, [x, w, g], [dx, dw], dbias),
        };
        let dtype = work_type([x, w, mixing, g].map(View::dtype));
        let middle = filtered(launch, &first, [x, w], dtype)?;
        let mut dmiddle = launch.scratch(dtype, first.output_shape())?;
        let (mixing, g) = (second.weights(mixing)?, second.images(g)?);
        second
            .input_gradient(
                launch,
                [&g, &mixing],
                &mut second.images_mut(&mut dmiddle.view_mut())?,
            )?
            .run();

        let (middle, dmiddle) = (first.images(&middle.view())?, first.images(&dmiddle.view())?);
        let (x, w) = (first.images(x)?, first.weights(w)?);
        let (mut dx, mut dw, mut dmixing) =
            (first.images_mut(dx)?, first.weights_mut(dw)?, second.weights_mut(dmixing)?);
        let products = [
            first.input_gradient(launch, [&dmiddle, &w], &mut dx)?,
            first.weight_gradient(launch, [&x, &dmiddle], &mut dw)?,
            second.weight_gradient(launch, [&middle, &g], &mut dmixing)?,
        ];
        BiasGradient::new(launch, dbias)?.sum(launch, &g)?;
        products.into_iter().for_each(Convolution::run);
        Ok(())
    }

    fn plans(
        &self,
        [x, w]: [SpecRef; 2],
        optional: [Option<SpecRef>; 2],
    ) -> Result<(Plan, Option<Plan>)> {
        let (mixing, bias) = match optional {
            [Some(mixing), bias] if mixing.rank() == 4 || bias.is_some() => (mixing, bias),
            [bias, _] => return Ok((self.0.plan(x, ("w", w), bias)?, None)),
        };
        let first = self.0.plan(x, ("w", w), None)?;
        let inputs = match self.0.order {
            WeightOrder::KernelInOut => 2,
            WeightOrder::OutInKernel => 1,
            WeightOrder::OutKernelIn => 3,
        };
        require_shape!(
            mixing.shape().get(inputs) == Some(&first.channels),
            "pointwise must take the {} channels that w gives, in its axis {inputs}, but is {mixing}",
            first.channels
        );
        let (pointwise, middle) =
            (Layer::pointwise(self.0.window.channels_last, self.0.order), first.output_shape());
        let second =
            pointwise.plan(SpecRef::new(x.dtype(), &middle), ("pointwise", mixing), bias)?;
        Ok((first, Some(second)))
    }
}

/// The result of the depthwise layer, which is not rounded to a half type.
fn filtered(launch: &LaunchContext, plan: &Plan, x_w: [&View; 2], dtype: DType) -> Result<Scratch> {
    let mut result = launch.scratch(dtype, plan.output_shape())?;
    plan.forward(launch, x_w, None, &mut result.view_mut())?;
    Ok(result)
}
