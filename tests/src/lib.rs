//! What the tests share: seeded random operands in random layouts, and plain scalar references.

pub mod random;
pub mod reference;
