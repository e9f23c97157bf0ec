//! The cross-entropy of a softmax against a distribution of labels.

use nd4rs_array::{Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Group, Operand, Passes, Vector, formula};

use super::inputs::LabelledLogits;
use super::per_lane::{Lane, LaneSlopes, by_lanes};
use super::terms::{Operands, Shapes, Slopes, Terms};
use super::{Loss, require_output, times, upstream};
use crate::domain::Domain;
use crate::exponentials::{Softmax, below, weight};
use crate::{Reduction, Result};

/// `−Σ y·ln softmax(x)` along the last axis, against labels that `smoothing` has moved towards the
/// uniform distribution: `y·(1 − smoothing) + smoothing/classes`.
///
/// The terms, and the weights, are shaped without that axis. As in libnd4j, unreduced terms of less
/// than two axes come as a column, and weights for one axis may be a column or a row.
pub fn softmax_cross_entropy(smoothing: f64) -> impl Loss {
    SoftmaxCrossEntropy { smoothing }
}

struct SoftmaxCrossEntropy {
    smoothing: f64,
}

impl Loss for SoftmaxCrossEntropy {
    fn shapes(&self, logits: SpecRef, weights: SpecRef) -> Result<Shapes> {
        Domain::NOT_NEGATIVE.require("smoothing", self.smoothing)?;
        require_shape!(logits.rank() > 0, "logits must have an axis of classes, but is {logits}");
        let classes = Reduction::new(logits, &[-1])?;
        let examples = classes.shape(false);
        let weights = match (weights.shape(), &*examples) {
            (&[1, len], &[_]) => Shape::from([len, 1]),
            (shape, _) if shape.len() < logits.rank() => shape.iter().copied().chain([1]).collect(),
            (shape, _) => shape.into(),
        };
        let unreduced = match *examples {
            [] => Shape::from([1, 1]),
            [len] => Shape::from([len, 1]),
            _ => examples,
        };
        Ok(Shapes { terms: classes.shape(true), weights, unreduced })
    }

    fn evaluate(&self, operands: &Operands, slopes: Option<Slopes>) -> Result<Terms<'_>> {
        by_lanes(operands, slopes, &|group, Lane { x, y, len, slopes }| {
            let entropy = Entropy::of(group, x, y, [1.0 - self.smoothing, self.smoothing / len]);
            if let Some(slopes) = slopes {
                entropy.write_slopes(group, slopes);
            }
            entropy.term(group)
        })
    }
}

/// Checks the inputs of [`LabelledLogits::cross_entropy`], and gives the shape of its result.
pub fn softmax_cross_entropy_along_shape(
    logits: SpecRef,
    labels: SpecRef,
    axis: i64,
) -> Result<Shape> {
    Ok(classes(logits, labels, axis)?.shape(false))
}

