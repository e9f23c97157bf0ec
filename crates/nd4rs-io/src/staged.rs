//! Replacing a file whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use tempfile::TempPath;

use crate::error::require;
use crate::format::Format;
use crate::{IoError, Result};

/// The paths of temporary files. Each is made and listed under the lock, so a program that is
/// interrupted can take the lock and remove them all.
pub type Temporaries = Mutex<Vec<PathBuf>>;

/// A finished temporary file that waits beside the one it will replace. Dropping it removes it.
#[derive(Debug)]
#[must_use = "nothing is saved until `commit` is called"]
pub struct StagedFile {
    temporary: TempPath,
    /// The path as it was given, for messages.
    path: PathBuf,
    /// Where the links of `path` lead.
    target: PathBuf,
}

impl StagedFile {
    pub(crate) fn write(
        path: &Path,
        temporaries: &Temporaries,
        contents: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
    ) -> Result<StagedFile, IoError> {
        let target = follow_links(path);
        let temporary = write_beside(&target, temporaries, contents)
            .map_err(|cause| IoError::write(path, cause))?;
        Ok(StagedFile { temporary, path: path.into(), target })
    }

    /// Puts the file in its place, by renaming it.
    pub fn commit(self) -> Result<(), IoError> {
        let StagedFile { temporary, path, target } = self;
        temporary.persist(target).map_err(|failure| IoError::Write { path, cause: failure.error })
    }
}

/// Finds what would stop a save to `path` before its first byte, and leaves nothing behind.
pub fn check_writable(path: &Path) -> Result<(), IoError> {
    Format::of(path)?;
    let target = follow_links(path);
    let checked = permissions_to_keep(&target)
        .and_then(|_| create_beside(&target, |folder| tempfile::tempfile_in(folder)));
    checked.map(drop).map_err(|cause| IoError::write(path, cause))
}

/// Unlike `fs::canonicalize`, this follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    /// Bounds a loop of links, which the system then reports when the file is looked at.
    const MAX_LINKS: usize = 64;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(next) = fs::read_link(&path) else { break };
        path = folder_of(&path).join(next);
    }
    path
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn write_beside(
    target: &Path,
    temporaries: &Temporaries,
    contents: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<TempPath> {
    let permissions = permissions_to_keep(target)?;
    let (file, temporary) = create_beside(target, |folder| {
        let mut temporaries = temporaries.lock().unwrap_or_else(PoisonError::into_inner);
        // `create_new` heeds the umask, where tempfile's own files are private to their owner.
        let file = tempfile::Builder::new()
            .prefix(".nd4rs-")
            .make_in(folder, |path| File::create_new(path))?;
        temporaries.push(file.path().into());
        Ok(file.into_parts())
    })?;
    if let Some(permissions) = permissions {
        file.set_permissions(permissions)?;
    }
    let mut writer = BufWriter::new(&file);
    contents(&mut writer)?;
    writer.flush()?;
    // Otherwise a crash could keep the rename and lose the data.
    file.sync_all()?;
    Ok(temporary)
}

/// Creates a file in the folder of `target`, because a rename is atomic only within one file system.
fn create_beside<T>(target: &Path, create: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
    let folder = folder_of(target);
    Ok(create(folder)
        .map_err(|error| blame(&format!("the folder `{}`", folder.display()), error))?)
}

/// The permissions of `target` if it exists. A rename would replace what no write could, such as
/// a read-only file or a device, so those are refused here.
fn permissions_to_keep(target: &Path) -> Result<Option<Permissions>> {
    let metadata = match fs::metadata(target) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => metadata?,
    };
    require!(metadata.is_file(), "it is not a regular file");
    File::options().write(true).open(target).map_err(|error| blame("the file", error))?;
    Ok(Some(metadata.permissions()))
}

/// The system's message does not say whether the file or its folder is at fault.
fn blame(subject: &str, error: io::Error) -> io::Error {
    let fault = match error.kind() {
        ErrorKind::NotFound => "does not exist",
        ErrorKind::PermissionDenied => "is read-only for this user",
        ErrorKind::ReadOnlyFilesystem => "is on a read-only file system",
        _ => return error,
    };
    io::Error::new(error.kind(), format!("{subject} {fault}"))
}
