//! A value for each operand of a product.

use crate::strided::Block;

/// One `T` for each operand of `c = a·b`, such as its block, its stride or its size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Operands<T> {
    pub(super) a: T,
    pub(super) b: T,
    pub(super) c: T,
}

impl<T> Operands<T> {
    #[inline(always)]
    pub(super) fn map<U>(self, mut f: impl FnMut(T) -> U) -> Operands<U> {
        Operands { a: f(self.a), b: f(self.b), c: f(self.c) }
    }

    #[inline(always)]
    pub(super) fn each_ref(&self) -> Operands<&T> {
        Operands { a: &self.a, b: &self.b, c: &self.c }
    }

    /// Exchanges `a` and `b`, as `cᵀ = bᵀ·aᵀ` does.
    pub(super) fn swap_factors(&mut self) {
        std::mem::swap(&mut self.a, &mut self.b);
    }
}

impl Operands<isize> {
    #[inline(always)]
    pub(super) fn plus(self, other: Self) -> Self {
        Operands { a: self.a + other.a, b: self.b + other.b, c: self.c + other.c }
    }
}

impl Operands<Block> {
    #[inline(always)]
    pub(super) fn shifted(&self, offsets: Operands<isize>) -> Self {
        Operands {
            a: self.a.shifted(offsets.a),
            b: self.b.shifted(offsets.b),
            c: self.c.shifted(offsets.c),
        }
    }
}
