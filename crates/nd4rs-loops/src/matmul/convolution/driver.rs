//! [`Convolution`], which checks a call and reserves its memory.

use std::marker::PhantomData;

use nd4rs_array::{TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};

use super::filters::Filters;
use super::problem::{Connections, Problem, Structure, Target};
use super::tensor::Tensor;
use super::{choice, grouped};
use crate::matmul::post_ops::Hook;
use crate::strided::StridedArray;
use crate::{Fold, PostOps, Result, WindowAxis, fold, work_type};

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

/// The operands of `z = x ⋆ w`. A gradient takes the place of its operand.
#[derive(Clone, Copy)]
struct Views<'a> {
    x: &'a View<'a>,
    w: &'a View<'a>,
    z: &'a View<'a>,
}

impl<'a> Convolution<'a> {
    /// Prepares `z = x ⋆ w + bias`. The bias is a vector, and `w` may have [`Filters`] as its hint.
    pub fn forward(
        launch: &'a LaunchContext,
        structure: Structure,
        x: &'a View,
        w: &'a View,
        bias: Option<&'a View>,
        z: &'a mut ViewMut,
    ) -> Result<Self> {
        Self::new(launch, structure, Views { x, w, z: &z.view() }, bias, None, Target::Results)
    }

    /// Computes `z = post_ops(x ⋆ w + bias)`, or writes nothing.
    pub fn run_fused(
        launch: &LaunchContext,
        structure: Structure,
        x: &View,
        w: &View,
        bias: Option<&View>,
        post_ops: PostOps,
        z: &mut ViewMut,
    ) -> Result {
        let hook = post_ops.hook(z)?;
        let views = Views { x, w, z: &z.view() };
        let convolution =
            Convolution::new(launch, structure, views, bias, hook.as_ref(), Target::Results)?;
        let is_hooked = convolution.problem.hook.is_some();
        convolution.run();
        if is_hooked { Ok(()) } else { post_ops.apply(launch, z) }
    }

    /// Prepares the gradient for the images, plus a bias. This is a transposed convolution of `g`.
    pub fn image_gradient(
        launch: &'a LaunchContext,
        structure: Structure,
        g: &'a View,
        w: &'a View,
        bias: Option<&'a View>,
        dx: &'a mut ViewMut,
    ) -> Result<Self> {
        Self::new(launch, structure, Views { x: &dx.view(), w, z: g }, bias, None, Target::Images)
    }

    /// Prepares the gradient for the weights.
    pub fn weight_gradient(
        launch: &'a LaunchContext,
        structure: Structure,
        x: &'a View,
        g: &'a View,
        dw: &'a mut ViewMut,
    ) -> Result<Self> {
        Self::new(launch, structure, Views { x, w: &dw.view(), z: g }, None, None, Target::Weights)
    }

    fn new(
        launch: &'a LaunchContext,
        structure: Structure,
        views: Views,
        bias: Option<&View>,
        hook: Option<&'a Hook<'a>>,
        target: Target,
    ) -> Result<Self> {
        check(structure, views)?;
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
        let Structure { axes, connections, groups } = structure;
        // One channel would leave most lanes of a depthwise kernel idle.
        let connections = if w.channels() == 1 { Connections::Full } else { connections };
        let threads = launch.threads();
        let problem = Problem {
            launch,
            axes,
            connections,
            groups,
            threads,
            x,
            w,
            z,
            prepacked: None,
            bias,
            hook,
            acc_type,
            skips_padding,
        };
        let mut problem = grouped::as_depthwise(&problem).unwrap_or(problem);
        let survey = choice::survey(&problem, target);
        problem.hook = hook.filter(|_| survey.applies_hook);
        let scratch = launch.scratch(acc_type, [survey.scratch_len])?;
        if let (Target::Results, Some(filters)) = (target, views.w.hint::<Filters>()) {
            // SAFETY: `Self` borrows the weights, and they their hint.
            problem.prepacked = unsafe { filters.prepacked(&problem) };
        }
        Ok(Convolution { problem, target, scratch, borrow: PhantomData })
    }

    /// Computes the output.
    pub fn run(mut self) {
        // SAFETY: the scratch is borrowed, and each worker gets a part of its own.
        let scratch = unsafe { StridedArray::new(self.scratch.view_mut().raw(), true).as_rows(0) };
        choice::run(&self.problem, self.target, scratch);
    }
}

fn is_finite(launch: &LaunchContext, values: &View) -> Result<bool> {
    let mut sum = [0_f64];
    fold(launch, Fold::Sum, values, &mut ViewMut::from_slice(&mut sum, [])?)?;
    Ok(sum[0].is_finite())
}

/// What keeps the loops within the operands.
fn check(Structure { axes, connections, groups }: Structure, Views { x, w, z }: Views) -> Result {
    let (x, w) = (x.spec(), w.spec());
    require_shape!(x.rank() == 5 && w.rank() == 5, "x and w must have rank 5, but are {x} and {w}");
    require_shape!(axes.iter().all(WindowAxis::is_valid), "the window {axes:?} is out of range");
    let shape = |first, second, length: fn(WindowAxis) -> usize| {
        let [depth, height, width] = axes.map(length);
        [first, second, depth, height, width]
    };
    let (batch, filters, inputs) = (x.shape()[0], w.shape()[0], w.shape()[1]);
    let (outputs, has_equal_groups) = match connections {
        Connections::Full => (filters, groups > 0 && filters.is_multiple_of(groups)),
        Connections::Depthwise => (filters.saturating_mul(inputs), groups == 1),
    };
    require_shape!(has_equal_groups, "{w} does not fall into {groups} groups");
    x.require_shape("x", &shape(batch, inputs.saturating_mul(groups), |axis| axis.input))?;
    w.require_shape("w", &shape(filters, inputs, |axis| axis.kernel))?;
    z.spec().require_shape("z", &shape(batch, outputs, |axis| axis.output))
}
