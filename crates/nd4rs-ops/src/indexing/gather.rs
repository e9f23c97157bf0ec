//! Slices by their indices.

use nd4rs_array::{ArrayError, View};
use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::indexing::{self, Indexed};

custom_op! {
    /// The slices of `x` along `axis` at `indices`, whose shape takes the place of that axis.
    ///
    /// Without `indices`, the list `at` serves, and a single index there removes the axis.
    #[doc(alias("take", "index_select"))]
    gather {
        inputs: [x: ANY, indices?: INTEGERS, axis?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [axis or input = 0, at: [i64] = []], b_args: [check_indices = true, negative_indices = false],
        shape: match indices {
            Some(indices) => indexing::gather_shape(x, indices, axis?)?,
            None => indexing::gather_shape(x, listed(&at)?.spec(), axis?)?,
        },
    }
    |launch| match indices {
        Some(indices) => indexing::gather_along(launch, x, indices, axis, negative_indices, z),
        None => indexing::gather_along(launch, x, &listed(&at)?, axis, negative_indices, z),
    }
}

fn listed(at: &[i64]) -> Result<View<'_>, ArrayError> {
    match at.len() {
        0 => Err(ArrayError::Value("needs the input `indices`, or the argument `at`".to_owned())),
        1 => View::from_slice(at, []),
        len => View::from_slice(at, [len]),
    }
}

custom_op! {
    /// The slices of `x` at the tuples along the last axis of `indices`, which index its first axes.
    gather_nd {
        inputs: [x: ANY, indices: INTEGERS], outputs: [z: same_as(x)],
        b_args: [check_indices = true, negative_indices = false],
        shape: indexing::gather_nd_shape(x, indices)?,
    }
    |launch| indexing::gather_rows(launch, Indexed::ByTuples { from_end: negative_indices }, x, indices, z)
}

custom_op! {
    /// `z[x[i]] = i`, for a vector `x` that has each number below its length once.
    invert_permutation {
        inputs: [x: NUMERIC], outputs: [z: same_as(x)],
        shape: indexing::permutation_shape(x)?,
        in_place: [x -> z as x_z], synonyms: [InvertPermutation],
    }
    |launch| indexing::invert_permutation(launch, x_z)
}

choice! {
    /// How libnd4j is told that a table is split. It changes no result.
    pub enum Partitioning {
        /// By the remainder of the index.
        Mod = 0,
        /// By its quotient.
        Div = 1,
    }
}

custom_op! {
    /// The rows of a table at `indices`, whose shape takes the place of the table's first axis.
    ///
    /// Several `tables` of one shape are each one row, and `indices` then counts as a vector.
    #[doc(alias("embedding"))]
    embedding_lookup {
        inputs: [tables..: ANY, indices: INTEGERS], outputs: [z: same_as(tables)],
        i_args: [partition: Partitioning = Partitioning::Mod],
        shape: match tables {
            [table] => indexing::gather_shape(*table, indices, 0)?,
            rows => indexing::pick_shape(rows.iter().copied(), indices)?,
        },
    }
    |launch| match tables {
        [table] => indexing::gather(launch, table, indices, 0, z),
        rows => indexing::pick(launch, rows, indices, z),
    }
}
