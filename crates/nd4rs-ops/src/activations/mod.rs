//! Activations.
//!
//! `NAME_bp(x, g)` takes the forward op's input `x` and the upstream gradient `g`, and returns `g`
//! times the slope. Where the slope is 0 by a condition, so is the result, whatever `g` is.

mod exponential;
mod gated;
mod hard_swish;
mod identity;
mod piecewise;
mod polynomial;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod shaped;
mod sigmoidal;

pub use exponential::*;
pub use gated::*;
pub use hard_swish::*;
pub use identity::*;
pub use piecewise::*;
pub use polynomial::*;
pub use shaped::*;
pub use sigmoidal::*;
