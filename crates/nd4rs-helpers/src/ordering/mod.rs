//! Values by their order, and distinct values.

mod distinct;
mod numbering;
mod sort;
mod top;

pub use distinct::{
    count_distinct, count_distinct_on, count_missing, count_missing_on, listdiff, unique,
};
pub(crate) use top::places_of_largest;
pub use top::{in_top_k, in_top_k_shape, nth_element, nth_element_shape, top_k, top_k_shape};
#[doc(hidden)]
pub use {distinct::unique_gradient, sort::Sort, top::nth_element_gradient};
