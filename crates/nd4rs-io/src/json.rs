//! `.json`: nested lists, or the serde form of an array.

use std::borrow::Cow;
use std::io::{Read, Write};

use nd4rs_array::{Array, View};

use crate::{Result, elements, nested_lists};

/// Reads the array that fills the next `size` bytes.
pub(crate) fn read(reader: &mut dyn Read, size: u64) -> Result<Array> {
    let mut bytes = Vec::new();
    reader.take(size).read_to_end(&mut bytes)?;
    // A byte-order mark overrides UTF-8: Windows PowerShell writes UTF-16.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let json = strict_json(&text);
    if json.trim_start().starts_with('{') {
        elements::by_rows(serde_json::from_str(&json)?)
    } else {
        nested_lists::parse(&json, None)
    }
}

pub(crate) fn write(writer: &mut impl Write, array: &View<'_>) -> Result<()> {
    serde_json::to_writer(&mut *writer, array).map_err(std::io::Error::from)?;
    Ok(writeln!(writer)?)
}

/// Makes Python's JSON fit for serde_json: drops a byte-order mark, and quotes each `NaN`,
/// `Infinity` and `-Infinity` that stands outside a string.
pub fn strict_json(text: &str) -> Cow<'_, str> {
    const BARE_WORDS: [&str; 3] = ["NaN", "Infinity", "-Infinity"];

    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut quoted = String::new();
    let (mut copied, mut at) = (0, 0);
    while at < text.len() {
        let rest = &text.as_bytes()[at..];
        if let Some(word) = BARE_WORDS.iter().find(|word| rest.starts_with(word.as_bytes())) {
            quoted.extend([&text[copied..at], "\"", word, "\""]);
            at += word.len();
            copied = at;
        } else {
            at += if rest[0] == b'"' { string_length(rest) } else { 1 };
        }
    }
    if copied == 0 { Cow::Borrowed(text) } else { Cow::Owned(quoted + &text[copied..]) }
}

/// The length of the string that `json` begins with, both quotes included.
fn string_length(json: &[u8]) -> usize {
    let mut at = 1;
    while at < json.len() && json[at] != b'"' {
        at += if json[at] == b'\\' { 2 } else { 1 };
    }
    at + 1
}
