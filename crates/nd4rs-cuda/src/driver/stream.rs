use std::collections::HashMap;
use std::ffi::CString;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use cudarc::driver::result::stream::StreamKind;
use cudarc::driver::result::{self, module};
use cudarc::driver::sys::{self, CUdevice_attribute as Attribute};

use super::blas::Blas;
use super::context::Context;
use super::pool::Pool;
use super::{DriverResult, Source, compiler, failed};
use crate::Result;

/// A stream on a device, with its memory and the kernels that were compiled for it.
pub(crate) struct Stream {
    queue: sys::CUstream,
    name: String,
    target: compiler::Target,
    /// Not every device has pools.
    pool: Option<Pool>,
    kernels: Mutex<HashMap<String, (sys::CUmodule, sys::CUfunction)>>,
    blas: OnceLock<Blas>,
    context: Context,
}

// SAFETY: the driver's handles serve any thread, and only `drop` destroys them.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    pub(crate) fn open(ordinal: usize) -> Result<Stream> {
        Stream::on(Context::retain(ordinal)?).map_err(failed("open the device"))
    }

    fn on(context: Context) -> DriverResult<Stream> {
        let Context { device, driver_version, .. } = context;
        let major = context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        let pools = context.attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)?;
        let name = result::device::get_name(device)?;
        let (pool, queue) = context.enter(|| {
            let pool = (pools != 0).then(|| Pool::new(device)).transpose()?;
            Ok((pool, result::stream::create(StreamKind::NonBlocking)?))
        })?;
        let target = compiler::Target { architecture: major * 10 + minor, driver_version };
        let (kernels, blas) = Default::default();
        Ok(Stream { queue, name, target, pool, kernels, blas, context })
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn synchronize(&self) -> Result {
        let wait = |queue| {
            // SAFETY: the stream is live.
            unsafe { result::stream::synchronize(queue) }?;
            self.pool().map_or(Ok(()), Pool::trim)
        };
        self.enter(wait).map_err(failed("finish its work"))
    }

    /// Fills `bytes` from `address`, after all the work so far.
    pub(crate) fn read(&self, address: u64, bytes: &mut [u8]) -> Result {
        let copied = match bytes {
            [] => Ok(()),
            // SAFETY: the driver checks the device's range, and `bytes` is borrowed until the wait.
            _ => self.enter(|queue| unsafe { result::memcpy_dtoh_async(bytes, address, queue) }),
        };
        let finished = self.synchronize();
        copied.map_err(failed("copy from the device")).and(finished)
    }

    pub(crate) fn pooled_bytes(&self) -> Result<u64> {
        let bytes = self.enter(|_| self.pool().map_or(Ok(0), Pool::reserved_bytes));
        bytes.map_err(failed("measure its memory"))
    }

    /// Compiles the kernel, unless that has been done. It lasts as long as the stream.
    pub(super) fn function(&self, source: &Source) -> Result<sys::CUfunction> {
        if let Some(&(_, function)) = self.kernels().get(&source.own) {
            return Ok(function);
        }
        // The lock is not held meanwhile, so that other threads go on with the kernels they have.
        let image = compiler::compile(source, self.target)?;
        let name = CString::new(&*source.name).expect("a kernel's name is an identifier");
        // SAFETY: the image is NVRTC's, and a module is unloaded only if nothing refers to it.
        let load = |_| unsafe {
            let loaded = module::load_data(image.as_ptr().cast())?;
            let kept = module::get_function(loaded, name).map(|function| {
                *self.kernels().entry(source.own.clone()).or_insert((loaded, function))
            });
            // Another thread may have been first.
            if !kept.is_ok_and(|(module, _)| module == loaded) {
                module::unload(loaded)?;
            }
            kept.map(|(_, function)| function)
        };
        self.enter(load).map_err(failed("load a kernel"))
    }

    /// Runs `work` as [`enter`](Self::enter) does. cuBLASLt is loaded only now, so activations run
    /// without it.
    pub(super) fn with_blas<T>(&self, work: impl FnOnce(&Blas, sys::CUstream) -> T) -> Result<T> {
        let with_blas = |queue| {
            if let Some(blas) = self.blas.get() {
                return Ok(work(blas, queue));
            }
            let blas = Blas::load(self.target.driver_version)?;
            Ok(work(self.blas.get_or_init(|| blas), queue))
        };
        self.enter(|queue| Ok(with_blas(queue))).map_err(failed("use the device"))?
    }

    /// Runs `work` with the device current on this thread, as every call of the driver needs.
    pub(super) fn enter<T>(
        &self,
        work: impl FnOnce(sys::CUstream) -> DriverResult<T>,
    ) -> DriverResult<T> {
        self.context.enter(|| work(self.queue))
    }

    pub(super) fn pool(&self) -> Option<&Pool> {
        self.pool.as_ref()
    }

    fn kernels(&self) -> MutexGuard<'_, HashMap<String, (sys::CUmodule, sys::CUfunction)>> {
        self.kernels.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Queued work may still need all of these. A fault has nobody left to hear it.
        let _ = self.synchronize();
        let owned = (self.blas.take(), self.pool.take());
        // SAFETY: the handles are live, and destroyed only here.
        let _ = self.enter(|queue| unsafe {
            drop(owned);
            for &(loaded, _) in self.kernels().values() {
                let _ = module::unload(loaded);
            }
            result::stream::destroy(queue)
        });
    }
}
