//! Takes the place of `npz` on a target that has no files, where zip is left out.

use std::fs::File;
use std::io::{BufReader, Error, ErrorKind, Write};

use indexmap::IndexMap;
use nd4rs_array::View;

use crate::Result;
use crate::source::Contents;

pub(crate) fn open(_: BufReader<File>, _: u64) -> Result<Contents> {
    Err(Error::from(ErrorKind::Unsupported).into())
}

pub(crate) fn write(_: impl Write, _: &IndexMap<String, View<'_>>) -> Result<()> {
    Err(Error::from(ErrorKind::Unsupported).into())
}
