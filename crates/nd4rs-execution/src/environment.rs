use std::env;
use std::num::NonZero;

use crate::SimdLevel;

/// An environment variable of nd4rs has a value that it cannot take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{variable} must be {expected}, but is `{found}`")]
pub struct EnvError {
    variable: &'static str,
    expected: &'static str,
    found: String,
}

pub(crate) fn simd() -> Result<Option<SimdLevel>, EnvError> {
    read("ND4RS_SIMD", "baseline, avx2, avx512 or neon", |text| {
        SimdLevel::ALL.into_iter().find(|level| level.name().eq_ignore_ascii_case(text))
    })
}

pub(crate) fn threads() -> Result<Option<usize>, EnvError> {
    read("ND4RS_THREADS", "a number from 1 up", |text| text.parse().ok().map(NonZero::get))
}

/// An empty variable counts as unset.
fn read<T>(
    variable: &'static str,
    expected: &'static str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>, EnvError> {
    let value = env::var_os(variable).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(None),
        text => parse(text).map(Some).ok_or(EnvError { variable, expected, found: text.into() }),
    }
}
