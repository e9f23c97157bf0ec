//! A call that cannot be served says why, and neither panics nor aborts.

use std::fmt::Debug;

use nd4rs_array::{
    Array, ArrayError, DType, Shape, Spec, TypeSet, View, ViewMut, ndarray, resolve_axis,
};

fn refusal(result: Result<impl Debug, ArrayError>) -> String {
    result.unwrap_err().to_string()
}

fn matrix() -> Array {
    Array::zeros(DType::F32, [2, 3]).unwrap()
}

#[test]
fn values_must_fill_their_shape() {
    let expected = "u8[2,2] takes 4 values, but 3 were given";
    assert_eq!(refusal(Array::from_vec(vec![0_u8; 3], [2, 2])), expected);
    assert_eq!(refusal(View::from_slice(&[0_u8; 3], [2, 2])), expected);
    assert_eq!(refusal(ViewMut::from_slice(&mut [0_u8; 3], [2, 2])), expected);
}

#[test]
fn bytes_must_be_valid_aligned_elements() {
    let matrix = matrix();
    let bytes = matrix.view().as_bytes().unwrap();
    assert_eq!(
        refusal(View::from_bytes(bytes, DType::F32, [5])),
        "f32[5] takes 20 bytes, but 24 were given"
    );
    assert_eq!(
        refusal(View::from_bytes(&bytes[1..5], DType::F32, [1])),
        "bytes of f32 must be aligned to 4"
    );
    let expected = "a bool is the byte 0 or 1, not 2";
    assert_eq!(refusal(View::from_bytes(&[1, 2], DType::Bool, [2])), expected);
    assert_eq!(refusal(ViewMut::from_bytes(&mut [1, 2], DType::Bool, [2])), expected);
}

#[test]
fn elements_are_never_read_as_another_type() {
    let expected = "the array must be i32, but is f32";
    assert_eq!(refusal(matrix().as_slice::<i32>()), expected);
    assert_eq!(refusal(matrix().as_slice_mut::<i32>()), expected);
    assert_eq!(refusal(matrix().view().to_vec::<i32>()), expected);
    assert_eq!(refusal(matrix().view().to_ndarray::<i32>()), expected);
    assert_eq!(refusal(matrix().view_mut().into_ndarray::<i32>()), expected);
    assert_eq!(refusal(matrix().into_vec::<i32>()), expected);
    assert_eq!(refusal(matrix().into_ndarray::<i32>()), expected);
}

#[test]
fn what_would_take_a_copy_is_refused() {
    let by_columns = matrix().into_transposed();
    let expected = "the array is not contiguous: its strides are [1, 3]";
    assert_eq!(refusal(by_columns.as_slice::<f32>()), expected);
    assert_eq!(refusal(by_columns.view().as_bytes()), expected);
    assert_eq!(
        refusal(by_columns.view().reshape([6])),
        "shape [3,2] with strides [1, 3] cannot become [6] without a copy"
    );
}

#[test]
#[expect(clippy::reversed_empty_ranges, reason = "a backward range is one of the mistakes")]
fn a_rearrangement_must_fit_the_shape() {
    let matrix = matrix();
    let view = matrix.view();
    for (result, expected) in [
        (view.permute([0, 0]), "[0,0] does not name each axis of shape [2,3] once"),
        (view.permute([1, 0, 2]), "[1,0,2] does not name each axis of shape [2,3] once"),
        (view.slice(2, 0..1), "axis 2 is out of range for rank 2"),
        (view.slice(1, 2..4), "2..4 is out of range for axis 1 of shape [2,3]"),
        (view.slice(1, 2..1), "2..1 is out of range for axis 1 of shape [2,3]"),
        (view.reshape([4]), "cannot reshape [2,3] to [4]"),
        (view.broadcast([3]), "shape [2,3] does not broadcast to [3]"),
    ] {
        assert_eq!(refusal(result), expected);
    }
    assert_eq!(refusal(Shape::broadcast(&[2, 3], &[2])), "shapes [2,3] and [2] do not broadcast");
}

#[test]
fn an_axis_counts_from_either_end_and_no_further() {
    let resolved = [i64::MIN, -3, -2, -1, 0, 1, 2, i64::MAX].map(|axis| resolve_axis(axis, 2).ok());
    assert_eq!(resolved, [None, None, Some(0), Some(1), Some(0), Some(1), None, None]);
}

#[test]
fn the_rank_limit_is_32() {
    let deepest = Array::zeros(DType::U8, [1; 32]).unwrap();
    let expected = "rank 33 is above the limit of 32";
    assert_eq!(refusal(Array::zeros(DType::U8, [1; 33])), expected);
    assert_eq!(refusal(deepest.view().reshape([1; 33])), expected);
    assert_eq!(refusal(deepest.view().broadcast([1; 33])), expected);
    assert_eq!(refusal(Array::try_from(ndarray::ArrayD::<u8>::zeros(vec![1; 33]))), expected);
}

#[test]
fn a_size_that_overflows_is_refused_even_in_an_empty_array() {
    let one = View::from_slice(&[0_f32], []).unwrap();
    for shape in [[usize::MAX / 4, 1, 1], [usize::MAX / 2 + 1, 2, 1], [0, usize::MAX / 16, 16]] {
        assert!(matches!(Array::zeros(DType::F32, shape), Err(ArrayError::TooLarge { .. })));
        assert!(matches!(one.broadcast(shape), Err(ArrayError::TooLarge { .. })));
        assert!(matches!(
            Spec::new(DType::F32, shape).byte_size(),
            Err(ArrayError::TooLarge { .. })
        ));
    }
}

#[test]
#[cfg(target_pointer_width = "64")]
fn memory_that_is_not_to_be_had_is_an_error() {
    const VAST: usize = 1 << 62;
    let repeated = View::from_slice(&[0_u8], []).unwrap().broadcast([VAST]).unwrap();
    assert!(matches!(
        Array::zeros(DType::U8, [VAST]),
        Err(ArrayError::OutOfMemory { bytes: VAST, .. })
    ));
    assert!(matches!(repeated.to_array(), Err(ArrayError::OutOfMemory { bytes: VAST, .. })));
}

#[test]
fn a_specs_checks_name_the_operand() {
    let spec = Spec::new(DType::I8, [2, 3]);
    let x = spec.spec();
    assert_eq!(refusal(x.require_type("x", TypeSet::FLOATS)), "x must be a float, but is i8");
    assert_eq!(refusal(x.require_shape("x", &[3])), "x must have shape [3], but is i8[2,3]");
    assert_eq!(
        refusal(x.require_broadcasts_to("x", &[4, 3])),
        "x must broadcast to [4,3], but is i8[2,3]"
    );
    assert!(matches!(x.values("x"), Err(ArrayError::UnknownValues { operand: "x", .. })));
    assert_eq!(Spec::with_values(matrix()).spec().values("x"), Ok(matrix().view()));
}
