//! The fused dense layer and the fused convolution.

use nd4rs_array::{Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Matmul, PostOps};

use super::Activation;
use crate::convolution::{self, Layer};
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::{Dense, Result};

/// The operands of a fused layer.
#[derive(Clone, Copy, Debug)]
pub struct Operands<T> {
    /// The input.
    pub x: T,
    /// The weights.
    pub w: T,
    /// A value for each output or channel.
    pub bias: Option<T>,
    /// It broadcasts to the result, and is added before the activation.
    pub residual: Option<T>,
}

impl<'a> Operands<&'a View<'_>> {
    fn specs(self) -> Operands<SpecRef<'a>> {
        let Operands { x, w, bias, residual } = self;
        let [bias, residual] = [bias, residual].map(|input| input.map(View::spec));
        Operands { x: x.spec(), w: w.spec(), bias, residual }
    }
}

/// `activation(x·w + bias + residual)`.
#[derive(Clone, Copy, Debug)]
pub struct FusedDense {
    /// Whether `w` is `[outputs, inputs]`.
    pub transposed: bool,
    /// The last step.
    pub activation: Activation,
}

impl FusedDense {
    /// Checks the operands, and gives the shape of the result.
    pub fn output_shape(
        self,
        Operands { x, w, bias, residual }: Operands<SpecRef>,
    ) -> Result<Shape> {
        require_shape!(w.rank() == 2, "w must be a matrix, but is {w}");
        let outputs = w.shape()[usize::from(!self.transposed)];
        if let Some(bias) = bias {
            require_shape!(
                bias.len() == outputs,
                "bias has {} values but w has {outputs} outputs (bias is {bias}, w is {w})",
                bias.len()
            );
        }
        let linear = Dense::linear().transposed(self.transposed);
        let shape = linear.output_shape(x, w, SpecRef::new(w.dtype(), &[outputs]))?;
        check_post_ops(shape, residual, self.activation)
    }

    /// Computes the result.
    pub fn forward(
        self,
        launch: &LaunchContext,
        operands: Operands<&View>,
        z: &mut ViewMut,
    ) -> Result {
        let (Operands { x, w, bias, residual }, shape) =
            (operands, self.output_shape(operands.specs())?);
        z.spec().require_shape("z", &shape)?;
        let w = if self.transposed { w.transpose() } else { w.view() };
        let [inputs, outputs] = [w.shape()[0], w.shape()[1]];
        let examples = SpecRef::new(x.dtype(), &shape[..shape.len() - 1]).len();
        let x = Reshaped::new(launch, x, &[examples, inputs])?;
        let bias = bias.map(|bias| Reshaped::new(launch, bias, &[outputs])).transpose()?;
        let bias = bias.as_ref().map(Reshaped::view);
        let multiply = |z: &mut ViewMut, post_ops: PostOps| {
            let mut z = ReshapedMut::new(launch, z, &[examples, outputs])?;
            Matmul::run_fused(launch, &x.view(), &w, bias.as_ref(), post_ops, &mut z.view_mut())?;
            z.finish(launch)
        };
        // Any other residual might need a copy to become a matrix.
        if residual.is_none_or(|all| all.len() == z.len() && all.layout().is_contiguous()) {
            let matrix = residual.map(|all| all.reshape([examples, outputs])).transpose()?;
            return self.activation.after(matrix.as_ref(), &mut |post_ops| multiply(z, post_ops));
        }
        multiply(z, PostOps::NONE)?;
        self.activation.after(residual, &mut |post_ops| post_ops.apply(launch, z))
    }
}

/// `activation(layer(x, w, bias) + residual)`.
#[derive(Clone, Copy, Debug)]
pub struct FusedConvolution {
    /// The convolution.
    pub layer: Layer<2>,
    /// The last step.
    pub activation: Activation,
}

impl FusedConvolution {
    /// Checks the operands, and gives the shape of the result.
    pub fn output_shape(
        &self,
        Operands { x, w, bias, residual }: Operands<SpecRef>,
    ) -> Result<Shape> {
        let shape = self.layer.output_shape(convolution::Operands { x, w, bias })?;
        check_post_ops(shape, residual, self.activation)
    }

    /// Computes the result.
    pub fn forward(
        &self,
        launch: &LaunchContext,
        Operands { x, w, bias, residual }: Operands<&View>,
        z: &mut ViewMut,
    ) -> Result {
        self.activation.check()?;
        let operands = convolution::Operands { x, w, bias };
        self.activation
            .after(residual, &mut |post_ops| self.layer.forward_then(launch, operands, post_ops, z))
    }
}

/// Hands on the `shape` of a layer's result.
pub(crate) fn check_post_ops(
    shape: Shape,
    residual: Option<SpecRef>,
    activation: Activation,
) -> Result<Shape> {
    activation.check()?;
    residual.map_or(Ok(()), |residual| residual.require_broadcasts_to("residual", &shape))?;
    Ok(shape)
}
