//! Reductions along axes.
//!
//! `axes` are those that are reduced: all, if there are none. A result, and its upstream gradient
//! `g`, has either [`shape`](crate::Reduction::shape) of the reduction.

mod gradients;
mod measures;
mod percentile;
mod position;
mod statistic;
mod truths;

pub use measures::Measure;
pub use nd4rs_loops::Extreme;
pub use percentile::{Rounding, percentile};
pub use position::position_of;
pub use statistic::{Statistic, p_norm};
pub use truths::{all, any, count_nonzero};
