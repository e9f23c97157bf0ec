//! Which format a file has, and what its arrays are called.

use std::collections::BTreeMap;
use std::path::Path;

use nd4rs_array::Array;

use crate::error::require;
use crate::{IoError, Result};

#[derive(Clone, Copy)]
pub(crate) enum Format {
    Npy,
    Npz,
    Safetensors,
    Json,
}

impl Format {
    pub(crate) fn of(path: &Path) -> Result<Format, IoError> {
        match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("npy") => Ok(Format::Npy),
            Some("npz") => Ok(Format::Npz),
            Some("safetensors") => Ok(Format::Safetensors),
            Some("json") => Ok(Format::Json),
            _ => Err(IoError::UnknownFormat { path: path.into() }),
        }
    }
}

/// Whether the format of `path` holds any number of arrays, by name. The file need not exist.
pub fn is_archive(path: impl AsRef<Path>) -> Result<bool, IoError> {
    Ok(matches!(Format::of(path.as_ref())?, Format::Npz | Format::Safetensors))
}

/// An open file, whose arrays are read only when asked for.
pub(crate) trait Source {
    /// Reads the array that has `position` in the [`Index`] that came with this source.
    fn read(&mut self, position: usize) -> Result<Array>;
}

/// The position of each array of a [`Source`], by name.
pub(crate) type Index = BTreeMap<String, usize>;

/// Collects `entries`, where a plain map would let a repeated name drop an array unseen.
pub(crate) fn by_unique_name<T>(
    entries: impl IntoIterator<Item = (String, T)>,
) -> Result<BTreeMap<String, T>> {
    let mut map = BTreeMap::new();
    for (name, entry) in entries {
        require!(!map.contains_key(&name), "two arrays are named `{name}`");
        map.insert(name, entry);
    }
    Ok(map)
}

/// The name of an array that has none of its own.
pub(crate) fn default_name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