impl LabelledLogits<&View<'_>> {
    /// `−Σ labels·ln softmax(logits)` along `axis`, which `z` lacks.
    pub fn cross_entropy(self, launch: &LaunchContext, axis: i64, z: &mut ViewMut) -> Result {
        let LabelledLogits { logits, labels } = self;
        let term = |group: &mut Group, [x, y]: [Operand; 2]| {
            Entropy::of(group, x, y, UNSMOOTHED).term(group)
        };
        classes(logits.spec(), labels.spec(), axis)?.write_each(launch, [logits, labels], z, &term)
    }

    /// The gradients of [`cross_entropy`](Self::cross_entropy) for the logits and the labels.
    pub fn cross_entropy_gradients(
        self,
        launch: &LaunchContext,
        axis: i64,
        LabelledLogits { logits: dlogits, labels: dlabels }: LabelledLogits<&mut ViewMut>,
    ) -> Result {
        self.cross_entropy_backward(launch, axis, None, dlogits, Some(dlabels))
    }

    /// [`cross_entropy_gradients`](Self::cross_entropy_gradients), times any upstream gradient `g`.
    #[doc(hidden)]
    pub fn cross_entropy_backward(
        self,
        launch: &LaunchContext,
        axis: i64,
        g: Option<&View>,
        dlogits: &mut ViewMut,
        dlabels: Option<&mut ViewMut>,
    ) -> Result {
        let LabelledLogits { logits, labels } = self;
        let classes = classes(logits.spec(), labels.spec(), axis)?;
        require_output("dlogits", dlogits.spec(), logits.shape())?;
        if let Some(dlabels) = &dlabels {
            require_output("dlabels", dlabels.spec(), labels.shape())?;
        }
        let g = upstream(g, &classes.shape(false), &classes.shape(true))?;
        let mut lanes = classes.lanes(launch)?;
        let (x, y, factor) = (lanes.input(logits)?, lanes.input(labels)?, lanes.input(&g)?);
        let dy = dlabels.map(|dlabels| lanes.output(dlabels)).transpose()?;
        let slopes = LaneSlopes { factor, dx: lanes.output(dlogits)?, dy };
        lanes.run(|group| Entropy::of(group, x, y, UNSMOOTHED).write_slopes(group, slopes));
        Ok(())
    }
}

fn classes(logits: SpecRef, labels: SpecRef, axis: i64) -> Result<Reduction> {
    labels.require_shape("labels", logits.shape())?;
    Reduction::new(logits, &[axis])
}

/// `[kept, spread]`, for labels that count as `y·kept + spread`.
type Smoothing = [f64; 2];

const UNSMOOTHED: Smoothing = [1.0, 0.0];

/// What the term of a lane and its slopes both need.
struct Entropy {
    x: Operand,
    y: Operand,
    smoothing: Smoothing,
    softmax: Softmax,
    log_sum: Operand,
}

impl Entropy {
    fn of(group: &mut Group, x: Operand, y: Operand, smoothing: Smoothing) -> Entropy {
        let softmax = Softmax::of(group, x);
        Entropy { x, y, smoothing, softmax, log_sum: softmax.log_sum(group) }
    }

    fn term(&self, group: &mut Group) -> Operand {
        let &Entropy { x, y, smoothing: [kept, spread], softmax, log_sum } = self;
        let part = formula!([kept, spread], |x, y, peak, log_sum| {
            times(y.mul_add(kept, spread), neg_log_softmax(x, peak, log_sum))
        });
        group.sum([x, y, softmax.peak, log_sum], part)
    }

    fn write_slopes(&self, group: &mut Group, LaneSlopes { factor, dx, dy }: LaneSlopes) {
        let &Entropy { x, y, smoothing: [kept, spread], softmax, log_sum } = self;
        let mass = group.sum([y], formula!([kept, spread], |y| y.mul_add(kept, spread)));
        let gain = softmax.divide(group, factor);
        let for_logit = formula!([kept, spread], |x, y, peak, rest, mass, gain| {
            excess(x, y.mul_add(kept, spread), peak, rest, mass) * gain
        });
        group.map(dx, [x, y, softmax.peak, softmax.rest, mass, gain], for_logit);
        let Some(dy) = dy else { return };
        let for_label = formula!([kept], |x, peak, log_sum, factor| {
            times(factor * kept, neg_log_softmax(x, peak, log_sum))
        });
        group.map(dy, [x, softmax.peak, log_sum, factor], for_label);
    }
}

/// `−ln softmax(x)`.
#[inline(always)]
pub(super) fn neg_log_softmax<V: Vector>(x: V, peak: V, log_sum: V) -> V {
    log_sum - below(x, peak)
}

/// `1 + rest` times the slope of a cross-entropy, `softmax(x)·mass − y`, where `mass` is the sum of
/// the labels. For a right answer the first two parts cancel exactly.
#[inline(always)]
pub(super) fn excess<V: Vector>(x: V, y: V, peak: V, rest: V, mass: V) -> V {
    weight(x, peak).mul_add(mass, -y) - y * rest
}
