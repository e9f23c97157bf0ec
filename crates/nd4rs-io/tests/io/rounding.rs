//! Numbers in text that their type does not hold.

use nd4rs_array::Array;
use nd4rs_io::{ArrayFile, literal_warning, load, parse_literal, save};
use proptest::prelude::*;

use crate::support::{Folder, any_array, assert_refused, seeded};

fn warning(text: &str) -> Option<String> {
    literal_warning(text, &parse_literal(text).unwrap())
}

fn file_warning(folder: &Folder) -> Option<String> {
    let file = ArrayFile::open(folder.path("x.json")).unwrap();
    file.warning(&file.read("x").unwrap())
}

#[test]
fn a_whole_number_that_changes_is_named() {
    for (text, change) in [
        ("[[NaN, 0.1], [1e30, 16777217]]", "16777217 (value 3) becomes 16777216 in f32"),
        ("-16777217.0", "-16777217.0 (value 0) becomes -16777216 in f32"),
        ("123456790", "123456790 (value 0) becomes 123456792 in f32"),
        ("18446744073709551615", "becomes 18446744073709551616 in f32"),
        ("f16:2049", "becomes 2048 in f16"),
        ("bf16:257", "becomes 256 in bf16"),
        ("f64:9223372036854775807", "becomes 9223372036854775808 in f64"),
    ] {
        let warning = warning(text).unwrap();
        assert!(warning.contains(change) && warning.contains("i64:["), "{warning}");
    }
}

#[test]
fn ordinary_numbers_get_no_warning() {
    for text in [
        "[0.1, 1e-50, 16777216, 16777218, 16777216.5, 1e30, -3.4028235e38, -Infinity, NaN]",
        "f64:16777217",
        "i64:9223372036854775807",
        "[true]",
        "[]",
    ] {
        assert_eq!(warning(text), None, "{text}");
    }
}

#[test]
fn both_forms_of_a_file_warn_and_stay_f32() {
    let folder = Folder::new();
    for text in ["[16777217]", r#"{"dtype": "f32", "shape": [1], "data": [16777217]}"#] {
        let array = load(folder.file("x.json", text)).unwrap();
        assert_eq!(array, Array::from_vec(vec![16_777_216_f32], [1]).unwrap());
        let warning = file_warning(&folder).unwrap();
        assert!(warning.contains("becomes 16777216") && warning.contains(r#"{"dtype":"i64""#));
    }
}

#[test]
fn a_number_that_would_be_infinite_is_refused_with_the_way_to_another_type() {
    assert_refused(parse_literal("[1e39]"), &["does not fit f32", "f64:"]);
    assert_refused(load(Folder::new().file("x.json", "[1e39]")), &["does not fit f32", "dtype"]);
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn what_was_saved_gets_no_warning(array in any_array(2..5)) {
        let folder = Folder::new();
        save(folder.path("x.json"), &array).unwrap();
        prop_assert_eq!(file_warning(&folder), None);
    }
}
