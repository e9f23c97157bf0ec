//! Matrix multiplication in batches, with a bias, a lower bound and a scale applied to the result.
//!
//! Each product is cut into parts, one for each task. A task takes the sum a block of steps at a
//! time. It packs its columns of `b` into panels that stay in the L2 cache, and runs a few rows of
//! `a`, which stay in L1, across all of them. Where `a` has only a few rows, `b` is read as it lies.
//! Many tiny products are computed side by side instead, one in each lane of a vector.
//! The order of each sum does not depend on how the product is cut.

mod convolution;
mod dots;
mod geometry;
mod integers;
mod number;
mod packed;
mod panels;
mod part;
mod plan;
mod single_row;
mod tile;
mod tiny;

use std::marker::PhantomData;

use nd4rs_array::{ArrayError, DType, Scalar, TypeSet, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};

pub use convolution::{Connections, Convolution};
pub use packed::PackedWeights;

use crate::parallel::workers_for;
use crate::strided::{Block, StridedArray};
use crate::{Result, work_type};
use geometry::Geometry;
use part::Buffers;
use plan::Plan;

/// Below this many multiplications a thread, waking one costs more than it saves.
const PRODUCTS_PER_THREAD: usize = 1 << 18;

/// `c = scale·max(a·b + bias, floor)`, checked and with its scratch memory reserved, so that
/// [`run`](Self::run) cannot fail.
///
/// The last two axes of each operand are a matrix, and the others a batch. The three batches
/// broadcast to each other. Along an axis in which `c` would be repeated, the products are summed,
/// as the gradient of a broadcast operand needs.
///
/// The operands have any strides and types. An integer `c` needs integer factors, and is exact
/// but for wrapping.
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
    method: Method,
    /// Those of the caller's `c`, which the geometry may have transposed.
    columns: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a small call must not allocate")]
enum Method {
    /// The scratch memory has one row for each worker.
    InParts(Plan, Scratch),
    SideBySide,
}

/// What the tasks share.
#[derive(Debug)]
struct Product<'a> {
    launch: &'a LaunchContext,
    geometry: Geometry,
    /// The type that it is computed in.
    sums: DType,
    workers: usize,
    bias: Option<Block>,
    floor: f64,
    scale: Option<Scalar>,
}

impl<'a> Matmul<'a> {
    /// Prepares `c = a·b`. `b` may be a view of [`PackedWeights`].
    pub fn new(
        launch: &'a LaunchContext,
        a: &'a View,
        b: &'a View,
        c: &'a mut ViewMut,
    ) -> Result<Self> {
        // SAFETY: `Self` borrows the operands, and each part of `c` is one task's.
        let operands = unsafe {
            [
                StridedArray::new(a.raw(), false),
                StridedArray::new(b.raw(), false),
                StridedArray::new(c.raw(), true),
            ]
        };
        let geometry = Geometry::new(operands)?;
        let sums = type_of_sums(a, b, c)?;
        let workers = workers_for(launch, geometry.work(), PRODUCTS_PER_THREAD);
        let method = if geometry.is_tiny {
            Method::SideBySide
        } else {
            let plan = Plan::new(launch, &geometry, sums, b.hint(), workers);
            Method::InParts(plan, launch.scratch(sums, [workers, Buffers::len(&plan)])?)
        };
        let floor = f64::NEG_INFINITY;
        let product = Product { launch, geometry, sums, workers, bias: None, floor, scale: None };
        Ok(Matmul { product, method, columns: c.shape()[c.rank() - 1], borrow: PhantomData })
    }

    /// Adds `bias`, shaped `[n]` or `[1, n]`, to each row. It is cast to the type of the sums.
    #[inline]
    pub fn bias(mut self, bias: &'a View) -> Result<Self> {
        bias.spec().require_broadcasts_to("the bias", &[1, self.columns])?;
        // SAFETY: `self` borrows the bias.
        self.product.bias = Some(unsafe { StridedArray::new(bias.raw(), false) }.as_matrix());
        Ok(self)
    }

    /// Raises each float result to at least `floor`. With 0, that is a ReLU. NaN stays NaN, and
    /// integers stay as they are.
    #[inline]
    pub fn floor(mut self, floor: f64) -> Self {
        if self.product.sums.is_float() {
            self.product.floor = floor;
        }
        self
    }

    /// Multiplies each result by `scale` before it is rounded. Integers need a whole number.
    #[inline]
    pub fn scale(mut self, scale: f64) -> Result<Self> {
        let exact = match Scalar::Float(scale) {
            scale if self.product.sums.is_float() => scale,
            scale => Scalar::Int(scale.fit().ok_or_else(|| {
                ArrayError::Value(format!("the scale of integers must be whole, but is {scale}"))
            })?),
        };
        self.product.scale = (scale != 1.0).then_some(exact);
        Ok(self)
    }

    /// Computes `c`.
    #[inline]
    pub fn run(mut self) {
        match &mut self.method {
            Method::InParts(plan, scratch) => part::compute_parts(&self.product, plan, scratch),
            Method::SideBySide => tiny::compute(&self.product),
        }
    }
}

/// Wrapping keeps the low bits right, whatever the sign, so two integer types serve all eight.
fn type_of_sums(a: &View, b: &View, c: &ViewMut) -> Result<DType> {
    if c.dtype().is_float() {
        return Ok(work_type([a.dtype(), b.dtype(), c.dtype()]));
    }
    c.spec().require_type("c", TypeSet::NUMERIC)?;
    a.spec().require_type("a", TypeSet::INTEGERS)?;
    b.spec().require_type("b", TypeSet::INTEGERS)?;
    Ok(if c.dtype().size() == 8 { DType::I64 } else { DType::I32 })
}
