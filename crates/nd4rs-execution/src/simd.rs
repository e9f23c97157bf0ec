use std::fmt;

/// The vector instructions that kernels use. One build holds every level of its architecture.
///
/// Results can differ in their last bits from one level to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SimdLevel {
    /// What every CPU of the architecture has: SSE2 on x86-64.
    Baseline,
    /// AVX2 with FMA and F16C: x86-64-v3.
    Avx2,
    /// AVX-512 as in Ice Lake, Zen 4 and later.
    Avx512,
    /// NEON, on AArch64.
    Neon,
}

impl SimdLevel {
    pub(crate) const ALL: [SimdLevel; 4] = [Self::Baseline, Self::Avx2, Self::Avx512, Self::Neon];

    /// The levels that this CPU has, lowest first.
    pub fn available() -> impl Iterator<Item = SimdLevel> + Clone {
        Self::ALL.into_iter().filter(|level| level.is_available())
    }

    /// The name that `ND4RS_SIMD` takes, such as `"avx2"`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Baseline => "baseline",
            Self::Avx2 => "avx2",
            Self::Avx512 => "avx512",
            Self::Neon => "neon",
        }
    }

    pub(crate) fn best() -> SimdLevel {
        Self::available().last().unwrap_or(Self::Baseline)
    }

    /// This level, or the next lower one that the CPU has.
    pub(crate) fn or_lower(self) -> SimdLevel {
        match self {
            _ if self.is_available() => self,
            Self::Avx512 => Self::Avx2.or_lower(),
            _ => Self::Baseline,
        }
    }

    fn is_available(self) -> bool {
        match self {
            Self::Baseline => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => fearless_simd::Level::new().as_avx2().is_some(),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => fearless_simd::Level::new().as_avx512().is_some(),
            Self::Neon => cfg!(all(target_arch = "aarch64", target_feature = "neon")),
            #[cfg(not(target_arch = "x86_64"))]
            Self::Avx2 | Self::Avx512 => false,
        }
    }
}

impl fmt::Display for SimdLevel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
