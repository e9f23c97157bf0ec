//! Slices by their indices.

use nd4rs_array::{ArrayError, Shape, SpecRef, View};
use nd4rs_declarable::{choice, custom_op};
use nd4rs_helpers::indexing::{self, Indexed};

use crate::known::check_upstream;

custom_op! {
    /// The slices of `x` along `axis` at `indices`, whose shape takes the place of that axis.
    ///
    /// Without `indices`, the list `at` serves, and a single index there removes the axis.
    #[doc(alias("take", "index_select"))]
    gather {
        inputs: [x: ANY, indices?: INTEGERS, axis?: NUMERIC], outputs: [z: same_as(x)],
        i_args: [axis or input = 0, at: [i64] = []], b_args: [check_indices = true, negative_indices = false],
        shape: gathered_shape(x, indices, &at, axis?)?,
        zero_gradient: [axis], gradient: gather_bp(x, indices, axis, upstream(z)) -> [x],
    }
    |launch| match indices {
        Some(indices) => indexing::gather_along(launch, x, indices, axis, negative_indices, z),
        None => indexing::gather_along(launch, x, &listed(&at)?, axis, negative_indices, z),
    }
}

custom_op! {
    /// The gradient of `gather`: for each slice of `x`, the sum of `g` over the indices that name it.
    gather_bp {
        inputs: [x: ANY, indices?: INTEGERS, axis?: NUMERIC, g: FLOATS], outputs: [dx: same_as(g)],
        i_args: [axis or input = 0, at: [i64] = []], b_args: [check_indices = true, negative_indices = false],
        shape: check_upstream(g, || gathered_shape(x, indices, &at, axis?)).map(|()| x)?, shape_only: [x],
    }
    |launch| match indices {
        Some(indices) => indexing::gather_gradient(launch, g, indices, axis, negative_indices, dx),
        None => indexing::gather_gradient(launch, g, &listed(&at)?, axis, negative_indices, dx),
    }
}

fn gathered_shape(
    x: SpecRef,
    indices: Option<SpecRef>,
    at: &[i64],
    axis: i64,
) -> Result<Shape, ArrayError> {
    match indices {
        Some(indices) => indexing::gather_shape(x, indices, axis),
        None => indexing::gather_shape(x, listed(at)?.spec(), axis),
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
        gradient: gather_nd_bp(x, indices, upstream(z)) -> [x],
    }
    |launch| indexing::gather_rows(launch, Indexed::ByTuples { from_end: negative_indices }, x, indices, z)
}

custom_op! {
    /// The gradient of `gather_nd`: for each slice of `x`, the sum of `g` over the tuples that name it.
    gather_nd_bp {
        inputs: [x: ANY, indices: INTEGERS, g: FLOATS], outputs: [dx: same_as(g)],
        b_args: [check_indices = true, negative_indices = false],
        shape: g.require_shape("g", &indexing::gather_nd_shape(x, indices)?).map(|()| x)?, shape_only: [x],
    }
    |launch| indexing::scatter_into_zeros(launch, Indexed::ByTuples { from_end: negative_indices }, indices, g, dx)
}

custom_op! {
    /// `z[x[i]] = i`, for a vector `x` that has each number below its length once.
    invert_permutation {
        inputs: [x: NUMERIC], outputs: [z: same_as(x)],
        shape: indexing::permutation_shape(x)?,
        in_place: [x -> z as x_z], zero_gradient: [x], synonyms: [InvertPermutation],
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
        shape: embedded_shape(tables, indices)?,
        gradient: embedding_lookup_bp(tables, indices, upstream(z)) -> [tables],
    }
    |launch| match tables {
        [table] => indexing::gather(launch, table, indices, 0, z),
        rows => indexing::pick(launch, rows, indices, z),
    }
}

custom_op! {
    /// The gradients of `embedding_lookup`: for each row, the sum of `g` over the indices that name it.
    embedding_lookup_bp {
        inputs: [tables..: ANY, indices: INTEGERS, g: FLOATS], outputs: [dtables..: same_as(g)],
        i_args: [partition: Partitioning = Partitioning::Mod],
        shape: g.require_shape("g", &embedded_shape(tables, indices)?).map(|()| tables)?, shape_only: [tables],
    }
    |launch| match dtables {
        [dtable] => indexing::gather_gradient(launch, g, indices, 0, false, dtable),
        drows => indexing::pick_gradients(launch, g, indices, drows),
    }
}

fn embedded_shape(tables: &[SpecRef], indices: SpecRef) -> Result<Shape, ArrayError> {
    match tables {
        [table] => indexing::gather_shape(*table, indices, 0),
        rows => indexing::pick_shape(rows.iter().copied(), indices),
    }
}
