//! The files that a model's bytes lie in.

use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use nd4rs_declarable::LaunchContext;
use nd4rs_graph::{Error, Result};

use crate::{invalid, proto, require, skim};

trait Stream: Read + Seek + Send {}

impl<T: Read + Seek + Send> Stream for T {}

/// An open file, or the contents of one.
pub(crate) struct Bytes {
    stream: Mutex<Box<dyn Stream>>,
    pub(crate) len: u64,
}

pub(crate) struct Source {
    pub(crate) model: Arc<Bytes>,
    /// That of the model's file.
    folder: Option<PathBuf>,
    external: Mutex<Option<(String, Arc<Bytes>)>>,
}

impl Bytes {
    fn open(path: &Path) -> Result<Arc<Bytes>> {
        // Opening a pipe would wait for its writer.
        let metadata = path.metadata().map_err(unreadable)?;
        require!(metadata.is_file(), "it is not a regular file");
        let bytes = Bytes {
            stream: Mutex::new(Box::new(File::open(path).map_err(unreadable)?)),
            len: metadata.len(),
        };
        const LFS_POINTER: &[u8] = b"version https://git-lfs";
        let mut start = [0; LFS_POINTER.len()];
        let is_pointer = bytes.read_at(0, &mut start).is_ok() && start == LFS_POINTER;
        require!(
            !is_pointer,
            "it is a Git LFS pointer, and not the file itself: run `git lfs pull`"
        );
        Ok(Arc::new(bytes))
    }

    pub(crate) fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result {
        let mut stream = self.stream.lock().unwrap_or_else(PoisonError::into_inner);
        stream
            .seek(SeekFrom::Start(offset))
            .and_then(|_| stream.read_exact(buffer))
            .map_err(unreadable)
    }
}

impl Source {
    pub(crate) fn open(path: &Path) -> Result<Source> {
        Ok(Source {
            model: Bytes::open(path)?,
            folder: path.parent().map(Path::to_owned),
            external: Mutex::default(),
        })
    }

    pub(crate) fn of_bytes(bytes: Vec<u8>) -> Source {
        let model =
            Bytes { len: bytes.len() as u64, stream: Mutex::new(Box::new(Cursor::new(bytes))) };
        Source { model: Arc::new(model), folder: None, external: Mutex::default() }
    }

    pub(crate) fn skim(&self, launch: &LaunchContext) -> Result<proto::Model> {
        require!(self.model.len > 0, "it is empty");
        let mut stream = self.model.stream.lock().unwrap_or_else(PoisonError::into_inner);
        stream.rewind().map_err(unreadable)?;
        skim::skim(BufReader::new(&mut **stream), self.model.len, launch)
    }

    /// A file of external data. Its path is judged as it is written, so links are followed.
    pub(crate) fn external(&self, location: &str) -> Result<Arc<Bytes>> {
        let mut open = self.external.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, bytes)) = open.as_ref().filter(|last| last.0 == location) {
            return Ok(Arc::clone(bytes));
        }
        let is_below = Path::new(location)
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        require!(is_below, "its external data `{location}` lies outside the model's folder");
        let folder = self
            .folder
            .as_ref()
            .ok_or_else(|| invalid("it has external data, so it must be loaded from a file"))?;
        let bytes = Bytes::open(&folder.join(location))
            .map_err(|cause| invalid(format!("its external data `{location}`: {cause}")))?;
        // A model can have a file for each tensor, and a process only so many open, so only the last stays so.
        *open = Some((location.to_owned(), Arc::clone(&bytes)));
        Ok(bytes)
    }
}

pub(crate) fn unreadable(error: io::Error) -> Error {
    invalid(if error.kind() == io::ErrorKind::UnexpectedEof {
        "it is truncated".to_owned()
    } else {
        error.to_string()
    })
}
