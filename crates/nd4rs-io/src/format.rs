//! Which format a file has, and what its arrays are called.

use std::path::Path;

use crate::IoError;

#[derive(Clone, Copy, PartialEq)]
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

/// The name of an array that has none of its own.
pub(crate) fn default_name(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
