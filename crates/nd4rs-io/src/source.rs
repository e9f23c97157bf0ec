//! What the reader of each format starts from, and what it provides.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::BufReader;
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

/// Opens a file, and gives its size.
pub(crate) fn open_file(path: &Path) -> Result<(BufReader<File>, u64)> {
    // Headers are held to the file's size, which a pipe or a device does not have.
    let metadata = fs::metadata(path)?;
    require!(metadata.is_file(), "it is not a regular file");
    require!(metadata.len() > 0, "the file is empty");
    Ok((BufReader::new(File::open(path)?), metadata.len()))
}
