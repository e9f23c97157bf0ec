//! The shape of a batch of matrices.

use nd4rs_array::{ArrayError, Shape, SpecRef, View, require_shape};

use crate::Result;

/// An array whose last two axes are a matrix.
#[derive(Clone, Copy)]
pub(crate) struct Matrices<'a> {
    pub(crate) batch: &'a [usize],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl<'a> Matrices<'a> {
    pub(crate) fn of(name: &str, x: SpecRef<'a>) -> Result<Self> {
        match x.shape() {
            &[ref batch @ .., rows, columns] => Ok(Matrices { batch, rows, columns }),
            _ => Err(ArrayError::Shape(format!(
                "{name} must be a matrix or a batch of them, but is {x}"
            ))),
        }
    }

    pub(crate) fn square(name: &str, x: SpecRef<'a>) -> Result<Self> {
        let matrices = Self::of(name, x)?;
        require_shape!(matrices.rows == matrices.columns, "{name} must be square, but is {x}");
        Ok(matrices)
    }

    /// The length of a diagonal.
    pub(crate) fn shorter_side(self) -> usize {
        self.rows.min(self.columns)
    }

    /// The shape of this batch, with items of another shape.
    pub(crate) fn with_items(self, item: &[usize]) -> Shape {
        self.batch.iter().chain(item).copied().collect()
    }
}

/// The shape of `x`, whose matrices must be square.
pub fn square_shape<'a>(name: &str, x: SpecRef<'a>) -> Result<&'a [usize]> {
    Matrices::square(name, x).map(|_| x.shape())
}

/// The right-hand sides `b`, which must have the batch and the rows of `a`.
pub(super) fn right_hand_sides<'a>(a: SpecRef, b: SpecRef<'a>) -> Result<Matrices<'a>> {
    let (left, right) = (Matrices::of("a", a)?, Matrices::of("b", b)?);
    require_shape!(left.batch == right.batch, "a and b must have one batch, but are {a} and {b}");
    require_shape!(
        left.rows == right.rows,
        "a has {} rows but b has {} (a is {a}, b is {b})",
        left.rows,
        right.rows
    );
    Ok(right)
}

/// The order of axes that transposes each matrix of an array of `rank`.
pub(crate) fn transposing(rank: usize) -> Shape {
    (0..rank - 2).chain([rank - 1, rank - 2]).collect()
}

/// Each matrix transposed.
pub(crate) fn transposed<'a>(x: &View<'a>) -> Result<View<'a>> {
    x.permute(transposing(x.rank()))
}
