//! [`Matmul`], which checks a product, plans it and reserves its memory.

use std::marker::PhantomData;

use nd4rs_array::{ArrayError, DType, Scalar, TypeSet, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};

use super::geometry::Geometry;
use super::kernels::Microkernel;
use super::operands::Operands;
use super::packed_weights::{PackedWeights, Unpacked};
use super::plan::{Path, Plan};
use super::post_ops::PostOps;
use super::problem::{Addend, Epilogue, MIN_WORK_PER_THREAD, Problem};
use super::{blocked, interleaved, kernels};
use crate::parallel::workers_for;
use crate::strided::StridedArray;
use crate::{Result, work_type};

/// `c = scale·max(a·b + bias, lower_bound)`, checked and with its scratch memory reserved, so that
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
/// Matmul::new(launch, &a, &a.transpose(), &mut c.view_mut())?.clamp_min(0.0).run();
/// assert_eq!(c.as_slice::<f32>()?, [1.0, 0.0, 0.0, 4.0]);
/// # Ok::<(), nd4rs_array::ArrayError>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is computed until `run`"]
pub struct Matmul<'a> {
    problem: Problem<'a>,
    algorithm: Algorithm,
    /// Those of the caller's `c`, which the geometry may have transposed.
    columns: usize,
    /// Keeps alive the operands that had to be unpacked.
    unpacked: Vec<Unpacked>,
    borrow: PhantomData<&'a mut [u8]>,
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "a small call must not allocate")]
enum Algorithm {
    /// The scratch memory has one row for each worker.
    Blocked(Plan, Scratch),
    Interleaved,
}

impl Algorithm {
    #[inline]
    fn new(
        problem: &Problem,
        kernel: &'static dyn Microkernel,
        prepacked: Option<&PackedWeights>,
    ) -> Result<Algorithm> {
        let &Problem { launch, ref geometry, acc_type, workers, .. } = problem;
        if geometry.is_tiny {
            return Ok(Algorithm::Interleaved);
        }
        let plan = Plan::new(launch, geometry, kernel, prepacked, workers);
        Ok(Algorithm::Blocked(
            plan,
            launch.scratch(acc_type, [workers, blocked::scratch_len(&plan)])?,
        ))
    }
}

impl<'a> Matmul<'a> {
    /// Prepares `c = a·b`. `b` may be a view of [`PackedWeights`](crate::PackedWeights).
    #[inline]
    pub fn new(
        launch: &'a LaunchContext,
        a: &'a View,
        b: &'a View,
        c: &'a mut ViewMut,
    ) -> Result<Self> {
        if a.is_packed_only() || b.is_packed_only() {
            return Self::of_packed_only(launch, a, b, c);
        }
        // SAFETY: the operands are borrowed for `'a`.
        unsafe { Self::prepare(launch, a, b, c) }
    }

    /// Multiplies by the panels of `b` if the plan can, and unpacks what it cannot read.
    fn of_packed_only(
        launch: &'a LaunchContext,
        a: &'a View,
        b: &'a View,
        c: &'a mut ViewMut,
    ) -> Result<Self> {
        let unpacked_a = a.is_packed_only().then(|| Unpacked::new(launch, "a", a)).transpose()?;
        let a = unpacked_a.as_ref().map_or(Ok(a.view()), |values| values.view(a.shape()))?;
        // SAFETY: each operand is borrowed for `'a`, or is in scratch memory that the result owns.
        let mut matmul = unsafe { Self::prepare(launch, &a, b, c) }?;
        let is_prepacked = matches!(
            matmul.algorithm,
            Algorithm::Blocked(Plan { path: Path::Prepacked(_), .. }, _)
        );
        if b.is_packed_only() && !is_prepacked {
            // Its scratch memory would count against the limit.
            drop(matmul);
            let unpacked_b = Unpacked::new(launch, "b", b)?;
            // SAFETY: as above.
            matmul = unsafe { Self::prepare(launch, &a, &unpacked_b.view(b.shape())?, c) }?;
            matmul.unpacked.push(unpacked_b);
        }
        matmul.unpacked.extend(unpacked_a);
        Ok(matmul)
    }

