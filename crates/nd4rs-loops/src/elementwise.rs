//! The element-wise drivers. Each input broadcasts to the shape of the output.

use nd4rs_array::{DType, Element, InOut, RawView, TypeSet, View};
use nd4rs_execution::LaunchContext;
use smallvec::SmallVec;

use crate::kernel::{
    ByRow, Compact, Inputs, Kernel, Pointers, RowLoop, Tuned, Vectorized, type_of_values,
};
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::simd::{Level, at_level};
use crate::strided::{Block, Extent, MAX_OPERANDS, StridedArray, evaluate, for_each_block};
use crate::{Formula, Result, formula_type};

const VALUES_PER_TASK: usize = 1 << 13;

/// `z = formula(x)`. `x` may have any type, and `z` is a float.
#[inline]
pub fn map(launch: &LaunchContext, x_z: InOut, formula: impl Formula<1>) -> Result {
    run_tuned(launch, x_z, &[], Vectorized::new(&Tuned::of(formula)))
}

/// `z = formula(x, y)`. The inputs may have any types, and `z` is a float.
#[inline]
pub fn zip(launch: &LaunchContext, x_z: InOut, y: &View, formula: impl Formula<2>) -> Result {
    run_tuned(launch, x_z, &[y], Vectorized::new(&Tuned::of(formula)))
}

/// `z = formula(x, y, w)`. The inputs may have any types, and `z` is a float.
#[inline]
pub fn zip3(
    launch: &LaunchContext,
    x_z: InOut,
    y: &View,
    w: &View,
    formula: impl Formula<3>,
) -> Result {
    run_tuned(launch, x_z, &[y, w], Vectorized::new(&Tuned::of(formula)))
}

/// Writes several float outputs of one shape in one pass. The formula takes the input of each
/// pair and then the `others`, and gives the output of each pair.
///
/// It compiles to about half the code that [`map`], [`zip`] and [`zip3`] do, because `f16` and
/// `bf16` are widened in a pass of their own. A long formula hardly notices.
#[inline]
pub fn zip_many<const N: usize, const M: usize, const OTHERS: usize>(
    launch: &LaunchContext,
    pairs: [InOut; M],
    others: [&View; OTHERS],
    formula: impl Formula<N, M>,
) -> Result {
    const { assert!(M > 0 && N == M + OTHERS, "the formula must take each pair and other input") };
    run_many(launch, &pairs, &others, Vectorized::new(&Compact::of(formula)))
}

/// [`zip_many`] for one result, where the `others` are often one value for each image of a channel.
/// The formula is compiled for that too, with them in registers.
#[doc(hidden)]
#[inline]
pub fn zip_channels<const N: usize, const OTHERS: usize>(
    launch: &LaunchContext,
    x_z: InOut,
    others: [&View; OTHERS],
    formula: impl Formula<N>,
) -> Result {
    const { assert!(N == 1 + OTHERS, "the formula must take each input") };
    run_channels(launch, x_z, &others, Vectorized::new(&Compact::of(formula)), &(formula, ByRow))
}

fn run_channels(
    launch: &LaunchContext,
    x_z: InOut,
    others: &[&View],
    formula: Vectorized,
    by_row: &dyn RowLoop,
) -> Result {
    check_floats(&x_z, others)?;
    let (kernel, (x, z)) =
        (formula.kernel(type_for(std::slice::from_ref(&x_z), others)), x_z.raw());
    let operands: SmallVec<[_; MAX_OPERANDS]> =
        [z, x].into_iter().chain(others.iter().map(|other| other.raw())).collect();
    let visit = |blocks: &[Block], extent| {
        if !by_row.try_run(launch, blocks, extent) {
            evaluate(launch, &kernel, blocks, extent)
        }
    };
    // SAFETY: the operands are borrowed, and their shapes are checked.
    unsafe { run_blocks(launch, &operands, 1, &visit) };
    Ok(())
}

fn run_many(
    launch: &LaunchContext,
    pairs: &[InOut],
    others: &[&View],
    formula: Vectorized,
) -> Result {
    for pair in pairs {
        pair.output_spec().require_shape("each output", pairs[0].output_spec().shape())?;
        check_floats(pair, others)?;
    }
    let (outputs, inputs) =
        (pairs.iter().map(|pair| pair.raw().1), pairs.iter().map(|pair| pair.raw().0));
    let mut all = outputs.chain(inputs).chain(others.iter().map(|other| other.raw()));
    let operands: [_; MAX_OPERANDS] =
        std::array::from_fn(|_| all.next().unwrap_or(pairs[0].raw().1));
    let kernel = formula.kernel(type_for(pairs, others));
    // SAFETY: the operands are borrowed, and their shapes are checked.
    unsafe { run(launch, &operands[..kernel.signature.operands], &kernel) };
    Ok(())
}

fn type_for(pairs: &[InOut], others: &[&View]) -> DType {
    let len = pairs[0].output_spec().len();
    let of_pairs = pairs
        .iter()
        .flat_map(|pair| [type_of_values(&pair.input(), len), pair.output_spec().dtype()]);
    formula_type(of_pairs.chain(others.iter().map(|other| type_of_values(other, len))))
}

/// `z = function(x)` value by value. An operand that is not of the function's type is cast.
#[doc(hidden)]
pub fn map_values<A: Element, Z: Element>(
    launch: &LaunchContext,
    x_z: InOut,
    function: impl Fn(A) -> Z + Sync,
) -> Result {
    run_per_value(launch, x_z, &[], &Kernel::unary(&Inputs::of(function)))
}

