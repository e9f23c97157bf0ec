use cudarc::driver::{CudaFunction, result};

use super::{Stream, failed};
use crate::{CudaError, Result};

/// The threads in a block.
pub(crate) const BLOCK: u32 = 256;
/// The longest grid. That is 2³⁹ threads, and more than any card has bytes.
const MOST_BLOCKS: u32 = i32::MAX as u32;

/// A kernel, its grid and its one argument.
pub(crate) struct Launch {
    function: CudaFunction,
    blocks: u32,
    /// At the highest rank it takes a third of the 4 KiB that an argument may.
    argument: Vec<u64>,
}

impl Launch {
    /// There must be a thread: the driver refuses an empty grid.
    pub(crate) fn new(
        function: CudaFunction,
        threads: usize,
        argument: Vec<u64>,
    ) -> Result<Launch> {
        match u32::try_from(threads.div_ceil(BLOCK as usize)) {
            Ok(blocks @ 1..=MOST_BLOCKS) => Ok(Launch { function, blocks, argument }),
            _ => Err(CudaError::Failed {
                action: "launch a kernel",
                reason: format!("no grid has {threads} threads"),
            }),
        }
    }

    pub(crate) fn queue(&mut self, stream: &Stream) -> Result {
        let (grid, block) = ((self.blocks, 1, 1), (BLOCK, 1, 1));
        let arguments = &mut [self.argument.as_mut_ptr().cast()];
        // SAFETY: the kernel's source asserts the size of its argument, which the driver copies now.
        let launch = |queue| unsafe {
            result::launch_kernel(self.function.cu_function(), grid, block, 0, queue, arguments)
        };
        stream.bind().and_then(launch).map_err(failed("launch a kernel"))
    }
}
