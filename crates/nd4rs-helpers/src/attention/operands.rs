//! The operands of attention, their sizes, and the checks that its kinds share.

use nd4rs_array::{ArrayError, Shape, SpecRef, TypeSet, View, ViewMut};

use crate::Result;

/// The operands of attention, or the gradient for each.
#[derive(Clone, Copy, Debug)]
pub struct Qkv<T> {
    /// The queries.
    pub q: T,
    /// The keys.
    pub k: T,
    /// The values.
    pub v: T,
}

impl<T> Qkv<T> {
    pub(super) fn map<U>(self, mut function: impl FnMut(T) -> U) -> Qkv<U> {
        Qkv { q: function(self.q), k: function(self.k), v: function(self.v) }
    }

    pub(super) fn try_map<U>(self, mut function: impl FnMut(T) -> Result<U>) -> Result<Qkv<U>> {
        Ok(Qkv { q: function(self.q)?, k: function(self.k)?, v: function(self.v)? })
    }

    pub(super) fn each_ref(&self) -> Qkv<&T> {
        Qkv { q: &self.q, k: &self.k, v: &self.v }
    }

    pub(super) fn each_mut(&mut self) -> Qkv<&mut T> {
        Qkv { q: &mut self.q, k: &mut self.k, v: &mut self.v }
    }

    pub(super) fn into_array(self) -> [T; 3] {
        [self.q, self.k, self.v]
    }
}

/// The sizes of a call that has passed its checks.
pub(super) struct Sizes {
    /// The leading axes.
    pub(super) batch: Shape,
    pub(super) queries: usize,
    pub(super) keys: usize,
    /// Those of a query and of a key.
    pub(super) features: usize,
    pub(super) value_features: usize,
}

impl Sizes {
    pub(super) fn output(&self) -> Shape {
        batch_of(&self.batch, [self.queries, self.value_features])
    }
}

/// The leading axes of an operand, and its last two.
pub(super) fn matrices<'a>(name: &str, operand: SpecRef<'a>) -> Result<(&'a [usize], [usize; 2])> {
    let (batch, matrix) = operand.shape().split_last_chunk().ok_or_else(|| {
        ArrayError::Shape(format!("{name} must be [.., sequence, features], but is {operand}"))
    })?;
    Ok((batch, *matrix))
}

/// The length of the last leading axis, or 1 if there is none.
pub(super) fn heads_of(shape: &[usize]) -> usize {
    shape.iter().nth_back(2).map_or(1, |&heads| heads)
}

pub(super) fn batch_of(batch: &[usize], matrix: [usize; 2]) -> Shape {
    batch.iter().copied().chain(matrix).collect()
}

/// The order of axes that transposes each matrix of a batch.
pub(super) fn transposing(rank: usize) -> Shape {
    (0..rank - 2).chain([rank - 1, rank - 2]).collect()
}

pub(super) fn transposed<'a>(matrices: &View<'a>) -> Result<View<'a>> {
    matrices.permute(transposing(matrices.rank()))
}

pub(super) fn transposed_mut<'a>(matrices: &'a mut ViewMut) -> Result<ViewMut<'a>> {
    let order = transposing(matrices.rank());
    matrices.view_mut().permute(order)
}

pub(super) fn require_output(name: &'static str, output: &ViewMut, shape: &[usize]) -> Result {
    output.spec().require_type(name, TypeSet::FLOATS)?;
    output.spec().require_shape(name, shape)
}

pub(super) fn require_gradient(operand: &View, gradient: &ViewMut) -> Result {
    require_output("a gradient", gradient, operand.shape())
}

pub(super) fn require_gradients(qkv: Qkv<&View>, gradients: &Qkv<&mut ViewMut>) -> Result {
    require_gradient(qkv.q, gradients.q)?;
    require_gradient(qkv.k, gradients.k)?;
    require_gradient(qkv.v, gradients.v)
}
