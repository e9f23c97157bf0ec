//! What the ops that only move data share.

use std::ops::Range;

use nd4rs_array::{ArrayError, Scalar, Shape, View, ViewMut};

use crate::Result;

/// A [`View`] or a [`ViewMut`], so that an op and its inverse find their elements by the same code.
pub(crate) trait AnyView: Sized {
    fn lengths(&self) -> &[usize];
    fn sliced(self, axis: usize, range: Range<usize>) -> Result<Self>;
    fn indexed(self, axis: usize, index: usize) -> Result<Self>;
    fn stepped(self, axis: usize, step: isize) -> Result<Self>;
    fn reshaped(self, shape: &[usize]) -> Result<Self>;
    fn permuted(self, axes: &[usize]) -> Result<Self>;
    fn diagonal_of(self, first: usize, second: usize) -> Result<Self>;
}

macro_rules! any_view {
    ($($view:ident),*) => {$(
        impl AnyView for $view<'_> {
            fn lengths(&self) -> &[usize] {
                self.shape()
            }

            fn sliced(self, axis: usize, range: Range<usize>) -> Result<Self> {
                self.slice(axis, range)
            }

            fn indexed(self, axis: usize, index: usize) -> Result<Self> {
                self.index_axis(axis, index)
            }

            fn stepped(self, axis: usize, step: isize) -> Result<Self> {
                self.step_by(axis, step)
            }

            fn reshaped(self, shape: &[usize]) -> Result<Self> {
                self.reshape(shape)
            }

            fn permuted(self, axes: &[usize]) -> Result<Self> {
                self.permute(axes)
            }

            fn diagonal_of(self, first: usize, second: usize) -> Result<Self> {
                self.diagonal(first, second)
            }
        }
    )*};
}

any_view!(View, ViewMut);

/// The value at a place of the list `name`, which must be an integer from `least` up.
pub(crate) fn length(name: &str, at: usize, value: Scalar, least: usize) -> Result<usize> {
    let length = value.fit::<u64>().and_then(|length| usize::try_from(length).ok());
    length.filter(|&length| length >= least).ok_or_else(|| {
        ArrayError::Value(format!("{name}[{at}] must be at least {least}, but is {value}"))
    })
}

/// The [`length`] of each of `values`.
pub(crate) fn lengths(name: &str, values: &[i64], least: usize) -> Result<Shape> {
    values
        .iter()
        .enumerate()
        .map(|(at, &value)| length(name, at, Scalar::Int(value), least))
        .collect()
}

/// `shape` with another length along `axis`.
pub(crate) fn with_length(shape: &[usize], axis: usize, length: usize) -> Shape {
    let mut shape = Shape::from(shape);
    shape[axis] = length;
    shape
}

/// `shape` with a new axis.
pub(crate) fn with_axis(shape: &[usize], axis: usize, length: usize) -> Shape {
    shape[..axis].iter().chain([&length]).chain(&shape[axis..]).copied().collect()
}

/// The order of axes that moves `axis` to the end.
pub(crate) fn with_last(axis: usize, rank: usize) -> Shape {
    (0..rank).filter(|&other| other != axis).chain([axis]).collect()
}
