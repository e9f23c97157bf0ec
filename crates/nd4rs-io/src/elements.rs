//! The elements of an array as raw bytes, which is how every binary format stores them.

use std::io::{Read, Write};

use nd4rs_array::{Array, DType, View};

use crate::Result;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ByteOrder {
    Little,
    Big,
}

impl ByteOrder {
    pub(crate) const NATIVE: Self =
        if cfg!(target_endian = "big") { Self::Big } else { Self::Little };

    /// Turns elements in this order into native ones, or back.
    fn convert(self, bytes: &mut [u8], dtype: DType) {
        if self != Self::NATIVE {
            bytes.chunks_exact_mut(dtype.size()).for_each(<[u8]>::reverse);
        }
    }
}

/// Reads straight into a new array. The caller has checked that `reader` can hold so much.
pub(crate) fn read(
    reader: &mut dyn Read,
    dtype: DType,
    shape: &[usize],
    order: ByteOrder,
) -> Result<Array> {
    Array::from_bytes_with(dtype, shape, |bytes| {
        reader.read_exact(bytes)?;
        order.convert(bytes, dtype);
        Ok(())
    })
}

/// Writes little-endian elements, last index fastest, and never copies more than a block of them.
pub(crate) fn write(writer: &mut dyn Write, array: &View<'_>) -> Result<()> {
    const BLOCK: usize = 1 << 16;
    if array.layout().is_contiguous() && ByteOrder::NATIVE == ByteOrder::Little {
        return Ok(writer.write_all(array.as_bytes()?)?);
    }
    match array.shape().iter().enumerate().find(|&(_, &length)| length > 1) {
        Some((axis, &length)) if array.len() > BLOCK => {
            write(writer, &array.slice(axis, 0..length / 2)?)?;
            write(writer, &array.slice(axis, length / 2..length)?)
        }
        _ => {
            let mut bytes = array.to_array()?.view().as_bytes()?.to_vec();
            ByteOrder::Little.convert(&mut bytes, array.dtype());
            Ok(writer.write_all(&bytes)?)
        }
    }
}

/// The same array in row-major order, copied only if it is not yet.
pub(crate) fn into_row_major(array: Array) -> Result<Array> {
    if array.layout().is_contiguous() { Ok(array) } else { Ok(array.view().to_array()?) }
}
