use nd4rs_array::{
    ArrayError, DType, MAX_RANK, Scalar, Shape, SpecRef, View, ViewMut, require_shape,
};
use nd4rs_dispatch::match_dtype;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::copy;

use crate::views::length;
use crate::{Reduction, Result};

/// Writes at most [`MAX_RANK`] `lengths` to `z`, unless one does not fit its type.
pub fn write_lengths(launch: &LaunchContext, lengths: &[usize], z: &mut ViewMut) -> Result {
    let mut values = [0; MAX_RANK];
    for (value, &length) in values.iter_mut().zip(lengths) {
        *value = length as u64;
        if !match_dtype!(z.dtype(), T => Scalar::UInt(*value).fit::<T>().is_some()) {
            return Err(ArrayError::Value(format!(
                "the length {length} does not fit {}",
                z.dtype()
            )));
        }
    }
    copy(launch, &View::from_slice(&values[..lengths.len().min(MAX_RANK)], z.shape())?, z)
}

/// The rank of the shape that `lengths` holds.
fn rank_in(name: &str, lengths: SpecRef) -> Result<usize> {
    let rank = lengths.len();
    require_shape!(
        rank <= MAX_RANK,
        "{name} must have {MAX_RANK} values at most, but is {lengths}"
    );
    Ok(rank)
}

fn shape_in(name: &str, lengths: &View) -> Result<Shape> {
    rank_in(name, lengths.spec())?;
    lengths.scalars().enumerate().map(|(at, value)| length(name, at, value, 0)).collect()
}

/// The rank that the shapes in the vectors `x` and `y` broadcast to.
pub fn broadcast_rank(x: SpecRef, y: SpecRef) -> Result<usize> {
    require_shape!(x.rank() == 1 && y.rank() == 1, "x and y must be vectors (x is {x}, y is {y})");
    Ok(rank_in("x", x)?.max(rank_in("y", y)?))
}

/// The shape that the shapes in `x` and `y` broadcast to.
pub fn broadcast_lengths(x: &View, y: &View) -> Result<Shape> {
    Shape::broadcast(&shape_in("x", x)?, &shape_in("y", y)?)
        .map_err(|error| ArrayError::Value(error.to_string()))
}

/// What a reduction makes of a shape whose lengths need not be known.
#[derive(Clone, Debug)]
pub struct ReducedShape {
    axes: Reduction,
    rank: usize,
    keep_dims: bool,
    at_least_matrix: bool,
}

impl ReducedShape {
    /// Reduces `axes`, or all, of the shape that `shape` holds.
    pub fn new(
        shape: SpecRef,
        axes: &[i64],
        keep_dims: bool,
        at_least_matrix: bool,
    ) -> Result<Self> {
        let rank = rank_in("shape", shape)?;
        let axes = Reduction::new(SpecRef::new(DType::U8, &[1; MAX_RANK][..rank]), axes)?;
        Ok(ReducedShape { axes, rank, keep_dims, at_least_matrix })
    }

    /// The rank of the result.
    pub fn rank(&self) -> usize {
        self.reduce(&[1; MAX_RANK][..self.rank]).len()
    }

    /// Writes the result for the lengths in `shape`.
    pub fn write(&self, launch: &LaunchContext, shape: &View, z: &mut ViewMut) -> Result {
        write_lengths(launch, &self.reduce(&shape_in("shape", shape)?), z)
    }

    fn reduce(&self, shape: &[usize]) -> Shape {
        let reduced = |(axis, &length)| match self.axes.reduces(axis) {
            true => self.keep_dims.then_some(1),
            false => Some(length),
        };
        let result: Shape = shape.iter().enumerate().filter_map(reduced).collect();
        match *result {
            [] if self.at_least_matrix => [1, 1].into(),
            [length] if self.at_least_matrix && self.axes.reduces(0) => [1, length].into(),
            [length] if self.at_least_matrix => [length, 1].into(),
            _ => result,
        }
    }
}
