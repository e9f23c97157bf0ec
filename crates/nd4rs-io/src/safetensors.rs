//! `.safetensors`: the length of a JSON header, the header, then every array's elements.
//!
//! The safetensors crate's reader wants the whole file in memory and its writer each whole array,
//! so the elements are streamed here.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};

use indexmap::IndexMap;
use nd4rs_array::{Array, Spec, View};

use crate::Result;
use crate::elements::{self, ByteOrder};
use crate::error::require;
use crate::safetensors_header::{Header, Tensor};
use crate::source::{Contents, Metadata, Source};

const LENGTH_SIZE: u64 = size_of::<u64>() as u64;
/// The format's own limit.
const LONGEST_HEADER: u64 = 100_000_000;

struct Tensors {
    file: BufReader<File>,
    data_start: u64,
    tensors: Vec<Tensor>,
}

/// Reads the header, and checks that its arrays fill the rest of the file.
pub(crate) fn open(mut file: BufReader<File>, size: u64) -> Result<Contents> {
    let json = read_header(&mut file, size)?;
    let bad_header = |cause| format!("bad header: {cause}");
    let header = Header::parse(&json).map_err(bad_header)?;

    let data_start = LENGTH_SIZE + json.len() as u64;
    let (needed, present) = (header.data_size().map_err(bad_header)? as u64, size - data_start);
    require!(
        needed <= present,
        "it is cut short: its arrays take {needed} bytes, but have {present}"
    );
    require!(needed == present, "{} bytes follow its last array", present - needed);

    let (names, tensors): (Vec<_>, _) = header.tensors.into_iter().unzip();
    let contents = Contents::new(names.into_iter().zip(0..), Tensors { file, data_start, tensors });
    Ok(Contents { metadata: header.metadata, ..contents })
}

impl Source for Tensors {
    fn spec(&mut self, position: usize) -> Result<Spec> {
        self.tensors[position].spec()
    }

    fn read(&mut self, position: usize) -> Result<Array> {
        let spec = self.spec(position)?;
        let (start, _) = self.tensors[position].data_offsets;
        self.file.seek(SeekFrom::Start(self.data_start + start as u64))?;
        elements::read(&mut self.file, spec.dtype(), spec.shape(), ByteOrder::Little)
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

pub(crate) fn write(
    writer: &mut dyn Write,
    arrays: &IndexMap<String, View<'_>>,
    metadata: &Metadata,
) -> Result<()> {
    // The widest types first, after a padded header: readers that map the file need aligned arrays.
    let mut stored: Vec<_> = (0..arrays.len()).collect();
    stored.sort_by_key(|&position| Reverse(arrays[position].dtype().size()));
    let mut header = serde_json::to_vec(&Header::describe(arrays, &stored, metadata)?)?;
    header.resize(header.len().next_multiple_of(size_of::<f64>()), b' ');
    let length = header.len() as u64;
    require!(length <= LONGEST_HEADER, "the header would pass {LONGEST_HEADER} bytes");

    writer.write_all(&length.to_le_bytes())?;
    writer.write_all(&header)?;
    stored.iter().try_for_each(|&position| elements::write(writer, &arrays[position]))
}
