//! Activations, each with its derivative beside it.

mod crelu;
mod exponential;
mod gated;
mod hard_swish;
mod piecewise;
mod polynomial;
mod prelu;
mod sigmoidal;

pub use crelu::*;
pub use exponential::*;
pub use gated::*;
pub use hard_swish::*;
pub use piecewise::*;
pub use polynomial::*;
pub use prelu::*;
pub use sigmoidal::*;
