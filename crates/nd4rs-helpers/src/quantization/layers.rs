//! Dense layers with quantised weights.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{BlockFormat, BlockWeights, IntegerProduct, PostOps, packed_shape};

use crate::Result;
use crate::fused::{Activation, check_post_ops};
use crate::reshaped::{Reshaped, ReshapedMut};

/// What follows a product: `activation(z + bias + residual)`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Ending<T> {
    pub bias: Option<T>,
    pub residual: Option<T>,
    pub activation: Activation,
}

/// The inputs of each example.
fn inputs_of(x: SpecRef) -> Result<usize> {
    x.shape()
        .last()
        .copied()
        .ok_or_else(|| ArrayError::Shape(format!("x must have an axis, but is {x}")))
}

fn require_vector(name: &str, operand: Option<SpecRef>, len: usize) -> Result {
    operand.map_or(Ok(()), |operand| operand.require_broadcasts_to(name, &[len]))
}

impl Ending<SpecRef<'_>> {
    fn output_shape(self, x: SpecRef, columns: usize) -> Result<Shape> {
        require_vector("bias", self.bias, columns)?;
        let leading = x.shape()[..x.rank() - 1].iter().copied();
        check_post_ops(leading.chain([columns]).collect(), self.residual, self.activation)
    }
}

impl Ending<&View<'_>> {
    /// Has `product` work on contiguous matrices of these `types`.
    fn multiply(
        self,
        launch: &LaunchContext,
        x: &View,
        z: &mut ViewMut,
        types: [DType; 2],
        product: &dyn Fn(&View, PostOps, &mut ViewMut) -> Result,
    ) -> Result {
        if z.is_empty() {
            return Ok(());
        }
        let (inputs, columns) = (inputs_of(x.spec())?, inputs_of(z.spec())?);
        let (x, matrix) =
            (Reshaped::contiguous(launch, x, types[0])?, [z.len() / columns, columns]);
        let residual = self
            .residual
            .map(|all| Reshaped::new(launch, &all.broadcast(z.shape())?, &matrix))
            .transpose()?;
        let (x, mut z) =
            (x.view().reshape([matrix[0], inputs])?, ReshapedMut::contiguous(launch, z, types[1])?);
        self.activation.after(residual.as_ref().map(Reshaped::view).as_ref(), &mut |post_ops| {
            product(&x, post_ops, &mut z.view_mut().reshape(matrix)?)
        })?;
        z.finish(launch)
    }
}

/// `(x − x_zero)·(w − w_zero)·scale`, and its ending.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct IntegerDense<T> {
    pub x: T,
    pub w: T,
    pub x_zero: Option<T>,
    pub w_zero: Option<T>,
    pub scale: Option<T>,
    pub columns: usize,
    pub ending: Ending<T>,
}

impl IntegerDense<SpecRef<'_>> {
    /// Checks the operands, and gives the shape of the result.
    pub fn output_shape(self) -> Result<Shape> {
        let IntegerDense { x, w, columns, ending, .. } = self;
        w.require_shape("w", &packed_shape([inputs_of(x)?, columns]))?;
        self.x_zero.map_or(Ok(()), |zero| {
            zero.require_broadcasts_to("x_zero", &x.shape()[..x.rank() - 1])
        })?;
        require_vector("w_zero", self.w_zero, columns)
            .and(require_vector("scale", self.scale, columns))?;
        let has_floats = ending.residual.is_some()
            || ending.bias.is_some_and(|bias| bias.dtype().is_float())
            || ending.activation != Activation::Clip { min: f64::NEG_INFINITY, max: f64::INFINITY };
        require_shape!(
            self.scale.is_some() || !has_floats,
            "a float bias, a residual and an activation need a scale"
        );
        ending.output_shape(x, columns)
    }
}

