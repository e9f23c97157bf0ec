//! Discrete Fourier transforms, of lengths up to 2²⁶.
//!
//! As in ONNX, the last axis of an array has the parts of a number: one for a real number, and two,
//! the real and the imaginary, for a complex one. They are computed in `f64`, and rounded once.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_declarable::custom_op;
use nd4rs_helpers::signal::{Dft, Stft, Windowed};

custom_op! {
    /// The discrete Fourier transform along `axis`, of `x` cut or padded with zeros to `length`.
    ///
    /// The last axis of `x` is 1 for real numbers and 2 for complex ones, and the result is complex.
    /// The `inverse` divides by the length. `onesided` keeps the first `length / 2 + 1` bins. With
    /// both, `x` is such bins of a real signal, which is the result, and `length` is by default
    /// twice their number less 2.
    #[doc(alias("fft", "ifft", "rfft", "irfft"))]
    dft {
        inputs: [x: FLOATS, length?: INTEGERS, axis?: INTEGERS], outputs: [z: same_as(x)],
        i_args: [axis or input = -2, length or input: Option<usize> = None],
        b_args: [inverse = false, onesided = false],
        shape: Dft { axis: axis?, length: length?, inverse, onesided }.output_shape(x)?,
        gradient: dft_bp(x, upstream(z), length, axis) -> [x],
    }
    |launch| Dft { axis, length, inverse, onesided }.forward(launch, x, z)
}

custom_op! {
    /// The gradient of `dft`, which takes the parts of each number as separate real numbers.
    dft_bp {
        inputs: [x: FLOATS, g: FLOATS, length?: INTEGERS, axis?: INTEGERS], outputs: [dx: same_as(g)],
        i_args: [axis or input = -2, length or input: Option<usize> = None],
        b_args: [inverse = false, onesided = false],
        shape: {
            let check = || g.require_shape("g", &Dft { axis: axis?, length: length?, inverse, onesided }.output_shape(x)?);
            crate::known::check_if_known(check).map(|()| x)?
        },
        shape_only: [x],
    }
    |launch| Dft { axis, length, inverse, onesided }.backward(launch, g, dx)
}

custom_op! {
    /// The short-time Fourier transform: `dft` of the frames of `signal` that start `frame_step`
    /// apart, each times `window`.
    ///
    /// `signal` is `[…, samples, 1 or 2]`, and the result `[…, frames, bins, 2]`. `frame_length` is by
    /// default that of `window`. The signal is not padded: for PyTorch's `center`, pad it first.
    #[doc(alias("spectrogram"))]
    stft {
        inputs: [signal: FLOATS, window?: FLOATS], outputs: [z: same_as(signal)],
        i_args: [frame_step: usize, frame_length: Option<usize> = None], b_args: [onesided = true],
        shape: Stft { frame_step, frame_length, onesided }.output_shape(Windowed { signal, window })?,
        gradient: stft_bp(signal, upstream(z), window) -> [signal, window],
    }
    |launch| Stft { frame_step, frame_length, onesided }.forward(launch, Windowed { signal, window }, z)
}

custom_op! {
    /// The gradients of `stft` for `signal`, and for `window` if it is given.
    stft_bp {
        inputs: [signal: FLOATS, g: FLOATS, window?: FLOATS], outputs: [dsignal: same_as(g), dwindow?: same_as(g)],
        i_args: [frame_step: usize, frame_length: Option<usize> = None], b_args: [onesided = true],
        shape: {
            let shape = Stft { frame_step, frame_length, onesided }.output_shape(Windowed { signal, window })?;
            g.require_shape("g", &shape).map(|()| (signal, window))?
        },
        skippable: [dwindow],
    }
    |launch| Stft { frame_step, frame_length, onesided }
        .gradients(launch, Windowed { signal, window }, g, Windowed { signal: dsignal, window: dwindow })
}
