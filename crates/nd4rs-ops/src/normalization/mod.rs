//! Softmax and the normalisations.

mod batch;
mod layer;
mod local_response;
mod moments;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod softmax;

pub use batch::*;
pub use layer::*;
pub use local_response::*;
pub use moments::*;
pub use softmax::*;
