//! What can go wrong, and the kind and exit status that each fault has.

use std::io::{self, Write};
use std::process::ExitCode;

use nd4rs::io::IoError;
use nd4rs::{EnvError, ErrorKind, graph};
use serde::Serialize;

/// Why a command, or one request of a batch, failed.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Syntax(#[from] clap::Error),
    #[error("{0}")]
    Usage(String),
    #[error("{0}")]
    Request(String),
    #[error(transparent)]
    Call(#[from] nd4rs::Error),
    #[error(transparent)]
    Graph(#[from] graph::Error),
    #[error("{0}")]
    File(String),
    #[error("{0}")]
    Environment(String),
    #[error("{0}")]
    Device(String),
    #[cfg(feature = "cuda")]
    #[error("{0}")]
    DeviceMemory(String),
    #[cfg(feature = "cuda")]
    #[error("{0}")]
    NoKernel(String),
    #[error("cannot use standard input or output: {0}")]
    Stream(#[from] io::Error),
}

impl Failure {
    /// The stable word for programs.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Failure::Syntax(_) | Failure::Usage(_) => "usage",
            Failure::Request(_) => "request",
            Failure::Call(error) => error.kind().as_str(),
            Failure::Graph(error) => graph_kind(error),
            Failure::File(_) | Failure::Stream(_) => "file",
            Failure::Environment(_) => "environment",
            Failure::Device(_) => "device",
            #[cfg(feature = "cuda")]
            Failure::DeviceMemory(_) => ErrorKind::Memory.as_str(),
            #[cfg(feature = "cuda")]
            Failure::NoKernel(_) => "no_kernel",
        }
    }

    /// 1 if something outside the call let it down, and 2 if the call itself is wrong.
    pub(crate) fn status(&self) -> ExitCode {
        match self.kind() {
            "file" | "memory" | "environment" | "device" | "duplicate_op" => ExitCode::from(1),
            _ => ExitCode::from(2),
        }
    }

    /// Whether the reader has left, as `head` does once it has enough.
    pub(crate) fn is_closed_pipe(&self) -> bool {
        matches!(self, Failure::Stream(error) if error.kind() == io::ErrorKind::BrokenPipe)
    }

    /// Tells a person, on standard error.
    pub(crate) fn print(&self) -> io::Result<()> {
        match self {
            Failure::Syntax(error) => error.print(),
            _ => writeln!(io::stderr(), "error: {self}"),
        }
    }

    /// The error reply of the batch protocol.
    pub(crate) fn reply(&self) -> impl Serialize {
        #[derive(Serialize)]
        struct Reply {
            error: String,
            kind: &'static str,
        }

        let mut error = self.to_string();
        if let Failure::Syntax(_) = self {
            // clap adds a label, and paragraphs of advice for people.
            let fault = error.trim_start_matches("error: ").split("\n\n").next();
            error = fault.unwrap_or_default().to_owned();
        }
        Reply { error, kind: self.kind() }
    }
}

/// Whatever is wrong within a file is the file's fault, and not the call's.
fn graph_kind(error: &graph::Error) -> &'static str {
    match (error, error.root(), error.kind()) {
        (_, _, Some(ErrorKind::Memory)) => ErrorKind::Memory.as_str(),
        (_, graph::Error::Io(cause), _) if matches!(**cause, IoError::UnknownFormat { .. }) => {
            "usage"
        }
        (graph::Error::File { .. }, ..) | (_, graph::Error::Io(_), _) => "file",
        (.., kind) => kind.map_or("usage", ErrorKind::as_str),
    }
}

impl From<EnvError> for Failure {
    fn from(error: EnvError) -> Failure {
        Failure::Environment(error.to_string())
    }
}

impl From<IoError> for Failure {
    fn from(error: IoError) -> Failure {
        match error {
            IoError::Parse { .. } | IoError::UnknownFormat { .. } => {
                Failure::Usage(error.to_string())
            }
            _ => Failure::File(error.to_string()),
        }
    }
}
