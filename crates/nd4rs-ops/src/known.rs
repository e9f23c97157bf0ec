//! For shapes that do not depend on the values that their checks read.

use nd4rs_array::{ArrayError, SpecRef};

/// Runs `check`, and passes over values that it needs and that are not known.
pub(crate) fn check_if_known<T>(
    check: impl FnOnce() -> Result<T, ArrayError>,
) -> Result<(), ArrayError> {
    match check() {
        Ok(_) | Err(ArrayError::UnknownValues { .. }) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Requires `g` to have the shape of the forward `result`, where that is known.
pub(crate) fn check_upstream<S: AsRef<[usize]>>(
    g: SpecRef,
    result: impl FnOnce() -> Result<S, ArrayError>,
) -> Result<(), ArrayError> {
    check_if_known(|| g.require_shape("g", result()?.as_ref()))
}
