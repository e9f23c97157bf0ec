//! The two ways in which indices name the rows of a table.

use nd4rs_array::{DType, Shape, SpecRef, View, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};

use crate::Result;
use crate::indices::{Indices, is_vector};

/// What names a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexed {
    /// Each index, along the first axis of the table.
    ByFirstAxis,
    /// Each tuple along the last axis of the indices, along as many first axes of the table.
    ByTuples,
}

impl Indexed {
    /// The axes of `indices` that count the rows named, and the axes of the table that each indexes.
    fn split<'a>(self, table: &[usize], indices: SpecRef<'a>) -> Result<(&'a [usize], usize)> {
        let (counting, depth) = match (self, indices.shape()) {
            (Indexed::ByFirstAxis, all) => (all, 1),
            (Indexed::ByTuples, [counting @ .., depth]) => (counting, *depth),
            (Indexed::ByTuples, []) => (&[][..], 0),
        };
        require_shape!(
            self == Indexed::ByFirstAxis || indices.rank() > 0,
            "indices must have an axis for its tuples, but is {indices}"
        );
        require_shape!(
            depth <= table.len(),
            "indices {indices} needs an array of rank {depth} or more, but its shape is {}",
            Shape::from(table)
        );
        Ok((counting, depth))
    }

    /// The shape of the rows that `indices` names.
    pub(super) fn list_shape(self, table: &[usize], indices: SpecRef) -> Result<Shape> {
        let (counting, depth) = self.split(table, indices)?;
        Ok(counting.iter().chain(&table[depth..]).copied().collect())
    }

    /// Requires a row of `updates` for each that `indices` names in a table of this shape.
    pub fn check(self, table: &[usize], indices: SpecRef, updates: SpecRef) -> Result {
        let expected = self.list_shape(table, indices)?;
        // A row or a column of indices may stand for a plain vector.
        let is_as_vector = self == Indexed::ByFirstAxis
            && table.len() > 1
            && is_vector(indices)
            && updates.shape().split_first() == Some((&indices.len(), &table[1..]));
        if is_as_vector { Ok(()) } else { updates.require_shape("updates", &expected) }
    }
}

/// The rows that indices name, all in range, as numbers along the first `depth` axes of a table.
pub(super) struct Rows<'a> {
    pub(super) depth: usize,
    indices: Indices<'a>,
    /// Where a tuple is not one index.
    flattened: Option<Scratch>,
}

impl<'a> Rows<'a> {
    pub(super) fn new(
        launch: &LaunchContext,
        indexed: Indexed,
        table: &[usize],
        indices: &View<'a>,
    ) -> Result<Self> {
        let (counting, depth) = indexed.split(table, indices.spec())?;
        // Tuples of no indices take no memory, so there can be any number of them.
        let count = if depth == 0 && table.contains(&0) { 0 } else { counting.iter().product() };
        let indices = Indices::new(launch, "indices", indices)?;
        if depth == 1 {
            indices.below(table[0], format_args!("an axis of {}", table[0]))?;
            return Ok(Rows { depth, indices, flattened: None });
        }
        let (mut flattened, values) = (launch.scratch(DType::U64, [count])?, indices.unchecked());
        for (tuple, number) in flattened.view_mut().into_slice::<u64>()?.iter_mut().enumerate() {
            *number =
                (tuple * depth..).zip(&table[..depth]).try_fold(
                    0,
                    |outer, (at, &len)| match values[at] < len as u64 {
                        true => Ok(outer * len as u64 + values[at]),
                        false => {
                            Err(indices
                                .refuse(at, format_args!("out of range for an axis of {len}")))
                        }
                    },
                )?;
        }
        Ok(Rows { depth, indices, flattened: Some(flattened) })
    }

    pub(super) fn numbers(&self) -> &[u64] {
        match &self.flattened {
            Some(numbers) => numbers.view().as_slice().expect("it was made in this type"),
            None => self.indices.unchecked(),
        }
    }
}
