//! Softmax and the normalisations.

mod batch;
mod fused_batch;
mod group;
mod layer;
mod local_response;
mod moments;
mod rms;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod softmax;

pub use batch::*;
pub use fused_batch::*;
pub use group::*;
pub use layer::*;
pub use local_response::*;
pub use moments::*;
pub use rms::*;
pub use softmax::*;
