//! Files that NumPy, safetensors and Python's `json` wrote.

use std::fs;

use nd4rs_array::{Array, DType};
use nd4rs_io::{load, load_all, load_named, save};

use crate::support::{Folder, assert_refused, counting, exactly, fixture};

#[test]
fn every_header_version_and_layout_loads_by_rows() {
    for name in
        ["version_1.npy", "version_2.npy", "version_3.npy", "fortran_big_endian.npy", "zip64.npz"]
    {
        let array = load(fixture(name)).unwrap();
        assert_eq!(array, counting(DType::F32), "{name}");
        assert!(array.layout().is_contiguous(), "{name}");
    }
}

#[test]
fn every_type_loads_in_either_byte_order() {
    for (file, count) in
        [("little_endian.npz", 12), ("big_endian_compressed.npz", 12), ("types.safetensors", 13)]
    {
        let arrays = load_all(fixture(file)).unwrap();
        assert_eq!(arrays.len(), count, "{file}");
        for (name, array) in arrays {
            assert_eq!(array, counting(name.parse().unwrap()), "{file}");
        }
    }
}

#[test]
fn rank_0_and_empty_arrays_load() {
    let rank_0 = Array::from_vec(vec![2.5_f64], []).unwrap();
    let empty = Array::zeros(DType::I32, [3, 0, 2]).unwrap();
    for (name, expected) in [("rank_0", rank_0), ("empty", empty)] {
        assert_eq!(load(fixture(&format!("{name}.npy"))).unwrap(), expected);
        assert_eq!(load_named(fixture("corners.safetensors"), name).unwrap(), expected);
    }
}

#[test]
fn the_best_compression_is_not_taken_for_a_false_size() {
    let zeros = load(fixture("zeros_compressed.npz")).unwrap();
    assert_eq!(zeros.as_slice::<u8>().unwrap(), vec![0; 1 << 22]);
}

#[test]
fn bare_nan_and_infinity_load() {
    let values = vec![1.5, f32::NAN, f32::INFINITY, f32::NEG_INFINITY];
    let expected = Array::from_vec(values, [2, 2]).unwrap();
    assert_eq!(exactly(&load(fixture("not_finite.json")).unwrap()), exactly(&expected));
}

#[test]
fn an_unsupported_array_is_named_and_its_neighbours_still_load() {
    for (file, name, cause) in [
        ("unsupported.npz", "complex", "complex numbers are not supported"),
        ("unsupported.npz", "ragged", "Python objects are not supported"),
        ("unsupported.npz", "structured", "structured arrays are not supported"),
        ("unsupported.npz", "unicode", "strings are not supported"),
        ("unsupported.npz", "bytes", "strings are not supported"),
        ("unsupported.npz", "dates", "dates and times are not supported"),
        ("unsupported.npz", "bf16", "how NumPy saves bf16"),
        ("unsupported.safetensors", "complex", "complex numbers are not supported"),
    ] {
        assert_refused(load_named(fixture(file), name), &[file, &format!("`{name}`"), cause]);
        assert_eq!(load_named(fixture(file), "plain").unwrap(), counting(DType::F32));
    }
}

#[test]
fn a_saved_npy_file_is_numpys_but_for_spacing_and_a_trailing_comma() {
    let folder = Folder::new();
    save(folder.path("x.npy"), &counting(DType::F32)).unwrap();
    let [ours, theirs] = [folder.path("x.npy"), fixture("version_1.npy")].map(|path| {
        let mut header = fs::read(path).unwrap();
        let data = header.split_off(128);
        header.retain(|byte| !b" ,".contains(byte));
        (header, data)
    });
    assert_eq!(ours, theirs);
}
