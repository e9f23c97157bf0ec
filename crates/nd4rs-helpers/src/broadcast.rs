//! What the ops whose inputs broadcast to each other share: checks, and the sums of gradients.

use nd4rs_array::{ArrayError, MAX_RANK, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Formula, fold, reduce};

use crate::Result;
use crate::views::{length, lengths};

/// The shape that `x` and `y` broadcast to.
#[inline]
pub fn shape(x: SpecRef, y: SpecRef) -> Result<Shape> {
    Shape::broadcast(x.shape(), y.shape()).map_err(|_| {
        ArrayError::Shape(format!("x and y do not broadcast to one shape (x is {x}, y is {y})"))
    })
}

/// The shapes of the gradients for `x` and `y`, once `g` is seen to be shaped like the result.
pub fn gradient_shapes<'a>(
    x: SpecRef<'a>,
    y: SpecRef<'a>,
    g: SpecRef,
) -> Result<(SpecRef<'a>, SpecRef<'a>)> {
    g.require_shape("g", &shape(x, y)?)?;
    Ok((x, y))
}

/// Sums `g` back to the shape of `gradient`, if that is wanted.
pub fn sum_back(launch: &LaunchContext, g: &View, gradient: Option<&mut ViewMut>) -> Result {
    gradient.map_or(Ok(()), |sums| fold(launch, Fold::Sum, g, sums))
}

/// [`sum_back`] for `term(inputs)`.
#[inline]
pub fn sum_terms_back<const N: usize>(
    launch: &LaunchContext,
    inputs: [&View; N],
    gradient: Option<&mut ViewMut>,
    term: impl Formula<N>,
) -> Result {
    match gradient {
        Some(sums) => reduce(launch, Fold::Sum, inputs, sums, term),
        None => Ok(()),
    }
}

/// The lengths in `shape`, which `x` must broadcast to.
pub fn target_shape(x: SpecRef, shape: &[i64]) -> Result<Shape> {
    let shape = lengths("shape", shape, 0)?;
    x.require_broadcasts_to("x", &shape)?;
    Ok(shape)
}

/// The lengths that are the values of the input `name`.
pub fn shape_in(name: &'static str, input: SpecRef) -> Result<Shape> {
    require_shape!(
        input.len() <= MAX_RANK,
        "{name} must have {MAX_RANK} lengths at most, but is {input}"
    );
    input
        .values(name)?
        .scalars()
        .enumerate()
        .map(|(at, value)| length(name, at, value, 0))
        .collect()
}
