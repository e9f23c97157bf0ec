//! Slices by their indices.

use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::indexing;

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
