use std::borrow::Cow;
use std::fs;

use nd4rs_array::Array;
use nd4rs_io::{load, save, strict_json};

use crate::support::{Folder, assert_refused};

#[test]
fn an_array_is_written_in_its_serde_form() {
    let folder = Folder::new();
    save(folder.path("x.json"), &Array::from_vec(vec![0.1, f32::NAN], [1, 2]).unwrap()).unwrap();
    assert_eq!(
        fs::read_to_string(folder.path("x.json")).unwrap(),
        "{\"dtype\":\"f32\",\"shape\":[1,2],\"data\":[0.1,\"NaN\"]}\n"
    );
}

#[test]
fn both_forms_load_by_rows_however_windows_encodes_them() {
    let expected = Array::from_vec(vec![1.0, 2.0, 3.0, f32::INFINITY], [2, 2]).unwrap();
    let lists = "\r\n[\r\n\t[1, 2],\r\n\t[3, Infinity]\r\n]\r\n";
    let object = r#" {"data": [1, 2, 3, Infinity], "shape": [2, 2], "dtype": "f32", "order": "f"}"#;
    for text in [lists, object] {
        let marked = format!("\u{feff}{text}");
        let utf16 = |bytes: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(bytes).collect();
        let encodings: [Vec<u8>; 4] =
            [text.into(), marked.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
        for bytes in encodings {
            let array = load(Folder::new().file("x.json", bytes)).unwrap();
            assert_eq!(array, expected);
            assert!(array.layout().is_contiguous());
        }
    }
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    let deep_lists = "[".repeat(100_000);
    let deep_data = format!(r#"{{"data": {deep_lists}"#);
    for (text, cause) in [
        ("", "the file is empty"),
        ("[[1, 2],\n [3]]", "ragged: length 1 follows length 2 at line 2"),
        ("[[1, 2], [3", "cut short: EOF while parsing a list"),
        ("// weights\n[1]", "not valid JSON: expected value at line 1"),
        ("[1, null]", "invalid type: null"),
        (r#"["one"]"#, r#"string "one""#),
        ("[1]\n[2]", "trailing characters at line 2"),
        (&deep_lists, "rank limit of 32"),
        (&deep_data, "invalid type: sequence"),
        (r#"{"weights": [1]}"#, "unknown field `weights`"),
        (r#"{"dtype": "u8", "shape": [1000000000], "data": [1]}"#, "but 1 were given"),
    ] {
        assert_refused(load(Folder::new().file("x.json", text)), &["x.json", cause]);
    }
}

#[test]
fn only_words_outside_strings_are_quoted() {
    assert_eq!(
        strict_json("\u{feff}[NaN,-Infinity, Infinity,-1]"),
        r#"["NaN","-Infinity", "Infinity",-1]"#
    );
    assert_eq!(strict_json(r#"["é\\",NaN,"\"NaN"]"#), r#"["é\\","NaN","\"NaN"]"#);
    for unchanged in [r#"{"NaN": "-Infinity"}"#, r#"["NaN\"#, ""] {
        assert!(matches!(strict_json(unchanged), Cow::Borrowed(text) if text == unchanged));
    }
}
