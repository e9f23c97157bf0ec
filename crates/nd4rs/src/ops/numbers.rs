//! Numbers as operands.

use smallvec::SmallVec;

use crate::{ArrayError, DType, Op, Result, Scalar, View, ViewMut, match_dtype};

/// An operand that was given as a number, and its index among the inputs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Number {
    pub(super) index: usize,
    pub(super) value: Scalar,
}

/// Room for an element of any type.
#[derive(Clone, Copy, Default)]
#[repr(align(8))]
struct Cell([u8; 8]);

/// Calls `run` with `arrays`, and with a scalar view of each of `numbers` in its place among them.
/// `other` is the type of the last array.
pub(super) fn with_numbers<T>(
    op: &'static Op,
    arrays: &[View],
    numbers: &[Number],
    other: Option<DType>,
    run: impl FnOnce(&[View]) -> Result<T>,
) -> Result<T> {
    if numbers.is_empty() {
        return run(arrays);
    }
    // The result of a comparison is no float, so nothing calls for rounding its operand.
    let float = if op.family() == "logic" { DType::F64 } else { DType::F32 };
    let mut cells = SmallVec::<[Cell; 2]>::from_elem(Cell::default(), numbers.len());
    let mut inputs: SmallVec<[View; 4]> = arrays.iter().map(View::view).collect();
    for (&Number { index, value }, cell) in numbers.iter().zip(&mut cells) {
        let dtype = value.type_beside(other.filter(|_| numbers.len() == 1), float);
        let scalar = store(value, dtype, cell);
        inputs.insert(index, scalar.map_err(|error| crate::Error::from(error).within(op.name()))?);
    }
    run(&inputs)
}

fn store(value: Scalar, dtype: DType, cell: &mut Cell) -> Result<View<'_>, ArrayError> {
    let bytes = &mut cell.0[..dtype.size()];
    let misfit = || ArrayError::Value(format!("the number {value} does not fit {dtype}"));
    let element = ViewMut::from_bytes(bytes, dtype, [])?;
    match_dtype!(dtype, T => element.into_slice::<T>()?[0] = value.fit().ok_or_else(misfit)?);
    View::from_bytes(bytes, dtype, [])
}
