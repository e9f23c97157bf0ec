//! Bands of diagonals, of which a triangle is one. They keep any type.

use nd4rs_array::{Element, InOut, Shape, SpecRef, ViewMut, require_shape};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, copy, fold, mutable_copy};

use super::shapes::Matrices;
use crate::Result;

/// The places of a matrix whose column less their row is from `lowest` to `highest`.
#[derive(Clone, Copy, Debug)]
pub struct Band {
    lowest: i64,
    highest: i64,
}

impl Band {
    /// The whole matrix.
    pub const ALL: Band = Band { lowest: i64::MIN, highest: i64::MAX };

    /// An upper triangle.
    pub fn from_diagonal(lowest: i64) -> Band {
        Band { lowest, ..Band::ALL }
    }

    /// A lower triangle.
    pub fn up_to_diagonal(highest: i64) -> Band {
        Band { highest, ..Band::ALL }
    }

    /// The main diagonal, with so many `below` and `above` it. A negative count takes all.
    pub fn around_diagonal(below: i64, above: i64) -> Band {
        let all_if_negative = |count| if count < 0 { i64::MAX } else { count };
        Band { lowest: -all_if_negative(below), highest: all_if_negative(above) }
    }

    /// Copies the values within the band, and writes 0 elsewhere. The input may broadcast.
    pub fn keep(self, launch: &LaunchContext, x_z: InOut) -> Result {
        let z = x_z.output_spec();
        if z.values("z")?.layout().is_contiguous() {
            return self.clear_outside(mutable_copy(launch, x_z)?);
        }
        let mut scratch = launch.scratch(z.dtype(), z.shape())?;
        copy(launch, &x_z.input(), &mut scratch.view_mut())?;
        self.clear_outside(scratch.view_mut())?;
        copy(launch, &scratch.view(), &mut x_z.into_output())
    }

    /// [`keep`](Self::keep), but an output that is a vector takes the sum of the rows.
    pub fn keep_summed(self, launch: &LaunchContext, x_z: InOut) -> Result {
        let x = x_z.input_spec();
        if x.rank() == x_z.output_spec().rank() {
            return self.keep(launch, x_z);
        }
        let mut kept = launch.scratch(x.dtype(), x.shape())?;
        self.keep(launch, InOut::new(&x_z.input(), &mut kept.view_mut()))?;
        fold(launch, Fold::Sum, &kept.view(), &mut x_z.into_output())
    }

    fn clear_outside(self, z: ViewMut) -> Result {
        let Matrices { rows, columns, .. } = Matrices::of("z", z.spec())?;
        if !z.is_empty() {
            match_dtype!(z.dtype(), T => self.clear_rows(z.into_slice::<T>()?, rows, columns));
        }
        Ok(())
    }

    fn clear_rows<T: Element>(self, values: &mut [T], rows: usize, columns: usize) {
        for (values, row) in values.chunks_exact_mut(columns).zip((0..rows as i64).cycle()) {
            let column =
                |diagonal: i64| row.saturating_add(diagonal).clamp(0, columns as i64) as usize;
            values[..column(self.lowest)].fill(T::default());
            values[column(self.highest.saturating_add(1))..].fill(T::default());
        }
    }
}

/// The shape of `x`, which must be a matrix or a batch of them.
pub fn matrices_shape(x: SpecRef<'_>) -> Result<&[usize]> {
    Matrices::of("x", x).map(|_| x.shape())
}

/// The shape of `x`, or for a vector that of the square matrix which has it in each row.
pub fn repeated_shape(x: SpecRef) -> Result<Shape> {
    require_shape!(x.rank() > 0, "x must be a vector, a matrix or a batch of them, but is {x}");
    Ok(match *x.shape() {
        [len] => Shape::from(&[len, len][..]),
        _ => x.shape().into(),
    })
}
