//! Many small products with one `b`, each of which waits for the last.

use std::marker::PhantomData;
use std::ops::Range;

use nd4rs_array::{DType, View, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};

use super::kernels::{self, KernelArgs, LayoutOfB, MAX_ACC_BYTES, Microkernel};
use super::packed_weights::{PackedWeights, Unpacked};
use super::plan::MAX_PANEL_ROWS;
use super::problem::MIN_WORK_PER_THREAD;
use crate::parallel::for_each_task;
use crate::strided::{Block, Extent, StridedArray};
use crate::{LocalMatrix, Result, work_type};

/// `c += a·b` for any number of `a` and `c`. It chooses the kernel and packs `b` once.
#[derive(Debug)]
pub struct RepeatedMatmul<'a> {
    kernel: &'static dyn Microkernel,
    b: Block,
    extent: Extent,
    storage: Storage,
    /// The columns of a panel.
    nr: usize,
    /// The panels that are multiplied together, and the part of `k`.
    block: Extent,
    _panels: Option<Scratch>,
    borrow: PhantomData<&'a [u8]>,
}

/// How the values of `b` lie.
#[derive(Clone, Copy, Debug)]
enum Storage {
    /// Each over the whole of `k`.
    Panels,
    RowMajor,
    ColumnMajor,
}

impl<'a> RepeatedMatmul<'a> {
    /// Prepares products in the [`work_type`] of `dtype` with some `columns` of the matrix `w`, which
    /// may be a view of [`PackedWeights`]. No `a` will have more than `rows` rows.
    pub fn new(
        launch: &LaunchContext,
        dtype: DType,
        w: &'a View,
        columns: Range<usize>,
        rows: usize,
    ) -> Result<Self> {
        require_shape!(w.rank() == 2, "w must be a matrix, but is {}", w.spec());
        let (dtype, part) = (work_type([dtype]), w.slice(1, columns.clone())?);
        let kernel = kernels::select(launch, dtype, [dtype; 2]);
        let (format, k) = (kernel.format(), w.shape()[0]);
        let extent = Extent { rows: k, columns: columns.len() };
        // SAFETY: each view is borrowed for as long as its block is used, and is only read.
        let block_of = |view: &View| unsafe { StridedArray::new(view.raw(), false) }.as_matrix();
        let prepacked = w
            .hint::<PackedWeights>()
            .filter(|_| columns.start.is_multiple_of(format.nr))
            .and_then(|packed| {
                packed.panels(block_of(w), Extent { rows: k, columns: w.shape()[1] }, format)
            });

        // One row of `a` would use each packed value once, so packing would gain nothing.
        let stays =
            rows == 1 && w.dtype() == dtype && !w.is_packed_only() && columns.len() > format.nr;
        let (plain, mut panels) = (block_of(&part), None);
        let (b, storage) = match prepacked {
            Some(first) => (first.from(0, columns.start * k), Storage::Panels),
            None if stays && plain.column_stride == 1 => (plain, Storage::RowMajor),
            None if stays && plain.row_stride == 1 => (plain, Storage::ColumnMajor),
            None => {
                let unpacked =
                    w.is_packed_only().then(|| Unpacked::new(launch, "w", w)).transpose()?;
                let source = match &unpacked {
                    Some(values) => block_of(&values.view(w.shape())?.slice(1, columns)?),
                    None => plain,
                };
                let shape = [extent.columns.div_ceil(format.nr), k, format.nr];
                let scratch = panels.insert(launch.scratch(dtype, shape)?).view_mut();
                // SAFETY: the result owns the scratch memory, and writes it only here.
                let target = unsafe { StridedArray::new(scratch.raw(), true) }.as_rows(format.nr);
                if !part.is_empty() {
                    format.pack(launch, source, extent, target);
                }
                (target, Storage::Panels)
            }
        };
        let (kc, nc_bytes) = match storage {
            Storage::Panels => {
                (MAX_PANEL_ROWS, launch.l2_cache_bytes() / 2 / k.clamp(1, MAX_PANEL_ROWS))
            }
            _ => (k.max(1), MAX_ACC_BYTES),
        };
        let block = Extent { rows: kc, columns: (nc_bytes / dtype.size() / format.nr).max(4) };
        let (nr, borrow) = (format.nr, PhantomData);
        Ok(RepeatedMatmul { kernel, b, extent, storage, nr, block, _panels: panels, borrow })
    }

    /// Adds `a·b` to `c`, on up to `threads` threads.
    pub fn add_to(&self, launch: &LaunchContext, a: LocalMatrix, c: LocalMatrix, threads: usize) {
        let (Extent { rows: k, columns: n }, rows) = (self.extent, c.extent.rows);
        assert!(a.extent == Extent { rows, columns: k } && c.extent.columns == n);
        // One row is bound by reading `b`, and takes as long as two.
        let workers = match (rows.max(2) * n).saturating_mul(k) / MIN_WORK_PER_THREAD {
            wanted @ 2.. if a.lies_apart_from(c) => wanted.min(threads).max(1),
            _ => 1,
        };
        let panels = n.div_ceil(self.nr);
        // The gemv kernel needs more than one panel.
        let blocks =
            panels.div_ceil(self.block.columns).next_multiple_of(workers).min((panels / 2).max(1));
        let (a, c) = (a.block, c.block);
        if blocks == 1 {
            return self.add_block(a, c, 0, Extent { rows, columns: n });
        }
        for_each_task(launch, workers, blocks, &|_, block| {
            let [start, end] =
                [block, block + 1].map(|block| n.min(block * panels / blocks * self.nr));
            self.add_block(a, c.from(0, start), start, Extent { rows, columns: end - start });
        });
    }

    /// Adds to a block of `c` that starts at `column`.
    fn add_block(&self, a: Block, c: Block, column: usize, extent: Extent) {
        let (k, kc) = (self.extent.rows, self.block.rows);
        let (b, layout_of_b) = match self.storage {
            Storage::Panels => {
                (self.b.from(0, column * k), LayoutOfB::Panels { stride: k * self.nr })
            }
            Storage::ColumnMajor => (self.b.from(0, column), LayoutOfB::ColumnMajor),
            Storage::RowMajor => {
                let pack_to = Block::zeros(c.dtype());
                (self.b.from(0, column), LayoutOfB::RowMajor { pack_to, keeps_panels: false })
            }
        };
        for start in (0..k).step_by(kc) {
            self.kernel.run(&KernelArgs {
                a: a.from(0, start),
                b: b.from(start, 0),
                layout_of_b,
                c_in: Some(c),
                c,
                lower_bound: f64::NEG_INFINITY,
                extent,
                k: kc.min(k - start),
            });
        }
    }
}
