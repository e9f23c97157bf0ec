//! Discrete Fourier transforms. The last axis of an array has the parts of a number: a real one, or
//! a real and an imaginary one.

mod dft;
mod plan;
mod stft;
mod transform;

pub use dft::Dft;
pub use stft::{Stft, Windowed};
