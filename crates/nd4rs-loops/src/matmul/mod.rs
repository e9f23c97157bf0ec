//! Matrix multiplication, with a bias and a lower bound applied as the result is stored.
//!
//! The product is cut into parts, one for each task. For each [`DEPTH`] steps of the sum, a task
//! packs its columns of `b` into panels that stay in the L2 cache, and runs a few rows of `a` at a
//! time, which stay in L1, across all of them. Every result is summed in the same order, however
//! the product is cut.

mod part;
mod tile;

use std::marker::PhantomData;

use nd4rs_array::{DType, TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};

use crate::Result;
use crate::kernel::work_type;
use crate::parallel::{for_each_task, workers_for};
use crate::simd::{Level, vectorize};
use crate::strided::{Block, Extent};
use part::Buffers;

/// The steps of the sum that are taken in registers before they are added to the result.
const DEPTH: usize = 256;
/// The packed columns of one task: a part of any L2 cache.
const PACKED_BYTES: usize = 256 << 10;
/// Bounds the buffer of a task whose output cannot take partial sums.
const MOST_ROWS: usize = 1024;
/// Below this many multiplications a thread, waking one costs more than it saves.
const PRODUCTS_PER_THREAD: usize = 1 << 18;

/// `c = max(a·b + bias, floor)`, checked and with its scratch memory reserved, so that
/// [`run`](Self::run) cannot fail.
///
/// The operands are matrices with any strides and types, and `c` is a float.
///
/// ```
/// use nd4rs_array::{Array, DType};
/// use nd4rs_execution::LaunchContext;
/// use nd4rs_loops::Matmul;
///
/// let a = Array::from_vec(vec![1.0_f32, -2.0], [2, 1])?;
/// let mut c = Array::zeros(DType::F32, [2, 2])?;
/// let (launch, a) = (LaunchContext::global(), a.view());
/// Matmul::new(launch, &a, &a.transpose(), &mut c.view_mut())?.floor(0.0).run();
/// assert_eq!(c.as_slice::<f32>()?, [1.0, 0.0, 0.0, 4.0]);
/// # Ok::<(), nd4rs_array::ArrayError>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is computed until `run`"]
pub struct Matmul<'a> {
    product: Product<'a>,
    /// One row for each worker.
    scratch: Scratch,
    borrow: PhantomData<&'a mut [u8]>,
}

/// What the tasks share.
#[derive(Debug)]
struct Product<'a> {
    launch: &'a LaunchContext,
    a: Block,
    b: Block,
    c: Block,
    bias: Option<Block>,
    floor: f64,
    /// The type of the sums.
    dtype: DType,
    size: Extent,
    depth: usize,
    /// The size of the result that fits the registers.
    tile: Extent,
    /// The size of one task's result.
    part: Extent,
}

impl<'a> Matmul<'a> {
    /// Prepares `c = a·b`.
    pub fn new(
        launch: &'a LaunchContext,
        a: &'a View,
        b: &'a View,
        c: &'a mut ViewMut,
    ) -> Result<Self> {
        let (&[rows, depth], &[b_rows, columns]) = (a.shape(), b.shape()) else {
            let (a, b) = (a.spec(), b.spec());
            return Err(nd4rs_array::ArrayError::Shape(format!(
                "a and b must be matrices, but are {a} and {b}"
            )));
        };
        require_shape!(depth == b_rows, "a has {depth} columns but b has {b_rows} rows");
        c.spec().require_shape("c", &[rows, columns])?;
        c.spec().require_type("c", TypeSet::FLOATS)?;

        let dtype = work_type(&[a.raw(), b.raw(), c.raw()]);
        let (tile_rows, tile_vectors) = vectorize!(launch, L => L::PRODUCT_TILE);
        let tile = Extent { rows: tile_rows, columns: tile_vectors * 64 / dtype.size() };
        let size = Extent { rows, columns };
        let workers = workers_for(launch, size.len().saturating_mul(depth), PRODUCTS_PER_THREAD);
        let [a, b, c] = [a.raw(), b.raw(), c.raw()].map(Block::of_matrix);
        let part = cut(size, tile, dtype, workers);
        let floor = f64::NEG_INFINITY;
        let product =
            Product { launch, a, b, c, bias: None, floor, dtype, size, depth, tile, part };
        let scratch = launch.scratch(dtype, [workers, Buffers::len(&product)])?;
        Ok(Matmul { product, scratch, borrow: PhantomData })
    }

    /// Adds `bias`, shaped `[n]` or `[1, n]`, to each row. It is cast to the type of the sums.
    pub fn bias(mut self, bias: &'a View) -> Result<Self> {
        bias.spec().require_broadcasts_to("the bias", &[1, self.product.size.columns])?;
        self.product.bias = Some(Block::of_matrix(bias.raw()));
        Ok(self)
    }

    /// Raises each result to at least `floor`. With 0, that is a ReLU. NaN stays NaN.
    pub fn floor(mut self, floor: f64) -> Self {
        self.product.floor = floor;
        self
    }

    /// Computes `c`.
    pub fn run(mut self) {
        let product = &self.product;
        let Product { size, part, .. } = *product;
        let scratch = self.scratch.view_mut();
        let (workers, scratch) = (scratch.shape()[0], Block::of_matrix(scratch.raw()));
        let down = size.rows.div_ceil(part.rows);
        let tasks = down * size.columns.div_ceil(part.columns);
        for_each_task(product.launch, workers, tasks, &|worker, task| {
            let (row, column) = (task % down * part.rows, task / down * part.columns);
            // SAFETY: the operands are borrowed, no other task has this part of `c`, and no other
            // worker has this row of the scratch memory.
            unsafe { product.compute_part(row, column, scratch.from(worker, 0).first) };
        });
    }
}

/// The size of a task's result: whole tiles, in a number of parts that `workers` divides.
///
/// Columns are cut before rows, because tasks with the same columns each pack them.
fn cut(size: Extent, tile: Extent, dtype: DType, workers: usize) -> Extent {
    let panels = size.columns.div_ceil(tile.columns).max(1);
    let most_panels = PACKED_BYTES / (DEPTH * tile.columns * dtype.size());
    let across = panels.div_ceil(most_panels).next_multiple_of(workers).min(panels);
    let down = size.rows.div_ceil(MOST_ROWS).max(workers.div_ceil(across));
    Extent {
        rows: size.rows.div_ceil(down).max(1).next_multiple_of(tile.rows),
        columns: panels.div_ceil(across) * tile.columns,
    }
}
