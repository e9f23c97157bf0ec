//! Updates of blocks by their numbers.

use nd4rs_declarable::{CountedList, choice, custom_op};
use nd4rs_helpers::indexing::{Blocks, Rule, Scattered};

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
        in_place: [x -> z as x_z], gradient: scatter_update_bp, synonyms: [scatterupdate],
    }
    |launch| Blocks { axes: &axes, numbers: &indices }.update(launch, operation.rule(), x_z, updates)
}

custom_op! {
    /// The gradients of `scatter_update` for `x` and `updates`.
    scatter_update_bp {
        inputs: [x: NUMERIC, updates: NUMERIC, g: FLOATS], outputs: [dx: same_as(g), dupdates: same_as(g)],
        i_args: [operation: UpdateOperation, axes: CountedList<i64>, indices: CountedList<usize>],
        shape: {
            Blocks { axes: &axes, numbers: &indices }.check(x, updates)?;
            g.require_shape("g", x.shape()).map(|()| (x, updates))?
        },
        skippable: [dx, dupdates],
    }
    |launch| {
        let (blocks, gradients) = (Blocks { axes: &axes, numbers: &indices }, Scattered { x: dx, updates: dupdates });
        blocks.gradients(launch, operation.rule(), Scattered { x, updates }, g, gradients)
    }
}

impl UpdateOperation {
    fn rule(self) -> Rule {
        let rule = |floats, integers, gradients| Rule { floats, integers, gradients };
        match self {
            Self::Add => rule(|x, u| x + u, |x, u| Some(x + u), |_, _, g| [g, g]),
            Self::Subtract => rule(|x, u| x - u, |x, u| Some(x - u), |_, _, g| [g, -g]),
            Self::Multiply => {
                rule(|x, u| x * u, |x, u| Some(x.wrapping_mul(u)), |x, u, g| [g * u, g * x])
            }
            Self::Divide => {
                rule(|x, u| x / u, |x, u| x.checked_div(u), |x, u, g| [g / u, -g * (x / u) / u])
            }
            Self::ReverseSubtract => rule(|x, u| u - x, |x, u| Some(u - x), |_, _, g| [-g, g]),
            Self::ReverseDivide => {
                rule(|x, u| u / x, |x, u| u.checked_div(x), |x, u, g| [-g * (u / x) / x, g / x])
            }
            Self::Assign => rule(|_, u| u, |_, u| Some(u), |_, _, g| [0.0, g]),
        }
    }
}
