//! The rules for an output's type. `place` is the output's index within a variadic one.

use nd4rs_array::{DType, SpecRef};

/// The type that the operands promote to. A variadic output follows a variadic input one by one.
#[inline]
pub fn same_as(operands: &[&dyn Typed], place: Option<usize>) -> DType {
    let dtypes = operands.iter().filter_map(|operand| operand.dtype(place));
    dtypes.reduce(DType::promote).unwrap_or(DType::F32)
}

/// [`same_as`] if that is a float, and `f32` otherwise.
#[inline]
pub fn float_of(operands: &[&dyn Typed], place: Option<usize>) -> DType {
    same_as(operands, place).to_float()
}

/// The first type that is given.
#[inline]
pub fn of(operands: &[&dyn Typed], place: Option<usize>) -> DType {
    operands.iter().find_map(|operand| operand.dtype(place)).unwrap_or(DType::F32)
}

/// An input, an argument or a constant that a rule can name.
pub trait Typed {
    /// Its type, if it was given.
    fn dtype(&self, place: Option<usize>) -> Option<DType>;
}

impl Typed for DType {
    #[inline]
    fn dtype(&self, _: Option<usize>) -> Option<DType> {
        Some(*self)
    }
}

impl Typed for SpecRef<'_> {
    #[inline]
    fn dtype(&self, _: Option<usize>) -> Option<DType> {
        Some(SpecRef::dtype(*self))
    }
}

impl<T: Typed> Typed for Option<T> {
    #[inline]
    fn dtype(&self, place: Option<usize>) -> Option<DType> {
        self.as_ref()?.dtype(place)
    }
}

impl Typed for &[SpecRef<'_>] {
    fn dtype(&self, place: Option<usize>) -> Option<DType> {
        match place {
            Some(place) => self.get(place).map(|&spec| spec.dtype()),
            None => self.iter().map(|&spec| spec.dtype()).reduce(DType::promote),
        }
    }
}
