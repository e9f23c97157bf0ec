//! Connectionist temporal classification: its checks, its memory and its threads.

mod beam;
mod decoder;
mod lattice;

use nd4rs_array::{
    ArrayError, DType, InOut, Shape, SpecRef, TypeSet, View, ViewMut, require_shape,
};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Tasks, work_type};

use super::inputs::CtcInputs;
use super::{require_output, require_upstream};
use crate::Result;
use crate::bilinear::multiply;
use crate::indices::Indices;
use crate::reshaped::ReshapedMut;
pub use decoder::{BeamResults, CtcBeam};
use lattice::{Lattice, Real, Sizes, log_softmax};

/// The CTC loss: for each example, `−ln` of the probability that its frames spell its labels, once
/// repeats are merged and blanks dropped.
///
/// An example that no path can spell has an infinite loss, and a gradient of 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ctc {
    blank: usize,
}

impl Ctc {
    /// With `blank` as the class that stands for no label.
    pub const fn new(blank: usize) -> Ctc {
        Ctc { blank }
    }

    /// Checks the types and shapes of the inputs, and gives the shape of the result.
    pub fn result_shape(
        self,
        CtcInputs { labels, logits, label_lengths, logit_lengths }: CtcInputs<SpecRef>,
    ) -> Result<Shape> {
        require_shape!(
            logits.rank() == 3,
            "logits must be [batch, frames, classes], but is {logits}"
        );
        let (batch, classes, blank) = (logits.shape()[0], logits.shape()[2], self.blank);
        labels.require_type("labels", TypeSet::INTEGERS)?;
        require_shape!(
            matches!(*labels.shape(), [rows, _] if rows == batch),
            "labels must be a matrix of {batch} rows, one for each example, but is {labels}"
        );
        for (name, lengths) in [("label_lengths", label_lengths), ("logit_lengths", logit_lengths)]
        {
            lengths.require_type(name, TypeSet::INTEGERS)?;
            lengths.require_shape(name, &[batch])?;
        }
        if blank >= classes {
            let fault = format!("blank is {blank}, which is out of range for {classes} classes");
            return Err(ArrayError::Value(fault));
        }
        Ok(Shape::from([batch]))
    }

    /// Writes the loss of each example to `z`.
    pub fn apply(
        self,
        launch: &LaunchContext,
        inputs: CtcInputs<&View>,
        z: &mut ViewMut,
    ) -> Result {
        require_output("z", z.spec(), &self.result_shape(inputs.specs())?)?;
        self.run(launch, inputs, Wanted::Losses, None, z)
    }

    /// Writes the gradient for the logits.
    pub fn gradient(
        self,
        launch: &LaunchContext,
        inputs: CtcInputs<&View>,
        dlogits: &mut ViewMut,
    ) -> Result {
        self.backpropagate(launch, inputs, None, dlogits)
    }

    /// The [`gradient`](Self::gradient), times any upstream gradient `g`.
    #[doc(hidden)]
    pub fn backpropagate(
        self,
        launch: &LaunchContext,
        inputs: CtcInputs<&View>,
        g: Option<&View>,
        dlogits: &mut ViewMut,
    ) -> Result {
        require_upstream(g.map(View::spec), &self.result_shape(inputs.specs())?)?;
        require_output("dlogits", dlogits.spec(), inputs.logits.shape())?;
        let g = g.map(|g| g.reshape([g.len(), 1, 1])).transpose()?;
        self.run(launch, inputs, Wanted::Gradient, g, dlogits)
    }

    fn run(
        self,
        launch: &LaunchContext,
        CtcInputs { labels, logits, label_lengths, logit_lengths }: CtcInputs<&View>,
        wanted: Wanted,
        factors: Option<View>,
        output: &mut ViewMut,
    ) -> Result {
        let (frames, width) = (logits.shape()[1], labels.shape()[1]);
        let labels = Indices::new(launch, "labels", labels)?;
        let label_lengths = Indices::new(launch, "label_lengths", label_lengths)?;
        let logit_lengths = Indices::new(launch, "logit_lengths", logit_lengths)?;
        let batch = Batch {
            launch,
            logits,
            labels: labels.unchecked(),
            width,
            label_lengths: label_lengths.below(width + 1, format_args!("{width} labels"))?,
            logit_lengths: logit_lengths.below(frames + 1, format_args!("{frames} frames"))?,
            blank: self.blank,
        };
        batch.check_labels(&labels)?;

        let dtype = work_type([logits.dtype(), output.dtype()]);
        let run = if dtype == DType::F64 { Batch::run::<f64> } else { Batch::run::<f32> };
        let mut output = ReshapedMut::contiguous(launch, output, dtype)?;
        run(&batch, wanted, &mut output.view_mut())?;
        if let Some(factors) = factors {
            multiply(launch, 1.0, InOut::in_place(&mut output.view_mut()), &factors)?;
        }
        output.finish(launch)
    }
}

