//! Dense layers, forward and backward.

mod deprecated;

use nd4rs_array::{InOut, Shape, SpecRef, TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Fold, Matmul, fold, formula, work_type, zip};

use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

/// A kind of dense layer: `x·w + b`, with or without a ReLU in the same pass.
///
/// ```
/// use nd4rs_helpers::{Array, DType, Dense, LaunchContext};
///
/// let x = Array::from_vec(vec![1.0_f32, 2.0], [1, 2])?;
/// let w = Array::from_vec(vec![1.0_f32, -1.0, 2.0, -2.0], [2, 2])?;
/// let b = Array::from_vec(vec![0.5_f32, 0.5], [2])?;
///
/// let layer = Dense::relu(0.0);
/// let mut z = Array::zeros(DType::F32, layer.output_shape(x.spec(), w.spec(), b.spec())?)?;
/// layer.forward(LaunchContext::global(), &x.view(), &w.view(), &b.view(), &mut z.view_mut())?;
/// assert_eq!(z.as_slice::<f32>()?, [5.5, 0.0]);
/// # Ok::<(), nd4rs_helpers::ArrayError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dense {
    cutoff: Option<f64>,
    transposed: bool,
}

/// The operands of a [`Dense`] layer, or the gradient for each.
#[derive(Clone, Copy, Debug)]
pub struct DenseOperands<T> {
    /// The input.
    pub x: T,
    /// The weights.
    pub w: T,
    /// The bias.
    pub b: T,
}

/// The sizes of a layer's product.
#[derive(Clone, Copy)]
struct Sizes {
    examples: usize,
    inputs: usize,
    outputs: usize,
}

impl Dense {
    /// `x·w + b`. The axes of `x` before its last are a batch, and `b` needs only the right length.
    pub const fn linear() -> Dense {
        Dense { cutoff: None, transposed: false }
    }

    /// `max(x·w + b, cutoff)`, for a matrix `x` and a vector `b`.
    pub const fn relu(cutoff: f64) -> Dense {
        Dense { cutoff: Some(cutoff), transposed: false }
    }

    /// Whether `w` and its gradient are `[outputs, inputs]`, as PyTorch stores them.
    #[must_use]
    pub const fn transposed(self, transposed: bool) -> Dense {
        Dense { transposed, ..self }
    }

    /// Checks the operands, and gives the shape of the result.
    pub fn output_shape(self, x: SpecRef, w: SpecRef, b: SpecRef) -> Result<Shape> {
        Ok(self.sizes(x, w, b)?.output_shape(x))
    }

    /// Checks the operands, and gives the shapes of the gradients: those of `x`, `w` and `b`.
    pub fn gradient_shapes(
        self,
        x: SpecRef,
        w: SpecRef,
        b: SpecRef,
        g: SpecRef,
    ) -> Result<(Shape, Shape, Shape)> {
        g.require_type("g", TypeSet::FLOATS)?;
        g.require_shape("g", &self.output_shape(x, w, b)?)?;
        Ok((x.shape().into(), w.shape().into(), b.shape().into()))
    }

    /// Writes the layer's result to `z`.
    pub fn forward(
        self,
        launch: &LaunchContext,
        x: &View,
        w: &View,
        b: &View,
        z: &mut ViewMut,
    ) -> Result {
        let sizes = self.sizes(x.spec(), w.spec(), b.spec())?;
        z.spec().require_shape("z", &sizes.output_shape(x.spec()))?;
        let Sizes { examples, inputs, outputs } = sizes;
        let x = Reshaped::new(launch, x, &[examples, inputs])?;
        let b = Reshaped::new(launch, b, &[outputs])?;
        let mut z = ReshapedMut::new(launch, z, &[examples, outputs])?;
        let w = if self.transposed { w.transpose() } else { w.view() };
        Matmul::new(launch, &x.view(), &w, &mut z.view_mut())?
            .bias(&b.view())?
            .clamp_min(self.cutoff.unwrap_or(f64::NEG_INFINITY))
            .run();
        z.finish(launch)
    }

