use std::error::Error;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use nd4rs_array::ArrayError;

/// Why arrays cannot be loaded, saved or parsed. The message names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum IoError {
    /// The file's extension names no format.
    #[error(
        "{path}: unknown format; the name {}must end in .npy, .npz, .safetensors or .json",
        if path.extension().is_none() { "has no extension, and " } else { "" }
    )]
    #[non_exhaustive]
    UnknownFormat {
        /// The file.
        path: PathBuf,
    },
    /// The file cannot be read.
    #[error("cannot read {path}: {cause}")]
    #[non_exhaustive]
    Read {
        /// The file.
        path: PathBuf,
        /// The system's error, or [`ErrorKind::InvalidData`] where the contents are at fault.
        cause: io::Error,
    },
    /// The file cannot be written. If it existed, it is as it was.
    #[error("cannot write {path}: {}", in_plain_words(cause))]
    #[non_exhaustive]
    Write {
        /// The file.
        path: PathBuf,
        /// The system's error, or [`ErrorKind::InvalidData`] where the arrays are at fault.
        cause: io::Error,
    },
    /// The file has no array of the name that was asked for.
    #[error("{path} has no array `{name}`; it holds {}", inventory(names))]
    #[non_exhaustive]
    UnknownName {
        /// The file.
        path: PathBuf,
        /// The name that was asked for.
        name: String,
        /// The names that the file has.
        names: Vec<String>,
    },
    /// No name was given, and the file holds several arrays or none.
    #[error("expected one array, but {path} holds {}", inventory(names))]
    #[non_exhaustive]
    NotOneArray {
        /// The file.
        path: PathBuf,
        /// The names that the file has.
        names: Vec<String>,
    },
    /// A literal or a spec cannot be parsed.
    #[error("cannot parse `{}`: {reason}", abridged(text))]
    #[non_exhaustive]
    Parse {
        /// The literal or the spec.
        text: String,
        /// What is wrong with it.
        reason: String,
    },
}

/// What went wrong, before it is known in which file.
pub(crate) type Cause = Box<dyn Error + Send + Sync>;

impl IoError {
    pub(crate) fn read(path: &Path, cause: Cause) -> Self {
        Self::Read { path: path.into(), cause: classify(cause) }
    }

    pub(crate) fn write(path: &Path, cause: Cause) -> Self {
        Self::Write { path: path.into(), cause: classify(cause) }
    }

    pub(crate) fn parse(text: &str, cause: Cause) -> Self {
        Self::Parse { text: text.into(), reason: cause.to_string() }
    }
}

/// Says which array of an archive `cause` is about.
pub(crate) fn in_array(name: &str, cause: Cause) -> Cause {
    in_part("array", name, cause)
}

/// Says which `part` of a file `cause` is about, and keeps its kind.
pub(crate) fn in_part(part: &str, name: &str, cause: Cause) -> Cause {
    let cause = classify(cause);
    io::Error::new(cause.kind(), format!("{part} `{name}`: {cause}")).into()
}

/// Gives `cause` a kind that programs can match, and keeps the crates behind it out of the API.
fn classify(cause: Cause) -> io::Error {
    let kind = match cause.downcast_ref() {
        Some(ArrayError::OutOfMemory { .. }) => ErrorKind::OutOfMemory,
        _ => ErrorKind::InvalidData,
    };
    cause.downcast().map_or_else(|other| io::Error::new(kind, other.to_string()), |error| *error)
}

fn in_plain_words(cause: &io::Error) -> String {
    match cause.kind() {
        ErrorKind::StorageFull => "the disk is full".to_owned(),
        _ => cause.to_string(),
    }
}

fn inventory(names: &[String]) -> String {
    const MAX_NAMES: usize = 8;
    let shown = names[..names.len().min(MAX_NAMES)].join("`, `");
    match names.len() {
        0 => "no arrays".to_owned(),
        1..=MAX_NAMES => format!("`{shown}`"),
        count => format!("`{shown}` and {} more", count - MAX_NAMES),
    }
}

fn abridged(text: &str) -> String {
    const MAX_CHARS: usize = 60;
    match text.char_indices().nth(MAX_CHARS) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}

/// Returns a [`Cause`] with a formatted message unless a condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(format!($($message)+).into());
        }
    };
}

pub(crate) use require;
