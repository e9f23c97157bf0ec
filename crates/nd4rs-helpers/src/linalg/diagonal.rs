//! Diagonals, which are strided views of any type.

use nd4rs_array::{ArrayError, InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, copy, fill, fold, mutable_copy};

use super::shapes::Matrices;
use crate::Result;
use crate::broadcast::shape_in;
use crate::views::lengths;

/// Which places of an array are its diagonal.
#[derive(Clone, Copy, Debug)]
pub enum Diagonal {
    /// Those of each matrix of a batch.
    OfMatrices,
    /// Those whose first half of the indices equals the second.
    OfHalves,
}

impl Diagonal {
    /// The shape of the diagonal of `x`.
    pub fn shape_in(self, x: SpecRef) -> Result<Shape> {
        if let Diagonal::OfMatrices = self {
            return Matrices::of("x", x).map(|x| x.with_items(&[x.shorter_side()]));
        }
        let (first, second) = x.shape().split_at(x.rank() / 2);
        require_shape!(
            x.rank() > 0 && first == second,
            "the shape of x must be one list of lengths twice, but x is {x}"
        );
        Ok(first.into())
    }

    /// The shape of the array that has `x` as its diagonal.
    pub fn shape_around(self, x: SpecRef) -> Result<Shape> {
        let len = [x.len()];
        let (first, second) = match (self, x.shape()) {
            (Diagonal::OfMatrices, []) => {
                return Err(ArrayError::Shape(format!("x must have an axis, but is {x}")));
            }
            (Diagonal::OfMatrices, shape) => (shape, &shape[x.rank() - 1..]),
            (Diagonal::OfHalves, [] | [1, _] | [_, 1]) => (&len[..], &len[..]),
            (Diagonal::OfHalves, shape) => (shape, shape),
        };
        Ok(first.iter().chain(second).copied().collect())
    }

    /// The pairs of axes that become one, each in the array that those before have left.
    fn pairs(self, rank: usize) -> impl Iterator<Item = (usize, usize)> {
        let (axes, other) = match self {
            Diagonal::OfMatrices => (rank - 2..rank - 1, rank - 1),
            Diagonal::OfHalves => (0..rank / 2, rank / 2),
        };
        axes.map(move |axis| (axis, other))
    }

    /// The diagonal of `x`.
    pub fn view<'a>(self, x: &View<'a>) -> Result<View<'a>> {
        self.pairs(x.rank()).try_fold(x.clone(), |x, (axis, other)| x.diagonal(axis, other))
    }

    fn view_mut(self, z: ViewMut<'_>) -> Result<ViewMut<'_>> {
        self.pairs(z.rank()).try_fold(z, |z, (axis, other)| z.diagonal(axis, other))
    }

    /// Copies the diagonal of `x` to `z`, which may have more or fewer axes of length 1.
    pub fn extract(self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        copy(launch, &self.view(x)?.reshape(z.shape())?, z)
    }

    /// Sets the diagonal of `z` to `values`, and the rest to 0. They may differ from it by axes of
    /// length 1, or broadcast to it.
    pub fn embed(self, launch: &LaunchContext, values: &View, z: &mut ViewMut) -> Result {
        fill(launch, z, 0)?;
        let mut diagonal = self.view_mut(z.view_mut())?;
        let reshaped = values.reshape(diagonal.shape());
        copy(launch, reshaped.as_ref().unwrap_or(values), &mut diagonal)
    }

    /// Copies `x` to `z`, but for the diagonal, which takes `values`. They may broadcast to it.
    pub fn replace(self, launch: &LaunchContext, x_z: InOut, values: &View) -> Result {
        copy(launch, values, &mut self.view_mut(mutable_copy(launch, x_z)?)?)
    }
}

/// The batch of `x`.
pub fn trace_shape(x: SpecRef<'_>) -> Result<&[usize]> {
    Ok(Matrices::of("x", x)?.batch)
}

/// The sum of each matrix's diagonal.
pub fn trace(launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
    let mut sums = z.view_mut().insert_axis(x.rank() - 2)?;
    fold(launch, Fold::Sum, &Diagonal::OfMatrices.view(x)?, &mut sums)
}

/// The shape of identity matrices, from the rows, the columns and the batch, in that order. Only the
/// rows are needed, and the number of a memory layout may come first. `more` continue the `sizes`.
pub fn identity_shape(sizes: &[i64], more: [(&'static str, Option<SpecRef>); 2]) -> Result<Shape> {
    let sizes = match sizes {
        [-99 | -102, sizes @ ..] => sizes,
        _ => sizes,
    };
    let mut lengths = lengths("sizes", sizes, 0)?;
    for (name, input) in more {
        let Some(input) = input else { continue };
        lengths = lengths.iter().chain(&*shape_in(name, input)?).copied().collect();
    }
    match lengths[..] {
        [] => Err(ArrayError::Value("sizes must have the number of rows".to_owned())),
        [order] => Ok(Shape::from(&[order, order][..])),
        [rows, columns, ref batch @ ..] => {
            Ok(batch.iter().copied().chain([rows, columns]).collect())
        }
    }
}
