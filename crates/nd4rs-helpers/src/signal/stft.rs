//! The transforms of a signal's overlapping frames.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill};
use rustfft::FftDirection::Forward;

use super::transform::{Frame, Framing, Spectrum, Transform, require_len};
use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

/// The arguments of the op `stft`.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the op explains them")]
pub struct Stft {
    pub frame_step: usize,
    pub frame_length: Option<usize>,
    pub onesided: bool,
}

/// The inputs of the op `stft`, or the gradient for each.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the op explains them")]
pub struct Windowed<T> {
    pub signal: T,
    pub window: Option<T>,
}

impl Stft {
    /// Checks the inputs, and gives the shape of the result.
    pub fn output_shape(self, inputs: Windowed<SpecRef>) -> Result<Shape> {
        let (transform, frames) = self.geometry(inputs)?;
        Ok(frames_shape(inputs.signal, frames, transform.output))
    }

    /// Writes the transform of each frame to `z`.
    pub fn forward(
        self,
        launch: &LaunchContext,
        inputs: Windowed<&View>,
        z: &mut ViewMut,
    ) -> Result {
        z.spec().require_shape("z", &self.output_shape(specs(inputs))?)?;
        let (transform, count) = self.geometry(specs(inputs))?;
        let window = in_f64(launch, inputs.window)?;
        let framing = Framing { count, step: self.frame_step, window: values(&window)? };
        transform.apply(launch, inputs.signal, framing, z)
    }

    /// Takes `g` back to each frame, and adds the frames up where they overlap.
    pub fn gradients(
        self,
        launch: &LaunchContext,
        inputs: Windowed<&View>,
        g: &View,
        gradients: Windowed<&mut ViewMut>,
    ) -> Result {
        g.spec().require_shape("g", &self.output_shape(specs(inputs))?)?;
        let (transform, count) = self.geometry(specs(inputs))?;
        let (Frame { len, parts }, shape) = (transform.input, inputs.signal.shape());
        let mut frames = launch
            .scratch(DType::F64, frames_shape(inputs.signal.spec(), count, transform.input))?;
        transform.adjoint().apply(launch, g, Framing::WHOLE, &mut frames.view_mut())?;

        let (window, signal) = (
            in_f64(launch, inputs.window)?,
            in_f64(launch, inputs.window.and(Some(inputs.signal)))?,
        );
        let mut dwindow = launch.scratch(DType::F64, [len])?;
        let mut dsignal = ReshapedMut::contiguous(launch, gradients.signal, DType::F64)?;
        fill(launch, &mut dwindow.view_mut(), 0.0)?;
        fill(launch, &mut dsignal.view_mut(), 0.0)?;
        let (for_signal, for_window) =
            (dsignal.view_mut().into_slice::<f64>()?, dwindow.view_mut().into_slice::<f64>()?);
        let windowed = values(&window)?.zip(values(&signal)?);
        for (index, frame) in frames.view().as_slice::<f64>()?.chunks(len * parts).enumerate() {
            let start =
                (index / count * shape[shape.len() - 2] + index % count * self.frame_step) * parts;
            for (at, (&slope, sum)) in frame.iter().zip(&mut for_signal[start..]).enumerate() {
                let Some((window, signal)) = windowed else {
                    *sum += slope;
                    continue;
                };
                let sample = at >> (parts - 1);
                *sum += slope * window[sample];
                for_window[sample] += slope * signal[start + at];
            }
        }
        dsignal.finish(launch)?;
        gradients.window.map_or(Ok(()), |target| copy(launch, &dwindow.view(), target))
    }

    /// The transform of a frame, and the frames in a signal.
    fn geometry(
        self,
        Windowed { signal, window }: Windowed<SpecRef>,
    ) -> Result<(Transform, usize)> {
        let whole = Frame::of("signal", signal, || Ok(signal.rank() - 2))?;
        let Some(len) = self.frame_length.or(window.map(SpecRef::len)) else {
            return Err(ArrayError::Value("needs a window or a frame_length".to_owned()));
        };
        require_len("frame_length", len)?;
        window.map_or(Ok(()), |window| window.require_shape("window", &[len]))?;
        require_shape!(
            len <= whole.len,
            "signal must have the {len} samples of a frame, but is {signal}"
        );
        if self.frame_step == 0 {
            return Err(ArrayError::Value("frame_step must be at least 1, but is 0".to_owned()));
        }
        let spectrum = if self.onesided { Spectrum::Cut } else { Spectrum::Whole };
        let (input, output) = (Frame { len, ..whole }, Frame { len: spectrum.bins(len), parts: 2 });
        let transform = Transform { len, direction: Forward, spectrum, scale: 1.0, input, output };
        Ok((transform, (whole.len - len) / self.frame_step + 1))
    }
}

fn frames_shape(signal: SpecRef, count: usize, frame: Frame) -> Shape {
    let batch = &signal.shape()[..signal.rank() - 2];
    batch.iter().copied().chain([count, frame.len, frame.parts]).collect()
}

fn specs<'a>(inputs: Windowed<&'a View>) -> Windowed<SpecRef<'a>> {
    Windowed { signal: inputs.signal.spec(), window: inputs.window.map(View::spec) }
}

fn in_f64<'a>(launch: &LaunchContext, input: Option<&View<'a>>) -> Result<Option<Reshaped<'a>>> {
    input.map(|input| Reshaped::contiguous(launch, input, DType::F64)).transpose()
}

fn values<'a>(input: &'a Option<Reshaped>) -> Result<Option<&'a [f64]>> {
    input.as_ref().map(|input| input.view().as_slice()).transpose()
}
