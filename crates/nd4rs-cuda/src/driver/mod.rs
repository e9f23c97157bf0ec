//! All that touches NVIDIA's libraries.
//!
//! Device addresses are plain numbers here. The drivers in `loops` take them only from operands that
//! are alive until the work is queued, and the stream frees memory only after the work before it.

#![allow(unsafe_code, reason = "the driver, NVRTC and cuBLASLt are C libraries")]

mod blas;
mod compiler;
mod context;
mod launch;
mod library;
mod memory;
mod pool;
mod stream;

pub(crate) use blas::{Gemm, Matrix};
pub(crate) use compiler::Source;
pub(crate) use launch::{BLOCK, Launch};
pub(crate) use memory::Memory;
pub(crate) use stream::Stream;

use cudarc::driver::DriverError;

use crate::CudaError;

type DriverResult<T = ()> = Result<T, DriverError>;

fn failed(action: &'static str) -> impl Fn(DriverError) -> CudaError {
    move |error| CudaError::Failed { action, reason: describe(error) }
}

fn describe(error: DriverError) -> String {
    match error.error_string() {
        Ok(text) => format!("{} ({:?})", text.to_string_lossy(), error.0),
        Err(_) => format!("{:?}", error.0),
    }
}
