use std::mem;

use cudarc::driver::result::mem_pool;
use cudarc::driver::sys::{self, CUmemPool_attribute as Attribute};

use super::DriverResult;

/// The freed bytes that a pool keeps after a wait, so that the next calls need not map them again.
const KEPT_BYTES: u64 = 1 << 30;

/// A memory pool of our own, so that the device's default one stays as other libraries have set it.
pub(super) struct Pool(sys::CUmemoryPool);

impl Pool {
    /// The device must support pools.
    pub(super) fn new(device: sys::CUdevice) -> DriverResult<Pool> {
        // The fields differ between the versions of the bindings, but their layout does not.
        let mut properties = mem::MaybeUninit::<sys::CUmemPoolProps>::zeroed();
        let at = properties.as_mut_ptr();
        let location = [sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE as i32, device];
        // SAFETY: a location is its kind and its number, and 0 is the default of each other field.
        let pool = Pool(unsafe {
            (*at).allocType = sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED;
            (*at).location = mem::transmute::<[i32; 2], sys::CUmemLocation>(location);
            mem_pool::create(at)?
        });
        // The driver's threshold counts live memory too, so `trim` releases in its place.
        let (threshold, mut never) = (Attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, u64::MAX);
        // SAFETY: the pool is live, and this attribute is a 64-bit number.
        unsafe { mem_pool::set_attribute(pool.0, threshold, (&raw mut never).cast()) }?;
        Ok(pool)
    }

    pub(super) fn handle(&self) -> sys::CUmemoryPool {
        self.0
    }

    /// The bytes that it holds of the device's memory, in use or not.
    pub(super) fn reserved_bytes(&self) -> DriverResult<u64> {
        self.bytes(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)
    }

    /// Gives back the freed memory beyond [`KEPT_BYTES`].
    pub(super) fn trim(&self) -> DriverResult {
        let kept = self.bytes(Attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)? + KEPT_BYTES;
        // SAFETY: the pool is live.
        unsafe { mem_pool::trim_to(self.0, kept as usize) }
    }

    fn bytes(&self, attribute: Attribute) -> DriverResult<u64> {
        let mut bytes = 0_u64;
        // SAFETY: the pool is live, and none of its attributes is wider than 64 bits.
        unsafe { mem_pool::get_attribute(self.0, attribute, (&raw mut bytes).cast()) }?;
        Ok(bytes)
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: it is live, and destroyed only here.
        let _ = unsafe { mem_pool::destroy(self.0) };
    }
}
