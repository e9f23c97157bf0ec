//! [`Convolution`], which checks a call, chooses its algorithm and reserves its memory.

use std::marker::PhantomData;

use nd4rs_array::{TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};

use super::algorithm::Algorithm;
use super::col2im::Col2im;
use super::depthwise::{self, Depthwise};
use super::direct::Direct;
use super::forward::Forward;
use super::problem::{Connections, Problem};
use super::tensor::Tensor;
use super::weight_gradient::{self, WeightGradient};
use super::{input_gradient, vnni, winograd};
use crate::matmul::kernels::Microkernel;
use crate::strided::StridedArray;
use crate::{Fold, Result, WindowAxis, fold, work_type};

/// A kernel with more taps than this may lie mostly in the padding, which is then worth skipping.
const MANY_TAPS: usize = 256;

/// A convolution or one of its gradients, checked and with its scratch memory reserved, so that
/// [`run`](Self::run) cannot fail.
///
/// Images and results are `[batch, channels, depth, height, width]`, and the weights have the same
/// last three axes. All have any strides and types, but what is written is a float.
#[derive(Debug)]
#[must_use = "nothing is computed until `run`"]
pub struct Convolution<'a> {
    pub(super) problem: Problem<'a>,
    target: Target,
    scratch: Scratch,
    borrow: PhantomData<&'a mut [u8]>,
}

/// What is written.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    Results,
    Images,
    Weights,
}

/// The operands of `z = x ⋆ w`. A gradient takes the place of its operand.
#[derive(Clone, Copy)]
struct Views<'a> {
    x: &'a View<'a>,
    w: &'a View<'a>,
    z: &'a View<'a>,
}

impl<'a> Convolution<'a> {
    /// Prepares `z = x ⋆ w + bias`. The bias is a vector.
    pub fn forward(
        launch: &'a LaunchContext,
        window: ([WindowAxis; 3], Connections),
        x: &'a View,
        w: &'a View,
        bias: Option<&'a View>,
        z: &'a mut ViewMut,
    ) -> Result<Self> {
        Self::new(launch, window, Views { x, w, z: &z.view() }, bias, Target::Results)
    }

    /// Prepares the gradient for the images, plus a bias. This is a transposed convolution of `g`.
    pub fn image_gradient(
        launch: &'a LaunchContext,
        window: ([WindowAxis; 3], Connections),
        g: &'a View,
        w: &'a View,
        bias: Option<&'a View>,
        dx: &'a mut ViewMut,
    ) -> Result<Self> {
        Self::new(launch, window, Views { x: &dx.view(), w, z: g }, bias, Target::Images)
    }

    /// Prepares the gradient for the weights.
    pub fn weight_gradient(
        launch: &'a LaunchContext,
        window: ([WindowAxis; 3], Connections),
        x: &'a View,
        g: &'a View,
        dw: &'a mut ViewMut,
    ) -> Result<Self> {
        Self::new(launch, window, Views { x, w: &dw.view(), z: g }, None, Target::Weights)
    }

    fn new(
        launch: &'a LaunchContext,
        (axes, connections): ([WindowAxis; 3], Connections),
        views: Views,
        bias: Option<&View>,
        target: Target,
    ) -> Result<Self> {
        check(axes, connections, views)?;
        let written = match target {
            Target::Images => views.x,
            Target::Weights => views.w,
            Target::Results => views.z,
        };
        written.spec().require_type("the output", TypeSet::FLOATS)?;
        if let Some(bias) = bias {
            bias.spec().require_shape("the bias", &written.shape()[1..2])?;
        }
        let tensor = |view: &View, role: Target| {
            // SAFETY: `Self` borrows the operands, the output exclusively, and each block of that is
            // one task's.
            Tensor::of(unsafe { StridedArray::new(view.raw(), role == target) })
        };
        let x = tensor(views.x, Target::Images);
        let w = tensor(views.w, Target::Weights);
        let z = tensor(views.z, Target::Results);

        let acc_type = work_type([views.x, views.w, views.z].map(View::dtype));
        // SAFETY: `Self` borrows the bias.
        let bias = bias.map(|bias| unsafe { StridedArray::new(bias.raw(), false) }.as_matrix());
        let meets_padding = if target == Target::Weights { views.z } else { views.w };
        let skips_padding = w.area() > MANY_TAPS && is_finite(launch, meets_padding)?;
        // One channel would leave most lanes of a depthwise kernel idle.
        let connections = if w.channels() == 1 { Connections::Full } else { connections };
        let problem = Problem { launch, axes, connections, x, w, z, bias, acc_type, skips_padding };
        let mut len = 0;
        for_each_algorithm(&problem, target, &mut |algorithm| {
            len = len.max(algorithm.partition().scratch_len());
            !algorithm.may_fail()
        });
        Ok(Convolution {
            problem,
            target,
            scratch: launch.scratch(acc_type, [len])?,
            borrow: PhantomData,
        })
    }

