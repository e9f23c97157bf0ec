//! NumPy's `.npz`: a zip archive with a `NAME.npy` for each array.

use std::fs::File;
use std::io::{BufReader, Read, Seek, Write};

use indexmap::IndexMap;
use nd4rs_array::{Array, Spec, View};
use zip::result::ZipError;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::entries::by_unique_name;
use crate::error::{Cause, in_array, require};
use crate::fused_writer::FusedWriter;
use crate::source::{Contents, Source};
use crate::{Result, npy};

const SUFFIX: &str = ".npy";

/// Reads the archive's directory. Members that are not `.npy` files are not arrays, and left out.
pub(crate) fn open(file: BufReader<File>, size: u64) -> Result<Contents> {
    let archive = ZipArchive::new(file).map_err(explain)?;
    require!(!archive.has_duplicate_names(), "two of its members have the same name");
    let directory = archive.metadata();
    let mut arrays = Vec::new();
    let mut stored = 0_u64;
    for position in 0..directory.len() {
        let member = directory.entry(position)?;
        stored = stored.saturating_add(member.compressed_size());
        if let Some(name) = member.name()?.strip_suffix(SUFFIX) {
            arrays.push((name.to_owned(), position));
        }
    }
    // Taking the sum also stops many members from sharing the same bytes.
    require!(stored <= size, "its members claim {stored} bytes, but the file has {size}");
    Ok(Contents::new(by_unique_name(arrays)?, archive))
}

impl Source for ZipArchive<BufReader<File>> {
    fn spec(&mut self, position: usize) -> Result<Spec> {
        Ok(open_member(self, position)?.0.spec)
    }

    fn read(&mut self, position: usize) -> Result<Array> {
        let (header, mut member) = open_member(self, position)?;
        let array = header.read_array(&mut member)?;
        // The checksum is compared when a read meets the end.
        require!(member.read(&mut [0])? == 0, "it is longer than it claims");
        Ok(array)
    }
}

/// A member's header, and a reader of its elements.
fn open_member(
    archive: &mut ZipArchive<BufReader<File>>,
    position: usize,
) -> Result<(npy::Header, impl Read)> {
    /// Deflate spends at least two bits on a run of 258 bytes.
    const BEST_DEFLATE_RATIO: u64 = 1032;

    let mut member = archive.by_index(position).map_err(explain)?;
    let (size, stored) = (member.size(), member.compressed_size());
    let is_compressed = member.compression() != CompressionMethod::Stored;
    let most = if is_compressed { stored.saturating_mul(BEST_DEFLATE_RATIO) } else { stored };
    require!(size <= most, "it claims {size} bytes, which its {stored} stored ones cannot hold");
    Ok((npy::Header::read(&mut member, size)?, member))
}

/// Writes what `numpy.savez` does: no compression, and zip64 so that a member may pass 4 GiB.
pub(crate) fn write(writer: impl Write + Seek, arrays: &IndexMap<String, View<'_>>) -> Result<()> {
    let options =
        SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(true);
    let mut archive = ZipWriter::new(FusedWriter::new(writer));
    for (name, array) in arrays {
        // Python's zip reader would end the name there.
        require!(!name.contains('\0'), "the name {name:?} has a NUL character");
        archive.start_file(format!("{name}{SUFFIX}"), options).map_err(uncover)?;
        npy::write(&mut archive, array).map_err(|cause| in_array(name, cause))?;
    }
    archive.finish().map_err(uncover)?;
    Ok(())
}

fn explain(error: ZipError) -> Cause {
    match error {
        ZipError::InvalidArchive(detail) => {
            format!("it is cut short, damaged or not a zip archive ({detail})").into()
        }
        other => uncover(other),
    }
}

/// The system's error, where there is one.
fn uncover(error: ZipError) -> Cause {
    match error {
        ZipError::Io(error) => error.into(),
        other => other.into(),
    }
}
