//! Reading the words that are inputs.

use std::ffi::OsStr;
use std::fmt::Display;
use std::io::{Write, stderr};
use std::path::{Path, PathBuf};

use nd4rs::io::{self, ArrayFile, IoError};

use crate::Result;
use crate::failure::Failure;
use crate::input::Input;
use crate::location::Location;

/// Keeps the last file open, because the inputs of a call often share one.
#[derive(Default)]
pub(crate) struct Reader {
    last: Option<(PathBuf, ArrayFile)>,
}

impl Reader {
    pub(crate) fn read(&mut self, word: &OsStr) -> Result<Input> {
        self.read_up_to(word, None)
    }

    /// An array in a file that has more than `most_values` gives only its spec.
    pub(crate) fn read_up_to(&mut self, word: &OsStr, most_values: Option<usize>) -> Result<Input> {
        let Location { path, name } = Location::parse(word);
        if name.is_none() && !has_extension(path) {
            return parse(word.to_string_lossy().trim());
        }
        let file = self.open(path)?;
        let name = name.map_or_else(|| file.only_name(), Ok)?;
        if let Some(most) = most_values {
            let spec = file.spec(name)?;
            if spec.spec().len() > most {
                return Ok(Input::Spec(spec));
            }
        }
        let array = file.read(name)?;
        warn(path.display(), file.warning(&array));
        Ok(Input::Values(array.into()))
    }

    fn open(&mut self, path: &Path) -> Result<&ArrayFile> {
        let last = match self.last.take() {
            Some(last) if last.0 == path => last,
            _ => (path.into(), ArrayFile::open(path)?),
        };
        Ok(&self.last.insert(last).1)
    }
}

/// A spec or a literal.
fn parse(text: &str) -> Result<Input> {
    if is_spec(text) {
        return Ok(Input::Spec(io::parse_spec(text)?));
    }
    let array = io::parse_literal(text).map_err(|error| explain(text, error))?;
    warn("a literal", io::literal_warning(text, &array));
    Ok(Input::Values(array.into()))
}

/// What is no literal may be a path that lacks its extension.
fn explain(text: &str, error: IoError) -> Failure {
    let path = Path::new(text.split_once(':').map_or(text, |(path, _)| path));
    if path.exists() {
        ArrayFile::open(path).err().unwrap_or(error).into()
    } else if text.contains(['[', ':']) || text.parse::<f64>().is_ok() {
        error.into()
    } else {
        Failure::Usage(format!("{error}; if it is a file, its name has no extension"))
    }
}

fn warn(subject: impl Display, warning: Option<String>) {
    if let Some(warning) = warning {
        // The call does not depend on anyone reading this.
        let _ = writeln!(stderr(), "warning: in {subject}, {warning}");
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
