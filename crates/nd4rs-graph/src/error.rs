use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use nd4rs_array::ArrayError;
use nd4rs_declarable::ErrorKind;
use nd4rs_io::IoError;

/// Why a graph cannot be compiled, run, saved or loaded.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A part of the graph is at fault.
    #[error("{part}{}: {cause}", location.map(|at| format!(", made at {at}")).unwrap_or_default())]
    #[non_exhaustive]
    At {
        /// Which, such as ``node `conv2d#7` ``.
        part: String,
        /// The line that made it, unless it was loaded.
        location: Option<&'static Location<'static>>,
        /// What is wrong with it.
        cause: Box<Error>,
    },
    /// An op refused its call, or an array could not be made.
    #[error(transparent)]
    Op(#[from] nd4rs_declarable::Error),
    /// The parts of the graph do not fit each other, or an array does not fit the graph.
    #[error("{reason}")]
    #[non_exhaustive]
    Invalid {
        /// What kind of fault it is.
        kind: ErrorKind,
        /// What was expected, and what came.
        reason: String,
    },
    /// A name is unknown, missing or given twice.
    #[error("{0}")]
    Name(String),
    /// A gradient would have to pass through an op that has none.
    #[error("`{op}` has no gradient{reason}")]
    #[non_exhaustive]
    NoGradient {
        /// The op's name, or `Loop` or `Scan`.
        op: &'static str,
        /// The rest of the message.
        reason: String,
    },
    /// The run was [cancelled](crate::Runner::cancel_on).
    #[error("the run was cancelled")]
    Cancelled,
    /// A file cannot be read or written.
    #[error(transparent)]
    Io(Arc<IoError>),
    /// A file holds no graph that can be loaded.
    #[error("cannot load {path}: {cause}")]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        cause: Box<Error>,
    },
}

impl Error {
    /// The error itself, without the node or the file that it arose in.
    pub fn root(&self) -> &Error {
        match self {
            Error::At { cause, .. } | Error::File { cause, .. } => cause.root(),
            _ => self,
        }
    }

    /// The kind of fault, if it is one that an op could have too.
    pub fn kind(&self) -> Option<ErrorKind> {
        match self.root() {
            Error::Op(error) => Some(error.kind()),
            Error::Invalid { kind, .. } => Some(*kind),
            _ => None,
        }
    }

    /// The error as one in the file at `path`.
    #[doc(hidden)]
    pub fn in_file(self, path: &Path) -> Error {
        Error::File { path: path.into(), cause: Box::new(self) }
    }

    /// The error as one in a `part` of a file's graph.
    #[doc(hidden)]
    pub fn at(self, part: String) -> Error {
        Error::At { part, location: None, cause: Box::new(self) }
    }

    #[doc(hidden)]
    pub fn invalid(kind: ErrorKind, reason: impl Into<String>) -> Error {
        Error::Invalid { kind, reason: reason.into() }
    }

    /// `name` is not among the `known` names of its `kind`.
    #[doc(hidden)]
    pub fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> Error {
        Error::Name(format!("there is no {kind} `{name}`; the graph has {}", listing(known)))
    }
}

/// A model can have thousands of weights, so a long list is cut short.
pub(crate) fn listing<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    const SHOWN: usize = 100;
    let shown: Vec<_> = names.by_ref().take(SHOWN).map(|name| format!("`{name}`")).collect();
    match (shown.is_empty(), names.count()) {
        (true, _) => "none".to_owned(),
        (_, 0) => shown.join(", "),
        (_, others) => format!("{} and {others} more", shown.join(", ")),
    }
}

impl From<ArrayError> for Error {
    fn from(error: ArrayError) -> Error {
        Error::Op(error.into())
    }
}

impl From<IoError> for Error {
    fn from(error: IoError) -> Error {
        Error::Io(Arc::new(error))
    }
}

/// Returns an [`Error::Invalid`] of a kind, with a formatted reason, unless a condition holds.
macro_rules! require {
    ($condition:expr, $kind:ident, $($reason:tt)+) => {
        if !$condition {
            return Err($crate::Error::invalid(nd4rs_declarable::ErrorKind::$kind, format!($($reason)+)));
        }
    };
}

pub(crate) use require;
