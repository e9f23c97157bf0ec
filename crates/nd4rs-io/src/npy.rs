//! NumPy's `.npy`: a header that is a Python dictionary, then the elements.

use std::io::{Read, Write};

use nd4rs_array::{Array, DType, SpecRef, View};
use ndarray_npy::npy::header::{Header, Layout};

use crate::Result;
use crate::elements::{self, ByteOrder};
use crate::error::require;

const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's code for each type: its kind, then its size in bytes.
const CODES: [(DType, &str); 12] = [
    (DType::Bool, "b1"),
    (DType::I8, "i1"),
    (DType::I16, "i2"),
    (DType::I32, "i4"),
    (DType::I64, "i8"),
    (DType::U8, "u1"),
    (DType::U16, "u2"),
    (DType::U32, "u4"),
    (DType::U64, "u8"),
    (DType::F16, "f2"),
    (DType::F32, "f4"),
    (DType::F64, "f8"),
];

/// Reads the array that fills the next `size` bytes.
pub(crate) fn read(reader: &mut dyn Read, size: u64) -> Result<Array> {
    let mut reader = reader.take(size);
    let Header { type_descriptor, layout, mut shape } = read_header(&mut reader)?;
    let descriptor = type_descriptor.as_string().ok_or("the header's `descr` is not a type")?;
    let (dtype, order) = parse_descriptor(descriptor)?;

    let spec = SpecRef::new(dtype, &shape);
    let (needed, present) = (spec.byte_size()? as u64, reader.limit());
    require!(needed <= present, "it is cut short: {spec} takes {needed} bytes, but has {present}");
    require!(
        needed == present,
        "{} bytes follow its {spec}: it is damaged, or holds several arrays",
        present - needed
    );

    if layout.is_fortran() {
        shape.reverse();
        elements::by_rows(elements::read(&mut reader, dtype, &shape, order)?.into_transposed())
    } else {
        elements::read(&mut reader, dtype, &shape, order)
    }
}

pub(crate) fn write(writer: &mut dyn Write, array: &View<'_>) -> Result<()> {
    let dtype = array.dtype();
    let Some((_, code)) = CODES.iter().find(|(known, _)| *known == dtype) else {
        return Err(format!("NumPy has no {dtype}; save it as .safetensors").into());
    };
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let header = Header {
        type_descriptor: format!("'{order}{code}'").parse()?,
        layout: Layout::Standard,
        shape: array.shape().to_vec(),
    };
    writer.write_all(&header.to_bytes()?)?;
    elements::write(writer, array)
}

/// Vets the header before ndarray-npy sees it, which would allocate any length that it claims.
fn read_header(reader: &mut dyn Read) -> Result<Header> {
    /// Only padding, or the fields of a structured type, take more than a kilobyte.
    const LONGEST: u64 = 1 << 20;

    let magic = read_up_to(reader, MAGIC.len() as u64)?;
    require!(!magic.starts_with(b"PK"), "it is a zip archive, such as .npz, and not an npy file");
    require!(MAGIC.starts_with(&magic), "it is not an npy file");
    let version = read_header_part(reader, 2)?;
    let length_field = match version[..] {
        [1, 0] => read_header_part(reader, 2)?,
        [2 | 3, 0] => read_header_part(reader, 4)?,
        _ => return Err(format!("npy version {}.{} is unknown", version[0], version[1]).into()),
    };
    let length = length_field.iter().rfold(0, |length, &byte| length << 8 | u64::from(byte));
    require!(length <= LONGEST, "the header claims {length} bytes, above the limit of {LONGEST}");
    let mut dictionary = read_header_part(reader, length)?;
    check_plain(&dictionary)?;
    blank_long_suffixes(&mut dictionary);

    let header = [magic, version, length_field, dictionary].concat();
    // The parser's own message is several lines about its grammar.
    Header::from_reader(&mut header.as_slice()).map_err(|_| {
        "the header is not a dictionary of `descr`, `fortran_order` and `shape`".into()
    })
}

fn read_up_to(reader: &mut dyn Read, length: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn read_header_part(reader: &mut dyn Read, length: u64) -> Result<Vec<u8>> {
    let bytes = read_up_to(reader, length)?;
    require!(bytes.len() as u64 == length, "it is cut short in its header");
    Ok(bytes)
}

/// Refuses what no plain array's header has. The parser takes exponential time over nesting.
fn check_plain(dictionary: &[u8]) -> Result<()> {
    const MOST_BRACKETS: usize = 4;
    const LONGEST_UNPADDED: usize = 4096;

    let has_fields = dictionary.windows(2).any(|pair| pair == b"[(");
    require!(!has_fields, "structured arrays are not supported; save each field on its own");
    let brackets = dictionary.iter().filter(|byte| b"([{".contains(byte)).count();
    require!(brackets <= MOST_BRACKETS, "the header is nested too deeply");
    require!(dictionary.trim_ascii_end().len() <= LONGEST_UNPADDED, "the header is too long");
    Ok(())
}

/// Python 2 wrote shapes such as `(3L, 4L)`, and data sets of that age are still about.
fn blank_long_suffixes(dictionary: &mut [u8]) {
    for at in 1..dictionary.len() {
        if dictionary[at] == b'L' && dictionary[at - 1].is_ascii_digit() {
            dictionary[at] = b' ';
        }
    }
}

/// Reads a descriptor such as `<f4`.
fn parse_descriptor(descriptor: &str) -> Result<(DType, ByteOrder)> {
    let order = match descriptor.chars().next() {
        Some('<') => ByteOrder::Little,
        Some('>') => ByteOrder::Big,
        _ => ByteOrder::NATIVE,
    };
    let code = descriptor.strip_prefix(['<', '>', '|', '=']).unwrap_or(descriptor);
    if let Some(&(dtype, _)) = CODES.iter().find(|(_, known)| *known == code) {
        return Ok((dtype, order));
    }
    let kind = match code.chars().next() {
        Some('c') => "complex numbers",
        Some('O') => "pickled Python objects",
        Some('S' | 'U') => "strings",
        Some('M' | 'm') => "dates and times",
        Some('f') => "floats of this size",
        Some('V') => "untyped bytes, which is how NumPy saves bf16,",
        _ => "elements of this type",
    };
    Err(format!("{kind} are not supported (the type is {descriptor:?})").into())
}
