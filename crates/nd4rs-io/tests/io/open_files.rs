//! `ArrayFile`: names, specs and metadata from headers, and arrays one at a time.

use std::collections::BTreeMap;
use std::{fs, thread};

use nd4rs_array::{Array, DType, Spec};
use nd4rs_io::{ArrayFile, load_all, save, save_all, save_with_metadata};
use serde_json::json;

use crate::damaged::safetensors;
use crate::support::{EXTENSIONS, Folder, assert_refused, counting, fixture};

#[test]
fn specs_and_arrays_can_be_asked_for_again_and_from_many_threads() {
    let (folder, x) = (Folder::new(), counting(DType::I16));
    for extension in EXTENSIONS {
        let path = folder.path(&format!("x.{extension}"));
        save(&path, &x).unwrap();
        let file = ArrayFile::open(path).unwrap();
        thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    assert_eq!(file.spec("x").unwrap(), Spec::new(DType::I16, [2, 3, 4]));
                    assert_eq!(file.read("x").unwrap(), x);
                });
            }
        });
        assert_refused(file.spec("y"), &["has no array `y`; it holds `x`"]);
    }
}

#[test]
fn a_spec_is_that_of_the_loaded_array_in_every_layout() {
    for name in ["fortran_big_endian.npy", "big_endian_compressed.npz", "corners.safetensors"] {
        let file = ArrayFile::open(fixture(name)).unwrap();
        for name in file.names() {
            assert_eq!(file.spec(name).unwrap(), file.read(name).unwrap().spec().into());
        }
    }
}

#[cfg(unix)]
#[test]
fn a_file_is_opened_only_once() {
    let folder = Folder::new();
    for name in ["types.safetensors", "little_endian.npz"] {
        let path = folder.file(name, fs::read(fixture(name)).unwrap());
        let file = ArrayFile::open(&path).unwrap();
        fs::remove_file(path).unwrap();
        assert_eq!(file.read("u8").unwrap(), counting(DType::U8));
    }
}

#[test]
fn an_unsupported_array_fails_alone_even_if_its_type_is_new_to_the_format() {
    let header = json!({
        "eighths": {"dtype": "F8_E4M3", "shape": [2], "data_offsets": [0, 2]},
        "novel": {"dtype": "Q3", "shape": [8], "data_offsets": [2, 5]},
        "plain": {"dtype": "U8", "shape": [2], "data_offsets": [5, 7]},
    });
    let folder = Folder::new();
    let path = folder.file("x.safetensors", safetensors(&header.to_string(), 7));
    let file = ArrayFile::open(path).unwrap();
    assert!(file.names().eq(["eighths", "novel", "plain"]));
    assert_refused(file.read("eighths"), &["`eighths`", "not supported (the type is F8_E4M3)"]);
    assert_refused(file.spec("novel"), &["`novel`", "not supported (the type is Q3)"]);
    assert_eq!(file.read("plain").unwrap().as_slice::<u8>().unwrap(), [0, 0]);
}

#[test]
fn load_all_points_past_an_unsupported_array() {
    for name in ["unsupported.npz", "unsupported.safetensors"] {
        assert_refused(load_all(fixture(name)), &["array `complex`", "`ArrayFile::open` reads"]);
        let plain = ArrayFile::open(fixture(name)).unwrap().read("plain");
        assert_eq!(plain.unwrap(), counting(DType::F32));
    }
}

#[test]
fn arrays_are_stored_in_the_order_given() {
    let (narrow, wide) = (counting(DType::U8), counting(DType::F64));
    let arrays = [("z", &narrow), ("part2", &wide), ("part10", &wide), ("a", &narrow)];
    let folder = Folder::new();
    for path in [folder.path("x.npz"), folder.path("x.safetensors")] {
        save_all(&path, arrays).unwrap();
        let file = ArrayFile::open(&path).unwrap();
        assert!(file.names().eq(arrays.map(|(name, _)| name)));
        assert!(arrays.iter().all(|(name, array)| file.read(name).unwrap() == **array));
    }
    // The elements keep that order as far as alignment allows.
    let bytes = fs::read(folder.path("x.safetensors")).unwrap();
    let (_, layout) = safetensors::SafeTensors::read_metadata(&bytes).unwrap();
    assert_eq!(layout.offset_keys(), ["part2", "part10", "z", "a"]);
}

#[test]
fn metadata_survives_loading_and_saving() {
    let (folder, original) = (Folder::new(), fixture("types.safetensors"));
    let mut metadata = ArrayFile::open(&original).unwrap().metadata().clone();
    assert_eq!(metadata, BTreeMap::from([("format".into(), "pt".into())]));

    metadata.insert("note".into(), "\"é\"\n".into());
    let (path, arrays) = (folder.path("x.safetensors"), load_all(&original).unwrap());
    save_with_metadata(&path, &arrays, &metadata).unwrap();
    assert_eq!(ArrayFile::open(&path).unwrap().metadata(), &metadata);
    assert_eq!(load_all(&path).unwrap(), arrays);

    let (_, layout) = safetensors::SafeTensors::read_metadata(&fs::read(path).unwrap()).unwrap();
    assert_eq!(BTreeMap::from_iter(layout.metadata().clone().unwrap()), metadata);
}

#[test]
fn a_format_without_metadata_refuses_to_drop_it() {
    let (folder, none) = (Folder::new(), [] as [(&str, &Array); 0]);
    let metadata = BTreeMap::from([("format".into(), "pt".into())]);
    assert_refused(save_with_metadata(folder.path("x.npz"), none, &metadata), &["no metadata"]);
    save_with_metadata(folder.path("y.npz"), none, &BTreeMap::new()).unwrap();
    assert_eq!(folder.listing(), ["y.npz"]);
}

#[test]
fn metadata_is_null_or_maps_text_to_text() {
    let folder = Folder::new();
    let open = |header| ArrayFile::open(folder.file("x.safetensors", safetensors(header, 0)));
    assert!(open(r#"{"__metadata__": null}"#).unwrap().metadata().is_empty());
    assert_refused(open(r#"{"__metadata__": {"step": 3}}"#), &["`__metadata__`", "a string"]);
}
