//! Updates of blocks by their numbers.

use nd4rs_declarable::{CountedList, choice, custom_op};
use nd4rs_helpers::indexing::{Blocks, Rule};

choice! {
    /// How `scatter_update` combines a value `x` with its update `u`.
    pub enum UpdateOperation {
        /// `x + u`.
        Add = 0,
        /// `x − u`.
        Subtract = 1,
        /// `x·u`.
        Multiply = 2,
        /// `x / u`. Integers round towards zero.
        Divide = 3,
        /// `u − x`.
        ReverseSubtract = 4,
        /// `u / x`.
        ReverseDivide = 5,
        /// `u`.
        Assign = 6,
    }
}

custom_op! {
    /// `x` with each block of `updates` in turn combined into the block whose number is in `indices`.
    ///
    /// A block spans `axes`, and the other axes number the blocks in row-major order. By position,
    /// each list follows its length. Along the first axis, `scatter_add` and its kin are faster.
    scatter_update {
        inputs: [x: NUMERIC, updates: NUMERIC], outputs: [z: same_as(x, updates)],
        i_args: [operation: UpdateOperation, axes: CountedList<i64>, indices: CountedList<usize>],
        shape: Blocks { axes: &axes, numbers: &indices }.check(x, updates).map(|()| x)?,
        in_place: [x -> z as x_z], synonyms: [scatterupdate],
    }
    |launch| Blocks { axes: &axes, numbers: &indices }.update(launch, operation.rule(), x_z, updates)
}

impl UpdateOperation {
    fn rule(self) -> Rule {
        let rule = |floats, integers| Rule { floats, integers };
        match self {
            Self::Add => rule(|x, u| x + u, |x, u| Some(x + u)),
            Self::Subtract => rule(|x, u| x - u, |x, u| Some(x - u)),
            Self::Multiply => rule(|x, u| x * u, |x, u| Some(x.wrapping_mul(u))),
            Self::Divide => rule(|x, u| x / u, |x, u| x.checked_div(u)),
            Self::ReverseSubtract => rule(|x, u| u - x, |x, u| Some(u - x)),
            Self::ReverseDivide => rule(|x, u| u / x, |x, u| u.checked_div(x)),
            Self::Assign => rule(|_, u| u, |_, u| Some(u)),
        }
    }
}
