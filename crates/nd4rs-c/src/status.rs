//! Turns errors and panics into a status and a message.

use std::cell::RefCell;
use std::ffi::{CString, c_char};
use std::panic::{AssertUnwindSafe, catch_unwind};

use nd4rs::{ArrayError, ErrorKind, graph};

/// What kind of fault a call had. Later releases may add kinds.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(non_camel_case_types, reason = "C's names")]
pub enum Status {
    ND4RS_OK = 0,
    /// A pointer is null or misaligned, a string is not UTF-8, or a model has no such name.
    ND4RS_ERROR_USAGE = 1,
    ND4RS_ERROR_UNKNOWN_OP = 2,
    /// The number of inputs or outputs.
    ND4RS_ERROR_COUNT = 3,
    ND4RS_ERROR_ARGUMENT = 4,
    ND4RS_ERROR_TYPE = 5,
    /// A shape, an axis, strides, or the alignment of a tensor's data.
    ND4RS_ERROR_SHAPE = 6,
    /// A value in an input.
    ND4RS_ERROR_VALUE = 7,
    /// Shapes were asked for without the values that they depend on.
    ND4RS_ERROR_UNKNOWN_VALUES = 8,
    /// An output shares memory with another operand.
    ND4RS_ERROR_OVERLAP = 9,
    /// A tensor is not on the CPU.
    ND4RS_ERROR_DEVICE = 10,
    /// The context's limit, or the system's.
    ND4RS_ERROR_MEMORY = 11,
    /// A model cannot be read, or needs what nd4rs lacks.
    ND4RS_ERROR_MODEL = 12,
    /// The list for new tensors is too short. `*output_count` now says how long it must be.
    ND4RS_ERROR_ROOM = 13,
    /// A bug in nd4rs. The call's outputs may be partly written.
    ND4RS_ERROR_INTERNAL = 14,
}

pub(crate) struct Failure {
    pub(crate) status: Status,
    pub(crate) message: String,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Failure>;

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

/// The message of this thread's last failed call, or "". It is valid until the next fails, or the thread ends.
#[unsafe(no_mangle)]
pub extern "C" fn nd4rs_last_error() -> *const c_char {
    LAST_ERROR.try_with(|message| message.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

/// Runs the body of an exported function.
pub(crate) fn guard(body: impl FnOnce() -> Result) -> Status {
    // From a static library, a linker takes only the objects that something refers to. The profiles make
    // nd4rs-ops one object, so this brings the registration of every op.
    std::hint::black_box(&nd4rs_ops::activations::RELU);

    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or_default();
        Err(Status::ND4RS_ERROR_INTERNAL.because(format!("a bug in nd4rs: {text}")))
    });
    let Err(Failure { status, message }) = outcome else { return Status::ND4RS_OK };
    _ = LAST_ERROR.try_with(|last| last.replace(c_string(&message)));
    status
}

/// A name from a file may have a NUL in it.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}

impl Status {
    pub(crate) fn because(self, message: impl ToString) -> Failure {
        Failure { status: self, message: message.to_string() }
    }

    fn of(kind: ErrorKind) -> Status {
        match kind {
            ErrorKind::UnknownOp => Status::ND4RS_ERROR_UNKNOWN_OP,
            ErrorKind::Count => Status::ND4RS_ERROR_COUNT,
            ErrorKind::Argument => Status::ND4RS_ERROR_ARGUMENT,
            ErrorKind::Type => Status::ND4RS_ERROR_TYPE,
            ErrorKind::Shape => Status::ND4RS_ERROR_SHAPE,
            ErrorKind::Value => Status::ND4RS_ERROR_VALUE,
            ErrorKind::UnknownValues => Status::ND4RS_ERROR_UNKNOWN_VALUES,
            ErrorKind::Memory => Status::ND4RS_ERROR_MEMORY,
            _ => Status::ND4RS_ERROR_USAGE,
        }
    }
}

impl Failure {
    /// Names the op or the operand that it arose in.
    pub(crate) fn within(self, part: impl std::fmt::Display) -> Failure {
        self.status.because(format!("{part}: {}", self.message))
    }
}

impl From<nd4rs::Error> for Failure {
    fn from(error: nd4rs::Error) -> Failure {
        Status::of(error.kind()).because(error)
    }
}

impl From<ArrayError> for Failure {
    fn from(error: ArrayError) -> Failure {
        nd4rs::Error::from(error).into()
    }
}

impl From<graph::Error> for Failure {
    fn from(error: graph::Error) -> Failure {
        error.kind().map_or(Status::ND4RS_ERROR_USAGE, Status::of).because(error)
    }
}

#[cfg(test)]
mod tests {
    use std::ffi::CStr;

    use super::*;

    #[test]
    fn a_panic_becomes_a_status_with_its_message() {
        assert_eq!(guard(|| panic!("a \0 and {}", 7)), Status::ND4RS_ERROR_INTERNAL);
        // SAFETY: no call has failed since.
        let message = unsafe { CStr::from_ptr(nd4rs_last_error()) };
        assert_eq!(message, c"a bug in nd4rs: a \\0 and 7");
    }
}
