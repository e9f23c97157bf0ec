//! All that touches NVIDIA's libraries.
//!
//! Device addresses are plain numbers here. The drivers in `loops` take them only from operands that
//! are alive until the work is queued, and the stream frees memory only after the work before it.

#![allow(unsafe_code, reason = "the driver, NVRTC and cuBLASLt are C libraries")]

mod blas;
mod compiler;
mod launch;
mod memory;
mod stream;

pub(crate) use blas::{Gemm, Matrix};
pub(crate) use launch::{BLOCK, Launch};
pub(crate) use memory::Memory;
pub(crate) use stream::Stream;

use std::ffi::c_int;

use cudarc::driver::DriverError;

use crate::CudaError;

fn failed(action: &'static str) -> impl Fn(DriverError) -> CudaError {
    move |error| CudaError::Failed { action, reason: describe(error) }
}

fn describe(error: DriverError) -> String {
    match error.error_string() {
        Ok(text) => format!("{} ({:?})", text.to_string_lossy(), error.0),
        Err(_) => format!("{:?}", error.0),
    }
}

/// cudarc panics on the first call into a library that is absent, so each is looked for first.
fn absent(library: &'static str, package: &str, driver_version: c_int) -> CudaError {
    let suffix = if driver_version < 13_000 { "-cu12" } else { "" };
    let reason = format!(
        "it is not on the library path; it comes with the CUDA toolkit, and in {package}{suffix} on PyPI"
    );
    CudaError::NoLibrary { library, reason }
}
