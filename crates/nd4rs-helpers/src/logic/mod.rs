//! Comparisons, and choices by a condition. Any number but 0 is true.

mod compare;
mod positions;
mod select;

pub use compare::{Relation, compare, holds_for_neighbours};
pub use positions::{count_true, positions_of_true};
pub use select::{place, select, select_condition_shape};
#[doc(hidden)]
pub use select::{place_gradients, select_broadcast, select_gradients};
