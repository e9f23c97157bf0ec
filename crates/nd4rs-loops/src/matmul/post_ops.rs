//! What follows a product or a convolution in a fused layer: a residual, and then an activation.

use std::fmt;

use nd4rs_array::{DType, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;

use crate::kernel::{Tuned, Vectorized};
use crate::parallel::{VALUES_PER_THREAD, workers_for};
use crate::simd::{Level, at_level};
use crate::strided::{Block, Extent, Span, StridedArray, evaluate, for_each_block};
use crate::{Formula, Result, formula, work_type};

/// `z = activation(z + residual)`, for the float results `z` of a layer.
#[derive(Clone, Copy, Debug)]
pub struct PostOps<'a> {
    /// It broadcasts to the results.
    pub residual: Option<&'a View<'a>>,
    /// It sees sums that are rounded to the results' type.
    pub activation: Activation<'a>,
}

/// The last step of a layer.
#[derive(Clone, Copy)]
pub enum Activation<'a> {
    /// `min(max(z, min), max)`, which takes no pass of its own after a residual.
    #[allow(missing_docs)]
    Clamp { min: f64, max: f64 },
    /// Any formula of one operand.
    Formula(&'a dyn UnaryFormula),
}

impl Activation<'_> {
    /// It leaves the results as they are.
    pub const IDENTITY: Activation<'static> =
        Activation::Clamp { min: f64::NEG_INFINITY, max: f64::INFINITY };
}

impl fmt::Debug for Activation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Activation::Clamp { min, max } => write!(f, "Clamp({min}, {max})"),
            Activation::Formula(_) => f.write_str("Formula"),
        }
    }
}

/// A [`Formula`] with its type erased. It runs the loop that [`map`](crate::map) compiles for it.
pub trait UnaryFormula: Sync {
    /// Overwrites each value with the formula's result.
    fn overwrite(&self, values: Pass);
}

impl<F: Formula<1>> UnaryFormula for F {
    fn overwrite(&self, values: Pass) {
        values.run(Vectorized::new(&Tuned::of(*self)));
    }
}

/// The blocks for one pass of a formula: its output, and then its inputs.
#[derive(Debug)]
pub struct Pass<'a> {
    launch: &'a LaunchContext,
    blocks: &'a [Block],
    extent: Extent,
}

impl Pass<'_> {
    fn run(self, formula: Vectorized) {
        let Pass { launch, blocks, extent } = self;
        let (first, types) = (blocks[0].dtype(), blocks.iter().map(|block| block.dtype()));
        let is_shared = types.clone().all(|dtype| dtype == first);
        let needs_no_tile = is_shared && at_level!(launch, L => L::WIDENS_IN_REGISTERS);
        let dtype = if needs_no_tile { first } else { work_type(types) };
        evaluate(launch, &formula.kernel(dtype), blocks, extent);
    }
}

impl<'a> PostOps<'a> {
    /// They leave the results as they are.
    pub const NONE: PostOps<'static> = PostOps { residual: None, activation: Activation::IDENTITY };

    /// Runs them in one pass over `z`.
    pub fn apply(self, launch: &LaunchContext, z: &mut ViewMut) -> Result {
        self.check(z)?;
        if z.is_empty() || self.is_identity() {
            return Ok(());
        }
        // SAFETY: both are borrowed, and each block of `z` is one task's.
        let (results, residual) = unsafe {
            (
                StridedArray::new(z.raw(), true),
                self.residual.map(|residual| StridedArray::new(residual.raw(), false)),
            )
        };
        let operands: &[_] = match residual {
            Some(residual) => &[results, residual],
            None => &[results],
        };
        let workers = workers_for(launch, z.len(), VALUES_PER_THREAD);
        if workers == 1 && residual.is_none() && z.layout().is_contiguous() {
            finish(launch, results.as_rows(0), None, self.activation, Extent::row(z.len()));
            return Ok(());
        }
        for_each_block(launch, workers, operands, &|blocks, extent| {
            finish(launch, blocks[0], blocks.get(1).copied(), self.activation, extent);
        });
        Ok(())
    }

