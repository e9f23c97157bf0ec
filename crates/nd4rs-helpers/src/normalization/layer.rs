//! Standardisation along axes, with or without a gain and a bias.

use nd4rs_array::{InOut, Shape, SpecRef, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::parameters::{Affine, LayerNormGradients};
use super::standardization::Standardization;
use super::{or_constant, require_epsilon, shape_along};
use crate::moments::from_first;
use crate::reshaped::Reshaped;
use crate::{Reduction, Result};

/// `(x − mean) / √(variance + epsilon)` along `axes`, or along all if there are none.
///
/// A constant lane gives exactly 0.
pub fn standardize(launch: &LaunchContext, x_z: InOut, axes: &[i64], epsilon: f64) -> Result {
    let [gain, bias] = [View::from_slice(&[1_f32], [])?, View::from_slice(&[0_f32], [])?];
    let reduction = Reduction::new(x_z.input_spec(), axes)?;
    let (x, mut z) = x_z.into_views();
    let x = x.map(|x| from_first(launch, &reduction, &x)).transpose()?;
    let x = x.as_ref().map(Reshaped::view);
    let x_z = match &x {
        Some(x) => InOut::new(x, &mut z),
        None => InOut::in_place(&mut z),
    };
    Standardization::along(x_z.input_spec(), axes, epsilon)?.forward(
        launch,
        x_z,
        Affine { gamma: &gain, beta: &bias },
    )
}

/// The gradient of [`standardize`]. That of a constant lane is 0 if `epsilon` is.
pub fn standardize_derivative(
    launch: &LaunchContext,
    x: &View,
    g_dx: InOut,
    axes: &[i64],
    epsilon: f64,
) -> Result {
    let gain = View::from_slice(&[1_f32], [])?;
    let x = from_first(launch, &Reduction::new(x.spec(), axes)?, x)?;
    let x = x.view();
    Standardization::along(x.spec(), axes, epsilon)?.backward(launch, &x, &gain, g_dx, None)
}

/// [`standardize`], then a gain and a bias for each channel, in one pass over memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LayerNorm<'a> {
    axes: &'a [i64],
    channel_axis: i64,
    epsilon: f64,
}

impl<'a> LayerNorm<'a> {
    /// Standardises along `axes`. The gain and the bias are vectors along `channel_axis`.
    pub const fn new(axes: &'a [i64], channel_axis: i64, epsilon: f64) -> Self {
        LayerNorm { axes, channel_axis, epsilon }
    }

    /// Checks the operands, and gives the shape in which the gain and the bias broadcast to `x`.
    pub fn parameter_shape(
        self,
        x: SpecRef,
        gain: SpecRef,
        bias: Option<SpecRef>,
    ) -> Result<Shape> {
        require_epsilon(self.epsilon)?;
        Reduction::new(x, self.axes)?;
        let shape = shape_along(x, &[self.channel_axis])?;
        let channels = [shape.iter().product()];
        gain.require_shape("gain", &channels)?;
        bias.map_or(Ok(()), |bias| bias.require_shape("bias", &channels))?;
        Ok(shape)
    }

    /// Writes the normalised `x`.
    pub fn forward(
        self,
        launch: &LaunchContext,
        x_z: InOut,
        gain: &View,
        bias: Option<&View>,
    ) -> Result {
        let shape = self.parameter_shape(x_z.input_spec(), gain.spec(), bias.map(View::spec))?;
        let bias = or_constant(bias, &shape, &[0.0])?;
        let affine = Affine { gamma: &gain.reshape(&shape)?, beta: &bias };
        Standardization::along(x_z.input_spec(), self.axes, self.epsilon)?
            .forward(launch, x_z, affine)
    }

    /// Writes the gradients for `x`, the gain and the bias, given the gradient `g` of the result.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        x: &View,
        gain: &View,
        g: &View,
        LayerNormGradients { dx, dgain, dbias }: LayerNormGradients<&mut ViewMut>,
    ) -> Result {
        dgain.spec().require_shape("dgain", gain.shape())?;
        dgain.spec().require_type("dgain", TypeSet::FLOATS)?;
        self.backpropagate(launch, x, gain, g, dx, Affine { gamma: Some(dgain), beta: dbias })
    }

    /// Those of the [`gradients`](Self::gradients) that are wanted.
    #[doc(hidden)]
    pub fn backpropagate(
        self,
        launch: &LaunchContext,
        x: &View,
        gain: &View,
        g: &View,
        dx: &mut ViewMut,
        Affine { gamma: dgain, beta: dbias }: Affine<Option<&mut ViewMut>>,
    ) -> Result {
        let shape =
            self.parameter_shape(x.spec(), gain.spec(), dbias.as_ref().map(|dbias| dbias.spec()))?;
        let daffine = Affine {
            gamma: dgain.map(|dgain| dgain.view_mut().reshape(&shape)).transpose()?,
            beta: dbias.map(|dbias| dbias.view_mut().reshape(&shape)).transpose()?,
        };
        Standardization::along(x.spec(), self.axes, self.epsilon)?.gradients(
            launch,
            x,
            &gain.reshape(&shape)?,
            g,
            dx,
            daffine,
        )
    }
}
