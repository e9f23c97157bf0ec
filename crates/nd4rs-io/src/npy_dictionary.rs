//! The Python dictionary in an npy header, such as
//! `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.

use std::fmt;

use crate::Result;
use crate::error::{Cause, require};

#[derive(Debug, PartialEq)]
pub(crate) struct Dictionary {
    pub(crate) descr: String,
    pub(crate) fortran_order: bool,
    pub(crate) shape: Vec<usize>,
}

impl Dictionary {
    /// Takes the three keys once each, in any order, and nothing else.
    pub(crate) fn parse(text: &str) -> Result<Dictionary> {
        let (mut descr, mut fortran_order, mut shape) = (None, None, None);
        let mut parser = Parser { rest: text };
        parser.sequence("{", "}", |parser| {
            let key = parser.string().ok_or_else(|| parser.unexpected("a key"))?;
            parser.expect(":")?;
            match key {
                "descr" if descr.is_none() => descr = Some(parser.descr()?),
                "fortran_order" if fortran_order.is_none() => fortran_order = Some(parser.bool()?),
                "shape" if shape.is_none() => shape = Some(parser.shape()?),
                _ => return Err(malformed(format_args!("`{key:.20}` is unknown or repeated"))),
            }
            Ok(())
        })?;
        match (descr, fortran_order, shape) {
            _ if !parser.rest.trim_ascii().is_empty() => Err(parser.unexpected("the end")),
            (Some(descr), Some(fortran_order), Some(shape)) => {
                Ok(Dictionary { descr, fortran_order, shape })
            }
            _ => Err(malformed("a key is missing")),
        }
    }
}

impl fmt::Display for Dictionary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Dictionary { descr, fortran_order, shape } = self;
        let order = if *fortran_order { "True" } else { "False" };
        let lengths = match shape.as_slice() {
            [only] => format!("{only},"),
            _ => shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", "),
        };
        write!(f, "{{'descr': '{descr}', 'fortran_order': {order}, 'shape': ({lengths}), }}")
    }
}

fn malformed(detail: impl fmt::Display) -> Cause {
    format!("the header is not a dictionary of `descr`, `fortran_order` and `shape`: {detail}")
        .into()
}

/// Nothing in the grammar nests, so parsing takes linear time and no recursion.
struct Parser<'a> {
    rest: &'a str,
}

impl<'a> Parser<'a> {
    fn descr(&mut self) -> Result<String> {
        require!(!self.eat("["), "structured arrays are not supported; save each field on its own");
        Ok(self.string().ok_or("the header's `descr` is not a type")?.to_owned())
    }

    fn bool(&mut self) -> Result<bool> {
        let is_true = self.eat("True");
        if is_true || self.eat("False") { Ok(is_true) } else { Err(self.unexpected("a boolean")) }
    }

    fn shape(&mut self) -> Result<Vec<usize>> {
        let mut shape = Vec::new();
        self.sequence("(", ")", |parser| parser.length().map(|length| shape.push(length)))?;
        Ok(shape)
    }

    fn length(&mut self) -> Result<usize> {
        let text = self.rest.trim_ascii_start();
        let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let length = digits.parse().map_err(|_| self.unexpected("the length of an axis"))?;
        // Python 2 wrote `3L`, and data sets of that age are still about.
        self.rest = rest.strip_prefix('L').unwrap_or(rest);
        Ok(length)
    }

    /// No key or type has an escape in it.
    fn string(&mut self) -> Option<&'a str> {
        let text = self.rest.trim_ascii_start();
        let (string, rest) = ['\'', '"']
            .into_iter()
            .find_map(|quote| text.strip_prefix(quote)?.split_once(quote))?;
        self.rest = rest;
        Some(string)
    }

    /// Items between brackets, with commas between them and perhaps after the last.
    fn sequence(
        &mut self,
        open: &str,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.expect(open)?;
        while !self.eat(close) {
            item(self)?;
            if !self.eat(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_ascii_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn unexpected(&self, expected: &str) -> Cause {
        let found: String = self.rest.trim_ascii().chars().take(20).collect();
        malformed(format_args!("expected {expected}, but found {found:?}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn floats(shape: &[usize]) -> Dictionary {
        Dictionary { descr: "<f4".into(), fortran_order: true, shape: shape.into() }
    }

    #[test]
    fn quotes_order_spacing_and_last_commas_are_free() {
        for text in [
            "{'descr': '<f4', 'fortran_order': True, 'shape': (2, 3), }    \n",
            r#"{"shape":(2,3,),"descr":"<f4","fortran_order":True}"#,
            " { 'fortran_order' : True ,\n'shape' : ( 2L , 3L ) , \"descr\" : '<f4' }",
        ] {
            assert_eq!(Dictionary::parse(text).unwrap(), floats(&[2, 3]), "{text}");
        }
    }

    #[test]
    fn anything_else_is_refused() {
        let good = floats(&[2, 3]).to_string();
        for (part, replacement, cause) in [
            ("'shape': (2, 3), ", "", "a key is missing"),
            ("'shape'", "'descr'", "`descr` is unknown or repeated"),
            ("'shape'", "'size'", "`size` is unknown or repeated"),
            ("'shape'", "shape", "expected a key"),
            ("True", "1", "expected a boolean"),
            ("2, 3", "2 3", "expected `)`"),
            ("2, 3", ",", "expected the length of an axis"),
            ("}", "} 1", "expected the end"),
        ] {
            let error = Dictionary::parse(&good.replace(part, replacement)).unwrap_err();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }

    #[test]
    fn a_shape_is_written_as_a_python_tuple() {
        for (shape, tuple) in [(&[][..], "()"), (&[5], "(5,)"), (&[2, 0], "(2, 0)")] {
            let text = floats(shape).to_string();
            assert!(text.ends_with(&format!("'shape': {tuple}, }}")), "{text}");
            assert_eq!(Dictionary::parse(&text).unwrap(), floats(shape));
        }
    }
}
