//! The instructions that an x86-64 CPU has for products, beyond those of its SIMD level.

use std::sync::LazyLock;

use nd4rs_execution::SimdLevel;
use raw_cpuid::CpuId;

/// Whether it has 512-bit multiply-adds, but too little else of AVX-512 for that level. Skylake and
/// Cascade Lake servers are such CPUs.
pub(in crate::matmul) fn has_early_avx512() -> bool {
    static HAS: LazyLock<bool> = LazyLock::new(|| {
        is_x86_feature_detected!("avx512f")
            && SimdLevel::available().all(|level| level != SimdLevel::Avx512)
    });
    *HAS
}

/// Whether it has `vdpbf16ps`, and that beats widening to `f32`. Intel's is slower than that.
pub(super) fn has_fast_bf16_dot() -> bool {
    static HAS: LazyLock<bool> = LazyLock::new(|| {
        is_x86_feature_detected!("avx512bf16")
            && CpuId::new()
                .get_vendor_info()
                .is_some_and(|vendor| vendor.as_str() == "AuthenticAMD")
    });
    *HAS
}

/// Whether it has AMX for `bf16`, and this process may use it. The first call asks for that.
pub(super) fn has_amx_bf16() -> bool {
    static HAS: LazyLock<bool> = LazyLock::new(|| {
        let features = CpuId::new().get_extended_feature_info();
        features.is_some_and(|has| has.has_amx_tile() && has.has_amx_bf16()) && request_tiles()
    });
    *HAS
}

/// The same for bytes.
pub(in crate::matmul) fn has_amx_int8() -> bool {
    static HAS: LazyLock<bool> = LazyLock::new(|| {
        CpuId::new().get_extended_feature_info().is_some_and(|has| has.has_amx_int8())
            && has_amx_bf16()
    });
    *HAS
}

/// Asks Linux to save the tile registers of this process's threads. An older kernel refuses, and so
/// does one that finds a signal stack too small for them.
#[cfg(target_os = "linux")]
fn request_tiles() -> bool {
    const SYS_ARCH_PRCTL: isize = 158;
    const ARCH_REQ_XCOMP_PERM: usize = 0x1023;
    const XFEATURE_XTILEDATA: usize = 18;
    let status: isize;
    // SAFETY: this system call touches no memory of ours, and no registers but these.
    unsafe {
        std::arch::asm!(
            "syscall",
            inlateout("rax") SYS_ARCH_PRCTL => status,
            in("rdi") ARCH_REQ_XCOMP_PERM,
            in("rsi") XFEATURE_XTILEDATA,
            lateout("rcx") _,
            lateout("r11") _,
            options(nostack),
        );
    }
    status == 0
}

#[cfg(not(target_os = "linux"))]
fn request_tiles() -> bool {
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tiles_are_granted_only_where_the_cpu_has_them() {
        let features = CpuId::new().get_extended_feature_info();
        assert!(features.is_some_and(|has| has.has_amx_tile()) || !request_tiles());
    }
}
