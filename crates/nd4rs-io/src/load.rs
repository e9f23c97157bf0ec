//! Loading in one call, through an [`ArrayFile`].

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use nd4rs_array::Array;

use crate::{ArrayFile, IoError};

/// Loads the array of a file that holds exactly one, which may be an archive.
///
/// Like every loaded array it is contiguous, last index fastest, whatever order the file has.
pub fn load(path: impl AsRef<Path>) -> Result<Array, IoError> {
    let file = ArrayFile::open(path)?;
    file.read(file.only_name()?)
}

/// Loads the array called `name`, and reads none of the file's others.
///
/// Each call reads the file's list of arrays, which an [`ArrayFile`] does once.
pub fn load_named(path: impl AsRef<Path>, name: &str) -> Result<Array, IoError> {
    ArrayFile::open(path)?.read(name)
}

/// Loads every array of a file, by name. If one cannot be read, an [`ArrayFile`] reads the others.
pub fn load_all(path: impl AsRef<Path>) -> Result<BTreeMap<String, Array>, IoError> {
    let file = ArrayFile::open(path)?;
    let read_all = || file.names().map(|name| Ok((name.to_owned(), file.read(name)?))).collect();
    if file.names().len() == 1 {
        return read_all();
    }
    // The headers come first, so that a refusal does not wait for gigabytes.
    let checked = file.names().try_for_each(|name| file.spec(name).map(drop));
    checked.and_then(|()| read_all()).map_err(point_to_array_file)
}

/// The names of a file's arrays, sorted. The arrays themselves are neither read nor checked.
pub fn names(path: impl AsRef<Path>) -> Result<Vec<String>, IoError> {
    Ok(ArrayFile::open(path)?.sorted_names())
}

fn point_to_array_file(error: IoError) -> IoError {
    let IoError::Read { path, cause } = error else { return error };
    let message = format!("{cause}; `ArrayFile::open` reads the other arrays one at a time");
    IoError::Read { path, cause: io::Error::new(cause.kind(), message) }
}
