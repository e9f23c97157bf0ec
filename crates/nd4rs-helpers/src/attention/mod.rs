//! Attention, for a block of queries at a time, so that no table of all the scores is ever held.

mod backward;
mod blocks;
mod deprecated;
mod features_first;
mod forward;
mod head_groups;
mod masks;
mod multi_head;
mod operands;
mod rotary;
mod scaled;
mod scores;

#[doc(hidden)]
pub use features_first::{FeaturesFirst, OutputShapes};
#[doc(hidden)]
pub use multi_head::{MultiHead, MultiHeadOperands};
pub use operands::Qkv;
#[doc(hidden)]
pub use rotary::{Angles, Rotary};
pub use scaled::Attention;
