//! `INPUT`: a file, a literal or a spec.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use nd4rs::{Array, Spec, View, io};

use crate::Result;
use crate::failure::Failure;
use crate::location::Location;

pub(crate) enum Input {
    Values(Arc<Array>),
    Spec(Spec),
}

impl Input {
    pub(crate) fn read(word: &OsStr) -> Result<Input> {
        let text = word.to_string_lossy();
        let array = match Location::parse(word) {
            Location { path, name: Some(name) } => io::load_named(path, name)?,
            Location { path, .. } if has_extension(path) => io::load(path)?,
            _ if is_spec(&text) => return Ok(Input::Spec(io::parse_spec(&text)?)),
            _ => io::parse_literal(text.trim())?,
        };
        Ok(Input::Values(array.into()))
    }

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

/// In a literal, a digit follows every dot.
fn has_extension(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.to_string_lossy().starts_with(char::is_alphabetic))
}

/// A spec has a word before its bracket, where a literal has a colon or nothing.
fn is_spec(text: &str) -> bool {
    text.split_once('[').is_some_and(|(head, _)| head.trim().ends_with(char::is_alphanumeric))
}
