//! The products of segments, in a form that neither overflows nor underflows.

use nd4rs_array::{DType, Shape, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::Factors;

use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

pub(super) struct Products<'a> {
    x: Reshaped<'a>,
    ids: &'a [u64],
    shape: Shape,
    /// The [`Factors`] of each result.
    factors: Scratch,
}

impl<'a> Products<'a> {
    /// `shape` is that of the results. It and `x` are not empty.
    pub(super) fn of(
        launch: &LaunchContext,
        x: &View<'a>,
        ids: &'a [u64],
        shape: &[usize],
    ) -> Result<Self> {
        let (x, len) = (Reshaped::contiguous(launch, x, DType::F64)?, shape.iter().product());
        let mut factors = launch.scratch(DType::F64, [len, Factors::NONE.0.len()])?;
        let cells = factors.view_mut().into_slice::<f64>()?.as_chunks_mut().0;
        cells.fill(Factors::NONE.0);
        for (&factor, cell) in x.view().as_slice::<f64>()?.iter().zip(cells_of(ids, shape)) {
            cells[cell] = Factors(cells[cell]).with(factor).0;
        }
        Ok(Products { x, ids, shape: shape.into(), factors })
    }

    pub(super) fn values(&self, launch: &LaunchContext) -> Result<Scratch> {
        let mut values = launch.scratch(DType::F64, &self.shape)?;
        for (value, &factors) in values.view_mut().into_slice()?.iter_mut().zip(self.cells()?) {
            *value = Factors(factors).value();
        }
        Ok(values)
    }

    /// Gives each factor `g` times the others.
    pub(super) fn backward(&self, launch: &LaunchContext, g: &View, dx: &mut ViewMut) -> Result {
        let g = Reshaped::contiguous(launch, g, DType::F64)?;
        let (g, cells) = (g.view().as_slice::<f64>()?, self.cells()?);
        let mut slopes = ReshapedMut::contiguous(launch, dx, DType::F64)?;
        let factors = self.x.view().as_slice::<f64>()?.iter().zip(cells_of(self.ids, &self.shape));
        for (slope, (&factor, cell)) in slopes.view_mut().into_slice()?.iter_mut().zip(factors) {
            *slope = Factors(cells[cell]).without(factor).with(g[cell]).value();
        }
        slopes.finish(launch)
    }

    fn cells(&self) -> Result<&[[f64; 5]]> {
        Ok(self.factors.view().as_slice::<f64>()?.as_chunks().0)
    }
}

/// The result that each value goes into.
fn cells_of(ids: &[u64], shape: &[usize]) -> impl Iterator<Item = usize> {
    let width: usize = shape[1..].iter().product();
    ids.iter().flat_map(move |&id| id as usize * width..(id as usize + 1) * width)
}
