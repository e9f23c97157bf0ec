use nd4rs_array::{ArrayError, InOut, Shape, SpecRef, View, ViewMut, require_shape, resolve_axis};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::copy;

use crate::Result;
use crate::indices::Indices;
use crate::reduction::ALL_AXES;
use crate::reshaped::{Reshaped, ReshapedMut};

/// The input and the output as two arrays. In place, that takes a copy.
fn apart<'a>(launch: &LaunchContext, x_z: InOut<'a>) -> Result<(Reshaped<'a>, ViewMut<'a>)> {
    match x_z.into_views() {
        (Some(x), z) => Ok((Reshaped::View(x), z)),
        (None, z) => {
            let mut scratch = launch.scratch(z.dtype(), z.shape())?;
            copy(launch, &z.view(), &mut scratch.view_mut())?;
            Ok((Reshaped::Copy(scratch), z))
        }
    }
}

/// A bit for each axis of `x` that is among `axes`.
pub fn reversed_axes(x: SpecRef, axes: &[i64]) -> Result<u64> {
    x.byte_size()?;
    if axes == ALL_AXES {
        return Ok((1 << x.rank()) - 1);
    }
    axes.iter().try_fold(0, |bits, &axis| Ok(bits | 1 << resolve_axis(axis, x.rank())?))
}

/// Reverses `x` along each of `axes`.
pub fn reverse(launch: &LaunchContext, x_z: InOut, axes: &[i64]) -> Result {
    let reversed = reversed_axes(x_z.input_spec(), axes)?;
    let (x, mut z) = apart(launch, x_z)?;
    let mut axes = (0..z.rank()).filter(|axis| reversed >> axis & 1 == 1);
    copy(launch, &axes.try_fold(x.view(), |x, axis| x.step_by(axis, -1))?, &mut z)
}

/// The two axes of a batch of sequences.
#[derive(Clone, Copy, Debug)]
pub struct Sequences {
    along: usize,
    batch: usize,
}

impl Sequences {
    /// `lengths` has a value for each index along `batch_axis` of `x`.
    pub fn new(x: SpecRef, lengths: SpecRef, sequence_axis: i64, batch_axis: i64) -> Result<Self> {
        let along = resolve_axis(sequence_axis, x.rank())?;
        let batch = resolve_axis(batch_axis, x.rank())?;
        require_shape!(
            along != batch,
            "sequence_axis and batch_axis must differ, but both are {batch}"
        );
        lengths.require_shape("lengths", &[x.shape()[batch]])?;
        Ok(Sequences { along, batch })
    }

    /// Reverses the start of each sequence, and copies the rest.
    pub fn reverse(
        self,
        launch: &LaunchContext,
        x: &View,
        lengths: &View,
        z: &mut ViewMut,
    ) -> Result {
        let steps = x.shape()[self.along];
        let lengths = Indices::new(launch, "lengths", lengths)?;
        let lengths = lengths.below(steps + 1, format_args!("sequences of {steps}"))?;
        let along = self.along - usize::from(self.along > self.batch);
        for (index, &length) in lengths.iter().enumerate() {
            let (x, length) = (x.index_axis(self.batch, index)?, length as usize);
            let z = z.view_mut().index_axis(self.batch, index)?;
            let (mut start, mut rest) = z.split_at(along, length)?;
            copy(launch, &x.slice(along, 0..length)?.step_by(along, -1)?, &mut start)?;
            copy(launch, &x.slice(along, length..steps)?, &mut rest)?;
        }
        Ok(())
    }
}

/// A cyclic shift along each axis of an array, or along all its values in order.
#[derive(Clone, Debug)]
pub struct Roll {
    shape: Shape,
    /// Each is below its axis' length.
    shifts: Shape,
}

impl Roll {
    /// There is either one `shift` for all the `axes`, or one of `shifts` for each.
    pub fn new(
        x: SpecRef,
        shift: Option<i64>,
        shifts: Option<SpecRef>,
        axes: &[i64],
    ) -> Result<Roll> {
        let (shape, axes) = match axes {
            [] => (Shape::from([x.len()]), &[0][..]),
            _ => (Shape::from(x.shape()), axes),
        };
        let mut roll = Roll { shifts: shape.iter().map(|_| 0).collect(), shape };
        match (shift, shifts) {
            (Some(shift), None) => {
                axes.iter().try_for_each(|&axis| roll.add(axis, shift.into()))?
            }
            (None, Some(shifts)) => {
                let count = axes.len();
                require_shape!(
                    shifts.len() == count,
                    "shifts must have {count} values, but is {shifts}"
                );
                for (&axis, shift) in axes.iter().zip(shifts.values("shifts")?.scalars()) {
                    let signed = shift.fit::<i64>().map(i128::from);
                    roll.add(axis, signed.or(shift.fit::<u64>().map(i128::from)).unwrap_or(0))?;
                }
            }
            _ => {
                let fault = "either the argument `shift` or the input `shifts` must be given";
                return Err(ArrayError::Value(fault.to_owned()));
            }
        }
        Ok(roll)
    }

    fn add(&mut self, axis: i64, shift: i128) -> Result {
        let axis = resolve_axis(axis, self.shape.len())?;
        let total = self.shifts[axis] as i128 + shift;
        self.shifts[axis] = total.rem_euclid(self.shape[axis].max(1) as i128) as usize;
        Ok(())
    }

    /// The shifts that undo these.
    #[must_use]
    pub fn inverse(mut self) -> Roll {
        for (shift, &length) in self.shifts.iter_mut().zip(&*self.shape) {
            *shift = (length - *shift) % length.max(1);
        }
        self
    }

    /// Shifts `x` towards higher indices.
    pub fn apply(&self, launch: &LaunchContext, x_z: InOut) -> Result {
        let (x, mut z) = apart(launch, x_z)?;
        if z.is_empty() {
            return Ok(());
        }
        let x = Reshaped::new(launch, &x.view(), &self.shape)?;
        let mut z = ReshapedMut::new(launch, &mut z, &self.shape)?;
        self.apply_from(launch, 0, &x.view(), z.view_mut())?;
        z.finish(launch)
    }

    /// Each shifted axis falls into two parts that change places.
    fn apply_from(&self, launch: &LaunchContext, first: usize, x: &View, mut z: ViewMut) -> Result {
        let Some(axis) = (first..self.shifts.len()).find(|&axis| self.shifts[axis] > 0) else {
            return copy(launch, x, &mut z);
        };
        let (length, shift) = (self.shape[axis], self.shifts[axis]);
        let (wrapped, moved) = z.split_at(axis, shift)?;
        self.apply_from(launch, axis + 1, &x.slice(axis, length - shift..length)?, wrapped)?;
        self.apply_from(launch, axis + 1, &x.slice(axis, 0..length - shift)?, moved)
    }
}
