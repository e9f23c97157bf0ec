//! Ops that round values to a few bits, and that multiply those.

#[cfg(feature = "samples")]
pub(crate) mod samples;

mod bits;
mod blocks;
mod fake;
mod integers;

use nd4rs_array::{DType, TypeSet};

pub use bits::*;
pub use blocks::*;
pub use fake::*;
pub use integers::*;

pub use crate::fused::FusedActivation;

const WORDS: TypeSet = TypeSet::of(&[DType::U32]);
const FOR_INFERENCE: &str = "quantised values serve inference, so train the floats";
