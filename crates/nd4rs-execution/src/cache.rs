//! The size of the CPU's caches, from which kernels size their blocks.

/// For a CPU that does not say. Few have less.
const USUAL_L2: usize = 512 << 10;

/// The L2 cache of one core.
pub(crate) fn l2_bytes() -> usize {
    reported_l2().unwrap_or(USUAL_L2).clamp(128 << 10, 2 << 20)
}

/// From CPUID's leaf 4, or AMD's twin of it. The older leaf 0x8000_0006 says 256 KiB on Intel's
/// servers, whatever they have.
#[cfg(target_arch = "x86_64")]
fn reported_l2() -> Option<usize> {
    let cache = raw_cpuid::CpuId::new().get_cache_parameters()?.find(|cache| cache.level() == 2)?;
    let lines = cache.associativity() * cache.physical_line_partitions() * cache.sets();
    Some(lines * cache.coherency_line_size())
}

#[cfg(not(target_arch = "x86_64"))]
fn reported_l2() -> Option<usize> {
    None
}
