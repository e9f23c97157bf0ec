//! NumPy's `.npy`: a header that is a Python dictionary, then the elements.

use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};
use std::path::Path;

use nd4rs_array::{Array, DType, Spec, View};

use crate::Result;
use crate::elements::{self, ByteOrder};
use crate::error::require;
use crate::format::default_name;
use crate::npy_dictionary::Dictionary;
use crate::source::{Contents, Source};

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

struct Npy {
    file: BufReader<File>,
    size: u64,
}

pub(crate) fn open(path: &Path, file: BufReader<File>, size: u64) -> Contents {
    Contents::new([(default_name(path), 0)], Npy { file, size })
}

impl Source for Npy {
    fn spec(&mut self, _position: usize) -> Result<Spec> {
        self.file.rewind()?;
        Ok(Header::read(&mut self.file, self.size)?.spec)
    }

    fn read(&mut self, _position: usize) -> Result<Array> {
        self.file.rewind()?;
        Header::read(&mut self.file, self.size)?.read_array(&mut self.file)
    }
}

pub(crate) struct Header {
    pub(crate) spec: Spec,
    order: ByteOrder,
    fortran_order: bool,
}

impl Header {
    /// Reads a header, and checks that it and its array fill the next `size` bytes.
    pub(crate) fn read(reader: &mut dyn Read, size: u64) -> Result<Header> {
        let mut reader = reader.take(size);
        let Dictionary { descr, fortran_order, shape } = read_dictionary(&mut reader)?;
        let (dtype, order) = parse_descriptor(&descr)?;

        let spec = Spec::new(dtype, shape);
        let (needed, present) = (spec.byte_size()? as u64, reader.limit());
        require!(
            needed <= present,
            "it is cut short: {spec} takes {needed} bytes, but has {present}"
        );
        require!(
            needed == present,
            "{} bytes follow its {spec}: it is damaged, or holds several arrays",
            present - needed
        );
        Ok(Header { spec, order, fortran_order })
    }

    /// Reads the elements that follow the header.
    pub(crate) fn read_array(self, reader: &mut dyn Read) -> Result<Array> {
        let Header { spec, order, fortran_order } = self;
        let mut read = |shape: &[usize]| elements::read(reader, spec.dtype(), shape, order);
        if fortran_order {
            let reversed: Vec<_> = spec.shape().iter().rev().copied().collect();
            elements::into_row_major(read(&reversed)?.into_transposed())
        } else {
            read(spec.shape())
        }
    }
}

pub(crate) fn write(writer: &mut dyn Write, array: &View<'_>) -> Result<()> {
    let dtype = array.dtype();
    let Some((_, code)) = CODES.iter().find(|(known, _)| *known == dtype) else {
        return Err(format!("NumPy has no {dtype}; save it as .safetensors").into());
    };
    let order = if dtype.size() == 1 { '|' } else { '<' };
    let (descr, shape) = (format!("{order}{code}"), array.shape().to_vec());
    write_dictionary(writer, &Dictionary { descr, fortran_order: false, shape })?;
    elements::write(writer, array)
}

/// Writes version 1, which has room for any shape within the rank limit.
fn write_dictionary(writer: &mut dyn Write, dictionary: &Dictionary) -> Result<()> {
    /// The elements start at a multiple of this, so that they can be mapped into memory.
    const ALIGNMENT: usize = 64;
    const VERSION: [u8; 2] = [1, 0];
    const PREAMBLE: usize = MAGIC.len() + VERSION.len() + size_of::<u16>();

    let text = dictionary.to_string();
    let length = (PREAMBLE + text.len() + 1).next_multiple_of(ALIGNMENT) - PREAMBLE;
    writer.write_all(&[MAGIC, &VERSION, &u16::try_from(length)?.to_le_bytes()].concat())?;
    Ok(writeln!(writer, "{text:padded$}", padded = length - 1)?)
}

fn read_dictionary(reader: &mut dyn Read) -> Result<Dictionary> {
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
    Dictionary::parse(&String::from_utf8_lossy(&read_header_part(reader, length)?))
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
