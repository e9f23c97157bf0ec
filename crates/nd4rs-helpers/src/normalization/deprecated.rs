//! Earlier signatures, which take their operands by position.

use nd4rs_array::{InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::{Affine, BatchNorm, BatchNormGradients, LayerNorm, LayerNormGradients, Moments};
use crate::Result;

impl BatchNorm<'_> {
    /// Writes the normalised `x`. Without them, `gamma` is 1 and `beta` is 0.
    #[deprecated(note = "use `apply`")]
    pub fn forward(
        self,
        launch: &LaunchContext,
        x_z: InOut,
        [mean, variance]: [&View; 2],
        [gamma, beta]: [Option<&View>; 2],
    ) -> Result {
        self.apply(launch, x_z, Moments { mean, variance }, Affine { gamma, beta })
    }

    /// Writes the gradients for `x`, `gamma` and `beta` in training.
    #[deprecated(note = "use `gradients`")]
    pub fn backward(
        self,
        launch: &LaunchContext,
        [x, mean, variance]: [&View; 3],
        gamma: Option<&View>,
        g_dx: InOut,
        [dgamma, dbeta]: [Option<&mut ViewMut>; 2],
    ) -> Result {
        let gradients =
            BatchNormGradients { moments: None, affine: Affine { gamma: dgamma, beta: dbeta } };
        self.gradients(launch, x, Moments { mean, variance }, gamma, g_dx, gradients)
    }
}

/// Normalises each channel by the batch's own mean and variance, and writes those too.
#[deprecated(note = "use `BatchNorm::apply_in_training`")]
pub fn normalize_batch(
    launch: &LaunchContext,
    x_z: InOut,
    [gamma, beta]: [&View; 2],
    channel_axis: i64,
    epsilon: f64,
    [mean, variance]: [&mut ViewMut; 2],
) -> Result {
    let (affine, moments) = (Affine { gamma, beta }, Moments { mean, variance });
    BatchNorm::new(&[channel_axis], epsilon).apply_in_training(launch, x_z, affine, moments)
}

impl LayerNorm<'_> {
    /// Writes the gradients for `x`, the gain and the bias, given the gradient `g` of the result.
    #[deprecated(note = "use `gradients`")]
    pub fn backward(
        self,
        launch: &LaunchContext,
        [x, gain]: [&View; 2],
        g: &View,
        [dx, dgain]: [&mut ViewMut; 2],
        dbias: Option<&mut ViewMut>,
    ) -> Result {
        let (mut dx, mut dgain, mut dbias) =
            (dx.view_mut(), dgain.view_mut(), dbias.map(ViewMut::view_mut));
        let gradients =
            LayerNormGradients { dx: &mut dx, dgain: &mut dgain, dbias: dbias.as_mut() };
        self.gradients(launch, x, gain, g, gradients)
    }
}
