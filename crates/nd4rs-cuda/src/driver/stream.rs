use std::collections::HashMap;
use std::ffi::c_int;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{CudaContext, CudaFunction, CudaStream, DriverError, result};

use super::blas::Blas;
use super::{compiler, describe, failed};
use crate::{CudaError, Result};

/// CUDA 12.0, as the driver numbers it.
const OLDEST_DRIVER: c_int = 12_000;
/// The freed bytes that the device's pool may keep. With none, it gives them all back at each wait.
const KEPT_BYTES: u64 = 1 << 30;

/// A stream on a device, with the kernels that were compiled for it.
pub(crate) struct Stream {
    queue: Arc<CudaStream>,
    name: String,
    target: compiler::Target,
    functions: Mutex<HashMap<String, CudaFunction>>,
    blas: OnceLock<Blas>,
}

impl Stream {
    pub(crate) fn open(ordinal: usize) -> Result<Stream> {
        let driver_version = driver_version()?;
        let count = match result::init().and_then(|()| result::device::get_count()) {
            Ok(count) => usize::try_from(count).unwrap_or(0),
            Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => 0,
            Err(error) => return Err(CudaError::NoDriver { reason: describe(error) }),
        };
        if ordinal >= count {
            return Err(CudaError::NoDevice { ordinal, count });
        }
        let open = || {
            let context = CudaContext::new(ordinal)?;
            // SAFETY: the events order cudarc's own slices between streams, and none is made.
            unsafe { context.disable_event_tracking() };
            keep_freed_memory(&context)?;
            let (major, minor) = context.compute_capability()?;
            Ok(Stream {
                queue: context.new_stream()?,
                name: context.name()?,
                target: compiler::Target { architecture: major * 10 + minor, driver_version },
                functions: Mutex::default(),
                blas: OnceLock::new(),
            })
        };
        open().map_err(failed("open the device"))
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn synchronize(&self) -> Result {
        self.queue.synchronize().map_err(failed("finish its work"))
    }

    /// Fills `bytes` from `address`, after all the work so far.
    pub(crate) fn read(&self, address: u64, bytes: &mut [u8]) -> Result {
        let copied = match bytes {
            [] => Ok(()),
            // SAFETY: the driver checks the device's range, and `bytes` is borrowed until the wait.
            _ => self
                .bind()
                .and_then(|queue| unsafe { result::memcpy_dtoh_async(bytes, address, queue) }),
        };
        let finished = self.synchronize();
        copied.map_err(failed("copy from the device")).and(finished)
    }

    /// The kernel `name` in `shared` and `own` joined. `own` tells kernels apart.
    pub(crate) fn function(&self, name: &str, own: &str, shared: &str) -> Result<CudaFunction> {
        let functions = || self.functions.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(function) = functions().get(own) {
            return Ok(function.clone());
        }
        // The lock is not held meanwhile, so that other threads go on with the kernels they have.
        let image = compiler::compile(&[shared, own].concat(), self.target)?;
        let module = self.queue.context().load_module(image);
        let function = module.and_then(|module| module.load_function(name));
        let function = function.map_err(failed("load a kernel"))?;
        Ok(functions().entry(own.to_owned()).or_insert(function).clone())
    }

    /// cuBLASLt is loaded only for a product, so activations run without it.
    pub(super) fn blas(&self) -> Result<&Blas> {
        self.bind().map_err(failed("use the device"))?;
        match self.blas.get() {
            Some(blas) => Ok(blas),
            None => {
                Blas::load(self.target.driver_version).map(|blas| self.blas.get_or_init(|| blas))
            }
        }
    }

    /// Makes the device this thread's current one, as every call of the driver needs.
    pub(super) fn bind(&self) -> std::result::Result<sys::CUstream, DriverError> {
        self.queue.context().bind_to_thread().map(|()| self.queue.cu_stream())
    }

    pub(super) fn has_pool(&self) -> bool {
        self.queue.context().has_async_alloc()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Queued work may still need the kernels and cuBLASLt. A fault has nobody left to hear it.
        let _ = self.synchronize();
        self.blas.take();
    }
}

fn driver_version() -> Result<c_int> {
    let unusable = |reason: String| CudaError::NoDriver { reason };
    // SAFETY: this loads NVIDIA's library, which does nothing to the process but set itself up.
    if !unsafe { sys::is_culib_present() } {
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

fn keep_freed_memory(context: &CudaContext) -> std::result::Result<(), DriverError> {
    if !context.has_async_alloc() {
        return Ok(());
    }
    let threshold = sys::CUmemPool_attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD;
    let mut bytes = 0_u64;
    // SAFETY: the device has a pool, and this attribute is a 64-bit number.
    unsafe {
        let pool = result::device::get_default_mem_pool(context.cu_device())?;
        result::mem_pool::get_attribute(pool, threshold, (&raw mut bytes).cast())?;
        // Another library in the process may have asked for more.
        bytes = bytes.max(KEPT_BYTES);
        result::mem_pool::set_attribute(pool, threshold, (&raw mut bytes).cast())
    }
}
