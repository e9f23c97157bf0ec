//! Resizing, sampling at points, colour spaces, patches and boxes.

mod adjustments;
mod channels_last;
mod channels_last_args;
mod color;
mod grid;
mod regions;
mod resize;
mod resize_args;
#[cfg(feature = "samples")]
pub(crate) mod samples;

pub use adjustments::*;
pub use channels_last::*;
pub use channels_last_args::ResizeMethod;
pub use color::*;
pub use grid::*;
pub use regions::*;
pub use resize::*;
pub use resize_args::{AspectRatioPolicy, CoordinateMode, InterpolationMode, NearestMode};
