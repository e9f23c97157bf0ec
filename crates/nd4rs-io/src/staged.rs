//! Replacing a file whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::require;
use crate::{IoError, Result};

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
        contents: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
    ) -> Result<StagedFile, IoError> {
        let target = follow_links(path);
        let temporary =
            write_beside(&target, contents).map_err(|cause| IoError::write(path, cause))?;
        Ok(StagedFile { temporary, path: path.into(), target })
    }

    /// Puts the file in its place, by renaming it.
    pub fn commit(self) -> Result<(), IoError> {
        let StagedFile { temporary, path, target } = self;
        temporary.persist(target).map_err(|failure| IoError::Write { path, cause: failure.error })
    }
}

/// Unlike `fs::canonicalize`, this follows a link to a file that does not exist yet.
fn follow_links(path: &Path) -> PathBuf {
    /// Bounds a loop of links, which the system then reports when the file is looked at.
    const MOST_LINKS: usize = 64;
    let mut path = path.to_owned();
    for _ in 0..MOST_LINKS {
        let Ok(next) = fs::read_link(&path) else { break };
        path = folder_of(&path).join(next);
    }
    path
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

/// Writes in the folder of `target`, because a rename is atomic only within one file system.
fn write_beside(
    target: &Path,
    contents: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<TempPath> {
    let permissions = permissions_to_keep(target)?;
    // `create_new` heeds the umask, where tempfile's own files are private to their owner.
    let (file, temporary) = tempfile::Builder::new()
        .prefix(".nd4rs-")
        .make_in(folder_of(target), |path| File::create_new(path))?
        .into_parts();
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

/// The permissions of `target` if it exists. A rename would replace what no write could, such as
/// a read-only file or a device, so those are refused here.
fn permissions_to_keep(target: &Path) -> Result<Option<Permissions>> {
    let metadata = match fs::metadata(target) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        metadata => metadata?,
    };
    require!(metadata.is_file(), "it is not a regular file");
    File::options().write(true).open(target)?;
    Ok(Some(metadata.permissions()))
}
