//! `.json`: nested lists, the serde form of an array, or the index of a sharded checkpoint.

use std::borrow::Cow;
use std::io::{Read, Write};
use std::path::Path;

use nd4rs_array::{Array, Scalar, Spec, View};
use serde::Deserialize;
use serde_json::error::Category;

use crate::error::Cause;
use crate::format::default_name;
use crate::source::{Contents, Source};
use crate::{Result, elements, nested_lists, rounding, shards};

const ADVICE: &str = r#"for another type, such as i64 or f64, write the file as {"dtype":"i64","shape":[2,2],"data":[1,2,3,4]}"#;

/// The strict JSON of one array.
struct Text(String);

pub(crate) fn open(path: &Path, mut file: impl Read) -> Result<Contents> {
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    // A byte-order mark overrides UTF-8: Windows PowerShell writes UTF-16.
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let json = strict_json(&text);
    if shards::is_index(&json) {
        return shards::open(path, &json).map_err(explain);
    }
    Ok(Contents::new([(default_name(path), 0)], Text(json.into_owned())))
}

impl Source for Text {
    fn spec(&mut self, position: usize) -> Result<Spec> {
        Ok(self.read(position)?.spec().into())
    }

    fn read(&mut self, _position: usize) -> Result<Array> {
        parse(&self.0).map_err(explain)
    }

    fn warning(&self, array: &Array) -> Option<String> {
        let change = rounding::first_changed(array, || written_values(&self.0).ok())?;
        Some(format!("{change}; {ADVICE}"))
    }
}

fn is_serde_form(json: &str) -> bool {
    json.trim_start().starts_with('{')
}

fn parse(json: &str) -> Result<Array> {
    if is_serde_form(json) {
        elements::into_row_major(serde_json::from_str(json)?)
    } else {
        nested_lists::parse(json, None, ADVICE)
    }
}

fn written_values(json: &str) -> Result<Vec<Scalar>> {
    #[derive(Deserialize)]
    struct Values {
        data: Vec<Scalar>,
    }

    if is_serde_form(json) {
        Ok(serde_json::from_str::<Values>(json)?.data)
    } else {
        Ok(nested_lists::flatten(json)?.0)
    }
}

/// Says what a bare "expected value" means for the file.
fn explain(cause: Cause) -> Cause {
    match cause.downcast_ref().map(serde_json::Error::classify) {
        Some(Category::Syntax) => format!("it is not valid JSON: {cause}").into(),
        Some(Category::Eof) => format!("it is cut short: {cause}").into(),
        _ => cause,
    }
}

pub(crate) fn write(writer: &mut impl Write, array: &View<'_>) -> Result<()> {
    // The conversion uncovers the system's error, such as a full disk.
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
