//! Checks what can be checked of a pointer from C. The rest is the header's contract, which each `unsafe fn` here
//! takes as its own.

use std::ffi::{CStr, c_char};
use std::ptr::NonNull;

use crate::status::{Result, Status};

fn checked<T>(name: &str, pointer: *const T) -> Result<NonNull<T>> {
    let refuse = |fault| Status::ND4RS_ERROR_USAGE.because(format!("`{name}` is {fault}"));
    match NonNull::new(pointer.cast_mut()) {
        Some(pointer) if pointer.is_aligned() => Ok(pointer),
        Some(_) => Err(refuse("misaligned")),
        None => Err(refuse("null")),
    }
}

pub(crate) unsafe fn shared<'a, T>(name: &str, pointer: *const T) -> Result<&'a T> {
    // SAFETY: the caller's promise.
    checked(name, pointer).map(|pointer| unsafe { pointer.as_ref() })
}

pub(crate) unsafe fn optional<'a, T>(name: &str, pointer: *const T) -> Result<Option<&'a T>> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { shared(name, pointer) }).transpose()
}

pub(crate) unsafe fn exclusive<'a, T>(name: &str, pointer: *mut T) -> Result<&'a mut T> {
    // SAFETY: the caller's promise.
    checked(name, pointer).map(|mut pointer| unsafe { pointer.as_mut() })
}

pub(crate) unsafe fn slice<'a, T>(name: &str, first: *const T, count: usize) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if std::alloc::Layout::array::<T>(count).is_err() {
        return Err(
            Status::ND4RS_ERROR_USAGE.because(format!("`{name}` cannot have {count} items"))
        );
    }
    // SAFETY: the caller's promise.
    Ok(unsafe { NonNull::slice_from_raw_parts(checked(name, first)?, count).as_ref() })
}

pub(crate) unsafe fn text<'a>(name: &str, pointer: *const c_char) -> Result<&'a str> {
    // SAFETY: the caller's promise.
    let text = unsafe { CStr::from_ptr(checked(name, pointer)?.as_ptr()) }.to_str();
    text.map_err(|_| Status::ND4RS_ERROR_USAGE.because(format!("`{name}` is not UTF-8")))
}

/// Where results go. They need not be initialised, and are checked before the work that gives them.
pub(crate) struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// It must have room for all that is written to it.
    pub(crate) unsafe fn new(name: &str, pointer: *mut T) -> Result<Out<T>> {
        checked(name, pointer).map(Out)
    }

    pub(crate) fn write(self, value: T) {
        self.write_all([value]);
    }

    pub(crate) fn write_all(self, values: impl IntoIterator<Item = T>) {
        for (index, value) in values.into_iter().enumerate() {
            // SAFETY: the promise of `new`.
            unsafe { self.0.add(index).write(value) };
        }
    }
}

impl<T> Out<*mut T> {
    /// Hands over a value, which comes back to [`free`].
    pub(crate) fn give(self, value: T) {
        self.write(Box::into_raw(Box::new(value)));
    }
}

pub(crate) unsafe fn free<T>(given: *mut T) {
    if !given.is_null() {
        // SAFETY: the caller's promise.
        drop(unsafe { Box::from_raw(given) });
    }
}
