//! `INPUT`: a file, a literal or a spec.

use std::sync::Arc;

use nd4rs::{Array, Spec, View};

use crate::Result;
use crate::failure::Failure;

pub(crate) enum Input {
    Values(Arc<Array>),
    Spec(Spec),
}

impl Input {
    pub(crate) fn view(&self) -> Result<View<'_>> {
        match self {
            Input::Values(array) => Ok(array.view()),
            Input::Spec(spec) => Err(Failure::Usage(format!(
                "{spec} is a spec, which only `shape` and `bench` take; values are written as \
                 {}:[1,2]",
                spec.dtype()
            ))),
        }
    }

    /// The spec carries the values, if there are any.
    pub(crate) fn spec(&self) -> Spec {
        match self {
            Input::Values(array) => Spec::with_values(Arc::clone(array)),
            Input::Spec(spec) => spec.clone(),
        }
    }
}
