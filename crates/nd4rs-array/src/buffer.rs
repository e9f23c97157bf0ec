use std::alloc;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use nd4rs_dispatch::match_dtype;

use crate::raw::dangling;
use crate::{ArrayError, DType, Element, Result};

/// A `Vec<T>` whose `T` is known at run time.
pub(crate) struct Buffer {
    start: NonNull<u8>,
    len: usize,
    capacity: usize,
    dtype: DType,
}

// SAFETY: it owns its elements, which are `Send + Sync`.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    /// Asks the allocator for zeroed memory, so that a large buffer is not written twice.
    pub(crate) fn zeros(dtype: DType, len: usize) -> Result<Buffer> {
        let memory = memory_of(dtype, len)?;
        let start = if len == 0 {
            dangling()
        } else {
            // SAFETY: the size is not zero.
            let start = unsafe { alloc::alloc_zeroed(memory) };
            NonNull::new(start).ok_or(ArrayError::OutOfMemory { bytes: memory.size() })?
        };
        #[cfg(all(target_os = "linux", not(miri)))]
        ask_for_huge_pages(start, memory.size());
        Ok(Buffer { start, len, capacity: len, dtype })
    }

    pub(crate) fn from_vec<T: Element>(values: Vec<T>) -> Buffer {
        let mut values = ManuallyDrop::new(values);
        let start = NonNull::new(values.as_mut_ptr().cast()).unwrap_or(dangling());
        Buffer { start, len: values.len(), capacity: values.capacity(), dtype: T::DTYPE }
    }

    pub(crate) fn into_vec<T: Element>(self) -> Result<Vec<T>> {
        ArrayError::check_type("the array", T::DTYPE.into(), self.dtype)?;
        let buffer = ManuallyDrop::new(self);
        // SAFETY: the parts came from a `Vec<T>`, or were allocated as one would be.
        Ok(unsafe {
            Vec::from_raw_parts(buffer.start.cast().as_ptr(), buffer.len, buffer.capacity)
        })
    }

    #[inline]
    pub(crate) fn dtype(&self) -> DType {
        self.dtype
    }

    /// The address of element `index`.
    #[inline]
    pub(crate) fn element(&self, index: usize) -> *mut u8 {
        self.start.as_ptr().wrapping_add(index * self.dtype.size())
    }
}

impl Clone for Buffer {
    fn clone(&self) -> Self {
        match_dtype!(self.dtype, T => {
            // SAFETY: the buffer holds `len` elements of `T`.
            let values = unsafe { std::slice::from_raw_parts(self.start.cast::<T>().as_ptr(), self.len) };
            Buffer::from_vec(values.to_vec())
        })
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let (1.., Ok(memory)) = (self.capacity, memory_of(self.dtype, self.capacity)) {
            // SAFETY: this is the size and alignment that the memory was allocated with.
            unsafe { alloc::dealloc(self.start.as_ptr(), memory) };
        }
    }
}

/// Many kernels give huge pages only to those who ask. A large buffer then takes far fewer page faults to
/// fill, and fewer misses of the TLB to read.
#[cfg(all(target_os = "linux", not(miri)))]
fn ask_for_huge_pages(start: NonNull<u8>, bytes: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    if bytes >= 2 * HUGE_PAGE {
        let skipped = start.align_offset(HUGE_PAGE);
        let whole = (bytes - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is within the buffer, and this advice changes none of its bytes.
        unsafe { libc::madvise(start.add(skipped).as_ptr().cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

fn memory_of(dtype: DType, len: usize) -> Result<alloc::Layout> {
    match_dtype!(dtype, T => alloc::Layout::array::<T>(len))
        .map_err(|_| ArrayError::too_large(dtype, &[len]))
}

pub(crate) fn try_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let mut values = Vec::new();
    match values.try_reserve_exact(len) {
        Ok(()) => Ok(values),
        Err(_) => Err(ArrayError::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) }),
    }
}
