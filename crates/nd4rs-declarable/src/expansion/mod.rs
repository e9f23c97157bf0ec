//! What the declaration macros expand to. None of it is for direct use, and any of it may change.

mod binding;
mod declaration;
mod expand;
mod inference;
mod launch;
pub mod rules;

pub use binding::{Binding, One, Optional, Variadic};
pub use declaration::{Alternative, Declaration, default_gradient_inputs, indices, is_selected};
pub(crate) use inference::TypeRule;
pub use inference::{Each, Inference, LikeInputs, OutputShapes};
pub use inventory;
pub use launch::{Launch, OtherOutcome, Outcome, Paired};
pub use paste::paste;

pub use crate::args::{ArgReader, ArgType, List, Value, Values, read_choice};
pub use crate::registry::{LeftOut, Registration};

/// The names that a type constraint or a type rule can use.
pub mod types {
    #![allow(missing_docs, reason = "they mirror `TypeSet`")]

    pub use nd4rs_array::DType::*;
    pub use nd4rs_array::TypeSet;

    pub const ANY: TypeSet = TypeSet::ANY;
    pub const BOOL: TypeSet = TypeSet::BOOL;
    pub const FLOATS: TypeSet = TypeSet::FLOATS;
    pub const INTEGERS: TypeSet = TypeSet::INTEGERS;
    pub const NUMERIC: TypeSet = TypeSet::NUMERIC;
}
