//! The C interface of nd4rs. `include/nd4rs.h` is generated from it, with the contract in `cbindgen.toml`.

#![allow(unsafe_code, reason = "C passes pointers")]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for all")]
#![allow(unreachable_pub, reason = "C reaches these, and cbindgen takes only what is `pub`")]

mod args;
mod context;
mod dlpack;
mod model;
mod ops;
mod owned;
mod pointers;
mod runner;
mod status;
mod tensor;

/// The library's version, such as "0.1.0". It is valid for ever.
#[unsafe(no_mangle)]
pub extern "C" fn nd4rs_version() -> *const std::ffi::c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
