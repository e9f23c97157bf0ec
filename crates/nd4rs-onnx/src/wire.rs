//! Protobuf's fields one by one, for a message that is too large to decode whole.

use std::io::{BufRead, Seek};

use nd4rs_graph::Result;
use prost::encoding::{WireType, encode_key, encode_varint};

use crate::source::unreadable;
use crate::{invalid, require};

/// Reads fields from a stream, and knows where in it they lie.
pub(crate) struct Fields<R> {
    stream: R,
    pub(crate) position: u64,
}

/// A field whose payload is still to be read.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    pub(crate) tag: u32,
    pub(crate) wire_type: WireType,
    /// The value of a varint, and otherwise the length of the payload.
    pub(crate) number: u64,
}

impl<R: BufRead + Seek> Fields<R> {
    pub(crate) fn new(stream: R) -> Self {
        Fields { stream, position: 0 }
    }

    /// The next field of a message that stops at `end`.
    pub(crate) fn next(&mut self, end: u64) -> Result<Option<Field>> {
        if self.position == end {
            return Ok(None);
        }
        let (start, key) = (self.position, self.varint()?);
        let damaged = || invalid(format!("it is damaged at byte {start}, or is no ONNX model"));
        let (wire_type, number) = match key & 7 {
            0 => (WireType::Varint, self.varint()?),
            1 => (WireType::SixtyFourBit, 8),
            2 => (WireType::LengthDelimited, self.varint()?),
            5 => (WireType::ThirtyTwoBit, 4),
            _ => return Err(damaged()),
        };
        let tag = u32::try_from(key >> 3)
            .ok()
            .filter(|tag| (1..1 << 29).contains(tag))
            .ok_or_else(damaged)?;
        let field = Field { tag, wire_type, number };
        let fits = self.position.checked_add(field.len()).is_some_and(|stop| stop <= end);
        require!(
            fits,
            "it is truncated, or is no ONNX model: the field at byte {start} runs past its end"
        );
        Ok(Some(field))
    }

    /// Appends `field` to `out` as it is.
    pub(crate) fn copy(&mut self, field: Field, out: &mut Vec<u8>) -> Result {
        encode_key(field.tag, field.wire_type, out);
        if let WireType::Varint | WireType::LengthDelimited = field.wire_type {
            encode_varint(field.number, out);
        }
        self.position += field.len();
        let start = out.len();
        let len = isize::try_from(field.len())
            .map_err(|_| invalid("a field is larger than the memory"))?;
        out.resize(start + len as usize, 0);
        self.stream.read_exact(&mut out[start..]).map_err(unreadable)
    }

    pub(crate) fn skip(&mut self, field: Field) -> Result {
        self.position += field.len();
        self.stream.seek_relative(field.len() as i64).map_err(unreadable)
    }

    fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let mut byte = [0];
            self.stream.read_exact(&mut byte).map_err(unreadable)?;
            (value, self.position) =
                (value | u64::from(byte[0] & 0x7f) << shift, self.position + 1);
            if byte[0] < 0x80 {
                return Ok(value);
            }
        }
        Err(invalid(format!("it is damaged at byte {}, or is no ONNX model", self.position)))
    }
}

impl Field {
    /// The bytes of its payload.
    pub(crate) fn len(self) -> u64 {
        if self.wire_type == WireType::Varint { 0 } else { self.number }
    }

    pub(crate) fn is_delimited(self) -> bool {
        self.wire_type == WireType::LengthDelimited
    }
}

pub(crate) fn append_message(tag: u32, message: &[u8], out: &mut Vec<u8>) {
    encode_key(tag, WireType::LengthDelimited, out);
    encode_varint(message.len() as u64, out);
    out.extend_from_slice(message);
}
