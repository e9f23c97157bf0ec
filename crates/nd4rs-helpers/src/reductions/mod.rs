//! Reductions along axes.
//!
//! `axes` are those that are reduced: all, if there are none. A result, and its upstream gradient
//! `g`, has either [`shape`](crate::Reduction::shape) of the reduction.

mod gradients;
mod measures;
mod percentile;
mod position;
mod statistic;
mod summaries;
mod truths;

#[doc(hidden)]
pub use gradients::p_norm_gradient;
pub use measures::Measure;
pub use nd4rs_loops::Extreme;
#[doc(hidden)]
pub use percentile::percentile_gradient;
pub use percentile::{Rounding, percentile};
pub use position::position_of;
pub use statistic::{Statistic, p_norm};
#[doc(hidden)]
pub use summaries::{
    Sums, distance_to_box, distance_to_box_gradients, hash, moments_gradient, shifted_sums,
    shifted_sums_gradient,
};
pub use truths::{all, any, count_nonzero};
