//! Products of vectors, matrices and batches of matrices.

use nd4rs_array::{ArrayError, Scalar, Shape, SpecRef, TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::Matmul;

use super::factors::{Factors, require_gradients};
use crate::Result;

/// `z = alpha·x·y`, by the rules of NumPy's `matmul`.
///
/// The last two axes of an operand are a matrix, and the others a batch, which broadcasts. A vector
/// is a row on the left and a column on the right, and leaves no axis in the result. Integers stay
/// exact and wrap.
///
/// ```
/// use nd4rs_helpers::products::MatrixProduct;
/// use nd4rs_helpers::{Array, DType, LaunchContext};
///
/// let x = Array::from_vec(vec![1, 2, 3, 4], [2, 2])?;
/// let y = Array::from_vec(vec![10, 1], [2])?;
///
/// let product = MatrixProduct::scaled(2.0).transpose_x(true);
/// let mut z = Array::zeros(DType::I32, product.output_shape(x.spec(), y.spec())?)?;
/// product.forward(LaunchContext::global(), &x.view(), &y.view(), &mut z.view_mut())?;
/// assert_eq!(z.as_slice::<i32>()?, [26, 48]);
/// # Ok::<(), nd4rs_helpers::ArrayError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MatrixProduct {
    alpha: f64,
    transpose_x: bool,
    transpose_y: bool,
    transpose_z: bool,
}

/// How an operand is a batch of matrices.
struct Matrices {
    /// Its shape, with an axis of 1 for each that a vector leaves out.
    shape: Shape,
    is_transposed: bool,
}

impl MatrixProduct {
    /// The product times `alpha`, which must be whole for integers.
    pub const fn scaled(alpha: f64) -> MatrixProduct {
        MatrixProduct { alpha, transpose_x: false, transpose_y: false, transpose_z: false }
    }

    /// Whether the matrices of `x` are transposed. That does nothing to a vector.
    #[must_use]
    pub const fn transpose_x(self, transpose_x: bool) -> MatrixProduct {
        MatrixProduct { transpose_x, ..self }
    }

    /// Whether the matrices of `y` are transposed. That does nothing to a vector.
    #[must_use]
    pub const fn transpose_y(self, transpose_y: bool) -> MatrixProduct {
        MatrixProduct { transpose_y, ..self }
    }

    /// Whether the matrices of `z` are transposed. That does nothing to a vector.
    #[must_use]
    pub const fn transpose_z(self, transpose_z: bool) -> MatrixProduct {
        MatrixProduct { transpose_z, ..self }
    }

    /// Checks the operands, and gives the shape of the result.
    pub fn output_shape(self, x: SpecRef, y: SpecRef) -> Result<Shape> {
        let is_float = x.dtype().promote(y.dtype()).is_float();
        if !is_float && Scalar::Float(self.alpha).fit::<i64>().is_none() {
            return Err(ArrayError::Value(format!(
                "alpha must be an integer where x and y are, but is {}",
                self.alpha
            )));
        }
        Ok(self.geometry(x, y)?.1)
    }

    /// Checks the operands, and gives the shapes of the gradients: those of `x` and `y`.
    pub fn gradient_shapes(self, x: SpecRef, y: SpecRef, g: SpecRef) -> Result<(Shape, Shape)> {
        g.require_type("g", TypeSet::FLOATS)?;
        g.require_shape("g", &self.geometry(x, y)?.1)?;
        Ok((x.shape().into(), y.shape().into()))
    }

    /// Writes the product to `z`.
    pub fn forward(self, launch: &LaunchContext, x: &View, y: &View, z: &mut ViewMut) -> Result {
        let ([of_x, of_y, of_z], shape) = self.geometry(x.spec(), y.spec())?;
        z.spec().require_shape("z", &shape)?;
        of_z.product(of_x.read(x)?, of_y.read(y)?, z)?.prepare(launch, self.alpha)?.run();
        Ok(())
    }

