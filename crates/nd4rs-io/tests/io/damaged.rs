//! Files that are cut short, altered, or claim what they do not hold.

use std::fs;
use std::io::{Cursor, Write};

use nd4rs_array::DType;
use nd4rs_io::{load, load_all, load_named, names};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::{EXTENSIONS, Folder, assert_refused, counting, fixture, seeded};

const SAMPLES: &[&str] = &[
    "version_1.npy",
    "version_3.npy",
    "fortran_big_endian.npy",
    "zip64.npz",
    "big_endian_compressed.npz",
    "types.safetensors",
    "corners.safetensors",
    "not_finite.json",
];

fn npy(descr: &str, shape: &str, data_size: usize) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}, }}\n");
    let length = u32::try_from(header.len()).unwrap().to_le_bytes();
    [&b"\x93NUMPY\x02\x00"[..], &length, header.as_bytes(), &vec![0; data_size]].concat()
}

pub(crate) fn safetensors(header: &str, data_size: usize) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), &vec![0; data_size]].concat()
}

fn zip(method: CompressionMethod, members: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in members {
        archive.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        archive.write_all(contents).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// Overwrites the bytes that lie `offset` past the last `landmark`.
fn patch(file: &mut [u8], landmark: &[u8], offset: usize, bytes: &[u8]) {
    let at = file.windows(landmark.len()).rposition(|window| window == landmark).unwrap();
    file[at + offset..][..bytes.len()].copy_from_slice(bytes);
}

#[track_caller]
fn assert_unreadable(name: &str, contents: &[u8], cause: &str) {
    assert_refused(load_all(Folder::new().file(name, contents)), &[name, cause]);
}

#[test]
fn a_bad_npy_file_is_named_with_its_cause() {
    let nested = format!("{}1{}", "(".repeat(1000), ",)".repeat(1000));
    for (contents, cause) in [
        (npy("'<f4'", "(500000000,)", 8), "takes 2000000000 bytes, but has 8"),
        (npy("'<f4'", "(1,)", 8), "4 bytes follow its f32[1]"),
        (npy("'<f4'", "(0, 4000000000, 4000000000)", 0), "too large"),
        (npy("'<f4'", &format!("({})", "1,".repeat(33)), 4), "rank 33"),
        (npy("'<f4'", "(-1,)", 4), "not a dictionary of"),
        (npy("'<f4'", &nested, 4), "expected the length of an axis"),
        (npy("'<f4'", &format!("({},)", "9".repeat(100_000)), 4), "expected the length of an axis"),
        (npy("'<f16'", "(1,)", 16), "floats of this size are not supported"),
        (npy("4", "(1,)", 4), "`descr` is not a type"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff".into(), "claims 4294967295 bytes"),
        (b"\x93NUMPY\x01\x00\xff\xff{".into(), "cut short in its header"),
        (b"\x93NUMPY\x04\x00".into(), "version 4.0"),
        (b"1,2,3\n4,5,6\n".into(), "not an npy file"),
        (fs::read(fixture("zip64.npz")).unwrap(), "zip archive"),
    ] {
        assert_unreadable("x.npy", &contents, cause);
    }
}

#[test]
fn what_a_clone_or_a_download_leaves_in_place_of_the_data_is_named() {
    for (contents, cause) in [
        ("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        ("/annex/objects/SHA256E-s9--0.npy\n", "git-annex pointer"),
        ("<!DOCTYPE html>\n<html></html>", "web page"),
    ] {
        for extension in EXTENSIONS {
            assert_unreadable(&format!("x.{extension}"), contents.as_bytes(), cause);
        }
        let folder = Folder::new();
        folder.file("1.safetensors", contents);
        let index = folder.file("index.json", r#"{"weight_map": {"w": "1.safetensors"}}"#);
        assert_refused(load_all(index), &["shard `1.safetensors`", cause]);
    }
}

#[cfg(unix)]
#[test]
fn a_broken_link_is_named_with_its_target() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("blob", folder.path("x.npy")).unwrap();
    assert_refused(load(folder.path("x.npy")), &["x.npy: it links to blob: "]);
}

#[test]
fn a_shape_that_python_2_wrote_is_not_damage() {
    let array = load(Folder::new().file("x.npy", npy("'|u1'", "(2L, 3L)", 6))).unwrap();
    assert_eq!(array.spec().to_string(), "u8[2,3]");
}

#[test]
fn a_bad_safetensors_file_is_named_with_its_cause() {
    let entry = |shape: &str, end: u64| {
        format!(r#""w": {{"dtype": "U8", "shape": [{shape}], "data_offsets": [0, {end}]}}"#)
    };
    let file = |entries: &str, data_size| safetensors(&format!("{{{entries}}}"), data_size);
    for (contents, cause) in [
        (file(&entry("500000000", 500_000_000), 4), "take 500000000 bytes, but have 4"),
        (file(&entry("4", 4), 6), "2 bytes follow"),
        (file(&entry("500000000", 4), 4), "invalid shape"),
        (file(&entry("4000000000,4000000000,4000000000", 0), 0), "overflow"),
        (file(&entry(&["1"; 33].join(","), 1), 1), "rank 33"),
        (file(&[entry("4", 4), entry("2,2", 4)].join(","), 4), "two arrays are named `w`"),
        (file(&format!(r#""w": {}{}"#, "[".repeat(9999), "]".repeat(9999)), 0), "recursion limit"),
        (99_999_999_u64.to_le_bytes().into(), "cut short in its header"),
        (b"version 1 of some text".into(), "not safetensors"),
    ] {
        assert_unreadable("x.safetensors", &contents, cause);
    }
}

#[test]
fn a_zip_member_cannot_claim_more_than_its_bytes_could_hold() {
    const DIRECTORY_ENTRY: &[u8] = b"PK\x01\x02";
    const STORED_SIZE_OFFSET: usize = 20;
    const SIZE_OFFSET: usize = 24;
    let member = npy("'|u1'", "(2000000000,)", 0);
    let claim = (2_000_000_000 + member.len() as u32).to_le_bytes();
    for method in [CompressionMethod::Stored, CompressionMethod::Deflated] {
        let mut file = zip(method, &[("a.npy", &member)]);
        assert_unreadable("x.npz", &file, "array `a`: it is cut short");
        patch(&mut file, DIRECTORY_ENTRY, SIZE_OFFSET, &claim);
        assert_unreadable("x.npz", &file, "cannot hold");
        patch(&mut file, DIRECTORY_ENTRY, STORED_SIZE_OFFSET, &claim);
        assert_unreadable("x.npz", &file, "its members claim");
    }
}

#[test]
fn zip_members_of_one_name_are_refused() {
    let member = npy("'|u1'", "()", 1);
    let mut file = zip(CompressionMethod::Stored, &[("a.npy", &member), ("b.npy", &member)]);
    patch(&mut file, b"b.npy", 0, b"a");
    assert_unreadable("x.npz", &file, "same name");
}

#[test]
fn only_the_zip_member_that_is_asked_for_is_read() {
    let good = fs::read(fixture("version_1.npy")).unwrap();
    let members = [("good.npy", &good[..]), ("bad.npy", b"text"), ("README", b"text")];
    let folder = Folder::new();
    let path = folder.file("x.npz", zip(CompressionMethod::Deflated, &members));
    assert_eq!(names(&path).unwrap(), ["bad", "good"]);
    assert_eq!(load_named(&path, "good").unwrap(), counting(DType::F32));
}

#[test]
fn an_altered_value_fails_its_zip_members_checksum() {
    let mut file = fs::read(fixture("zip64.npz")).unwrap();
    patch(&mut file, &23_f32.to_le_bytes(), 0, &24_f32.to_le_bytes());
    assert_unreadable("x.npz", &file, "checksum");
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn a_file_cut_anywhere_is_refused(name in select(SAMPLES), end: Index) {
        let whole = fs::read(fixture(name)).unwrap();
        let cut = &whole[..end.index(whole.trim_ascii_end().len())];
        assert_refused(load_all(Folder::new().file(name, cut)), &[name]);
    }

    #[test]
    fn a_file_altered_anywhere_loads_by_rows_or_is_refused_by_name(
        name in select(SAMPLES),
        changes in prop::collection::vec(any::<(Index, u8)>(), 1..4),
    ) {
        let mut bytes = fs::read(fixture(name)).unwrap();
        for (at, byte) in changes {
            *at.get_mut(&mut bytes) = byte;
        }
        match load_all(Folder::new().file(name, bytes)).map_err(|error| error.to_string()) {
            Ok(arrays) => prop_assert!(arrays.values().all(|array| array.layout().is_contiguous())),
            Err(message) => prop_assert!(message.contains(name), "{}", message),
        }
    }
}
