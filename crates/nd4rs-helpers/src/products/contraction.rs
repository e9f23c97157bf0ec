//! Contractions of tensors. Each operand is flattened to a matrix, and those are multiplied.

use nd4rs_array::{
    ArrayError, Shape, SpecRef, TypeSet, View, ViewMut, require_shape, resolve_axis,
};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::Matmul;

use super::factors::{Factors, require_gradients};
use super::matrix::MatrixProduct;
use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

/// The sums of products over pairs of axes, as NumPy's `tensordot` takes them.
///
/// The result has the other axes of `x`, and then those of `y`.
///
/// ```
/// use nd4rs_helpers::products::Contraction;
/// use nd4rs_helpers::{Array, DType, LaunchContext};
///
/// let x = Array::from_vec(vec![1.0_f32, 2.0, 3.0, 4.0], [2, 2])?;
/// let trace_of_square = Contraction::over(&[0, 1], &[1, 0]);
/// let mut z = Array::zeros(DType::F32, trace_of_square.output_shape(x.spec(), x.spec())?)?;
/// trace_of_square.forward(LaunchContext::global(), &x.view(), &x.view(), &mut z.view_mut())?;
/// assert_eq!(z.as_slice::<f32>()?, [29.0]);
/// # Ok::<(), nd4rs_helpers::ArrayError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contraction<'a> {
    x_axes: &'a [i64],
    y_axes: &'a [i64],
}

/// How an operand becomes a matrix.
struct Flattening {
    /// The axes that make the rows, and then those that make the columns.
    order: Shape,
    matrix: [usize; 2],
}

struct Geometry {
    x: Flattening,
    y: Flattening,
    output_shape: Shape,
    output_matrix: [usize; 2],
}

impl<'a> Contraction<'a> {
    /// Pairs each of `x_axes` with the one at its place in `y_axes`. An axis may count from the end.
    pub const fn over(x_axes: &'a [i64], y_axes: &'a [i64]) -> Self {
        Contraction { x_axes, y_axes }
    }

    /// Checks the operands, and gives the shape of the result.
    pub fn output_shape(self, x: SpecRef, y: SpecRef) -> Result<Shape> {
        Ok(self.geometry(x, y)?.output_shape)
    }

    /// Checks the operands, and gives the shapes of the gradients: those of `x` and `y`.
    pub fn gradient_shapes(self, x: SpecRef, y: SpecRef, g: SpecRef) -> Result<(Shape, Shape)> {
        g.require_type("g", TypeSet::FLOATS)?;
        g.require_shape("g", &self.output_shape(x, y)?)?;
        Ok((x.shape().into(), y.shape().into()))
    }

    /// Writes the contraction to `z`.
    pub fn forward(self, launch: &LaunchContext, x: &View, y: &View, z: &mut ViewMut) -> Result {
        let geometry = self.geometry(x.spec(), y.spec())?;
        z.spec().require_shape("z", &geometry.output_shape)?;
        let (x, y) = (geometry.x.read(launch, x)?, geometry.y.read(launch, y)?);
        let mut z = ReshapedMut::new(launch, z, &geometry.output_matrix)?;
        MatrixProduct::scaled(1.0).forward(launch, &x.view(), &y.view(), &mut z.view_mut())?;
        z.finish(launch)
    }

    /// Writes the gradients that are wanted, given the gradient `g` of the result. One that is
    /// `None` costs nothing.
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
        let Geometry { x: of_x, y: of_y, output_matrix, .. } = self.geometry(x.spec(), y.spec())?;
        // Each factor is read only for the other's gradient.
        let x = gradients.y.is_some().then(|| of_x.read(launch, x)).transpose()?;
        let y = gradients.x.is_some().then(|| of_y.read(launch, y)).transpose()?;
        let g = Reshaped::new(launch, g, &output_matrix)?;
        let mut dx = gradients.x.map(|dx| dx.view_mut().permute(&of_x.order)).transpose()?;
        let mut dy = gradients.y.map(|dy| dy.view_mut().permute(&of_y.order)).transpose()?;
        let mut dx =
            dx.as_mut().map(|dx| ReshapedMut::new(launch, dx, &of_x.matrix)).transpose()?;
        let mut dy =
            dy.as_mut().map(|dy| ReshapedMut::new(launch, dy, &of_y.matrix)).transpose()?;
        {
            let g = g.view();
            let mut for_x =
                dx.as_mut().zip(y.as_ref()).map(|(dx, y)| (y.view().transpose(), dx.view_mut()));
            let mut for_y =
                dy.as_mut().zip(x.as_ref()).map(|(dy, x)| (x.view().transpose(), dy.view_mut()));
            // Both are prepared, and so might be refused, before either writes.
            let products = [
                for_x.as_mut().map(|(y, dx)| Matmul::new(launch, &g, y, dx)).transpose()?,
                for_y.as_mut().map(|(x, dy)| Matmul::new(launch, x, &g, dy)).transpose()?,
            ];
            products.into_iter().flatten().for_each(Matmul::run);
        }
        dx.map_or(Ok(()), |dx| dx.finish(launch))?;
        dy.map_or(Ok(()), |dy| dy.finish(launch))
    }

    fn geometry(self, x: SpecRef, y: SpecRef) -> Result<Geometry> {
        let (x_count, y_count) = (self.x_axes.len(), self.y_axes.len());
        require_shape!(x_count == y_count, "{x_count} axes of x cannot pair with {y_count} of y");
        let (x_paired, x_free) = split_axes("x", x, self.x_axes)?;
        let (y_paired, y_free) = split_axes("y", y, self.y_axes)?;
        for (&in_x, &in_y) in x_paired.iter().zip(&*y_paired) {
            require_shape!(
                x.shape()[in_x] == y.shape()[in_y],
                "axis {in_x} of x and axis {in_y} of y differ in length (x is {x}, y is {y})"
            );
        }
        let output_shape = lengths(x, &x_free).chain(lengths(y, &y_free)).collect();
        let (x, y) = (Flattening::of(x, &x_free, &x_paired), Flattening::of(y, &y_paired, &y_free));
        Ok(Geometry { output_matrix: [x.matrix[0], y.matrix[1]], output_shape, x, y })
    }
}

impl Flattening {
    fn of(operand: SpecRef, rows: &[usize], columns: &[usize]) -> Flattening {
        Flattening {
            order: rows.iter().chain(columns).copied().collect(),
            matrix: [rows, columns].map(|axes| lengths(operand, axes).product()),
        }
    }

    fn read<'a>(&self, launch: &LaunchContext, operand: &View<'a>) -> Result<Reshaped<'a>> {
        Reshaped::new(launch, &operand.permute(&self.order)?, &self.matrix)
    }
}

fn lengths(operand: SpecRef, axes: &[usize]) -> impl Iterator<Item = usize> {
    axes.iter().map(move |&axis| operand.shape()[axis])
}

/// The axes that are given, in their order, and the others.
fn split_axes(name: &str, operand: SpecRef, given: &[i64]) -> Result<(Shape, Shape)> {
    operand.byte_size()?;
    let paired = given.iter().map(|&axis| resolve_axis(axis, operand.rank()));
    let paired: Shape = paired.collect::<Result<_>>()?;
    let free: Shape = (0..operand.rank()).filter(|axis| !paired.contains(axis)).collect();
    if paired.len() + free.len() > operand.rank() {
        return Err(ArrayError::Value(format!("an axis of {name} is given twice in {paired}")));
    }
    Ok((paired, free))
}