    /// # Safety
    ///
    /// The elements of the operands must outlive the result, and nothing else may write them, or read
    /// those of `c`, meanwhile.
    unsafe fn prepare(
        launch: &'a LaunchContext,
        a: &View,
        b: &View,
        c: &mut ViewMut,
    ) -> Result<Self> {
        // SAFETY: the caller's promise, and each block of `c` is one task's.
        let operands = unsafe {
            Operands {
                a: StridedArray::new(a.raw(), false),
                b: StridedArray::new(b.raw(), false),
                c: StridedArray::new(c.raw(), true),
            }
        };
        let prepacked = b.hint::<PackedWeights>();
        let geometry = Geometry::new(operands, prepacked.is_some())?;
        let acc_type = accumulator_type(a, b, c)?;
        let workers = workers_for(launch, geometry.work(), MIN_WORK_PER_THREAD);
        let problem = Problem {
            launch,
            geometry,
            acc_type,
            workers,
            epilogue: Epilogue::IDENTITY,
            hook: None,
        };
        let kernel = kernels::select(launch, acc_type, [a.dtype(), b.dtype()]);
        let algorithm = Algorithm::new(&problem, kernel, prepacked)?;
        let columns = c.shape()[c.rank() - 1];
        Ok(Matmul { problem, algorithm, columns, unpacked: Vec::new(), borrow: PhantomData })
    }

    /// Adds `bias`, shaped `[n]` or `[1, n]`, to each row. It is cast to the accumulators' type.
    #[inline]
    pub fn bias(mut self, bias: &'a View) -> Result<Self> {
        bias.spec().require_broadcasts_to("the bias", &[1, self.columns])?;
        bias.require_plain("the bias")?;
        // SAFETY: `self` borrows the bias.
        let bias = unsafe { StridedArray::new(bias.raw(), false) }.as_matrix();
        let is_transposed = self.problem.geometry.is_transposed;
        self.problem.epilogue.addend =
            Addend::Bias(if is_transposed { bias.transposed() } else { bias });
        Ok(self)
    }

    /// Adds the values that `c` has to the product, in place of a bias: `c += a·b`.
    #[inline]
    pub fn accumulate(mut self) -> Self {
        self.problem.epilogue.addend = Addend::C;
        self
    }

    /// Raises each float result to at least `lower_bound`. With 0, that is a ReLU. NaN stays NaN,
    /// and integers stay as they are.
    #[inline]
    pub fn clamp_min(mut self, lower_bound: f64) -> Self {
        if self.problem.acc_type.is_float() {
            self.problem.epilogue.lower_bound = lower_bound;
        }
        self
    }

    /// The same as [`clamp_min`](Self::clamp_min).
    #[deprecated(note = "renamed to `clamp_min`")]
    #[inline]
    pub fn floor(self, floor: f64) -> Self {
        self.clamp_min(floor)
    }

    /// Multiplies each result by `scale` before it is rounded. Integers need a whole number.
    #[inline]
    pub fn scale(mut self, scale: f64) -> Result<Self> {
        let exact = match Scalar::Float(scale) {
            scale if self.problem.acc_type.is_float() => scale,
            scale => Scalar::Int(scale.fit().ok_or_else(|| {
                ArrayError::Value(format!("the scale of integers must be whole, but is {scale}"))
            })?),
        };
        self.problem.epilogue.scale = (scale != 1.0).then_some(exact);
        Ok(self)
    }

    /// Computes `c`.
    #[inline]
    pub fn run(mut self) {
        match &mut self.algorithm {
            Algorithm::Blocked(plan, scratch) => blocked::compute(&self.problem, plan, scratch),
            Algorithm::Interleaved => interleaved::compute(&self.problem),
        }
    }

    /// Computes `c = post_ops(a·b + bias)`, or writes nothing.
    #[doc(hidden)]
    pub fn run_fused(
        launch: &LaunchContext,
        a: &View,
        b: &View,
        bias: Option<&View>,
        post_ops: PostOps,
        c: &mut ViewMut,
    ) -> Result {
        let hook = post_ops.hook(c)?;
        let mut matmul = Matmul::new(launch, a, b, c)?;
        if let Some(bias) = bias {
            matmul = matmul.bias(bias)?;
        }
        let workers = matmul.problem.workers;
        let hook =
            hook.filter(|hook| hook.as_lower_bound().is_some() || hook.pays(launch, workers));
        let (Some(hook), Algorithm::Blocked(plan, _)) = (hook, &mut matmul.algorithm) else {
            matmul.run();
            return post_ops.apply(launch, c);
        };
        match hook.as_lower_bound() {
            Some(lower_bound) => matmul.problem.epilogue.lower_bound = lower_bound,
            None => {
                plan.keep_results_in_cache();
                matmul.problem.hook = Some(hook);
            }
        }
        matmul.run();
        Ok(())
    }
}

/// Wrapping keeps the low bits right, whatever the sign, so two integer types serve all eight.
fn accumulator_type(a: &View, b: &View, c: &ViewMut) -> Result<DType> {
    if c.dtype().is_float() {
        return Ok(work_type([a.dtype(), b.dtype(), c.dtype()]));
    }
    c.spec().require_type("c", TypeSet::NUMERIC)?;
    a.spec().require_type("a", TypeSet::INTEGERS)?;
    b.spec().require_type("b", TypeSet::INTEGERS)?;
    Ok(if c.dtype().size() == 8 { DType::I64 } else { DType::I32 })
}
