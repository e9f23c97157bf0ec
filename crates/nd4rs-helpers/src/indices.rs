//! Indices from users' data, checked before anything is written.

use nd4rs_array::{ArrayError, DType, TypeSet, View};
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::reshaped::Reshaped;

/// Indices that are all below a bound, last axis fastest.
pub(crate) struct Indices<'a>(Reshaped<'a>);

impl<'a> Indices<'a> {
    /// An error names the operand, and the first index that is not in `0..bound`.
    pub(crate) fn new(
        launch: &LaunchContext,
        name: &'static str,
        indices: &View<'a>,
        bound: usize,
    ) -> Result<Self> {
        indices.spec().require_type(name, TypeSet::INTEGERS)?;
        // A negative index wraps to one that is too large.
        let checked = Indices(match indices.as_slice::<i64>() {
            Ok(_) => {
                Reshaped::View(View::from_bytes(indices.as_bytes()?, DType::U64, indices.shape())?)
            }
            Err(_) => Reshaped::contiguous(launch, indices, DType::U64)?,
        });
        let position = checked.as_slice().iter().position(|&index| index >= bound as u64);
        match position.and_then(|position| Some((position, indices.scalars().nth(position)?))) {
            Some((position, index)) => Err(ArrayError::Value(format!(
                "{name} has {index} at position {position}, which is out of range for a length of {bound}"
            ))),
            None => Ok(checked),
        }
    }

    pub(crate) fn as_slice(&self) -> &[u64] {
        self.0.view().as_slice().expect("they were made contiguous in this type")
    }
}
