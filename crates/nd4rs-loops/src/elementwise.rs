//! The element-wise drivers. Each input broadcasts to the shape of the output.

use nd4rs_array::{DType, Element, InOut, RawView, SpecRef, TypeSet, View};
use nd4rs_execution::LaunchContext;

use crate::kernel::{Kernel, PerValue, Vectorized, work_type};
use crate::parallel::{for_each_task, workers_for};
use crate::simd::{Level, at_level};
use crate::strided::{evaluate, for_each_block};
use crate::{Formula, Result};

/// Below this many values a thread, waking one costs more than it saves.
pub(crate) const VALUES_PER_THREAD: usize = 1 << 15;
const VALUES_PER_TASK: usize = 1 << 13;

/// `z = formula(x)`. `x` may have any type, and `z` is a float.
#[inline]
pub fn map(launch: &LaunchContext, x_z: InOut, formula: impl Formula<1>) -> Result {
    check(&x_z, &[])?;
    let (x, z) = x_z.raw();
    apply(launch, &[z, x], &Vectorized(formula));
    Ok(())
}

/// `z = formula(x, y)`. The inputs may have any types, and `z` is a float.
#[inline]
pub fn zip(launch: &LaunchContext, x_z: InOut, y: &View, formula: impl Formula<2>) -> Result {
    check(&x_z, &[y.spec()])?;
    let (x, z) = x_z.raw();
    apply(launch, &[z, x, y.raw()], &Vectorized(formula));
    Ok(())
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
    check(&x_z, &[y.spec(), w.spec()])?;
    let (x, z) = x_z.raw();
    apply(launch, &[z, x, y.raw(), w.raw()], &Vectorized(formula));
    Ok(())
}

/// `z = function(x)` value by value, for integers. An operand that is not of `T` is cast.
#[doc(hidden)]
pub fn map_values<T: Element>(
    launch: &LaunchContext,
    x_z: InOut,
    function: impl Fn(T) -> T + Sync,
) -> Result {
    x_z.input_spec().require_broadcasts_to("the input", x_z.output_spec().shape())?;
    let (x, z) = x_z.raw();
    run(launch, &[z, x], Kernel::per_value(&PerValue::new(function)));
    Ok(())
}

#[inline]
fn check(x_z: &InOut, others: &[SpecRef]) -> Result {
    let z = x_z.output_spec();
    z.require_type("the output", TypeSet::FLOATS)?;
    x_z.input_spec().require_broadcasts_to("an input", z.shape())?;
    others.iter().try_for_each(|input| input.require_broadcasts_to("an input", z.shape()))
}

#[inline]
fn apply<F: Formula<N>, const N: usize>(
    launch: &LaunchContext,
    operands: &[RawView],
    formula: &Vectorized<F, N>,
) {
    let dtype = kernel_type(launch, operands);
    run(launch, operands, Kernel::vectorized(formula, dtype));
}

/// A half type that all operands share needs no tile, at the levels that widen it in registers.
#[inline]
fn kernel_type(launch: &LaunchContext, operands: &[RawView]) -> DType {
    let dtype = operands[0].dtype;
    let is_shared = operands.iter().all(|operand| operand.dtype == dtype);
    if is_shared && at_level!(launch, L => L::WIDENS_IN_REGISTERS) {
        dtype
    } else {
        work_type(operands)
    }
}

/// `operands` are a borrowed output, then borrowed inputs that broadcast to it.
fn run(launch: &LaunchContext, operands: &[RawView], kernel: Kernel) {
    let len = operands[0].layout.len();
    let workers = workers_for(launch, len, VALUES_PER_THREAD);
    let is_slice = |operand: &RawView| {
        operand.dtype == kernel.dtype
            && operand.layout.is_contiguous()
            && operand.layout.len() == len
    };
    let run_part = |start: usize, len: usize| {
        let at = |operand: &RawView| operand.first.wrapping_add(start * kernel.dtype.size());
        let pointers =
            std::array::from_fn(|index| operands.get(index).map_or(std::ptr::null_mut(), at));
        // SAFETY: every operand is a slice that holds this part, which no other task touches.
        unsafe { kernel.run(launch, &pointers, operands.len(), len) };
    };
    match (operands.iter().all(is_slice), workers) {
        (true, 1) => run_part(0, len),
        (true, _) => for_each_task(launch, workers, len.div_ceil(VALUES_PER_TASK), &|_, task| {
            let start = task * VALUES_PER_TASK;
            run_part(start, VALUES_PER_TASK.min(len - start));
        }),
        (false, _) if len == 0 => {}
        (false, _) => for_each_block(launch, workers, operands, kernel.dtype, &|blocks, extent| {
            // SAFETY: the blocks lie within the operands, and no other task touches the output's.
            unsafe { evaluate(launch, kernel, blocks, extent) }
        }),
    }
}
