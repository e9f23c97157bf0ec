//! The functions of two integers behind the bitwise ops.

use crate::integers::{Integer, IntegerFunction};

#[derive(Clone, Copy)]
pub(super) struct And;

impl IntegerFunction for And {
    const IS_MODULAR: bool = true;

    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x & y
    }
}

#[derive(Clone, Copy)]
pub(super) struct Or;

impl IntegerFunction for Or {
    const IS_MODULAR: bool = true;

    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x | y
    }
}

#[derive(Clone, Copy)]
pub(super) struct Xor;

impl IntegerFunction for Xor {
    const IS_MODULAR: bool = true;

    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x ^ y
    }
}

#[derive(Clone, Copy)]
pub(super) struct ShiftLeft;

impl IntegerFunction for ShiftLeft {
    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.unbounded_shl(shift_count(y))
    }
}

#[derive(Clone, Copy)]
pub(super) struct ShiftRight;

impl IntegerFunction for ShiftRight {
    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.unbounded_shr(shift_count(y))
    }
}

#[derive(Clone, Copy)]
pub(super) struct RotateLeft;

impl IntegerFunction for RotateLeft {
    const IS_MODULAR: bool = true;

    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.rotate_left(rotation_count(y))
    }
}

#[derive(Clone, Copy)]
pub(super) struct RotateRight;

impl IntegerFunction for RotateRight {
    const IS_MODULAR: bool = true;

    #[inline]
    fn apply<T: Integer>(self, x: T, y: T) -> T {
        x.rotate_right(rotation_count(y))
    }
}

fn shift_count(bits: impl TryInto<u32>) -> u32 {
    bits.try_into().unwrap_or(u32::MAX)
}

/// Wrapping changes no rotation.
fn rotation_count(bits: impl Into<i128>) -> u32 {
    bits.into() as u32
}
