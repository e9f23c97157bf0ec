//! What the reader of each format starts from, and what it provides.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use indexmap::IndexMap;
use nd4rs_array::{Array, Spec};

use crate::Result;
use crate::error::require;

/// The `__metadata__` of a safetensors header.
pub(crate) type Metadata = BTreeMap<String, String>;

/// Reads arrays when they are asked for, by their positions in [`Contents`].
pub(crate) trait Source: Send {
    fn spec(&mut self, position: usize) -> Result<Spec>;

    fn read(&mut self, position: usize) -> Result<Array>;

    /// How `array`, which was read from here, differs from what is written. Only text can.
    fn warning(&self, _array: &Array) -> Option<String> {
        None
    }
}

/// What opening a file finds.
pub(crate) struct Contents {
    pub(crate) positions: IndexMap<String, usize>,
    pub(crate) metadata: Metadata,
    pub(crate) source: Box<dyn Source>,
}

impl Contents {
    pub(crate) fn new(
        positions: impl IntoIterator<Item = (String, usize)>,
        source: impl Source + 'static,
    ) -> Contents {
        let positions = positions.into_iter().collect();
        Contents { positions, metadata: Metadata::new(), source: Box::new(source) }
    }
}

/// How the files begin that a clone or a download leaves in place of the data, and what they are.
const PLACEHOLDERS: [(&str, &str); 4] = [
    ("version https://git-lfs", "a Git LFS pointer, and not the data; `git lfs pull` fetches that"),
    ("/annex/objects/", "a git-annex pointer, and not the data; `git annex get` fetches that"),
    ("<!doctype html", WEB_PAGE),
    ("<html", WEB_PAGE),
];
const WEB_PAGE: &str = "a web page, and not the data; download the raw file";

/// Opens a file, and gives its size.
pub(crate) fn open_file(path: &Path) -> Result<(BufReader<File>, u64)> {
    let metadata = fs::metadata(path).map_err(|error| match fs::read_link(path) {
        Ok(to) => io::Error::new(error.kind(), format!("it links to {}: {error}", to.display())),
        Err(_) => error,
    })?;
    // Headers are held to the file's size, which a pipe or a device does not have.
    require!(metadata.is_file(), "it is not a regular file");
    require!(metadata.len() > 0, "the file is empty");

    let mut file = BufReader::new(File::open(path)?);
    let head = file.fill_buf()?;
    for (start, what) in PLACEHOLDERS {
        let head = head.get(..start.len()).unwrap_or_default();
        require!(!head.eq_ignore_ascii_case(start.as_bytes()), "it is {what}");
    }
    Ok((file, metadata.len()))
}
