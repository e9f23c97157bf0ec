//! The size of the CPU's caches, from which kernels size their blocks.

/// For a CPU that does not say. Few have less.
const USUAL_L2: usize = 512 << 10;

/// The L2 cache of one core.
pub(crate) fn l2_bytes() -> usize {
    reported_l2().unwrap_or(USUAL_L2).clamp(128 << 10, 2 << 20)
}

#[cfg(target_arch = "x86_64")]
fn reported_l2() -> Option<usize> {
    let cache = raw_cpuid::CpuId::new().get_l2_l3_cache_and_tlb_info()?;
    Some(usize::from(cache.l2cache_size()) << 10).filter(|&size| size > 0)
}

#[cfg(not(target_arch = "x86_64"))]
fn reported_l2() -> Option<usize> {
    None
}
