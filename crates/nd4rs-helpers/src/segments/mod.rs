//! Reductions of the slices that share a number.

mod backward;
mod forward;
mod grouping;
mod products;

#[doc(hidden)]
pub use grouping::Segments;

/// What the rows of a segment are reduced to.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Sum,
    Mean,
    /// The sum over the square root of the count.
    SqrtN,
    Product,
    Max,
    Min,
}
