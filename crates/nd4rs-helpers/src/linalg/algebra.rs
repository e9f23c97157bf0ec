//! Whole batches of matrices as values, for the gradients that are a formula in them.

use nd4rs_array::{ArrayError, DType, InOut, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Matmul, copy};

use super::band::Band;
use super::shapes::Matrices;
use super::{Solver, System};
use crate::views::with_length;
use crate::{Result, bilinear};

/// Each result is contiguous scratch memory of `dtype`.
#[derive(Clone, Copy)]
pub(crate) struct Algebra<'a> {
    pub(crate) launch: &'a LaunchContext,
    pub(crate) dtype: DType,
}

impl Algebra<'_> {
    pub(crate) fn copy(self, x: &View) -> Result<Scratch> {
        let mut z = self.launch.scratch(self.dtype, x.shape())?;
        copy(self.launch, x, &mut z.view_mut()).map(|()| z)
    }

    /// `x` within `band`, and 0 elsewhere.
    pub(crate) fn band(self, band: Band, x: &View) -> Result<Scratch> {
        let mut z = self.launch.scratch(self.dtype, x.shape())?;
        band.keep(self.launch, InOut::new(x, &mut z.view_mut())).map(|()| z)
    }

    /// `a·b`.
    pub(crate) fn product(self, a: &View, b: &View) -> Result<Scratch> {
        let last = a.rank() - 1;
        let mut z =
            self.launch.scratch(self.dtype, with_length(a.shape(), last, b.shape()[last]))?;
        Matmul::new(self.launch, a, b, &mut z.view_mut())?.run();
        Ok(z)
    }

    /// `sum += scale·a·b`.
    pub(crate) fn add_product(self, scale: f64, a: &View, b: &View, sum: &mut Scratch) -> Result {
        bilinear::add(self.launch, scale, &self.product(a, b)?.view(), &mut sum.view_mut())
    }

    /// The solution of `system`. If that is singular, the gradient is [`undefined`] for the `reason`.
    pub(crate) fn solve(
        self,
        solver: Solver,
        system: System<&View>,
        reason: &str,
    ) -> Result<Scratch> {
        let mut x = self.launch.scratch(self.dtype, system.b.shape())?;
        match solver.solve(self.launch, system, &mut x.view_mut()) {
            Err(ArrayError::Value(_)) => Err(undefined(reason)),
            outcome => outcome.map(|()| x),
        }
    }
}

/// The diagonal of each matrix.
pub(crate) fn diagonals(x: &mut Scratch) -> Result<ViewMut<'_>> {
    let axis = x.view().rank() - 2;
    x.view_mut().diagonal(axis, axis + 1)
}

/// The first `count` columns of the upstream gradient `name`, which must be 0 in the others. Those
/// only complete a basis, and any that does is as good.
pub(crate) fn leading_columns<'a>(name: &str, g: &View<'a>, count: usize) -> Result<View<'a>> {
    let (last, columns) = (g.rank() - 1, Matrices::of(name, g.spec())?.columns);
    if g.slice(last, count..columns)?.scalars().any(|value| value.fit::<f64>() != Some(0.0)) {
        return Err(undefined(&format!("{name} is not 0 in the extra columns of full matrices")));
    }
    g.slice(last, 0..count)
}

#[cold]
pub(crate) fn undefined(reason: &str) -> ArrayError {
    ArrayError::Value(format!("the gradient is not defined, because {reason}"))
}
