//! The names of files and of the arrays in them.

use std::fs;
use std::io::ErrorKind;

use nd4rs_array::{Array, DType};
use nd4rs_io::{ArrayFile, IoError, load, load_all, load_named, names, save, save_all};

use crate::support::{EXTENSIONS, Folder, assert_refused, counting, fixture};

#[test]
fn a_lone_array_goes_by_its_files_stem_whatever_the_extensions_case() {
    let (folder, x) = (Folder::new(), counting(DType::I16));
    for extension in EXTENSIONS {
        let path = folder.path(&format!("layer.0.{}", extension.to_uppercase()));
        save(&path, &x).unwrap();
        assert_eq!(names(&path).unwrap(), ["layer.0"]);
        assert_eq!(load_named(&path, "layer.0").unwrap(), x);
        assert_eq!(load_all(&path).unwrap()["layer.0"], x);
    }
}

#[test]
fn an_unknown_extension_lists_the_known_ones() {
    for name in ["model.pt", "npy"] {
        assert_refused(load(name), &[name, ".npy, .npz, .safetensors or .json"]);
        assert_refused(save(name, &counting(DType::F32)), &[name, "unknown format"]);
    }
}

#[test]
fn a_path_with_no_extension_is_told_so() {
    let folder = Folder::new();
    assert_refused(load(folder.file("weights", "[1]")), &["weights: ", "has no extension"]);
    assert_refused(save(folder.path("out"), &counting(DType::F32)), &["out: ", "has no extension"]);
    assert_refused(load(folder.path(".")), &["it is a folder"]);
}

#[test]
fn a_program_can_tell_a_missing_file_from_a_bad_one() {
    let folder = Folder::new();
    let kind = |path| match load(path) {
        Err(IoError::Read { cause, .. }) => cause.kind(),
        other => panic!("{other:?}"),
    };
    assert_eq!(kind(folder.path("missing.npz")), ErrorKind::NotFound);
    assert_eq!(kind(folder.file("bad.npz", "text")), ErrorKind::InvalidData);
}

#[test]
fn a_folder_is_neither_read_nor_replaced() {
    let folder = Folder::new();
    let path = folder.path("x.npy");
    fs::create_dir(&path).unwrap();
    assert_refused(load(&path), &["x.npy", "not a regular file"]);
    assert_refused(save(&path, &counting(DType::F32)), &["x.npy", "not a regular file"]);
}

#[test]
fn a_wrong_or_missing_name_lists_the_right_ones() {
    let corners = fixture("corners.safetensors");
    assert_refused(load(&corners), &["corners.safetensors holds `empty`, `rank_0`"]);
    assert_refused(load_named(&corners, "w"), &["has no array `w`; it holds `empty`, `rank_0`"]);
    assert_refused(load(fixture("types.safetensors")), &["`bf16`, `bool`", "and 5 more"]);

    let folder = Folder::new();
    save_all(folder.path("none.npz"), [] as [(&str, &Array); 0]).unwrap();
    assert_refused(load(folder.path("none.npz")), &["none.npz holds no arrays"]);
}

#[test]
fn names_that_a_file_cannot_hold_are_refused() {
    let (folder, x) = (Folder::new(), counting(DType::U8));
    for (file, names, cause) in [
        ("x.npz", ["a", "a"], "two arrays are named `a`"),
        ("x.npz", ["a", "a\0b"], "has a NUL character"),
        ("x.safetensors", ["a", "a"], "two arrays are named `a`"),
        ("x.safetensors", ["a", "__metadata__"], "`__metadata__` is reserved"),
        ("x.npy", ["a", "b"], "holds one array, not 2"),
        ("x.json", ["a", "b"], "holds one array, not 2"),
    ] {
        assert_refused(save_all(folder.path(file), names.map(|name| (name, &x))), &[file, cause]);
    }
    assert!(folder.listing().is_empty());
}

/// The large array is a hole in the file, which other systems may fill with real zeros.
#[cfg(target_os = "linux")]
#[test]
fn one_array_loads_without_reading_a_large_neighbour() {
    use std::io::Write;

    const LARGE: u64 = 1 << 36;
    let header = serde_json::json!({
        "large": {"dtype": "U8", "shape": [LARGE], "data_offsets": [0, LARGE]},
        "small": {"dtype": "U8", "shape": [2], "data_offsets": [LARGE, LARGE + 2]},
    })
    .to_string();
    let folder = Folder::new();
    let path = folder.file("x.safetensors", crate::damaged::safetensors(&header, 0));
    let mut file = fs::File::options().append(true).open(&path).unwrap();
    file.set_len(file.metadata().unwrap().len() + LARGE).unwrap();
    file.write_all(&[7, 9]).unwrap();

    assert_eq!(names(&path).unwrap(), ["large", "small"]);
    assert_eq!(ArrayFile::open(&path).unwrap().spec("large").unwrap().shape(), [LARGE as usize]);
    assert_eq!(load_named(&path, "small").unwrap().as_slice::<u8>().unwrap(), [7, 9]);
}
