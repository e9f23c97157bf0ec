use std::ops::Range;

use nd4rs_array::{ArrayError, DType, Layout, SpecRef};

type Result<T> = std::result::Result<T, ArrayError>;

/// Where an array lies on the device. It borrows nothing: its holder keeps the memory alive.
#[derive(Clone, Debug)]
pub(crate) struct Operand {
    /// Of the first element.
    pub(crate) address: u64,
    pub(crate) dtype: DType,
    pub(crate) layout: Layout,
}

impl Operand {
    pub(crate) fn spec(&self) -> SpecRef<'_> {
        SpecRef::new(self.dtype, self.shape())
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.layout.shape()
    }

    pub(crate) fn transpose(&self) -> Operand {
        self.with(self.layout.transpose(), 0)
    }

    pub(crate) fn permute(&self, axes: &[usize]) -> Result<Operand> {
        Ok(self.with(self.layout.permute(axes)?, 0))
    }

    pub(crate) fn slice(&self, axis: usize, range: Range<usize>) -> Result<Operand> {
        self.layout.slice(axis, range).map(|(layout, offset)| self.with(layout, offset))
    }

    pub(crate) fn step_by(&self, axis: usize, step: isize) -> Result<Operand> {
        self.layout.step_by(axis, step).map(|(layout, offset)| self.with(layout, offset))
    }

    pub(crate) fn reshape(&self, shape: &[usize]) -> Result<Operand> {
        Ok(self.with(self.layout.reshape(self.dtype, shape)?, 0))
    }

    pub(crate) fn broadcast(&self, shape: &[usize]) -> Result<Operand> {
        Ok(self.with(self.layout.broadcast(self.dtype, shape)?, 0))
    }

    /// The address of the element that is `offset` elements from the first.
    pub(crate) fn address_at(&self, offset: isize) -> u64 {
        self.address.wrapping_add_signed(offset as i64 * self.dtype.size() as i64)
    }

    fn with(&self, layout: Layout, offset: isize) -> Operand {
        Operand { address: self.address_at(offset), dtype: self.dtype, layout }
    }
}

impl AsRef<Layout> for Operand {
    fn as_ref(&self) -> &Layout {
        &self.layout
    }
}
