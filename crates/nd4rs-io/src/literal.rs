//! Arrays and specs as people type them on a command line.

use nd4rs_array::{Array, Spec};

use crate::{IoError, Result, nested_lists, rounding, strict_json};

const ADVICE: &str = "for another type, start the literal with its name, as in i64:[1,2] or f64:3";

/// Parses an array written as JSON lists, after an optional type and a colon.
///
/// With no type, numbers are `f32` and booleans are `bool`. A bare value has rank 0. `NaN`,
/// `Infinity` and `-Infinity` are numbers. A value that the type cannot hold is refused.
///
/// ```
/// use nd4rs_io::parse_literal;
///
/// assert_eq!(parse_literal("[[1, 2], [3, NaN]]")?.spec().to_string(), "f32[2,2]");
/// assert_eq!(parse_literal("i64:[1, 2]")?.as_slice::<i64>()?, [1, 2]);
/// assert_eq!(parse_literal("true")?.spec().to_string(), "bool[]");
/// assert!(parse_literal("u8:[256]").is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn parse_literal(text: &str) -> Result<Array, IoError> {
    literal(text).map_err(|cause| IoError::parse(text, cause))
}

/// Parses a type and a shape as a [`Spec`] prints them. One that no array could have is refused.
///
/// ```
/// use nd4rs_array::{DType, Spec};
/// use nd4rs_io::parse_spec;
///
/// assert_eq!(parse_spec("f32[32,784]")?, Spec::new(DType::F32, [32, 784]));
/// assert_eq!(parse_spec("i64[]")?, Spec::new(DType::I64, []));
/// # Ok::<(), nd4rs_io::IoError>(())
/// ```
pub fn parse_spec(text: &str) -> Result<Spec, IoError> {
    spec(text).map_err(|cause| IoError::parse(text, cause))
}

/// A warning if a whole number of `text` changed in `array`, which was parsed from it.
pub fn literal_warning(text: &str, array: &Array) -> Option<String> {
    let written = || Some(nested_lists::flatten(&split(text).1).ok()?.0);
    rounding::first_changed(array, written).map(|change| format!("{change}; {ADVICE}"))
}

fn literal(text: &str) -> Result<Array> {
    let (dtype, json) = split(text);
    nested_lists::parse(&json, dtype.map(str::parse).transpose()?, ADVICE)
}

/// The name of the type, if there is one, and the lists as strict JSON.
fn split(text: &str) -> (Option<&str>, String) {
    match text.split_once(':') {
        Some((dtype, lists)) if dtype.trim().chars().all(char::is_alphanumeric) => {
            // Blanks in place of the type keep the columns in messages right.
            let lists = " ".repeat(text.len() - lists.len()) + lists;
            (Some(dtype.trim()), strict_json(&lists).into_owned())
        }
        _ => (None, strict_json(text).into_owned()),
    }
}

fn spec(text: &str) -> Result<Spec> {
    let parts = text.trim().strip_suffix(']').and_then(|text| text.split_once('['));
    let (dtype, lengths) = parts.ok_or("expected a type and a shape, such as f32[32,784]")?;
    let shape: Result<Vec<_>> = lengths.trim().split_terminator(',').map(axis_length).collect();
    let spec = Spec::new(dtype.trim().parse()?, shape?);
    spec.byte_size()?;
    Ok(spec)
}

fn axis_length(text: &str) -> Result<usize> {
    let text = text.trim();
    text.parse().map_err(|_| format!("`{text}` is not the length of an axis").into())
}
