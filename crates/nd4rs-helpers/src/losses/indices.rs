//! Labels and lengths, which must be checked before they are used.

use std::fmt::Arguments;

use nd4rs_array::{ArrayError, DType, Scalar, Shape, View};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::copy;

use crate::Result;

/// The values of an input of any integer type, as a slice.
pub(super) struct Indices<'a> {
    name: &'static str,
    input: &'a View<'a>,
    copy: Scratch,
}

impl<'a> Indices<'a> {
    pub(super) fn new(launch: &LaunchContext, name: &'static str, input: &'a View) -> Result<Self> {
        let mut scratch = launch.scratch(DType::U64, input.shape())?;
        copy(launch, input, &mut scratch.view_mut())?;
        Ok(Indices { name, input, copy: scratch })
    }

    /// A negative value has wrapped to one above any length.
    pub(super) fn values(&self) -> Result<&[u64]> {
        self.copy.view().as_slice()
    }

    /// Refuses any value from `limit` on. `range` says what they should lie within.
    pub(super) fn require_below(&self, limit: usize, range: Arguments) -> Result<&[u64]> {
        let values = self.values()?;
        match values.iter().position(|&value| value >= limit as u64) {
            Some(at) => Err(self.refuse(at, format_args!("out of range for {range}"))),
            None => Ok(values),
        }
    }

    /// An error that names the value at a place in [`values`](Self::values), and its fault.
    #[cold]
    pub(super) fn refuse(&self, at: usize, fault: Arguments) -> ArrayError {
        let value = self.input.scalars().nth(at).unwrap_or(Scalar::Int(0));
        let (mut index, mut outer) = (Shape::from(self.input.shape()), at);
        for place in index.iter_mut().rev() {
            (*place, outer) = (outer % *place, outer / *place);
        }
        ArrayError::Value(format!("{}{index} is {value}, which is {fault}", self.name))
    }
}