/// [`map_values`] for two inputs.
#[doc(hidden)]
pub fn zip_values<A: Element, B: Element, Z: Element>(
    launch: &LaunchContext,
    x_z: InOut,
    y: &View,
    function: impl Fn(A, B) -> Z + Sync,
) -> Result {
    run_per_value(launch, x_z, &[y], &Kernel::binary(&Inputs::of(function)))
}

/// [`map_values`] for three inputs.
#[doc(hidden)]
pub fn zip3_values<A: Element, B: Element, C: Element, Z: Element>(
    launch: &LaunchContext,
    x_z: InOut,
    y: &View,
    w: &View,
    function: impl Fn(A, B, C) -> Z + Sync,
) -> Result {
    run_per_value(launch, x_z, &[y, w], &Kernel::ternary(&Inputs::of(function)))
}

fn run_per_value(launch: &LaunchContext, x_z: InOut, others: &[&View], kernel: &Kernel) -> Result {
    check_shapes(&x_z, others)?;
    // SAFETY: the operands are borrowed, and their shapes are checked.
    unsafe { run(launch, &in_order(&x_z, others)[..2 + others.len()], kernel) };
    Ok(())
}

/// The output, the input and up to two `others`.
#[inline(always)]
fn in_order<'a>(x_z: &InOut<'a>, others: &[&'a View]) -> [RawView<'a>; 4] {
    let (x, z) = x_z.raw();
    let other = |index: usize| others.get(index).map_or(x, |other| other.raw());
    [z, x, other(0), other(1)]
}

#[inline(always)]
fn check_floats(x_z: &InOut, others: &[&View]) -> Result {
    x_z.output_spec().require_type("the output", TypeSet::FLOATS)?;
    check_shapes(x_z, others)
}

#[inline(always)]
fn check_shapes(x_z: &InOut, others: &[&View]) -> Result {
    let shape = x_z.output_spec().shape();
    x_z.input_spec().require_broadcasts_to("an input", shape)?;
    others.iter().try_for_each(|input| input.spec().require_broadcasts_to("an input", shape))
}

/// A half type that all operands share needs no tile, at the levels that widen it in registers.
///
/// A small call would take a fifth longer if this were not inlined.
#[inline(always)]
fn run_tuned(launch: &LaunchContext, x_z: InOut, others: &[&View], formula: Vectorized) -> Result {
    check_floats(&x_z, others)?;
    let operands = &in_order(&x_z, others)[..2 + others.len()];
    let first = operands[0].dtype;
    let is_shared = operands.iter().all(|operand| operand.dtype == first);
    let dtype = match is_shared && at_level!(launch, L => L::WIDENS_IN_REGISTERS) {
        true => first,
        false => type_for(std::slice::from_ref(&x_z), others),
    };
    // SAFETY: the operands are borrowed, and their shapes are checked.
    unsafe { run(launch, operands, &formula.kernel(dtype)) };
    Ok(())
}

/// # Safety
///
/// `operands` must be those that the kernel takes: exclusively borrowed outputs of one shape, then
/// borrowed inputs that broadcast to it. An input may be one of the outputs.
pub(crate) unsafe fn run(launch: &LaunchContext, operands: &[RawView], kernel: &Kernel) {
    let len = operands[0].layout.len();
    let workers = workers_for(launch, len, VALUES_PER_THREAD);
    let is_slice = |(operand, dtype): (&RawView, DType)| {
        operand.dtype == dtype && operand.layout.is_contiguous() && operand.layout.len() == len
    };
    let run_part = |start: usize, len: usize| {
        let mut at = Pointers::new([std::ptr::null_mut(); MAX_OPERANDS]);
        for (first, operand) in at.first.iter_mut().zip(operands) {
            *first = operand.first.wrapping_add(start * operand.dtype.size());
        }
        // SAFETY: every operand is a slice that holds this part, which no other task touches.
        unsafe { kernel.run(launch, &at, len) };
    };
    match (operands.iter().zip(kernel.signature.types).all(is_slice), workers) {
        (true, 1) => run_part(0, len),
        (true, _) => for_each_task(launch, workers, len.div_ceil(VALUES_PER_TASK), &|_, task| {
            let start = task * VALUES_PER_TASK;
            run_part(start, VALUES_PER_TASK.min(len - start));
        }),
        // SAFETY: the caller's promise.
        (false, _) => unsafe {
            run_blocks(launch, operands, kernel.signature.outputs, &|blocks, extent| {
                evaluate(launch, kernel, blocks, extent)
            })
        },
    }
}

/// # Safety
///
/// As for [`run`], with that many `outputs`.
#[inline(never)]
unsafe fn run_blocks(
    launch: &LaunchContext,
    operands: &[RawView],
    outputs: usize,
    visit: &(dyn Fn(&[Block], Extent) + Sync),
) {
    let (len, mut arrays) = (operands[0].layout.len(), SmallVec::<[_; MAX_OPERANDS]>::new());
    if len == 0 {
        return;
    }
    for (at, &operand) in operands.iter().enumerate() {
        // SAFETY: the caller's promise, and each block of the outputs is one task's.
        arrays.push(unsafe { StridedArray::new(operand, at < outputs) });
    }
    for_each_block(launch, workers_for(launch, len, VALUES_PER_THREAD), &arrays, visit);
}
