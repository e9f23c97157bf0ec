use std::fmt;

use nd4rs_array::ArrayError;

use crate::suggestion::Suggestion;

/// Why a call was refused. The message names the op, and a refused call has written nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No op has this name.
    #[error(
        "unknown op `{name}`{}{}",
        Suggestion(*suggestion),
        reason.map(|reason| format!(": libnd4j has it, but it is left out, because {reason}")).unwrap_or_default()
    )]
    #[non_exhaustive]
    UnknownOp {
        /// The name that was asked for.
        name: String,
        /// The op that other libraries call so, or a registered name that is close to it.
        suggestion: Option<&'static str>,
        /// Why nd4rs leaves out libnd4j's op of this name, if it does.
        reason: Option<&'static str>,
    },
    /// Two ops have this name, so neither is found.
    #[error("two ops are named `{name}`: in {} and in {}", modules[0], modules[1])]
    #[non_exhaustive]
    DuplicateOp {
        /// The name or synonym.
        name: &'static str,
        /// The modules that declare them.
        modules: [&'static str; 2],
    },
    /// There are too many or too few inputs.
    #[error("{op}: takes {expected}, but got {found}")]
    #[non_exhaustive]
    InputCount {
        /// The op's name.
        op: &'static str,
        /// What the op takes, such as `2 inputs (x, g)`.
        expected: String,
        /// The number given.
        found: usize,
    },
    /// The caller gave too many or too few outputs.
    #[error("{op}: this call has {}, but got {found}", Counted(*expected, "output"))]
    #[non_exhaustive]
    OutputCount {
        /// The op's name.
        op: &'static str,
        /// The number that this call has.
        expected: usize,
        /// The number given.
        found: usize,
    },
    /// An argument with no default was not given.
    #[error("{op}: missing argument `{argument}` ({position})")]
    #[non_exhaustive]
    MissingArgument {
        /// The op's name.
        op: &'static str,
        /// The argument's name.
        argument: &'static str,
        /// Where it goes, such as `T argument 0`.
        position: String,
    },
    /// An argument is unknown, surplus, given twice, or has a value that it cannot take.
    #[error("{op}: {reason}")]
    #[non_exhaustive]
    InvalidArgument {
        /// The op's name.
        op: &'static str,
        /// What is wrong, with the argument's name.
        reason: String,
    },
    /// The op has no in-place form, or these operands do not allow it.
    #[error("{op}: cannot work in place: {reason}")]
    #[non_exhaustive]
    NotInPlace {
        /// The op's name.
        op: &'static str,
        /// Why not.
        reason: String,
    },
    /// The op cannot take these operands, or the memory for them is not to be had.
    #[error("{op}: {cause}")]
    #[non_exhaustive]
    Operand {
        /// The op's name.
        op: &'static str,
        /// What is wrong.
        cause: ArrayError,
    },
    /// Another op, which this one's body called, failed.
    #[error("{op}: {cause}")]
    #[non_exhaustive]
    Nested {
        /// The outer op's name.
        op: &'static str,
        /// The inner call's error.
        cause: Box<Error>,
    },
    /// An array could not be made or viewed, outside any op. It lets `?` serve both kinds of call.
    #[error(transparent)]
    Array(#[from] ArrayError),
}

/// What kind of fault an [`Error`] is. Each has a stable word, for other programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// `unknown_op`
    UnknownOp,
    /// `duplicate_op`
    DuplicateOp,
    /// `count`: the number of inputs or outputs.
    Count,
    /// `argument`
    Argument,
    /// `type`
    Type,
    /// `shape`: a shape, a rank, an axis or a layout.
    Shape,
    /// `value`: a value in an input.
    Value,
    /// `unknown_values`: shapes were asked for without the values that they depend on.
    UnknownValues,
    /// `in_place`
    InPlace,
    /// `memory`
    Memory,
}

impl ErrorKind {
    /// The stable word.
    pub const fn as_str(self) -> &'static str {
        match self {
            ErrorKind::UnknownOp => "unknown_op",
            ErrorKind::DuplicateOp => "duplicate_op",
            ErrorKind::Count => "count",
            ErrorKind::Argument => "argument",
            ErrorKind::Type => "type",
            ErrorKind::Shape => "shape",
            ErrorKind::Value => "value",
            ErrorKind::UnknownValues => "unknown_values",
            ErrorKind::InPlace => "in_place",
            ErrorKind::Memory => "memory",
        }
    }
}

impl Error {
    /// The kind of fault. For a nested call, that of the innermost.
    pub fn kind(&self) -> ErrorKind {
        use ArrayError::*;
        match self {
            Error::UnknownOp { .. } => ErrorKind::UnknownOp,
            Error::DuplicateOp { .. } => ErrorKind::DuplicateOp,
            Error::InputCount { .. } | Error::OutputCount { .. } => ErrorKind::Count,
            Error::MissingArgument { .. } | Error::InvalidArgument { .. } => ErrorKind::Argument,
            Error::NotInPlace { .. } => ErrorKind::InPlace,
            Error::Nested { cause, .. } => cause.kind(),
            Error::Operand { cause, .. } | Error::Array(cause) => match cause {
                Type { .. } => ErrorKind::Type,
                Shape(_) | Rank { .. } | Axis { .. } | Layout(_) => ErrorKind::Shape,
                UnknownValues { .. } => ErrorKind::UnknownValues,
                TooLarge { .. } | OutOfMemory { .. } | MemoryLimit { .. } => ErrorKind::Memory,
                _ => ErrorKind::Value,
            },
        }
    }

    /// Adds the name of the op that the error arose in, unless it has it already.
    #[doc(hidden)]
    #[cold]
    pub fn within(self, outer: &'static str) -> Error {
        use Error::*;
        match self {
            Array(cause) => Operand { op: outer, cause },
            InputCount { op, .. }
            | OutputCount { op, .. }
            | MissingArgument { op, .. }
            | InvalidArgument { op, .. }
            | NotInPlace { op, .. }
            | Operand { op, .. }
                if op == outer =>
            {
                self
            }
            _ => Nested { op: outer, cause: Box::new(self) },
        }
    }
}

/// Writes "no inputs", "1 input" or "2 inputs".
pub(crate) struct Counted<'a>(pub(crate) usize, pub(crate) &'a str);

impl fmt::Display for Counted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Counted(0, noun) => write!(f, "no {noun}s"),
            Counted(1, noun) => write!(f, "1 {noun}"),
            Counted(count, noun) => write!(f, "{count} {noun}s"),
        }
    }
}
