use nd4rs_array::{Array, DType, Element, Spec, View, f16};

use crate::support::counting;

fn list<T: Element>(values: &[T]) -> View<'_> {
    View::from_slice(values, [values.len()]).unwrap()
}

#[test]
fn values_are_as_short_as_their_type_allows() {
    assert_eq!(list(&[0.1_f32, -0.0, 3.0, 1e30]).to_string(), "[0.1, -0, 3, 1e30]");
    assert_eq!(list(&[1e-300, f64::NAN, f64::NEG_INFINITY]).to_string(), "[1e-300, NaN, -inf]");
    assert_eq!(list(&[f16::from_f32(1.5)]).to_string(), "[1.5]");
    assert_eq!(list(&[u64::MAX]).to_string(), "[18446744073709551615]");
    assert_eq!(list(&[true, false]).to_string(), "[true, false]");
}

#[test]
fn a_precision_applies_to_floats_only() {
    assert_eq!(format!("{:.2}", list(&[1.0, 2.0 / 3.0])), "[1.00, 0.67]");
    assert_eq!(format!("{:.2}", list(&[12345])), "[12345]");
}

#[test]
fn rank_0_is_a_bare_value_and_any_empty_array_is_an_empty_list() {
    assert_eq!(Array::from_vec(vec![2.5], []).unwrap().to_string(), "2.5");
    assert_eq!(Array::zeros(DType::F32, [1 << 28, 0]).unwrap().to_string(), "[]");
}

#[test]
fn columns_line_up_and_matrices_stand_apart() {
    let expected = "\
[[[ 0,  1,  2],
  [ 3,  4,  5]],

 [[ 6,  7,  8],
  [ 9, 10, 11]]]";
    assert_eq!(View::from(&counting(&[2, 2, 3])).to_string(), expected);
}

#[test]
fn more_than_a_thousand_values_are_abridged_unless_asked_for_in_full() {
    assert!(!View::from(&counting(&[1000])).to_string().contains("..."));
    let long = Array::try_from(counting(&[1001])).unwrap();
    assert_eq!(long.to_string(), "[0, 1, 2, ..., 998, 999, 1000]");
    assert_eq!(format!("{long:#}").split(", ").count(), 1001);
}

#[test]
fn many_short_axes_are_abridged_too() {
    let text = list(&[7]).broadcast([2; 28]).unwrap().to_string();
    assert_eq!(text.matches('7').count(), 1000);
    assert_eq!(text.matches('[').count(), text.matches(']').count());
}

#[test]
fn debug_adds_the_spec() {
    assert_eq!(format!("{:?}", list(&[1_u8, 2])), "u8[2] [1, 2]");
    assert_eq!(format!("{:?}", View::from(&counting(&[2, 1]))), "i32[2,1]\n[[0],\n [1]]");
    assert_eq!(format!("{:?}", Spec::new(DType::BF16, [32, 784])), "bf16[32,784]");
}
