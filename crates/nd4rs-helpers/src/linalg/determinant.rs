//! Determinants and their logarithms, from the diagonal of a triangular factor.

use nd4rs_array::{Element, InOut, SpecRef, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::blas::{MatrixMut, Real};
use nd4rs_loops::{Factors, fill, formula, formula_type, zip3};

use super::shapes::{Matrices, transposed};
use super::workspace::{Routine, Workspace};
use super::{cholesky, inverse, lu};
use crate::Result;

/// What is found of each matrix.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Determinant {
    /// The determinant.
    Value,
    /// The logarithm of its magnitude.
    LogOfMagnitude,
    /// Its logarithm, for a symmetric, positive definite matrix.
    LogOfPositiveDefinite,
}

impl Determinant {
    /// The batch of `x`.
    pub fn output_shape(x: SpecRef<'_>) -> Result<&[usize]> {
        Ok(Matrices::square("x", x)?.batch)
    }

    /// Writes one value for each matrix of `x`.
    pub fn forward(self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        let Matrices { batch, rows: n, .. } = Matrices::square("x", x.spec())?;
        let dtype = formula_type([x.dtype(), z.dtype()]);
        let (mut workspace, [a, value]) = Workspace::new(launch, dtype, batch, [[n, n], [1, 1]])?;
        workspace.items.load(a, x)?;
        workspace.run(&self)?;
        workspace.items.store(value, z)
    }

    /// `g·x⁻ᵀ`, and for the determinant itself that times it. It refuses a singular `x`.
    pub fn backward(self, launch: &LaunchContext, x: &View, g: &View, dx: &mut ViewMut) -> Result {
        let dtype = formula_type([x.dtype(), g.dtype()]);
        let mut inverses = launch.scratch(dtype, x.shape())?;
        inverse(launch, InOut::new(x, &mut inverses.view_mut()))?;
        let mut factors = launch.scratch(dtype, g.shape())?;
        match self {
            Determinant::Value => self.forward(launch, x, &mut factors.view_mut())?,
            _ => fill(launch, &mut factors.view_mut(), 1)?,
        }
        let per_matrix = Matrices::of("x", x.spec())?.with_items(&[1, 1]);
        let (g, factors) = (g.reshape(&per_matrix)?, factors.view().reshape(&per_matrix)?);
        let product = formula!(|inverse, factor, g| inverse * factor * g);
        zip3(launch, InOut::new(&transposed(&inverses.view())?, dx), &factors, &g, product)
    }
}

impl Routine<2> for Determinant {
    fn run<T: Real>(&self, launch: &LaunchContext, [mut a, mut z]: [MatrixMut<T>; 2]) -> Result {
        let order = a.rows();
        let (mut units, mut log_of_units) = (Factors::NONE, 0.0);
        let exchanges = match self {
            Determinant::LogOfPositiveDefinite => {
                cholesky::factor(launch, a.view_mut()).map(|()| 0)
            }
            _ => {
                lu::equilibrate(a.view_mut(), &mut |_, unit| {
                    units = units.with(unit.cast());
                    log_of_units += unit.cast::<f64>().ln();
                });
                lu::factor(launch, a.view_mut(), MatrixMut::new(&mut [], [order, 0], 0))
            }
        }?;
        let pivots = (0..order).map(|at| a[[at, at]].cast::<f64>());
        let logs = pivots.clone().map(|pivot| pivot.abs().ln());
        let sign = if exchanges % 2 == 0 { 1.0 } else { -1.0 };
        // Adding 0 takes the sign off a 0.
        let value = 0.0
            + match self {
                Determinant::Value => sign * pivots.fold(units, Factors::with).value(),
                Determinant::LogOfMagnitude => logs.sum::<f64>() + log_of_units,
                Determinant::LogOfPositiveDefinite => 2.0 * logs.sum::<f64>(),
            };
        z[[0, 0]] = value.cast();
        Ok(())
    }
}
