//! `.safetensors`: the length of a JSON header, the header, then every array's elements.
//!
//! The safetensors crate parses and checks the header. Its own reader wants the whole file in
//! memory and its writer each whole array, so the elements are streamed here.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};

use nd4rs_array::{Array, DType, View};
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorInfo};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use crate::Result;
use crate::elements::{self, ByteOrder};
use crate::error::require;
use crate::format::{Index, Source, by_unique_name};

const LENGTH_SIZE: u64 = size_of::<u64>() as u64;
/// The format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;
/// The one key of the header that is not an array's name.
const RESERVED_NAME: &str = "__metadata__";

const TYPES: [(DType, Dtype); 13] = [
    (DType::Bool, Dtype::BOOL),
    (DType::I8, Dtype::I8),
    (DType::I16, Dtype::I16),
    (DType::I32, Dtype::I32),
    (DType::I64, Dtype::I64),
    (DType::U8, Dtype::U8),
    (DType::U16, Dtype::U16),
    (DType::U32, Dtype::U32),
    (DType::U64, Dtype::U64),
    (DType::F16, Dtype::F16),
    (DType::BF16, Dtype::BF16),
    (DType::F32, Dtype::F32),
    (DType::F64, Dtype::F64),
];

struct Tensors {
    file: BufReader<File>,
    data_start: u64,
    tensors: Vec<TensorInfo>,
}

/// Reads the header, and checks that its arrays fill the rest of the file.
pub(crate) fn open(mut file: BufReader<File>, size: u64) -> Result<(Index, Box<dyn Source>)> {
    let header = read_header(&mut file, size)?;
    let metadata = parse_header(&header).map_err(|cause| format!("bad header: {cause}"))?;

    let data_start = LENGTH_SIZE + header.len() as u64;
    let (needed, present) = (metadata.data_len() as u64, size - data_start);
    require!(
        needed <= present,
        "it is cut short: its arrays take {needed} bytes, but have {present}"
    );
    require!(needed == present, "{} bytes follow its last array", present - needed);

    let (names, tensors): (Vec<_>, _) =
        metadata.tensors().into_iter().map(|(name, tensor)| (name, tensor.clone())).unzip();
    Ok((names.into_iter().zip(0..).collect(), Box::new(Tensors { file, data_start, tensors })))
}

impl Source for Tensors {
    fn read(&mut self, position: usize) -> Result<Array> {
        let TensorInfo { dtype: stored, shape, data_offsets: (start, _) } = &self.tensors[position];
        let Some(&(dtype, _)) = TYPES.iter().find(|(_, known)| known == stored) else {
            let kind = if *stored == Dtype::C64 { "complex numbers" } else { "such elements" };
            return Err(format!("{kind} are not supported (the type is {stored})").into());
        };
        self.file.seek(SeekFrom::Start(self.data_start + *start as u64))?;
        elements::read(&mut self.file, dtype, shape, ByteOrder::Little)
    }
}

fn read_header(file: &mut impl Read, size: u64) -> Result<Vec<u8>> {
    require!(size >= LENGTH_SIZE, "it is cut short in its header");
    let mut length = [0; LENGTH_SIZE as usize];
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    require!(length <= LONGEST_HEADER, "it is not safetensors: its header claims {length} bytes");
    require!(length <= size - LENGTH_SIZE, "it is cut short in its header");
    let mut header = vec![0; length as usize];
    file.read_exact(&mut header)?;
    Ok(header)
}

fn parse_header(header: &[u8]) -> Result<Metadata> {
    let keys = serde_json::Deserializer::from_slice(header).deserialize_map(Keys)?;
    by_unique_name(keys)?;
    Ok(serde_json::from_slice(header)?)
}

/// Lists a header's keys with their repeats, of which [`Metadata`] keeps only the last.
struct Keys;

impl<'de> Visitor<'de> for Keys {
    type Value = Vec<(String, IgnoredAny)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| map.next_entry().transpose()).collect()
    }
}

pub(crate) fn write(writer: &mut dyn Write, arrays: &BTreeMap<String, View<'_>>) -> Result<()> {
    require!(!arrays.contains_key(RESERVED_NAME), "the name `{RESERVED_NAME}` is reserved");
    // The widest types first, after a padded header: readers that map the file need aligned arrays.
    let mut arrays: Vec<_> = arrays.iter().collect();
    arrays.sort_by_key(|(_, array)| Reverse(array.dtype().size()));
    let mut header = serde_json::to_vec(&describe(&arrays)?)?;
    header.resize(header.len().next_multiple_of(size_of::<f64>()), b' ');
    let length = header.len() as u64;
    require!(length <= LONGEST_HEADER, "the header would pass {LONGEST_HEADER} bytes");

    writer.write_all(&length.to_le_bytes())?;
    writer.write_all(&header)?;
    arrays.iter().try_for_each(|(_, array)| elements::write(writer, array))
}

/// The header of `arrays` laid end to end.
fn describe(arrays: &[(&String, &View<'_>)]) -> Result<Metadata> {
    let mut tensors = Vec::new();
    let mut start = 0_usize;
    for &(name, array) in arrays {
        let Some(&(_, dtype)) = TYPES.iter().find(|(known, _)| *known == array.dtype()) else {
            return Err(format!("safetensors has no {}", array.dtype()).into());
        };
        let end = start.checked_add(array.spec().byte_size()?).ok_or("the arrays are too large")?;
        let shape = array.shape().to_vec();
        tensors.push((name.clone(), TensorInfo { dtype, shape, data_offsets: (start, end) }));
        start = end;
    }
    Ok(Metadata::new(None, tensors)?)
}
