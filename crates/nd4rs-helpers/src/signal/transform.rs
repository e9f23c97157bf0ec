//! One linear map on each frame of some signals: cut or pad it, transform it, and cut or pad that.
//! Its adjoint is a map of the same kind, so this also gives the gradients.

use bytemuck::cast_slice_mut;
use nd4rs_array::{ArrayError, DType, Element, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Tasks, work_type};
use num_complex::Complex64;
use rustfft::FftDirection::{self, Forward, Inverse};

use super::plan::{Kind, LONGEST, Plan};
use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

/// The numbers of a frame, which have one part each or two.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) len: usize,
    pub(super) parts: usize,
}

impl Frame {
    /// Along `axis` of the operand `name`.
    pub(super) fn of(
        name: &str,
        array: SpecRef,
        axis: impl FnOnce() -> Result<usize>,
    ) -> Result<Frame> {
        require_shape!(
            matches!(array.shape(), [.., _, 1 | 2]),
            "{name} must have an axis of samples and a last axis of 1, for real numbers, or of 2, \
             for complex ones, but is {array}"
        );
        Ok(Frame { len: array.shape()[axis()?], parts: array.shape()[array.rank() - 1] })
    }
}

/// What the spectrum holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spectrum {
    Whole,
    /// The first `len / 2 + 1` bins, with 0 for the others.
    Cut,
    /// Those bins, with their conjugates for the others.
    Mirrored,
}

impl Spectrum {
    pub(super) fn bins(self, len: usize) -> usize {
        if self == Spectrum::Whole { len } else { len / 2 + 1 }
    }
}

/// How frames are cut from a signal.
#[derive(Clone, Copy)]
pub(super) struct Framing<'a> {
    pub(super) count: usize,
    pub(super) step: usize,
    pub(super) window: Option<&'a [f64]>,
}

impl Framing<'_> {
    pub(super) const WHOLE: Framing<'static> = Framing { count: 1, step: 0, window: None };
}

#[derive(Clone, Copy)]
pub(super) struct Transform {
    pub(super) len: usize,
    pub(super) direction: FftDirection,
    pub(super) spectrum: Spectrum,
    pub(super) scale: f64,
    pub(super) input: Frame,
    /// A real one is the real part.
    pub(super) output: Frame,
}

pub(super) fn require_len(name: &str, len: usize) -> Result<usize> {
    match len {
        1..=LONGEST => Ok(len),
        _ => Err(ArrayError::Value(format!("{name} must be from 1 to {LONGEST}, but is {len}"))),
    }
}

impl Transform {
    pub(super) fn adjoint(self) -> Transform {
        let direction = self.direction.opposite_direction();
        Transform { direction, input: self.output, output: self.input, ..self }
    }

    /// The last two axes of `x` are a signal, and those of `z` are the result of one frame.
    pub(super) fn apply(
        self,
        launch: &LaunchContext,
        x: &View,
        framing: Framing,
        z: &mut ViewMut,
    ) -> Result {
        if z.is_empty() {
            return Ok(());
        }
        let dtype = work_type([x.dtype(), z.dtype()]);
        let (x, mut z) =
            (Reshaped::contiguous(launch, x, dtype)?, ReshapedMut::contiguous(launch, z, dtype)?);
        let each_frame =
            if dtype == DType::F64 { Self::each_frame::<f64> } else { Self::each_frame::<f32> };
        Plan::with(launch, self.kind(), self.len, &mut |plan| {
            each_frame(self, launch, plan, &x.view(), framing, z.view_mut())
        })?;
        z.finish(launch)
    }

    fn kind(self) -> Kind {
        match self.direction {
            Forward if self.input.parts == 1 => Kind::FromReal,
            Inverse if self.output.parts == 1 && self.spectrum != Spectrum::Whole => Kind::ToReal,
            direction => Kind::Complex(direction),
        }
    }