    /// Writes the gradients that are wanted, given the gradient `g` of the result. Each is summed
    /// over the axes in which its factor was broadcast, and one that is `None` costs nothing.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        factors: Factors<&View>,
        g: &View,
        gradients: Factors<Option<&mut ViewMut>>,
    ) -> Result {
        let Factors { x, y } = factors;
        self.gradient_shapes(x.spec(), y.spec(), g.spec())?;
        require_gradients(factors, &gradients)?;
        let ([of_x, of_y, of_z], _) = self.geometry(x.spec(), y.spec())?;
        let (x, y, g) = (of_x.read(x)?, of_y.read(y)?, of_z.read(g)?);
        let for_x =
            gradients.x.map(|dx| of_x.product(g.clone(), transpose(&y)?, dx)).transpose()?;
        let for_y = gradients.y.map(|dy| of_y.product(transpose(&x)?, g, dy)).transpose()?;
        let mut operands = [for_x, for_y];
        // Both are prepared, and so might be refused, before either writes.
        let [for_x, for_y] = operands.each_mut().map(|operands| {
            operands.as_mut().map(|operands| operands.prepare(launch, self.alpha)).transpose()
        });
        [for_x?, for_y?].into_iter().flatten().for_each(Matmul::run);
        Ok(())
    }

    /// `x`, `y` and `z` as matrices, and the shape of `z`.
    fn geometry(self, x: SpecRef, y: SpecRef) -> Result<([Matrices; 3], Shape)> {
        require_shape!(x.rank() > 0, "x must be a vector or matrices, but is {x}");
        require_shape!(y.rank() > 0, "y must be a vector or matrices, but is {y}");
        let factor = |shape: &[usize], is_transposed: bool, is_column: bool| match *shape {
            [len] => Matrices { shape: [1, len].into(), is_transposed: is_column },
            _ => Matrices { shape: shape.into(), is_transposed },
        };
        let of_x = factor(x.shape(), self.transpose_x, false);
        let of_y = factor(y.shape(), self.transpose_y, true);
        let ((x_batch, [rows, depth]), (y_batch, [y_rows, columns])) = (of_x.sizes(), of_y.sizes());
        let lines = |spec: SpecRef, are_rows: bool| match (spec.rank(), are_rows) {
            (1, _) => "values",
            (_, true) => "rows",
            (_, false) => "columns",
        };
        require_shape!(
            depth == y_rows,
            "x has {depth} {} but y has {y_rows} {} (x is {x}, y is {y})",
            lines(x, of_x.is_transposed),
            lines(y, !of_y.is_transposed)
        );
        let batch = Shape::broadcast(x_batch, y_batch).map_err(|_| {
            ArrayError::Shape(format!(
                "the batches of x and y do not broadcast (x is {x}, y is {y})"
            ))
        })?;

        let is_transposed = self.transpose_z && x.rank() > 1 && y.rank() > 1;
        let lengths = if is_transposed { [columns, rows] } else { [rows, columns] };
        let kept = lengths.into_iter().zip([x, y]).filter(|(_, factor)| factor.rank() > 1);
        let shape = batch.iter().copied().chain(kept.map(|(len, _)| len)).collect();
        let of_z =
            Matrices { shape: batch.iter().copied().chain(lengths).collect(), is_transposed };
        Ok(([of_x, of_y, of_z], shape))
    }
}

impl Matrices {
    /// The batch, and the rows and columns that take part in the product.
    fn sizes(&self) -> (&[usize], [usize; 2]) {
        let (batch, matrix) = self.shape.split_at(self.shape.len() - 2);
        let rows = usize::from(self.is_transposed);
        (batch, [matrix[rows], matrix[1 - rows]])
    }

    /// The matrices as they take part in the product.
    fn read<'a>(&self, operand: &'a View) -> Result<View<'a>> {
        // Reshaping would forget that weights are packed.
        let is_shaped = operand.rank() == self.shape.len();
        let stored = if is_shaped { operand.view() } else { operand.reshape(&self.shape)? };
        if self.is_transposed { transpose(&stored) } else { Ok(stored) }
    }

    /// The factors and the result with which [`Matmul`] writes `a·b` to `output`. A transposed
    /// output gets `bᵀ·aᵀ`, so that it is written in row-major order.
    fn product<'a>(&self, a: View<'a>, b: View<'a>, output: &'a mut ViewMut) -> Result<Gemm<'a>> {
        let (a, b) = if self.is_transposed { (transpose(&b)?, transpose(&a)?) } else { (a, b) };
        Ok(Gemm { a, b, c: output.view_mut().reshape(&self.shape)? })
    }
}

/// The operands of `c = a·b`.
struct Gemm<'a> {
    a: View<'a>,
    b: View<'a>,
    c: ViewMut<'a>,
}

impl Gemm<'_> {
    #[inline]
    fn prepare<'a>(&'a mut self, launch: &'a LaunchContext, alpha: f64) -> Result<Matmul<'a>> {
        Matmul::new(launch, &self.a, &self.b, &mut self.c)?.scale(alpha)
    }
}

/// Transposes each matrix of a batch.
fn transpose<'a>(matrices: &View<'a>) -> Result<View<'a>> {
    match matrices.rank() {
        // Unlike `permute`, this remembers that weights are packed.
        2 => Ok(matrices.transpose()),
        rank => matrices.permute((0..rank - 2).chain([rank - 1, rank - 2]).collect::<Shape>()),
    }
}
