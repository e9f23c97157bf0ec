//! Users store these forms, so a change that breaks a test here breaks their files.

use nd4rs_array::{Array, ArrayError, DType, Element, Spec, TypeSet, View, bf16, f16};
use proptest::prelude::*;

use crate::support::{counting, seeded};

fn list<T: Element>(values: &[T]) -> Array {
    Array::from_vec(values.to_vec(), [values.len()]).unwrap()
}

fn from_json(text: &str) -> serde_json::Result<Array> {
    serde_json::from_str(text)
}

/// Every value, in a form where NaN equals itself and -0 differs from 0.
fn exactly(array: &Array) -> String {
    format!("{} {array:#}", array.spec())
}

#[test]
fn the_text_form_of_an_array() {
    let not_finite = list(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY]);
    for (array, text) in [
        (list(&[true, false]), r#"{"dtype":"bool","shape":[2],"data":[true,false]}"#),
        (list(&[i64::MIN]), r#"{"dtype":"i64","shape":[1],"data":[-9223372036854775808]}"#),
        (list(&[u64::MAX]), r#"{"dtype":"u64","shape":[1],"data":[18446744073709551615]}"#),
        (list(&[0.1_f32, -0.0]), r#"{"dtype":"f32","shape":[2],"data":[0.1,-0.0]}"#),
        (list(&[f16::MAX]), r#"{"dtype":"f16","shape":[1],"data":[65504.0]}"#),
        (list(&[bf16::from_f32(0.1)]), r#"{"dtype":"bf16","shape":[1],"data":[0.10009765625]}"#),
        (not_finite, r#"{"dtype":"f64","shape":[3],"data":["NaN","Infinity","-Infinity"]}"#),
        (Array::zeros(DType::U8, []).unwrap(), r#"{"dtype":"u8","shape":[],"data":[0]}"#),
        (Array::zeros(DType::I8, [2, 0]).unwrap(), r#"{"dtype":"i8","shape":[2,0],"data":[]}"#),
    ] {
        assert_eq!(serde_json::to_string(&array).unwrap(), text);
        assert_eq!(exactly(&from_json(text).unwrap()), exactly(&array));
    }
}

#[test]
fn data_runs_by_rows_whatever_the_order_in_memory() {
    let text = r#"{"dtype":"i32","shape":[3,2],"data":[0,3,1,4,2,5]}"#;
    let matrix = counting(&[2, 3]);
    assert_eq!(serde_json::to_string(&View::from(matrix.t())).unwrap(), text);

    let by_columns = from_json(&text.replace('}', r#","order":"f"}"#)).unwrap();
    assert_eq!(by_columns, from_json(text).unwrap());
    assert_eq!(by_columns.layout().strides(), [1, 3]);
}

#[test]
fn the_f32_whose_shortest_digits_round_twice_survives() {
    let array = list(&[7.038531e-26_f32, -7.038531e-26]);
    assert_eq!(from_json(&serde_json::to_string(&array).unwrap()).unwrap(), array);
}

#[test]
fn the_form_of_a_spec_has_no_values() {
    let text = r#"{"dtype":"u8","shape":[2]}"#;
    assert_eq!(serde_json::to_string(&Spec::with_values(list(&[1_u8, 2]))).unwrap(), text);
    assert_eq!(serde_json::from_str::<Spec>(text).unwrap(), Spec::new(DType::U8, [2]));
}

#[test]
fn the_binary_form_has_little_endian_bytes() {
    let array = list(&[0x0102_i16, -1]);
    let bytes = [3, b'i', b'1', b'6', 1, 2, 4, 0x02, 0x01, 0xff, 0xff];
    assert_eq!(postcard::to_allocvec(&array).unwrap(), bytes);
    assert_eq!(postcard::from_bytes::<Array>(&bytes).unwrap(), array);

    let too_few_bytes = [3, b'i', b'1', b'6', 1, 2, 2, 0x02, 0x01];
    assert!(postcard::from_bytes::<Array>(&too_few_bytes).is_err());
}

#[test]
fn a_bad_text_form_is_refused_with_its_cause() {
    for (text, cause) in [
        (r#"{"dtype":"u8","shape":[2],"data":[1]}"#, "u8[2] takes 2 values, but 1 were given"),
        (r#"{"dtype":"u8","shape":[2],"data":[1,256]}"#, "256 (value 1) does not fit u8"),
        (r#"{"dtype":"i8","shape":[],"data":[0.5]}"#, "0.5 (value 0) does not fit i8"),
        (r#"{"dtype":"f16","shape":[],"data":[1e5]}"#, "does not fit f16"),
        (r#"{"dtype":"bool","shape":[],"data":[2]}"#, "does not fit bool"),
        (r#"{"dtype":"f32","shape":[],"data":["nan"]}"#, r#""NaN", "Infinity" or "-Infinity""#),
        (r#"{"dtype":"float","shape":[],"data":[1]}"#, "unknown type `float`"),
        (r#"{"dtype":"u8","shape":[4000000000,4000000000],"data":[]}"#, "too large"),
        (r#"{"dtype":"u8","shape":[],"values":[1]}"#, "unknown field `values`"),
        (r#"{"dtype":"u8","data":[1]}"#, "missing field `shape`"),
    ] {
        let message = from_json(text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_bits_survive_both_forms(
        dtype in prop::sample::select(TypeSet::ANY.iter().collect::<Vec<_>>()),
        shape in prop::collection::vec(0..4_usize, 0..4),
        noise in prop::collection::vec(any::<u8>(), 27 * 8),
    ) {
        let array = Array::from_bytes_with(dtype, shape, |bytes| {
            bytes.copy_from_slice(&noise[..bytes.len()]);
            Ok::<_, ArrayError>(())
        });
        let array = array.unwrap().into_transposed();

        let from_text = from_json(&serde_json::to_string(&array).unwrap()).unwrap();
        prop_assert_eq!(exactly(&from_text), exactly(&array));

        let binary = postcard::to_allocvec(&array).unwrap();
        let from_binary: Array = postcard::from_bytes(&binary).unwrap();
        prop_assert_eq!(exactly(&from_binary), exactly(&array));
        prop_assert_eq!(postcard::to_allocvec(&from_binary).unwrap(), binary);
    }
}
