use cudarc::driver::{result, sys};

use super::{Source, Stream, failed};
use crate::{CudaError, Result};

/// The threads in a block.
pub(crate) const BLOCK: u32 = 256;
/// The longest grid. That is 2³⁹ threads, and more than any card has bytes.
const MAX_BLOCKS: u32 = i32::MAX as u32;

/// A compiled kernel, its grid and its one argument.
pub(crate) struct Launch<'a> {
    stream: &'a Stream,
    function: sys::CUfunction,
    blocks: u32,
    /// At the highest rank it takes a third of the 4 KiB that an argument may.
    argument: Vec<u64>,
}

impl<'a> Launch<'a> {
    /// There must be a thread: the driver refuses an empty grid.
    pub(crate) fn new(
        stream: &'a Stream,
        source: &Source,
        threads: usize,
        argument: Vec<u64>,
    ) -> Result<Self> {
        let Ok(blocks @ 1..=MAX_BLOCKS) = u32::try_from(threads.div_ceil(BLOCK as usize)) else {
            let reason = format!("no grid has {threads} threads");
            return Err(CudaError::Failed { action: "launch a kernel", reason });
        };
        Ok(Launch { stream, function: stream.function(source)?, blocks, argument })
    }

    pub(crate) fn queue(mut self) -> Result {
        let (grid, block) = ((self.blocks, 1, 1), (BLOCK, 1, 1));
        let arguments = &mut [self.argument.as_mut_ptr().cast()];
        // SAFETY: the kernel's source asserts the size of its argument, which the driver copies now.
        let launch = |queue| unsafe {
            result::launch_kernel(self.function, grid, block, 0, queue, arguments)
        };
        self.stream.enter(launch).map_err(failed("launch a kernel"))
    }
}
