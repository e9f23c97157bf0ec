//! `FILE` or `FILE:NAME`: where an array is loaded from or saved to.

use std::ffi::OsStr;
use std::path::Path;

use nd4rs::io::is_archive;

pub(crate) struct Location<'a> {
    pub(crate) path: &'a Path,
    pub(crate) name: Option<&'a str>,
}

impl<'a> Location<'a> {
    /// Paths and names can both hold colons, so the name starts after the first known extension.
    pub(crate) fn parse(word: &'a OsStr) -> Self {
        let whole = Location { path: Path::new(word), name: None };
        let Some(text) = word.to_str().filter(|_| !whole.path.is_file()) else { return whole };
        text.match_indices(':')
            .map(|(at, _)| Location { path: Path::new(&text[..at]), name: Some(&text[at + 1..]) })
            .find(|split| is_archive(split.path).is_ok())
            .unwrap_or(whole)
    }
}
