use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use nd4rs_array::{Array, DType, Element, TypeSet};
use nd4rs_dispatch::match_dtype;
use nd4rs_io::IoError;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

pub(crate) const EXTENSIONS: [&str; 4] = ["npy", "npz", "safetensors", "json"];

/// The same cases on every run, and no regression files.
pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(4);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

pub(crate) fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// 0 to 23 in shape `[2,3,4]`, as the fixtures hold it.
pub(crate) fn counting(dtype: DType) -> Array {
    match_dtype!(dtype, T => Array::from_vec((0..24).map(i32::cast::<T>).collect(), [2, 3, 4]))
        .unwrap()
}

pub(crate) fn any_dtype() -> impl Strategy<Value = DType> {
    prop::sample::select(TypeSet::ANY.iter().collect::<Vec<_>>())
}

/// Arrays of random bits, so that NaN, subnormals and the widest integers all occur.
pub(crate) fn any_array(lengths: std::ops::Range<usize>) -> impl Strategy<Value = Array> {
    let noise = prop::collection::vec(any::<u8>(), 61);
    (any_dtype(), prop::collection::vec(lengths, 0..5), noise).prop_map(|(dtype, shape, noise)| {
        let mask = if dtype == DType::Bool { 1 } else { u8::MAX };
        Array::from_bytes_with(dtype, shape, |bytes| {
            bytes.iter_mut().zip(noise.iter().cycle()).for_each(|(byte, bits)| *byte = bits & mask);
            Ok::<_, nd4rs_array::ArrayError>(())
        })
        .unwrap()
    })
}

/// The type, the shape and every value, in a form where NaN equals itself and -0 differs from 0.
pub(crate) fn exactly(array: &Array) -> String {
    format!("{} {array:#}", array.spec())
}

#[track_caller]
pub(crate) fn assert_refused(result: Result<impl Debug, IoError>, parts: &[&str]) {
    let message = result.unwrap_err().to_string();
    for part in parts {
        assert!(message.contains(part), "{part:?} is not in {message:?}");
    }
}

/// A temporary folder.
pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    pub(crate) fn listing(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.0).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}
