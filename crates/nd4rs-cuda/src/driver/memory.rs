use std::sync::Arc;

use cudarc::driver::sys::CUresult;
use cudarc::driver::{DriverError, result};

use super::{Stream, failed};
use crate::{CudaError, Result};

/// An allocation on a device, aligned to 256 bytes. It is freed after the work that was queued
/// before it was dropped.
pub(crate) struct Memory {
    stream: Arc<Stream>,
    address: u64,
    bytes: usize,
}

impl Memory {
    /// Its bytes are uninitialised.
    pub(crate) fn new(stream: &Arc<Stream>, bytes: usize) -> Result<Memory> {
        // SAFETY: the device is current, and nothing on the host reads the unset bytes.
        let allocated = stream.enter(|queue| unsafe {
            match stream.pool() {
                // The driver may refuse this size.
                _ if bytes == 0 => Ok(0),
                Some(pool) => result::mem_pool::alloc_async(pool.handle(), bytes, queue),
                None => result::malloc_sync(bytes),
            }
        });
        match allocated {
            Ok(address) => Ok(Memory { stream: Arc::clone(stream), address, bytes }),
            Err(DriverError(CUresult::CUDA_ERROR_OUT_OF_MEMORY)) => {
                Err(CudaError::OutOfMemory { op: None, bytes })
            }
            Err(error) => Err(failed("allocate memory")(error)),
        }
    }

    pub(crate) fn address(&self) -> u64 {
        self.address
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes
    }

    pub(crate) fn stream(&self) -> &Stream {
        &self.stream
    }

    pub(crate) fn clear(&mut self) -> Result {
        if self.bytes == 0 {
            return Ok(());
        }
        // SAFETY: the range is this allocation.
        let clear = |queue| unsafe { result::memset_d8_async(self.address, 0, self.bytes, queue) };
        self.stream.enter(clear).map_err(failed("clear memory"))
    }

    /// Fills it. It waits, because the driver reads page-locked bytes only when their turn comes.
    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result {
        assert_eq!(bytes.len(), self.bytes, "an upload fills its memory");
        if bytes.is_empty() {
            return Ok(());
        }
        // SAFETY: the range is this allocation, and `bytes` is borrowed until the wait.
        let copy = |queue| unsafe { result::memcpy_htod_async(self.address, bytes, queue) };
        let copied = self.stream.enter(copy).map_err(failed("copy to the device"));
        copied.and(self.stream.synchronize())
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if self.bytes == 0 {
            return;
        }
        // This fails only on a device that has already failed, which the next wait reports.
        // SAFETY: the allocation is live, and either way it outlasts the work that was queued.
        let _ = self.stream.enter(|queue| unsafe {
            match self.stream.pool() {
                Some(_) => result::free_async(self.address, queue),
                None => result::stream::synchronize(queue).and(result::free_sync(self.address)),
            }
        });
    }
}
