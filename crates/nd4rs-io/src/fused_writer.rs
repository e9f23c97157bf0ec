//! A writer that fails only once.

use std::io::{ErrorKind, Result, Seek, SeekFrom, Write};

/// Passes on the first error of `inner`, and from then on discards what is written.
///
/// A dropped `ZipWriter` tries to finish its archive, and prints to standard error if it cannot.
pub(crate) struct FusedWriter<W> {
    inner: Option<W>,
    position: u64,
    end: u64,
}

impl<W> FusedWriter<W> {
    /// `inner` is empty.
    pub(crate) fn new(inner: W) -> Self {
        FusedWriter { inner: Some(inner), position: 0, end: 0 }
    }

    /// The result of `step`, or `pretence` after a failure.
    fn attempt<T>(&mut self, step: impl FnOnce(&mut W) -> Result<T>, pretence: T) -> Result<T> {
        let result = self.inner.as_mut().map_or(Ok(pretence), step);
        if result.as_ref().is_err_and(|error| error.kind() != ErrorKind::Interrupted) {
            (self.inner, self.position) = (None, self.end);
        }
        result
    }
}

impl<W: Write> Write for FusedWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        let count = self.attempt(|inner| inner.write(bytes), bytes.len())?;
        self.position += count as u64;
        self.end = self.end.max(self.position);
        Ok(count)
    }

    fn flush(&mut self) -> Result<()> {
        self.attempt(W::flush, ())
    }
}

impl<W: Seek> Seek for FusedWriter<W> {
    fn seek(&mut self, to: SeekFrom) -> Result<u64> {
        let target = match to {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => self.end.saturating_add_signed(offset),
        };
        self.position = self.attempt(|inner| inner.seek(to), target)?;
        Ok(self.position)
    }
}
