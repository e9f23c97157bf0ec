use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use nd4rs_array::{Array, Spec};

use crate::error::in_array;
use crate::format::{Format, default_name};
use crate::source::{Contents, Metadata, Source, open_file};
use crate::{IoError, Result, json, npy, npz, safetensors};

/// An open file of any format, whose arrays are read one at a time.
///
/// An array that nd4rs has no type for, such as one of 8-bit floats or strings, is listed like the
/// others, and fails only when it is asked for. Threads can share the file, and read in turn.
///
/// ```
/// use nd4rs_io::{ArrayFile, parse_literal, save_all};
///
/// # let folder = tempfile::tempdir()?;
/// let path = folder.path().join("model.safetensors");
/// let (w, b) = (parse_literal("[[1, 2], [3, 4]]")?, parse_literal("bf16:[0.5, -1]")?);
/// save_all(&path, [("w", &w), ("b", &b)])?;
///
/// let file = ArrayFile::open(&path)?;
/// assert!(file.names().eq(["w", "b"]));
/// assert_eq!(file.spec("w")?.to_string(), "f32[2,2]");
/// assert_eq!(file.read("b")?, b);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct ArrayFile {
    path: PathBuf,
    positions: IndexMap<String, usize>,
    metadata: Metadata,
    source: Mutex<Box<dyn Source>>,
}

impl ArrayFile {
    /// Opens a file, or an index and all its shards, and reads the list of the arrays.
    pub fn open(path: impl AsRef<Path>) -> Result<ArrayFile, IoError> {
        let path = path.as_ref();
        if path.is_dir() {
            return Err(IoError::read(path, "it is a folder, and not a regular file".into()));
        }
        let Contents { positions, metadata, source } =
            open(path, Format::of(path)?).map_err(|cause| IoError::read(path, cause))?;
        Ok(ArrayFile { path: path.into(), positions, metadata, source: Mutex::new(source) })
    }

    /// The names of the arrays, in the order that the file lists them.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.positions.keys().map(String::as_str)
    }

    /// The `__metadata__` of a safetensors file. It is empty for the other formats.
    ///
    /// A sharded checkpoint has that of all its shards. Where they differ, the one that the index
    /// names first wins.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.metadata
    }

    /// The type and shape of an array, from its header. JSON has no header, so it is parsed whole.
    pub fn spec(&self, name: &str) -> Result<Spec, IoError> {
        self.ask(name, |source, position| source.spec(position))
    }

    /// Reads an array. It is contiguous, last index fastest, whatever order the file has.
    pub fn read(&self, name: &str) -> Result<Array, IoError> {
        self.ask(name, |source, position| source.read(position))
    }

    /// The name of the array of a file that holds exactly one.
    #[doc(hidden)]
    pub fn only_name(&self) -> Result<&str, IoError> {
        (self.names().next().filter(|_| self.names().len() == 1)).ok_or_else(|| {
            IoError::NotOneArray { path: self.path.clone(), names: self.sorted_names() }
        })
    }

    /// A warning if a whole number of the file changed in `array`, which was read from it.
    #[doc(hidden)]
    pub fn warning(&self, array: &Array) -> Option<String> {
        self.source().warning(array)
    }

    pub(crate) fn sorted_names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.positions.keys().cloned().collect();
        names.sort();
        names
    }

    fn source(&self) -> MutexGuard<'_, Box<dyn Source>> {
        // Every read starts with a seek, so a panic leaves no state behind.
        self.source.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds the file and the array to the error of `question`.
    fn ask<T>(
        &self,
        name: &str,
        question: impl FnOnce(&mut dyn Source, usize) -> Result<T>,
    ) -> Result<T, IoError> {
        let Some(&position) = self.positions.get(name) else {
            let (path, name, names) = (self.path.clone(), name.into(), self.sorted_names());
            return Err(IoError::UnknownName { path, name, names });
        };
        question(&mut **self.source(), position).map_err(|cause| {
            let is_named = self.names().len() > 1 || name != default_name(&self.path);
            IoError::read(&self.path, if is_named { in_array(name, cause) } else { cause })
        })
    }
}

impl fmt::Debug for ArrayFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ArrayFile").field("path", &self.path).finish_non_exhaustive()
    }
}

fn open(path: &Path, format: Format) -> Result<Contents> {
    let (file, size) = open_file(path)?;
    match format {
        Format::Npy => Ok(npy::open(path, file, size)),
        Format::Npz => npz::open(file, size),
        Format::Safetensors => safetensors::open(file, size),
        Format::Json => json::open(path, file),
    }
}
