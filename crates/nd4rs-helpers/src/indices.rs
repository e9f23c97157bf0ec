//! Indices, labels and lengths from users' data, which are checked before anything is written.

use std::fmt::Arguments;

use nd4rs_array::{ArrayError, DType, Scalar, Shape, SpecRef, TypeSet, View};
use nd4rs_execution::LaunchContext;

use crate::Result;
use crate::keys::is_signed;
use crate::reshaped::Reshaped;

/// The values of an input of any integer type, in row-major order.
pub(crate) struct Indices<'a> {
    name: &'static str,
    input: View<'a>,
    values: Reshaped<'a>,
}

impl<'a> Indices<'a> {
    pub(crate) fn new(
        launch: &LaunchContext,
        name: &'static str,
        input: &View<'a>,
    ) -> Result<Self> {
        input.spec().require_type(name, TypeSet::INTEGERS)?;
        let values = match input.as_slice::<i64>() {
            Ok(_) => {
                Reshaped::View(View::from_bytes(input.as_bytes()?, DType::U64, input.shape())?)
            }
            Err(_) => Reshaped::contiguous(launch, input, DType::U64)?,
        };
        Ok(Indices { name, input: input.clone(), values })
    }

    /// [`new`](Self::new) for floats too, which are truncated. NaN counts as negative.
    pub(crate) fn of_numbers(
        launch: &LaunchContext,
        name: &'static str,
        input: &View<'a>,
    ) -> Result<Self> {
        if !input.dtype().is_float() {
            return Indices::new(launch, name, input);
        }
        let mut values = launch.scratch(DType::U64, input.shape())?;
        let truncate = |value: f64| if value >= 0.0 { value as u64 } else { u64::MAX };
        nd4rs_loops::map_values(
            launch,
            crate::InOut::new(input, &mut values.view_mut()),
            truncate,
        )?;
        Ok(Indices { name, input: input.clone(), values: Reshaped::Copy(values) })
    }

    /// The input `indices`, all within an axis of `len`.
    pub(crate) fn along(
        launch: &LaunchContext,
        input: &View<'a>,
        len: usize,
        from_end: bool,
    ) -> Result<Self> {
        let mut indices = Indices::new(launch, "indices", input)?;
        if first_from(indices.unchecked(), len as u64).is_some() {
            if from_end {
                indices = indices.counting_from_end(launch, &[len])?;
            }
            indices.below(len, format_args!("an axis of {len}"))?;
        }
        Ok(indices)
    }

    /// Lets a negative value count from the end of its axis. The values take turns among `lengths`.
    /// One that is still out of range stays so.
    pub(crate) fn counting_from_end(
        self,
        launch: &LaunchContext,
        lengths: &[usize],
    ) -> Result<Self> {
        if !is_signed(self.input.dtype()) || first_from(self.unchecked(), 1 << 63).is_none() {
            return Ok(self);
        }
        let mut values = launch.scratch(DType::U64, self.input.shape())?;
        let given = self.unchecked().iter().zip(lengths.iter().cycle());
        for (value, (&index, &len)) in values.view_mut().into_slice()?.iter_mut().zip(given) {
            *value = if (index as i64) < 0 { index.wrapping_add(len as u64) } else { index };
        }
        Ok(Indices { values: Reshaped::Copy(values), ..self })
    }

    /// A negative value has wrapped to one above any length.
    pub(crate) fn unchecked(&self) -> &[u64] {
        self.values.view().as_slice().expect("they were made contiguous in this type")
    }

    /// Refuses any value from `limit` on. `range` says what they should lie within.
    pub(crate) fn below(&self, limit: usize, range: Arguments) -> Result<&[u64]> {
        match first_from(self.unchecked(), limit as u64) {
            Some(at) => Err(self.refuse(at, format_args!("out of range for {range}"))),
            None => Ok(self.unchecked()),
        }
    }

    /// An error that names the value at a place among the values, and its fault.
    #[cold]
    pub(crate) fn refuse(&self, at: usize, fault: Arguments) -> ArrayError {
        refusal(self.name, &self.input, at, fault)
    }
}

/// The place of the first of `values` that is `limit` or more.
pub(crate) fn first_from(values: &[u64], limit: u64) -> Option<usize> {
    const CHUNK: usize = 64;
    // Such a value sets the top bit, in steps that every SIMD level has for 64 bits.
    let signs =
        |signs: u64, &value: &u64| signs | value | limit.wrapping_sub(1).wrapping_sub(value);
    let chunks = values.as_chunks::<CHUNK>().0.iter();
    let start = CHUNK * chunks.take_while(|chunk| chunk.iter().fold(0, signs) >> 63 == 0).count();
    Some(start + values[start..].iter().position(|&value| value >= limit)?)
}

/// [`Indices::refuse`] for any input.
#[cold]
pub(crate) fn refusal(name: &str, input: &View, at: usize, fault: Arguments) -> ArrayError {
    let value = input.scalars().nth(at).unwrap_or(Scalar::Int(0));
    let (mut index, mut outer) = (Shape::from(input.shape()), at);
    for place in index.iter_mut().rev() {
        (*place, outer) = (outer % *place, outer / *place);
    }
    ArrayError::Value(format!("{name}{index} is {value}, which is {fault}"))
}

/// Whether at most one axis is longer than 1, as in a row or a column.
pub(crate) fn is_vector(input: SpecRef) -> bool {
    input.rank() > 0 && input.shape().iter().filter(|&&len| len != 1).count() <= 1
}