impl IntegerDense<&View<'_>> {
    /// Computes the result, of operands that have been checked.
    pub fn forward(self, launch: &LaunchContext, z: &mut ViewMut) -> Result {
        let IntegerDense { x, w, w_zero, scale, ending, .. } = self;
        if z.is_empty() {
            return Ok(());
        }
        let (codes, leading) =
            (Reshaped::contiguous(launch, w, DType::U32)?, &x.shape()[..x.rank() - 1]);
        let examples = [leading.iter().product()];
        let x_zero = self
            .x_zero
            .map(|zero| Reshaped::new(launch, &zero.broadcast(leading)?, &examples))
            .transpose()?;
        let (codes, x_zero) = (&codes.view(), x_zero.as_ref().map(Reshaped::view));
        let types = [x.dtype(), if scale.is_some() { DType::F32 } else { DType::I32 }];
        ending.multiply(launch, x, z, types, &|x, post_ops, z| {
            IntegerProduct { x, codes, x_zero: x_zero.as_ref(), w_zero, scale, bias: ending.bias }
                .run(launch, post_ops, z)
        })
    }
}

/// Weights with a scale for each block.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Blocks<T> {
    pub format: BlockFormat,
    pub codes: T,
    pub scales: T,
    pub zero_points: Option<T>,
    pub columns: usize,
}

impl Blocks<SpecRef<'_>> {
    fn check(self, inputs: usize) -> Result {
        self.format.check([inputs, self.columns], self.codes, self.scales, self.zero_points)
    }

    /// Checks the operands of [`dequantize`](Blocks::dequantize), and gives the shape of the result.
    pub fn dequantized_shape(self, inputs: usize, indices: Option<SpecRef>) -> Result<Shape> {
        self.check(inputs)?;
        Ok(indices
            .map_or(&[self.columns][..], |indices| indices.shape())
            .iter()
            .copied()
            .chain([inputs])
            .collect())
    }
}

impl Blocks<&View<'_>> {
    fn lend(self, launch: &LaunchContext, work: &mut dyn FnMut(BlockWeights) -> Result) -> Result {
        let of_scales = if self.scales.dtype() == DType::BF16 { DType::BF16 } else { DType::F32 };
        let codes = Reshaped::contiguous(launch, self.codes, DType::U32)?;
        let scales = Reshaped::contiguous(launch, self.scales, of_scales)?;
        let zero_points =
            self.zero_points.map(|all| Reshaped::contiguous(launch, all, DType::U8)).transpose()?;
        let zero_points = zero_points.as_ref().map(Reshaped::view);
        work(BlockWeights {
            format: self.format,
            codes: &codes.view(),
            scales: &scales.view(),
            zero_points: zero_points.as_ref(),
        })
    }

    /// Writes the weights of the columns at `indices`, or of all.
    pub fn dequantize(
        self,
        launch: &LaunchContext,
        indices: Option<&View>,
        z: &mut ViewMut,
    ) -> Result {
        if z.is_empty() {
            return Ok(());
        }
        let (lengths, columns) = ([inputs_of(z.spec())?, self.columns], self.columns as i64);
        let indices =
            indices.map(|indices| Reshaped::contiguous(launch, indices, DType::I64)).transpose()?;
        let indices =
            indices.as_ref().map(|indices| indices.view().as_slice::<i64>()).transpose()?;
        let columns = (0..z.len() / lengths[0]).map(|at| {
            match indices.map_or(at as i64, |indices| indices[at]) {
                index if (-columns..0).contains(&index) => index + columns,
                index => index,
            }
        });
        let mut z = ReshapedMut::contiguous(launch, z, DType::F32)?;
        self.lend(launch, &mut |weights| {
            weights.dequantize(launch, lengths, columns.clone(), z.view_mut().into_slice()?)
        })?;
        z.finish(launch)
    }
}

/// `x·w` for weights in blocks, and its ending.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct BlockDense<T> {
    pub x: T,
    pub w: Blocks<T>,
    pub ending: Ending<T>,
}

impl BlockDense<SpecRef<'_>> {
    /// Checks the operands, and gives the shape of the result.
    pub fn output_shape(self) -> Result<Shape> {
        self.w.check(inputs_of(self.x)?)?;
        self.ending.output_shape(self.x, self.w.columns)
    }
}

impl BlockDense<&View<'_>> {
    /// Computes the result, of operands that have been checked.
    pub fn forward(self, launch: &LaunchContext, quantizes_x: bool, z: &mut ViewMut) -> Result {
        let BlockDense { x, w, ending } = self;
        w.lend(launch, &mut |w| {
            ending.multiply(launch, x, z, [DType::F32; 2], &|x, post_ops, z| {
                w.multiply(launch, x, quantizes_x, ending.bias, post_ops, z)
            })
        })
    }
}