#[derive(Clone, Copy)]
enum Wanted {
    Losses,
    Gradient,
}

/// The inputs, with lengths that are in range.
struct Batch<'a> {
    launch: &'a LaunchContext,
    logits: &'a View<'a>,
    labels: &'a [u64],
    /// The length of a row of `labels`.
    width: usize,
    label_lengths: &'a [u64],
    logit_lengths: &'a [u64],
    blank: usize,
}

impl Batch<'_> {
    fn classes(&self) -> usize {
        self.logits.shape()[2]
    }

    fn labels_of(&self, example: usize) -> &[u64] {
        &self.labels[example * self.width..][..self.label_lengths[example] as usize]
    }

    fn check_labels(&self, labels: &Indices) -> Result {
        let classes = self.classes();
        for example in 0..self.label_lengths.len() {
            for (at, &label) in (example * self.width..).zip(self.labels_of(example)) {
                if label >= classes as u64 {
                    return Err(
                        labels.refuse(at, format_args!("out of range for {classes} classes"))
                    );
                } else if label == self.blank as u64 {
                    return Err(labels.refuse(at, format_args!("the blank")));
                }
            }
        }
        Ok(())
    }

    /// `output` must be contiguous, and of the type `T`.
    fn run<T: Real>(&self, wanted: Wanted, output: &mut ViewMut) -> Result {
        let longest = |lengths: &[u64]| lengths.iter().max().map_or(0, |&len| len as usize);
        let largest = Sizes {
            frames: longest(self.logit_lengths),
            classes: self.classes(),
            labels: longest(self.label_lengths),
        };
        // A gradient has space for the log-probabilities, and needs it for the lattice.
        let per_worker = largest.rows_len().saturating_add(match wanted {
            Wanted::Losses => largest.table_len(),
            Wanted::Gradient => largest.lattice_len(),
        });
        let cost = largest.table_len().saturating_add(largest.lattice_len()).saturating_mul(8);
        let tasks = Tasks::new(self.launch, self.label_lengths.len(), cost);
        let mut scratch = self.launch.scratch(T::DTYPE, [tasks.workers(), per_worker])?;
        let (output, scratch) = (output.as_slice_mut::<T>()?, scratch.view_mut().into_slice()?);
        tasks.run(output, scratch, |example, output, scratch| {
            let (rows, rest) = scratch.split_at_mut(largest.rows_len());
            match wanted {
                Wanted::Losses => output[0] = self.lattice(example, rest)?.loss(rows)?,
                Wanted::Gradient => {
                    let used = self.logit_lengths[example] as usize * self.classes();
                    output[used..].fill(T::default());
                    self.lattice(example, output)?.into_gradient(rows, rest)?;
                }
            }
            Ok(())
        })
    }

    /// The lattice of an example, with its log-probabilities at the start of `buffer`.
    fn lattice<'a, T: Real>(
        &'a self,
        example: usize,
        buffer: &'a mut [T],
    ) -> Result<Lattice<'a, T>> {
        let (&Batch { launch, blank, .. }, labels) = (self, self.labels_of(example));
        let (frames, classes) = (self.logit_lengths[example] as usize, self.classes());
        let logits = self.logits.slice(0, example..example + 1)?.slice(1, 0..frames)?;
        let table = &mut buffer[..frames * classes];
        let mut log_probabilities = ViewMut::from_slice(table, logits.shape())?;
        log_softmax(launch, InOut::new(&logits, &mut log_probabilities))?;
        let sizes = Sizes { frames, classes, labels: labels.len() };
        Ok(Lattice { launch, sizes, labels, blank, table })
    }
}
