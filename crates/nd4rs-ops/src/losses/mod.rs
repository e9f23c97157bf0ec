//! Losses.
//!
//! `NAME_grad` takes the inputs and arguments of `NAME`, and then an upstream gradient `g` that is
//! shaped like the loss. Without `g`, it returns the gradients of the sum of the loss.

mod decoding;
#[cfg(feature = "samples")]
pub(crate) mod samples;
mod unweighted;
mod weighted;

pub use decoding::*;
use nd4rs_helpers::losses::{Loss, Mode, Weighted};
pub use unweighted::*;
pub use weighted::*;

nd4rs_declarable::choice! {
    /// What becomes of the weighted terms of a loss. A quotient whose divisor is 0 is 0.
    pub enum LossReduction {
        /// They are the result.
        None = 0,
        /// Their sum.
        Sum = 1,
        /// Their sum over that of their weights.
        WeightedMean = 2,
        /// Their sum over the number of them whose weight is not 0.
        SumByNonzeroWeights = 3,
    }
}

impl LossReduction {
    fn of(self, terms: &dyn Loss) -> Weighted<'_> {
        let mode = match self {
            LossReduction::None => Mode::Unreduced,
            LossReduction::Sum => Mode::Sum,
            LossReduction::WeightedMean => Mode::WeightedMean,
            LossReduction::SumByNonzeroWeights => Mode::SumByNonzeroWeights,
        };
        Weighted::new(terms, mode)
    }
}
