//! Decoding by a beam search: its checks, its memory and its threads.

use nd4rs_array::{ArrayError, DType, InOut, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Tasks, copy, mutable_copy};

use super::beam::{BeamMemory, BeamSizes};
use super::lattice::log_softmax;
use crate::Result;
use crate::indices::Indices;

/// The prefix beam search of connectionist temporal classification.
#[derive(Clone, Copy, Debug)]
pub struct CtcBeam {
    /// The class that stands for no label. A negative one counts from the last.
    pub blank: i64,
    /// The prefixes that are kept after each frame.
    pub beam_width: usize,
    /// The prefixes that are given in the end.
    pub top_paths: usize,
    /// Whether the logits need a log-softmax.
    pub normalize: bool,
}

/// What a [`CtcBeam`] finds, each with the axes `[batch, top_paths]` first.
#[derive(Debug)]
pub struct BeamResults<T> {
    /// With a place for each frame.
    pub labels: T,
    /// The logarithms of their probabilities.
    pub log_probabilities: T,
    /// The places that they fill.
    pub label_lengths: T,
}

/// A result is a row of its logarithm, its length and then its labels.
const HEADER: usize = 2;

impl CtcBeam {
    /// Checks the settings and the shapes of the inputs, and gives that of the labels.
    pub fn labels_shape(self, logits: SpecRef, lengths: SpecRef) -> Result<[usize; 3]> {
        require_shape!(
            logits.rank() == 3,
            "logits must be [batch, frames, classes], but is {logits}"
        );
        let (CtcBeam { beam_width, top_paths, .. }, shape) = (self, logits.shape());
        lengths.require_shape("lengths", &shape[..1])?;
        self.blank_among(shape[2])?;
        if !(1..=beam_width).contains(&top_paths) {
            let fault = format!(
                "top_paths must be from 1 to the beam_width of {beam_width}, but is {top_paths}"
            );
            return Err(ArrayError::Value(fault));
        }
        Ok([shape[0], top_paths, shape[1]])
    }

    /// Writes the likeliest labels of each example, best first.
    pub fn search(
        self,
        launch: &LaunchContext,
        logits: &View,
        lengths: &View,
        results: BeamResults<&mut ViewMut>,
    ) -> Result {
        let [batch, paths, frames] = self.labels_shape(logits.spec(), lengths.spec())?;
        let lengths = Indices::new(launch, "lengths", lengths)?;
        let lengths = lengths.below(frames.saturating_add(1), format_args!("{frames} frames"))?;
        let (classes, row) = (logits.shape()[2], frames.saturating_add(HEADER));
        let mut found = launch.scratch(DType::F64, [batch, paths, row])?;
        let cost = frames.saturating_mul(classes).saturating_mul(self.beam_width).saturating_mul(8);
        let rows = found.view_mut().into_slice()?;
        Tasks::new(launch, batch, cost).run::<f64, u8>(rows, &mut [], |example, rows, _| {
            let logits = logits.index_axis(0, example)?.slice(0, 0..lengths[example] as usize)?;
            self.search_one(launch, &logits, rows, row)
        })?;
        let found = found.view();
        copy(launch, &found.index_axis(2, 0)?, results.log_probabilities)?;
        copy(launch, &found.index_axis(2, 1)?, results.label_lengths)?;
        copy(launch, &found.slice(2, HEADER..row)?, results.labels)
    }

    /// `logits` is `[frames, classes]`, and each of the `results` has `row` values.
    fn search_one(
        self,
        launch: &LaunchContext,
        logits: &View,
        results: &mut [f64],
        row: usize,
    ) -> Result {
        let (frames, classes) = (logits.shape()[0], logits.shape()[1]);
        let mut table = launch.scratch(DType::F64, [frames, classes])?;
        let mut table = table.view_mut();
        let mut table = mutable_copy(launch, InOut::new(logits, &mut table))?;
        if self.normalize {
            log_softmax(launch, InOut::in_place(&mut table))?;
        }
        let table = table.into_slice::<f64>()?;
        let has_nan = table.iter().any(|value| value.is_nan());
        results.fill(0.0);
        for result in results.chunks_exact_mut(row) {
            result[0] = if has_nan { f64::NAN } else { f64::NEG_INFINITY };
        }
        if has_nan {
            return Ok(());
        }
        // There are no more prefixes than paths.
        let width =
            self.beam_width.min(classes.saturating_pow(frames.try_into().unwrap_or(u32::MAX)));
        let mut memory = BeamMemory::new(launch, BeamSizes { width, frames, classes })?;
        let mut results = results.chunks_exact_mut(row);
        memory.search(table, self.blank_among(classes)?, &mut |labels, logarithm| {
            let Some([first, length, places @ ..]) = results.next() else { return };
            (*first, *length) = (logarithm, labels.len() as f64);
            places.iter_mut().zip(labels).for_each(|(place, &label)| *place = label as f64);
        })
    }

    fn blank_among(self, classes: usize) -> Result<usize> {
        let blank = self.blank;
        let class =
            usize::try_from(i128::from(blank) + if blank < 0 { classes as i128 } else { 0 });
        class.ok().filter(|&class| class < classes).ok_or_else(|| {
            ArrayError::Value(format!(
                "blank is {blank}, which is out of range for {classes} classes"
            ))
        })
    }
}
