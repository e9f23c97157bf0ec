//! Convolution, as a product of the weights and the patches of the images.
//!
//! The patches are packed a block at a time, so scratch memory does not grow with the image. The
//! gradient for the images is a few convolutions of stride 1: see [`phases`]. The order of each sum
//! does not depend on how the work is cut.

mod depthwise;
mod forward;
mod patches;
mod phases;
mod steps;
mod transfer;
mod volumes;
mod weight_gradient;
mod winograd;
mod work;

use std::marker::PhantomData;

use nd4rs_array::{TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};

use crate::strided::StridedArray;
use crate::{Fold, Result, WindowAxis, fold, work_type};
use volumes::Volumes;
use work::{Method, Problem};

/// A kernel with more taps than this may lie mostly in the padding, which is then worth skipping.
const MANY_TAPS: usize = 256;

/// Which channels of the images each channel of the results sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connections {
    /// All of them. The weights are `[outputs, inputs, ..]`.
    Full,
    /// One. The weights are `[m, inputs, ..]`, and output `c·m + j` sees input `c`.
    Depthwise,
}

/// A convolution or one of its gradients, checked and with its scratch memory reserved, so that
/// [`run`](Self::run) cannot fail.
///
/// Images and results are `[batch, channels, depth, height, width]`, and the weights have the same
/// last three axes. All have any strides and types, but what is written is a float.
#[derive(Debug)]
#[must_use = "nothing is computed until `run`"]
pub struct Convolution<'a> {
    problem: Problem<'a>,
    target: Target,
    scratch: Scratch,
    borrow: PhantomData<&'a mut [u8]>,
}

#[derive(Clone, Copy, Debug)]
enum Target {
    Results,
    Images,
    Weights,
}

impl<'a> Convolution<'a> {
    /// Prepares `z = x ⋆ w + bias`. The bias is a vector.
    pub fn forward(
        launch: &'a LaunchContext,
        window: ([WindowAxis; 3], Connections),
        [x, w]: [&'a View; 2],
        bias: Option<&'a View>,
        z: &'a mut ViewMut,
    ) -> Result<Self> {
        Self::new(launch, window, [x, w, &z.view()], bias, Target::Results)
    }

    /// Prepares the gradient for the images, plus a bias. This is a transposed convolution of `g`.
    pub fn image_gradient(
        launch: &'a LaunchContext,
        window: ([WindowAxis; 3], Connections),
        [g, w]: [&'a View; 2],
        bias: Option<&'a View>,
        dx: &'a mut ViewMut,
    ) -> Result<Self> {
        Self::new(launch, window, [&dx.view(), w, g], bias, Target::Images)
    }

    /// Prepares the gradient for the weights.
    pub fn weight_gradient(
        launch: &'a LaunchContext,
        window: ([WindowAxis; 3], Connections),
        [x, g]: [&'a View; 2],
        dw: &'a mut ViewMut,
    ) -> Result<Self> {
        Self::new(launch, window, [x, &dw.view(), g], None, Target::Weights)
    }

    fn new(
        launch: &'a LaunchContext,
        (axes, connections): ([WindowAxis; 3], Connections),
        operands: [&View; 3],
        bias: Option<&View>,
        target: Target,
    ) -> Result<Self> {
        check(axes, connections, operands)?;
        let output = match target {
            Target::Images => 0,
            Target::Weights => 1,
            Target::Results => 2,
        };
        let written = operands[output];
        written.spec().require_type("the output", TypeSet::FLOATS)?;
        if let Some(bias) = bias {
            bias.spec().require_shape("the bias", &written.shape()[1..2])?;
        }
        // SAFETY: `Self` borrows the operands, the output exclusively, and each part of that is one task's.
        let [x, w, z] = [0, 1, 2]
            .map(|at| Volumes::of(unsafe { StridedArray::new(operands[at].raw(), at == output) }));

        let sums = work_type(operands.map(View::dtype));
        // SAFETY: `Self` borrows the bias.
        let bias = bias.map(|bias| unsafe { StridedArray::new(bias.raw(), false) }.as_matrix());
        let meets_padding = operands[if let Target::Weights = target { 2 } else { 1 }];
        let skips_padding = w.area() > MANY_TAPS && is_finite(launch, meets_padding)?;
        let problem = Problem { launch, axes, connections, x, w, z, bias, sums, skips_padding };
        let mut len = 0;
        for_each_method(&problem, target, &mut |method| {
            len = len.max(method.work().scratch_len());
            false
        });
        Ok(Convolution {
            problem,
            target,
            scratch: launch.scratch(sums, [len])?,
            borrow: PhantomData,
        })
    }

    /// Computes the output.
    pub fn run(mut self) {
        // SAFETY: the scratch is borrowed, and each worker gets a part of its own.
        let scratch = unsafe { StridedArray::new(self.scratch.view_mut().raw(), true).as_rows(0) };
        for_each_method(&self.problem, self.target, &mut |method| method.run(scratch));
    }
}

/// Offers the methods for each part of the output, best first, until `attempt` returns true.
fn for_each_method(
    problem: &Problem,
    target: Target,
    attempt: &mut dyn FnMut(&dyn Method) -> bool,
) {
    let is_depthwise = problem.connections == Connections::Depthwise;
    let mut forward = |problem: Problem| {
        let problem = problem.with_long_rows();
        if is_depthwise {
            attempt(&depthwise::Forward::new(&problem));
        } else if !winograd::Winograd::new(&problem).is_some_and(|method| attempt(&method)) {
            attempt(&forward::Forward::new(&problem));
        }
    };
    match target {
        Target::Results if !problem.z.is_empty() => forward(*problem),
        Target::Images if !problem.x.is_empty() => phases::of(problem).for_each(forward),
        Target::Weights if !problem.w.is_empty() => {
            let problem = problem.with_long_rows();
            match is_depthwise {
                true => attempt(&depthwise::WeightGradient::new(&problem)),
                false => attempt(&weight_gradient::WeightGradient::new(&problem)),
            };
        }
        _ => {}
    }
}

fn is_finite(launch: &LaunchContext, values: &View) -> Result<bool> {
    let mut sum = [0_f64];
    fold(launch, Fold::Sum, values, &mut ViewMut::from_slice(&mut sum, [])?)?;
    Ok(sum[0].is_finite())
}

/// What keeps the loops within the operands.
fn check(axes: [WindowAxis; 3], connections: Connections, [x, w, z]: [&View; 3]) -> Result {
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
