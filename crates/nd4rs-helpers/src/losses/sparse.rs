//! The cross-entropy of a softmax against the number of the right class.

use nd4rs_array::{DType, Element, InOut, Shape, SpecRef, TypeSet, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Group, Operand, Passes, formula, work_type};

use super::inputs::LabelledLogits;
use super::softmax_entropy::{excess, neg_log_softmax};
use super::{require_output, upstream};
use crate::exponentials::Softmax;
use crate::indices::Indices;
use crate::reshaped::Reshaped;
use crate::{Reduction, Result};

/// Checks the types and shapes of the inputs of [`LabelledLogits::sparse_cross_entropy`], and
/// gives the shape of its result.
pub fn sparse_softmax_cross_entropy_shape(labels: SpecRef, logits: SpecRef) -> Result<Shape> {
    Ok(classes(labels, logits)?.shape(false))
}

impl LabelledLogits<&View<'_>> {
    /// `−ln softmax(logits)[label]` along the last axis, which `labels` and `z` lack.
    pub fn sparse_cross_entropy(self, launch: &LaunchContext, z: &mut ViewMut) -> Result {
        let LabelledLogits { logits, labels } = self;
        let classes = classes(labels.spec(), logits.spec())?;
        let mut z = classes.per_lane_mut(z)?;
        let one = View::from_slice(&[1_f32], [])?;
        run(launch, &classes, labels, InOut::new(logits, &mut z), &one, &|group,
                                                                          [
            x,
            class,
            label,
            _,
            z,
        ]| {
            let softmax = Softmax::of(group, x);
            let log_sum = softmax.log_sum(group);
            let pick = formula!(|x, class, label, peak, log_sum| {
                class.eq(label).select(neg_log_softmax(x, peak, log_sum), 0.0)
            });
            let loss = group.sum([x, class, label, softmax.peak, log_sum], pick);
            group.copy(z, loss);
        })
    }

    /// The gradient of [`sparse_cross_entropy`](Self::sparse_cross_entropy) for the logits.
    pub fn sparse_cross_entropy_gradient(
        self,
        launch: &LaunchContext,
        dlogits: &mut ViewMut,
    ) -> Result {
        sparse_cross_entropy_backward(launch, self.labels, InOut::new(self.logits, dlogits), None)
    }
}

/// [`LabelledLogits::sparse_cross_entropy_gradient`], times any upstream gradient `g`.
#[doc(hidden)]
pub fn sparse_cross_entropy_backward(
    launch: &LaunchContext,
    labels: &View,
    logits_dlogits: InOut,
    g: Option<&View>,
) -> Result {
    let logits = logits_dlogits.input_spec();
    let classes = classes(labels.spec(), logits)?;
    require_output("dlogits", logits_dlogits.output_spec(), logits.shape())?;
    let g = upstream(g, labels.shape(), &classes.shape(true))?;
    run(launch, &classes, labels, logits_dlogits, &g, &|group, [x, class, label, g, dx]| {
        let softmax @ Softmax { peak, rest } = Softmax::of(group, x);
        let scale = softmax.divide(group, g);
        let slope = formula!(|x, class, label, peak, rest, scale| {
            excess(x, class.eq(label).select(1.0, 0.0), peak, rest, V::from(1.0)) * scale
        });
        group.map(dx, [x, class, label, peak, rest, scale], slope);
    })
}

fn classes(labels: SpecRef, logits: SpecRef) -> Result<Reduction> {
    labels.require_type("labels", TypeSet::INTEGERS)?;
    require_shape!(logits.rank() > 0, "logits must have an axis of classes, but is {logits}");
    let classes = Reduction::new(logits, &[-1])?;
    labels.require_shape("labels", &classes.shape(false))?;
    Ok(classes)
}

/// Checks the labels, and runs `program` on each logit, its class, its lane's label and `g`, and
/// the output.
fn run(
    launch: &LaunchContext,
    classes: &Reduction,
    labels: &View,
    logits_output: InOut,
    g: &View,
    program: &(dyn Fn(&mut Group, [Operand; 5]) + Sync),
) -> Result {
    if labels.is_empty() {
        return Ok(());
    }
    let count = classes.count();
    Indices::new(launch, "labels", labels)?.below(count, format_args!("{count} classes"))?;
    // Classes are compared as floats, and `f32` tells only so many apart.
    let types = [logits_output.input_spec().dtype(), logits_output.output_spec().dtype()];
    let is_narrow = work_type(types) == DType::F32 && count <= 1 << f32::MANTISSA_DIGITS;
    let numbers =
        if is_narrow { numbers::<f32>(launch, count) } else { numbers::<f64>(launch, count) }?;
    let labels = Reshaped::contiguous(launch, labels, numbers.view().dtype())?;
    let (numbers, labels) = (numbers.view(), classes.per_lane("labels", &labels.view())?);
    let mut lanes = classes.lanes(launch)?;
    let (x, output) = lanes.in_out(logits_output)?;
    let operands = [x, lanes.input(&numbers)?, lanes.input(&labels)?, lanes.input(g)?, output];
    lanes.run(|group| program(group, operands));
    Ok(())
}

/// `0, 1, …`.
fn numbers<T: Element>(launch: &LaunchContext, count: usize) -> Result<Scratch> {
    let mut numbers = launch.scratch(T::DTYPE, [count])?;
    for (slot, number) in numbers.view_mut().into_slice::<T>()?.iter_mut().zip(0_i64..) {
        *slot = number.cast();
    }
    Ok(numbers)
}
