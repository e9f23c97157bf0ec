use std::ffi::c_int;
use std::ptr;

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{DriverError, result};

use super::{DriverResult, describe, failed, library};
use crate::{CudaError, Result};

/// CUDA 12.0, as the driver numbers it.
const OLDEST_DRIVER: c_int = 12_000;

/// A device's primary context, which the other CUDA libraries of the process use too.
///
/// cudarc's own type, and all that is made from it, leave the context current on the thread.
pub(super) struct Context {
    handle: sys::CUcontext,
    pub(super) device: sys::CUdevice,
    /// As in 12040, for CUDA 12.4.
    pub(super) driver_version: c_int,
}

impl Context {
    pub(super) fn retain(ordinal: usize) -> Result<Context> {
        let driver_version = driver_version()?;
        let count = match result::init().and_then(|()| result::device::get_count()) {
            Ok(count) => usize::try_from(count).unwrap_or(0),
            Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => 0,
            Err(error) => return Err(CudaError::NoDriver { reason: describe(error) }),
        };
        if ordinal >= count {
            return Err(CudaError::NoDevice { ordinal, count });
        }
        let context = result::device::get(ordinal as c_int).and_then(|device| {
            // SAFETY: the driver has just given this device.
            let handle = unsafe { result::primary_ctx::retain(device) }?;
            Ok(Context { handle, device, driver_version })
        });
        context.map_err(failed("open the device"))
    }

    /// Runs `work` with this context current, and then gives the thread its own back.
    pub(super) fn enter<T>(&self, work: impl FnOnce() -> DriverResult<T>) -> DriverResult<T> {
        struct Pop;

        impl Drop for Pop {
            fn drop(&mut self) {
                // SAFETY: it pops what this thread has pushed, and writes one pointer.
                let _ = unsafe { sys::cuCtxPopCurrent_v2(&mut ptr::null_mut()) };
            }
        }

        // SAFETY: the context is retained.
        unsafe { sys::cuCtxPushCurrent_v2(self.handle) }.result()?;
        let _pop = Pop;
        work()
    }

    pub(super) fn attribute(&self, attribute: sys::CUdevice_attribute) -> DriverResult<c_int> {
        // SAFETY: the driver gave this device.
        unsafe { result::device::get_attribute(self.device, attribute) }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: it was retained once, and is released only here.
        let _ = unsafe { result::primary_ctx::release(self.device) };
    }
}

fn driver_version() -> Result<c_int> {
    let unusable = |reason: String| CudaError::NoDriver { reason };
    if !library::is_present(if cfg!(windows) { "nvcuda" } else { "cuda" }) {
        return Err(unusable("libcuda, which NVIDIA's driver installs, was not found".to_owned()));
    }
    let mut version = 0;
    // SAFETY: the library is present, and writes one integer.
    let status = unsafe { sys::cuDriverGetVersion(&mut version) };
    status.result().map_err(|error| unusable(describe(error)))?;
    if version < OLDEST_DRIVER {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        return Err(unusable(format!(
            "it is for CUDA {major}.{minor}, and 12.0 is the oldest that serves"
        )));
    }
    Ok(version)
}