    fn each_frame<T: Element>(
        self,
        launch: &LaunchContext,
        plan: &Plan,
        x: &View,
        framing: Framing,
        z: ViewMut,
    ) -> Result {
        let Transform { len, input, output, .. } = self;
        let bins = self.spectrum.bins(len);
        let [read, written] = if self.direction == Forward { [len, bins] } else { [bins, len] };
        let (read, written) = (read.min(input.len), written.min(output.len));
        let (signal_len, x) = (x.shape()[x.rank() - 2], x.as_slice::<T>()?);

        let tasks = Tasks::new(launch, z.len() / (output.len * output.parts), 4 * len);
        let room = (2 * (2 * len + plan.scratch_len())).next_multiple_of(8);
        let tasks = tasks.within_limit(8 * room);
        let mut scratch = launch.scratch(DType::F64, [tasks.workers(), room])?;
        tasks.run(z.into_slice::<T>()?, scratch.view_mut().into_slice()?, |frame, z, scratch| {
            let start = frame / framing.count * signal_len + frame % framing.count * framing.step;
            let x = &x[start * input.parts..][..read * input.parts];
            let (complex, rest) = scratch.split_at_mut(2 * len);
            let (real, scratch) = rest.split_at_mut(2 * len);
            let real = &mut real[..len];
            match plan {
                Plan::FromReal(_) => load(x, [1, 1], framing.window, real),
                _ => load(x, [input.parts, 2], framing.window, complex),
            }
            self.run(plan, real, cast_slice_mut(complex), cast_slice_mut(scratch));
            match plan {
                Plan::ToReal(_) => store(&real[..written], [1, 1], self.scale, z),
                _ => store(&complex[..2 * written], [2, output.parts], self.scale, z),
            }
            Ok(())
        })
    }

    /// Transforms one frame. The signal of a real plan is in `real`, and all else in `complex`.
    fn run(
        self,
        plan: &Plan,
        real: &mut [f64],
        complex: &mut [Complex64],
        scratch: &mut [Complex64],
    ) {
        // The bins that have a conjugate in the other half.
        let (half, paired) = (self.len / 2 + 1, 1..self.len.div_ceil(2));
        match plan {
            Plan::Complex(plan) => plan.process_with_scratch(complex, scratch),
            Plan::FromReal(plan) => {
                plan.process_with_scratch(real, &mut complex[..half], scratch)
                    .expect("the lengths fit");
                match self.spectrum {
                    Spectrum::Whole => {
                        paired.for_each(|bin| complex[self.len - bin] = complex[bin].conj())
                    }
                    Spectrum::Cut => {}
                    Spectrum::Mirrored => complex[paired].iter_mut().for_each(|bin| *bin *= 2.0),
                }
            }
            Plan::ToReal(plan) => {
                complex[0].im = 0.0;
                complex[paired.end..half].iter_mut().for_each(|bin| bin.im = 0.0);
                if self.spectrum == Spectrum::Cut {
                    complex[paired].iter_mut().for_each(|bin| *bin *= 0.5);
                }
                plan.process_with_scratch(&mut complex[..half], real, scratch)
                    .expect("the lengths fit");
            }
        }
    }
}

/// Widens `x` into `frame`, with 0 for what it lacks. `parts` are those of a number in each.
fn load<T: Element>(x: &[T], parts: [usize; 2], window: Option<&[f64]>, frame: &mut [f64]) {
    if parts[0] == parts[1] {
        frame[x.len()..].fill(0.0);
        frame.iter_mut().zip(x).for_each(|(to, from)| *to = from.cast());
    } else {
        frame.fill(0.0);
        frame.iter_mut().step_by(2).zip(x).for_each(|(to, from)| *to = from.cast());
    }
    match (window, parts[1]) {
        (None, _) => {}
        (Some(window), 1) => {
            frame.iter_mut().zip(window).for_each(|(value, weight)| *value *= weight)
        }
        (Some(window), _) => {
            let numbers = cast_slice_mut::<_, Complex64>(frame).iter_mut();
            numbers.zip(window).for_each(|(number, weight)| *number *= weight);
        }
    }
}

/// Rounds `frame` into `z`, with 0 for what it lacks.
fn store<T: Element>(frame: &[f64], parts: [usize; 2], scale: f64, z: &mut [T]) {
    z[frame.len() / parts[0] * parts[1]..].fill(0.cast());
    let round = |(to, from): (&mut T, &f64)| *to = (from * scale).cast();
    match parts[0] == parts[1] {
        true => z.iter_mut().zip(frame).for_each(round),
        false => z.iter_mut().zip(frame.iter().step_by(2)).for_each(round),
    }
}
