//! Matrix multiplication, with a bias and a lower bound applied as the result is stored.
//!
//! The product is cut into parts, one for each task. A task takes the sum a block of steps at a
//! time. It packs its columns of `b` into panels that stay in the L2 cache, and runs a few rows of
//! `a`, which stay in L1, across all of them. Where `a` has only a few rows, `b` is read as it lies.
//! The order of each sum does not depend on how the product is cut.

mod dots;
mod packed;
mod panels;
mod part;
mod plan;
mod single_row;
mod tile;

use std::marker::PhantomData;

use nd4rs_array::{ArrayError, TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};

pub use packed::PackedWeights;

use crate::Result;
use crate::parallel::for_each_task;
use crate::strided::Block;
use part::Buffers;
use plan::Plan;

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
    plan: Plan,
}

impl<'a> Matmul<'a> {
    /// Prepares `c = a·b`. `b` may be a view of [`PackedWeights`].
    pub fn new(
        launch: &'a LaunchContext,
        a: &'a View,
        b: &'a View,
        c: &'a mut ViewMut,
    ) -> Result<Self> {
        let (&[rows, depth], &[b_rows, columns]) = (a.shape(), b.shape()) else {
            let (a, b) = (a.spec(), b.spec());
            return Err(ArrayError::Shape(format!(
                "a and b must be matrices, but are {a} and {b}"
            )));
        };
        require_shape!(depth == b_rows, "a has {depth} columns but b has {b_rows} rows");
        c.spec().require_shape("c", &[rows, columns])?;
        c.spec().require_type("c", TypeSet::FLOATS)?;

        let plan = Plan::new(launch, a, b, c);
        let [a, b, c] = [a.raw(), b.raw(), c.raw()].map(Block::of_matrix);
        let product = Product { launch, a, b, c, bias: None, floor: f64::NEG_INFINITY, plan };
        let scratch = launch.scratch(plan.format.sums, [plan.workers, Buffers::len(&plan)])?;
        Ok(Matmul { product, scratch, borrow: PhantomData })
    }

    /// Adds `bias`, shaped `[n]` or `[1, n]`, to each row. It is cast to the type of the sums.
    pub fn bias(mut self, bias: &'a View) -> Result<Self> {
        bias.spec().require_broadcasts_to("the bias", &[1, self.product.plan.size.columns])?;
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
        let Plan { size, part, workers, .. } = product.plan;
        let scratch = Block::of_matrix(self.scratch.view_mut().raw());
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
