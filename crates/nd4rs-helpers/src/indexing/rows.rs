//! The ways in which indices name the rows of a table.

use nd4rs_array::{DType, Shape, SpecRef, View, require_shape, resolve_axis};
use nd4rs_execution::{LaunchContext, Scratch};

use super::elements::Places;
use crate::Result;
use crate::indices::{Indices, is_vector};

/// What names a row. With `from_end`, a negative index counts from the end of its axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are explained above them")]
pub enum Indexed {
    /// Each index, along the first axis of the table.
    ByFirstAxis { from_end: bool },
    /// Each tuple along the last axis of the indices, along as many first axes of the table.
    ByTuples { from_end: bool },
    /// A row is one element. Each index, which can be negative, says where that is along `axis`,
    /// and its own place says where along the other axes.
    ByElements { axis: i64 },
}

impl Indexed {
    /// The axes of `indices` that count the rows named, and the axes of the table that each indexes.
    fn split<'a>(self, table: &[usize], indices: SpecRef<'a>) -> Result<(&'a [usize], usize)> {
        let (counting, depth) = match (self, indices.shape()) {
            (Indexed::ByFirstAxis { .. }, all) => (all, 1),
            (Indexed::ByTuples { .. }, all) => {
                require_shape!(
                    !all.is_empty(),
                    "indices must have an axis for its tuples, but is {indices}"
                );
                (&all[..all.len() - 1], all[all.len() - 1])
            }
            (Indexed::ByElements { axis }, all) => {
                let axis = resolve_axis(axis, table.len())?;
                let fits = |other: usize| other == axis || all[other] <= table[other];
                require_shape!(
                    all.len() == table.len() && (0..all.len()).all(fits),
                    "indices must have the rank of x, and fit into its shape {} but along axis \
                     {axis}, but is {indices}",
                    Shape::from(table)
                );
                (all, table.len())
            }
        };
        require_shape!(
            depth <= table.len(),
            "indices {indices} needs an array of rank {depth} or more, but its shape is {}",
            Shape::from(table)
        );
        Ok((counting, depth))
    }

    /// The shape of the rows that `indices` names.
    pub fn list_shape(self, table: &[usize], indices: SpecRef) -> Result<Shape> {
        let (counting, depth) = self.split(table, indices)?;
        Ok(counting.iter().chain(&table[depth..]).copied().collect())
    }

    /// Requires a row of `updates` for each that `indices` names in a table of this shape.
    pub fn check(self, table: &[usize], indices: SpecRef, updates: SpecRef) -> Result {
        let expected = self.list_shape(table, indices)?;
        // A row or a column of indices may stand for a plain vector.
        let is_as_vector = matches!(self, Indexed::ByFirstAxis { .. })
            && table.len() > 1
            && is_vector(indices)
            && updates.shape().split_first() == Some((&indices.len(), &table[1..]));
        if is_as_vector { Ok(()) } else { updates.require_shape("updates", &expected) }
    }

    /// The shapes of a scatter's gradients for `x` and `updates`, once its operands and `g` are checked.
    pub fn gradient_shapes<'a>(
        self,
        x: SpecRef<'a>,
        indices: SpecRef,
        updates: SpecRef<'a>,
        g: SpecRef,
    ) -> Result<(SpecRef<'a>, SpecRef<'a>)> {
        self.check(x.shape(), indices, updates)?;
        g.require_shape("g", x.shape())?;
        Ok((x, updates))
    }
}

/// The rows that indices name, all in range, as numbers along the first `depth` axes of a table.
pub(super) struct Rows<'a> {
    pub(super) depth: usize,
    indices: Indices<'a>,
    /// Where the indices are not the numbers themselves.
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
        let from_end = match indexed {
            Indexed::ByFirstAxis { from_end } | Indexed::ByTuples { from_end } => from_end,
            Indexed::ByElements { axis } => {
                return Rows::of_elements(launch, table, indices, resolve_axis(axis, depth)?);
            }
        };
        if depth == 1 {
            let indices = Indices::along(launch, indices, table[0], from_end)?;
            return Ok(Rows { depth, indices, flattened: None });
        }
        // Tuples of no indices take no memory, so there can be any number of them.
        let count = if depth == 0 && table.contains(&0) { 0 } else { counting.iter().product() };
        let mut indices = Indices::new(launch, "indices", indices)?;
        if from_end {
            indices = indices.counting_from_end(launch, &table[..depth])?;
        }
        let (mut flattened, values) = (launch.scratch(DType::U64, [count])?, indices.unchecked());
        let descend = |outer, (at, &len): (usize, &usize)| match values[at] < len as u64 {
            true => Ok(outer * len as u64 + values[at]),
            false => Err(indices.refuse(at, format_args!("out of range for an axis of {len}"))),
        };
        for (tuple, number) in flattened.view_mut().into_slice::<u64>()?.iter_mut().enumerate() {
            *number = (tuple * depth..).zip(&table[..depth]).try_fold(0, descend)?;
        }
        Ok(Rows { depth, indices, flattened: Some(flattened) })
    }

    fn of_elements(
        launch: &LaunchContext,
        table: &[usize],
        given: &View<'a>,
        axis: usize,
    ) -> Result<Self> {
        let indices = Indices::along(launch, given, table[axis], true)?;
        let mut flattened = launch.scratch(DType::U64, [given.len()])?;
        if !given.is_empty() {
            let places = Places::new(table, given.shape(), axis);
            places.visit(
                launch,
                indices.unchecked(),
                flattened.view_mut().into_slice()?,
                |place| place as u64,
            );
        }
        Ok(Rows { depth: table.len(), indices, flattened: Some(flattened) })
    }

    pub(super) fn numbers(&self) -> &[u64] {
        match &self.flattened {
            Some(numbers) => numbers.view().as_slice().expect("it was made in this type"),
            None => self.indices.unchecked(),
        }
    }
}
