//! Arrays as nested lists for people to read.

use std::fmt::{self, Write};

use crate::{Array, DType, Scalar, View, ViewMut};

/// Arrays with more values are abridged.
const LONGEST_IN_FULL: usize = 1000;
/// How many entries an abridged axis keeps at each end.
const EDGE: usize = 3;

/// Writes nested lists, a row a line. An array of more than 1,000 values is abridged, unless the
/// format is `{:#}`. A precision, as in `{:.3}`, applies to each float.
impl fmt::Display for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.write_str("[]");
        }
        if self.is_packed_only() {
            return f.write_str("<held only in packed form>");
        }
        let abridged = self.len() > LONGEST_IN_FULL && !f.alternate();
        let mut printer =
            Printer { abridged, precision: f.precision(), pieces: Vec::new(), values: 0 };
        printer.list(self, 0)?;
        let widths = printer.pieces.iter().filter_map(|piece| match piece {
            Piece::Value(text) if self.rank() > 1 => Some(text.len()),
            _ => None,
        });
        let width = widths.max().unwrap_or(0);
        printer.pieces.iter().try_for_each(|piece| match piece {
            Piece::Value(text) => write!(f, "{text:>width$}"),
            Piece::Punctuation(text) => f.write_str(text),
            Piece::NextLine { indent, blank } => {
                f.write_str(if *blank { ",\n\n" } else { ",\n" })?;
                (0..*indent).try_for_each(|_| f.write_char(' '))
            }
        })
    }
}

enum Piece {
    Value(String),
    Punctuation(&'static str),
    NextLine { indent: usize, blank: bool },
}

struct Printer {
    abridged: bool,
    precision: Option<usize>,
    pieces: Vec<Piece>,
    values: usize,
}

impl Printer {
    /// Adds the part of an array whose axes before `axis` have been cut to length 1.
    fn list(&mut self, part: &View<'_>, axis: usize) -> fmt::Result {
        let Some(&length) = part.shape().get(axis) else {
            let value = part.scalars().next().ok_or(fmt::Error)?;
            self.pieces.push(Piece::Value(text(value, part.dtype(), self.precision)));
            self.values += 1;
            return Ok(());
        };
        self.pieces.push(Piece::Punctuation("["));
        let mut index = 0;
        while index < length {
            if index > 0 {
                self.pieces.push(match part.rank() - axis {
                    1 => Piece::Punctuation(", "),
                    inner => Piece::NextLine { indent: axis + 1, blank: inner > 2 },
                });
            }
            // Keeping the edges of each axis is not enough for an array with many short ones.
            let enough = self.abridged && self.values >= LONGEST_IN_FULL;
            if enough || (self.abridged && index == EDGE && length > 2 * EDGE) {
                self.pieces.push(Piece::Punctuation("..."));
                index = if enough { length } else { length - EDGE };
            } else {
                self.list(&part.slice(axis, index..index + 1).map_err(|_| fmt::Error)?, axis + 1)?;
                index += 1;
            }
        }
        self.pieces.push(Piece::Punctuation("]"));
        Ok(())
    }
}

fn text(value: Scalar, dtype: DType, precision: Option<usize>) -> String {
    let shortest = match (value, precision) {
        (Scalar::Float(value), Some(precision)) => return format!("{value:.precision$}"),
        (Scalar::Float(value), None) if dtype != DType::F64 => format!("{:?}", value as f32),
        _ => value.to_string(),
    };
    shortest.strip_suffix(".0").unwrap_or(&shortest).to_owned()
}

impl fmt::Debug for View<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{self}", self.spec(), if self.rank() > 1 { "\n" } else { " " })
    }
}

macro_rules! format_as_view {
    ($($format:ident for $type:ty),*) => {$(
        impl fmt::$format for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$format::fmt(&self.view(), f)
            }
        }
    )*};
}

format_as_view!(Display for Array, Debug for Array, Display for ViewMut<'_>, Debug for ViewMut<'_>);
