use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};

use crate::Result;
use crate::indices::{Indices, is_vector, refusal};

/// How `ids`, one for each row of an array, group those rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segments {
    /// The ids never fall, and the last is that of the last segment.
    Sorted,
    /// The ids are in any order, and below this count.
    Unsorted(usize),
}

impl Segments {
    /// The shape of `x` with a row for each segment.
    pub fn shape(self, x: SpecRef, ids: SpecRef) -> Result<Shape> {
        require_shape!(
            x.shape().first() == Some(&ids.len()),
            "ids must have a value for each index of the first axis of x (x is {x}, ids is {ids})"
        );
        let mut shape = Shape::from(x.shape());
        shape[0] = match self {
            Segments::Unsorted(count) => count,
            Segments::Sorted => count_sorted(ids)?,
        };
        Ok(shape)
    }

    /// Requires a `g` shaped like the result, as far as is known without the values of `ids`.
    pub fn check_gradient(self, x: SpecRef, ids: SpecRef, g: SpecRef) -> Result {
        let shape = match self.shape(x, ids) {
            Err(ArrayError::UnknownValues { .. }) => Segments::of_gradient(g).shape(x, ids),
            shape => shape,
        };
        g.require_shape("g", &shape?)
    }

    /// As many unsorted segments as `g` has rows.
    pub fn of_gradient(g: SpecRef) -> Segments {
        Segments::Unsorted(g.shape().first().copied().unwrap_or(0))
    }

    /// The values of `ids`, checked for `count` segments.
    pub(super) fn read<'a>(
        self,
        launch: &LaunchContext,
        ids: &View<'a>,
        count: usize,
    ) -> Result<Indices<'a>> {
        let ids = Indices::new(launch, "ids", ids)?;
        if let Segments::Unsorted(_) = self {
            ids.below(count, format_args!("{count} segments"))?;
        } else if let Some(at) = ids.unchecked().windows(2).position(|pair| pair[0] > pair[1]) {
            return Err(match i64::try_from(ids.unchecked()[at]) {
                Ok(_) => {
                    ids.refuse(at + 1, format_args!("below the one before, but ids must be sorted"))
                }
                Err(_) => ids.refuse(at, format_args!("out of range for a segment")),
            });
        }
        Ok(ids)
    }
}

fn count_sorted(ids: SpecRef) -> Result<usize> {
    require_shape!(is_vector(ids), "ids must be a vector, but is {ids}");
    let Some(at) = ids.len().checked_sub(1) else { return Ok(0) };
    let values = ids.values("ids")?;
    let last = values.reshape([ids.len()])?.slice(0, at..at + 1)?.scalars().next();
    let count = last.and_then(|last| usize::try_from(last.fit::<u64>()?).ok()?.checked_add(1));
    count.ok_or_else(|| refusal("ids", &values, at, format_args!("out of range for a segment")))
}

/// The rows in each of `count` segments, as `u64` in a column that broadcasts to an array of `rank`.
pub(super) fn lengths(
    launch: &LaunchContext,
    ids: &[u64],
    count: usize,
    rank: usize,
) -> Result<Scratch> {
    let shape: Shape = (0..rank).map(|axis| if axis == 0 { count } else { 1 }).collect();
    let mut column = launch.scratch(DType::U64, shape)?;
    let lengths = column.view_mut().into_slice::<u64>()?;
    lengths.fill(0);
    ids.iter().for_each(|&id| lengths[id as usize] += 1);
    Ok(column)
}