    /// Computes the output.
    pub fn run(mut self) {
        // SAFETY: the scratch is borrowed, and each worker gets a part of its own.
        let scratch = unsafe { StridedArray::new(self.scratch.view_mut().raw(), true).as_rows(0) };
        for_each_algorithm(&self.problem, self.target, &mut |algorithm| algorithm.run(scratch));
    }
}

/// Takes an algorithm, and tells whether its part of the output needs no other.
type Attempt<'a> = &'a mut dyn FnMut(&dyn Algorithm) -> bool;

/// Offers the algorithms for each part of the output, best first.
fn for_each_algorithm(problem: &Problem, target: Target, attempt: Attempt) {
    match target {
        Target::Results if !problem.z.is_empty() => offer_forward(*problem, attempt),
        Target::Images if !problem.x.is_empty() => match Col2im::new(problem) {
            Some(algorithm) => _ = attempt(&algorithm),
            None => input_gradient::phases(problem).for_each(|phase| offer_forward(phase, attempt)),
        },
        Target::Weights if !problem.w.is_empty() => offer_weight_gradient(*problem, attempt),
        _ => {}
    }
}

fn offer_forward(problem: Problem, attempt: Attempt) {
    let problem = &problem.with_merged_axes();
    if problem.connections == Connections::Depthwise {
        return depthwise::for_each_part(*problem, &mut |part| _ = attempt(&Depthwise::new(part)));
    }
    let bf16 = vnni::kernel(problem, [&problem.x, &problem.w]).filter(|_| vnni::pays(problem));
    _ = !is_amx(bf16) && offer(winograd::Forward::new(problem), attempt)
        || offer(bf16.map(|kernel| vnni::Forward::new(problem, kernel)), attempt)
        || offer(Direct::new(problem), attempt)
        || attempt(&Forward::new(problem));
}

fn offer_weight_gradient(problem: Problem, attempt: Attempt) {
    let problem @ &Problem { connections, w, acc_type, .. } = &problem.with_merged_axes();
    // The parts meet in the gradient itself, which must not round their sums.
    if connections == Connections::Depthwise && w.origin.dtype() == acc_type {
        let mut adds = false;
        return depthwise::for_each_part(*problem, &mut |part| {
            attempt(&WeightGradient::new(part, adds));
            adds = true;
        });
    }
    let bf16 = vnni::kernel(problem, [&problem.x, &problem.z]).filter(|_| vnni::pays(problem));
    _ = !is_amx(bf16) && offer(winograd::WeightGradient::new(problem), attempt)
        || offer(bf16.map(|kernel| vnni::WeightGradient::new(problem, kernel)), attempt)
        || attempt(&WeightGradient::new(&weight_gradient::oriented(*problem), false));
}

fn offer(algorithm: Option<impl Algorithm>, attempt: Attempt) -> bool {
    algorithm.is_some_and(|algorithm| attempt(&algorithm))
}

/// Winograd saves about as much as AVX-512 BF16 does, and far less than AMX.
fn is_amx(kernel: Option<&dyn Microkernel>) -> bool {
    kernel.is_some_and(|kernel| kernel.format().pads_a)
}

fn is_finite(launch: &LaunchContext, values: &View) -> Result<bool> {
    let mut sum = [0_f64];
    fold(launch, Fold::Sum, values, &mut ViewMut::from_slice(&mut sum, [])?)?;
    Ok(sum[0].is_finite())
}

/// What keeps the loops within the operands.
fn check(axes: [WindowAxis; 3], connections: Connections, Views { x, w, z }: Views) -> Result {
    let (x, w) = (x.spec(), w.spec());
    require_shape!(x.rank() == 5 && w.rank() == 5, "x and w must have rank 5, but are {x} and {w}");
    require_shape!(axes.iter().all(WindowAxis::is_valid), "the window {axes:?} is out of range");
    let shape = |first, second, length: fn(WindowAxis) -> usize| {
        let [depth, height, width] = axes.map(length);
        [first, second, depth, height, width]
    };
    let (batch, filters, inputs) = (x.shape()[0], w.shape()[0], w.shape()[1]);
    let outputs = match connections {
        Connections::Full => filters,
        Connections::Depthwise => filters.saturating_mul(inputs),
    };
    x.require_shape("x", &shape(batch, inputs, |axis| axis.input))?;
    w.require_shape("w", &shape(filters, inputs, |axis| axis.kernel))?;
    z.spec().require_shape("z", &shape(batch, outputs, |axis| axis.output))
}
