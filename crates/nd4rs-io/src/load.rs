use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::path::Path;

use nd4rs_array::Array;

use crate::error::{in_array, require};
use crate::format::{Format, Index, Source, default_name};
use crate::{IoError, Result, json, npy, npz, safetensors};

/// Loads the array of a file that holds exactly one, which may be an archive.
///
/// Like every loaded array it is contiguous, last index fastest, whatever order the file has.
pub fn load(path: impl AsRef<Path>) -> Result<Array, IoError> {
    let mut file = ArrayFile::open(path.as_ref())?;
    match file.names().as_slice() {
        [name] => file.read(name),
        names => Err(IoError::NotOneArray { path: file.path.into(), names: names.into() }),
    }
}

/// Loads the array called `name`, and reads none of the file's others.
pub fn load_named(path: impl AsRef<Path>, name: &str) -> Result<Array, IoError> {
    ArrayFile::open(path.as_ref())?.read(name)
}

/// Loads every array of a file, by name.
pub fn load_all(path: impl AsRef<Path>) -> Result<BTreeMap<String, Array>, IoError> {
    let mut file = ArrayFile::open(path.as_ref())?;
    file.names().into_iter().map(|name| file.read(&name).map(|array| (name, array))).collect()
}

/// The names of a file's arrays, sorted. The arrays themselves are neither read nor checked.
pub fn names(path: impl AsRef<Path>) -> Result<Vec<String>, IoError> {
    Ok(ArrayFile::open(path.as_ref())?.names())
}

/// A file of any format, whose errors say which file it is.
struct ArrayFile<'a> {
    path: &'a Path,
    format: Format,
    index: Index,
    source: Box<dyn Source>,
}

impl<'a> ArrayFile<'a> {
    fn open(path: &'a Path) -> Result<Self, IoError> {
        let format = Format::of(path)?;
        let (index, source) = open(path, format).map_err(|cause| IoError::read(path, cause))?;
        Ok(ArrayFile { path, format, index, source })
    }

    fn names(&self) -> Vec<String> {
        self.index.keys().cloned().collect()
    }

    fn read(&mut self, name: &str) -> Result<Array, IoError> {
        let Some(&position) = self.index.get(name) else {
            let (path, name, names) = (self.path.into(), name.into(), self.names());
            return Err(IoError::UnknownName { path, name, names });
        };
        self.source.read(position).map_err(|cause| match self.format {
            Format::Npy | Format::Json => IoError::read(self.path, cause),
            Format::Npz | Format::Safetensors => IoError::read(self.path, in_array(name, cause)),
        })
    }
}

fn open(path: &Path, format: Format) -> Result<(Index, Box<dyn Source>)> {
    // Headers are held to the file's size, which a pipe or a device does not have.
    let metadata = fs::metadata(path)?;
    require!(metadata.is_file(), "it is not a regular file");
    let size = metadata.len();
    require!(size > 0, "the file is empty");
    let file = BufReader::new(File::open(path)?);
    let parse = match format {
        Format::Npz => return npz::open(file, size),
        Format::Safetensors => return safetensors::open(file, size),
        Format::Npy => npy::read,
        Format::Json => json::read,
    };
    Ok((Index::from([(default_name(path), 0)]), Box::new(OneArray { file, size, parse })))
}

/// A file in a format that holds one array and no name.
struct OneArray {
    file: BufReader<File>,
    size: u64,
    parse: fn(&mut dyn Read, u64) -> Result<Array>,
}

impl Source for OneArray {
    fn read(&mut self, _position: usize) -> Result<Array> {
        (self.parse)(&mut self.file, self.size)
    }
}
