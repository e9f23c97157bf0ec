use std::collections::BTreeMap;
use std::io::{Seek, Write};
use std::path::Path;

use indexmap::IndexMap;
use nd4rs_array::View;

use crate::entries::by_unique_name;
use crate::error::require;
use crate::format::{Format, default_name};
use crate::source::Metadata;
use crate::{IoError, Result, StagedFile, Temporaries, json, npy, npz, safetensors};

/// Saves one array, with any strides. In an archive, it is named after the file's stem.
///
/// The file is replaced whole or not at all, so a failure leaves an existing one as it was. It
/// keeps its permissions, and a symbolic link is followed.
pub fn save<'a>(path: impl AsRef<Path>, array: impl Into<View<'a>>) -> Result<(), IoError> {
    stage(path, array)?.commit()
}

/// Saves named arrays, such as the map that [`load_all`](crate::load_all) gives, as [`save`] does.
///
/// The names must differ, and the file lists them in the order given. A `.npy` or `.json` file takes
/// exactly one array, and drops its name.
pub fn save_all<'a>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Into<View<'a>>)>,
) -> Result<(), IoError> {
    stage_all(path, arrays)?.commit()
}

/// Does [`save_all`] with `metadata` as the `__metadata__` of a `.safetensors` file. The other
/// formats refuse it unless it is empty.
///
/// ```
/// use nd4rs_io::{ArrayFile, load_all, save_with_metadata};
///
/// # let folder = tempfile::tempdir()?;
/// # let (original, copy) = ("tests/fixtures/types.safetensors", folder.path().join("x.safetensors"));
/// save_with_metadata(&copy, &load_all(original)?, ArrayFile::open(original)?.metadata())?;
/// assert_eq!(ArrayFile::open(&copy)?.metadata()["format"], "pt");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn save_with_metadata<'a>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Into<View<'a>>)>,
    metadata: &BTreeMap<String, String>,
) -> Result<(), IoError> {
    stage_with(path, arrays, metadata, &Temporaries::default())?.commit()
}

/// Writes `bytes` to `path`. If that fails, an older file stays as it was.
pub fn save_bytes(path: &Path, bytes: &[u8]) -> Result<(), IoError> {
    StagedFile::write(path, &Temporaries::default(), |file| Ok(file.write_all(bytes)?))?.commit()
}

/// Does all of [`save`] but the last step, so that several files can be saved together or not at all.
pub fn stage<'a>(
    path: impl AsRef<Path>,
    array: impl Into<View<'a>>,
) -> Result<StagedFile, IoError> {
    stage_all(&path, [(default_name(path.as_ref()), array)])
}

/// Does all of [`save_all`] but the last step.
pub fn stage_all<'a>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Into<View<'a>>)>,
) -> Result<StagedFile, IoError> {
    stage_with(path, arrays, &Metadata::new(), &Temporaries::default())
}

/// Does all of [`save_with_metadata`] but the last step, and lists its file in `temporaries`.
pub fn stage_with<'a>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, impl Into<View<'a>>)>,
    metadata: &BTreeMap<String, String>,
    temporaries: &Temporaries,
) -> Result<StagedFile, IoError> {
    let arrays = arrays.into_iter().map(|(name, array)| (name.as_ref().to_owned(), array.into()));
    stage_named(path.as_ref(), arrays.collect(), metadata, temporaries)
}

/// Not generic, so that the writers of every format are compiled once, and not for each caller.
fn stage_named(
    path: &Path,
    arrays: Vec<(String, View)>,
    metadata: &Metadata,
    temporaries: &Temporaries,
) -> Result<StagedFile, IoError> {
    let format = Format::of(path)?;
    StagedFile::write(path, temporaries, |file| {
        write(file, format, &by_unique_name(arrays)?, metadata)
    })
}

fn write(
    file: &mut (impl Write + Seek),
    format: Format,
    arrays: &IndexMap<String, View<'_>>,
    metadata: &Metadata,
) -> Result<()> {
    require!(
        metadata.is_empty() || format == Format::Safetensors,
        "this format holds no metadata; use .safetensors"
    );
    for (name, array) in arrays {
        array.require_plain(&format!("`{name}`"))?;
        // An ndarray view can have more axes than could be loaded again.
        array.spec().byte_size()?;
    }
    match format {
        Format::Npy => npy::write(file, only(arrays)?),
        Format::Npz => npz::write(file, arrays),
        Format::Safetensors => safetensors::write(file, arrays, metadata),
        Format::Json => json::write(file, only(arrays)?),
    }
}

fn only<T>(arrays: &IndexMap<String, T>) -> Result<&T> {
    let arrays: Vec<_> = arrays.values().collect();
    let count = arrays.len();
    require!(count == 1, "this format holds one array, not {count}; use .npz or .safetensors");
    Ok(arrays[0])
}

#[cfg(test)]
mod tests {
    use std::io::{self, Cursor, ErrorKind, SeekFrom};

    use super::*;

    /// A disk that is full after a number of writes and seeks.
    struct Disk(Cursor<Vec<u8>>, usize);

    impl Disk {
        fn step(&mut self) -> io::Result<&mut Cursor<Vec<u8>>> {
            self.1 = self.1.checked_sub(1).ok_or(ErrorKind::StorageFull)?;
            Ok(&mut self.0)
        }
    }

    impl Write for Disk {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.step()?.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    impl Seek for Disk {
        fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
            self.step()?.seek(to)
        }
    }

    #[test]
    fn a_disk_that_fills_at_any_step_is_named() {
        let x = crate::parse_literal("[1, 2]").unwrap();
        for (name, count) in [("x.npy", 1), ("x.npz", 2), ("x.safetensors", 2), ("x.json", 1)] {
            let path = Path::new(name);
            let arrays = (0..count).map(|at| (at.to_string(), x.view())).collect();
            let save = |disk: &mut Disk| write(disk, Format::of(path)?, &arrays, &Metadata::new());
            let mut roomy = Disk(Cursor::default(), usize::MAX);
            save(&mut roomy).unwrap();
            for steps in 0..usize::MAX - roomy.1 {
                let cause = save(&mut Disk(Cursor::default(), steps)).unwrap_err();
                let message = IoError::write(path, cause).to_string();
                assert_eq!(message, format!("cannot write {name}: the disk is full"), "{steps}");
            }
        }
    }
}
