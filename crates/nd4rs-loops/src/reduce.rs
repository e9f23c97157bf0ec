//! Reductions of one pass.
//!
//! The inputs broadcast to a common shape. The output `z` must broadcast to that shape too: the
//! axes along which it would be repeated are the ones that are reduced.

use nd4rs_array::{Element, Shape, TypeSet, View, ViewMut};
use nd4rs_execution::LaunchContext;
use smallvec::SmallVec;

use crate::kernel::{Compact, Inputs, Kernel, Vectorized, type_of_values};
use crate::lanes::Terms;
use crate::strided::MAX_OPERANDS;
use crate::{Fold, Formula, Group, Lanes, Operand, Result, copy, elementwise, formula_type};

/// Folds `x` into `z`, along the axes in which `z` broadcasts to it.
///
/// For a float `z` that is done in the type of a formula, and otherwise in the type of `z`. A sum or
/// a product of floats is redone where a part of it has overflowed, or underflowed to 0.
pub fn fold(launch: &LaunchContext, fold: Fold, x: &View, z: &mut ViewMut) -> Result {
    if z.spec().has_shape(x.shape()) {
        return copy(launch, x, z);
    }
    let dtype = if z.dtype().is_float() { formula_type([x.dtype(), z.dtype()]) } else { z.dtype() };
    let lanes = Lanes::new(launch, x.shape(), z.shape())?;
    run(lanes, &[x], z, &|group, inputs| {
        let totals = group.fold_terms(fold, dtype, Terms { kernel: None, inputs });
        group.rescue(fold, inputs[0], totals)
    })
}

/// Folds `formula(inputs)` into `z`, a float array, with no temporary the size of the inputs.
///
/// The inputs broadcast to a common shape, and `z` to that too: the axes along which it would be
/// repeated are the ones that are reduced. So this also sums a gradient back to its operand's shape.
#[inline]
pub fn reduce<const N: usize>(
    launch: &LaunchContext,
    fold: Fold,
    inputs: [&View; N],
    z: &mut ViewMut,
    formula: impl Formula<N>,
) -> Result {
    reduce_floats(launch, fold, &inputs, z, Vectorized::new(&Compact::of(formula)))
}

fn reduce_floats(
    launch: &LaunchContext,
    fold: Fold,
    inputs: &[&View],
    z: &mut ViewMut,
    formula: Vectorized,
) -> Result {
    z.spec().require_type("the output", TypeSet::FLOATS)?;
    let dtype =
        formula_type(inputs.iter().map(|input| type_of_values(input, 1)).chain([z.dtype()]));
    reduce_kernel(launch, fold, inputs, z, &formula.kernel(dtype))
}

/// Folds `function(x)` into `z`, in the function's type.
#[doc(hidden)]
pub fn reduce_values<A: Element, Z: Element>(
    launch: &LaunchContext,
    fold: Fold,
    x: &View,
    z: &mut ViewMut,
    function: impl Fn(A) -> Z + Sync,
) -> Result {
    reduce_kernel(launch, fold, &[x], z, &Kernel::unary(&Inputs::of(function)))
}

fn reduce_kernel(
    launch: &LaunchContext,
    fold: Fold,
    inputs: &[&View],
    z: &mut ViewMut,
    kernel: &Kernel,
) -> Result {
    let shape = inputs
        .iter()
        .try_fold(Shape::from([]), |shape, input| Shape::broadcast(&shape, input.shape()))?;
    if z.spec().has_shape(&shape) {
        let operands = std::iter::once(z.raw()).chain(inputs.iter().map(|input| input.raw()));
        // SAFETY: the operands are borrowed, and the inputs broadcast to `z`.
        unsafe {
            elementwise::run(launch, &operands.collect::<SmallVec<[_; MAX_OPERANDS]>>(), kernel)
        };
        return Ok(());
    }
    let lanes = Lanes::new(launch, &shape, z.shape())?;
    run(lanes, inputs, z, &|group, inputs| {
        group.fold_terms(fold, kernel.signature.dtype(), Terms { kernel: Some(kernel), inputs })
    })
}

pub(crate) fn run<'a>(
    lanes: Lanes<'a>,
    inputs: &[&'a View],
    z: &'a mut ViewMut,
    pass: &(dyn Fn(&mut Group, &[Operand]) -> Operand + Sync),
) -> Result {
    let mut lanes = lanes.in_one_pass();
    let inputs: SmallVec<[_; MAX_OPERANDS]> =
        inputs.iter().map(|input| lanes.input(input)).collect::<Result<_>>()?;
    let z = lanes.output(z)?;
    lanes.run(|group| {
        let result = pass(group, &inputs);
        group.copy(z, result);
    });
    Ok(())
}
