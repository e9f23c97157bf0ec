//! Parts of arrays, and arrays made of parts.

#![doc(hidden)]

mod parts;
mod selection;

#[doc(hidden)]
pub use parts::{check_leading_parts, joined_axis, mend, rejoin, tear, torn_shape};
pub use parts::{
    concat_shape, equal_part_shape, join, part_shapes, separate, stack_shape, unstacked_shape,
};
pub use selection::{Masks, Ranges, Selection};