    /// Writes the gradients that are wanted, given the gradient `g` of the result. One that is
    /// `None` costs nothing.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        operands: DenseOperands<&View>,
        g: &View,
        gradients: DenseOperands<Option<&mut ViewMut>>,
    ) -> Result {
        let (DenseOperands { x, w, b }, DenseOperands { x: dx, w: dw, b: db }) =
            (operands, gradients);
        self.gradient_shapes(x.spec(), w.spec(), b.spec(), g.spec())?;
        for (name, gradient, operand) in [("dx", &dx, x), ("dw", &dw, w), ("db", &db, b)] {
            let Some(gradient) = gradient else { continue };
            gradient.spec().require_type(name, TypeSet::FLOATS)?;
            gradient.spec().require_shape(name, operand.shape())?;
        }
        let Sizes { examples, inputs, outputs } = self.sizes(x.spec(), w.spec(), b.spec())?;
        let g = match self.cutoff {
            Some(cutoff) => Reshaped::Copy(self.through_relu(launch, operands, g, cutoff)?),
            None => Reshaped::new(launch, g, &[examples, outputs])?,
        };
        let x = dw.is_some().then(|| Reshaped::new(launch, x, &[examples, inputs])).transpose()?;
        let mut dx = dx.map(|dx| ReshapedMut::new(launch, dx, &[examples, inputs])).transpose()?;
        let mut db = db.map(|db| ReshapedMut::new(launch, db, &[outputs])).transpose()?;
        {
            let (g, mut dx) = (g.view(), dx.as_mut().map(ReshapedMut::view_mut));
            let w_by_output = if self.transposed { w.view() } else { w.transpose() };
            let dw_factors = x.as_ref().map(|x| match self.transposed {
                true => (g.transpose(), x.view()),
                false => (x.view().transpose(), g.view()),
            });
            // Both are prepared, and so might be refused, before either writes.
            let for_x =
                dx.as_mut().map(|dx| Matmul::new(launch, &g, &w_by_output, dx)).transpose()?;
            let for_w =
                dw_factors.as_ref().zip(dw).map(|((a, b), dw)| Matmul::new(launch, a, b, dw));
            [for_x, for_w.transpose()?].into_iter().flatten().for_each(Matmul::run);
            if let Some(db) = &mut db {
                fold(launch, Fold::Sum, &g, &mut db.view_mut())?;
            }
        }
        dx.map_or(Ok(()), |dx| dx.finish(launch))?;
        db.map_or(Ok(()), |db| db.finish(launch))
    }

    /// `g` where the layer's sum is above `cutoff`, and 0 elsewhere.
    fn through_relu(
        self,
        launch: &LaunchContext,
        DenseOperands { x, w, b }: DenseOperands<&View>,
        g: &View,
        cutoff: f64,
    ) -> Result<Scratch> {
        // The sums are taken in the type that the forward op uses, so that the two agree on each.
        let result = x.dtype().promote(w.dtype()).promote(b.dtype());
        let dtype = work_type([result, w.dtype()]);
        let mut sums = launch.scratch(dtype, g.shape())?;
        self.forward(launch, x, w, b, &mut sums.view_mut())?;
        let gate_at = |cutoff: f64| formula!([cutoff], |sum, g| sum.gt(cutoff).select(g, 0.0));
        if g.dtype().size() <= dtype.size() {
            zip(launch, InOut::in_place(&mut sums.view_mut()), g, gate_at(cutoff))?;
            return Ok(sums);
        }
        // The forward op compared with the cutoff as an f32.
        let cutoff = f64::from(cutoff as f32);
        let mut gated = launch.scratch(g.dtype(), g.shape())?;
        zip(launch, InOut::new(&sums.view(), &mut gated.view_mut()), g, gate_at(cutoff))?;
        Ok(gated)
    }

    fn sizes(self, x: SpecRef, w: SpecRef, b: SpecRef) -> Result<Sizes> {
        let is_relu = self.cutoff.is_some();
        require_shape!(!is_relu || x.rank() == 2, "x must be a matrix, but is {x}");
        require_shape!(x.rank() > 0, "x must have an axis of inputs, but is {x}");
        require_shape!(w.rank() == 2, "w must be a matrix, but is {w}");
        let long_axes = b.shape().iter().filter(|&&len| len != 1).count();
        require_shape!(!is_relu || long_axes <= 1, "b must be a vector, but is {b}");

        let lines = [(w.shape()[0], "rows"), (w.shape()[1], "columns")];
        let input_axis = usize::from(self.transposed);
        let ((inputs, input_lines), (outputs, output_lines)) =
            (lines[input_axis], lines[1 - input_axis]);
        require_shape!(
            b.len() == outputs,
            "b has {} values but w has {outputs} {output_lines} (b is {b}, w is {w})",
            b.len()
        );
        let (batch, columns) = (&x.shape()[..x.rank() - 1], x.shape()[x.rank() - 1]);
        require_shape!(
            columns == inputs,
            "x has {columns} columns but w has {inputs} {input_lines} (x is {x}, w is {w})"
        );
        Ok(Sizes { examples: SpecRef::new(x.dtype(), batch).len(), inputs, outputs })
    }
}

impl Sizes {
    fn output_shape(self, x: SpecRef) -> Shape {
        let mut shape = Shape::from(x.shape());
        shape[x.rank() - 1] = self.outputs;
        shape
    }
}