    /// Checks them, and gives the hook for the blocks of `z`. There is none if they do nothing, or if
    /// the residual is laid out otherwise than `z`.
    pub(super) fn hook(self, z: &ViewMut) -> Result<Option<Hook<'a>>> {
        self.check(z)?;
        let lies_like_z = |residual: &View| {
            let strides = residual.layout().strides().iter().zip(z.layout().strides());
            residual.shape() == z.shape()
                && strides.zip(z.shape()).all(|((own, of_z), &len)| len == 1 || own == of_z)
        };
        if z.is_empty() || self.is_identity() || !self.residual.is_none_or(lies_like_z) {
            return Ok(None);
        }
        // SAFETY: it is borrowed for `'a`, and is read only at the offsets of `z`, which are its own.
        let span =
            |residual: &View| unsafe { StridedArray::new(residual.raw(), false) }.as_rows(0).span;
        let (residual, activation) = (self.residual.map(span), self.activation);
        Ok(Some(Hook { residual, activation, len: z.len(), dtype: z.dtype() }))
    }

    fn check(self, z: &ViewMut) -> Result {
        z.spec().require_type("the output", TypeSet::FLOATS)?;
        let Some(residual) = self.residual else { return Ok(()) };
        residual.require_plain("residual")?;
        residual.spec().require_broadcasts_to("residual", z.shape())
    }

    fn is_identity(self) -> bool {
        self.residual.is_none()
            && matches!(
                self.activation,
                Activation::Clamp { min: f64::NEG_INFINITY, max: f64::INFINITY }
            )
    }
}

/// [`PostOps`] for the task that has just computed a block of the results, which is still in its cache.
///
/// The residual has the results' layout, so a block's own offset and strides find it, however the
/// drivers have merged, sliced or transposed the results.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hook<'a> {
    residual: Option<Span>,
    activation: Activation<'a>,
    /// The values of all the results, and their type.
    len: usize,
    dtype: DType,
}

impl Hook<'_> {
    /// Whether it beats a pass after a layer on that many threads. With a residual it does, since
    /// that arrives from memory between the multiplications.
    pub(super) fn pays(&self, launch: &LaunchContext, workers: usize) -> bool {
        self.residual.is_some() || self.is_pass_slow(launch, workers)
    }

    /// Whether such a pass would have fewer threads, or find the results in no cache. Otherwise its
    /// one long run is faster than the short rows of the tasks.
    pub(super) fn is_pass_slow(&self, launch: &LaunchContext, workers: usize) -> bool {
        const L2_CACHES_IN_LAST: usize = 16;
        workers_for(launch, self.len, VALUES_PER_THREAD) < workers
            || self.len * self.dtype.size() > L2_CACHES_IN_LAST * launch.l2_cache_bytes()
    }

    /// The bounds, if they are all there is to apply. An indirect kernel does that at almost no cost.
    pub(super) fn as_bounds(&self) -> Option<[f64; 2]> {
        match (self.residual, self.activation) {
            (None, Activation::Clamp { min, max }) => Some([min, max]),
            _ => None,
        }
    }

    /// The same for the other microkernels, which have only a lower bound.
    pub(super) fn as_lower_bound(&self) -> Option<f64> {
        self.as_bounds().filter(|&[_, max]| max == f64::INFINITY).map(|[min, _]| min)
    }

    /// `z` must be a block of the results themselves.
    pub(super) fn apply(&self, launch: &LaunchContext, z: Block, extent: Extent) {
        let is_turned = extent.columns == 1 || extent.rows > 1 && z.is_column_major();
        let (z, extent) =
            if is_turned { (z.transposed(), extent.transposed()) } else { (z, extent) };
        finish(launch, z, self.residual.map(|span| Block { span, ..z }), self.activation, extent);
    }
}

fn finish(
    launch: &LaunchContext,
    z: Block,
    residual: Option<Block>,
    activation: Activation,
    extent: Extent,
) {
    let in_place = Pass { launch, blocks: &[z, z], extent };
    match (residual, activation) {
        (None, Activation::Clamp { min, max }) => {
            formula!([min, max], |z| z.max(min).min(max)).overwrite(in_place);
        }
        (None, Activation::Formula(formula)) => formula.overwrite(in_place),
        (Some(residual), Activation::Clamp { min, max }) => {
            let sum = formula!([min, max], |z, residual| (z + residual).max(min).min(max));
            Pass { blocks: &[z, z, residual], ..in_place }.run(Vectorized::new(&Tuned::of(sum)));
        }
        (Some(_), Activation::Formula(formula)) => {
            finish(launch, z, residual, Activation::IDENTITY, extent);
            formula.overwrite(in_place);
        }
    }
}
