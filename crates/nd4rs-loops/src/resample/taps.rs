//! The table of one axis.

use std::ops::Range;

use nd4rs_array::DType;
use nd4rs_execution::{LaunchContext, Scratch};

use crate::{Result, copy};

/// A banded matrix: each output is a weighted sum of some consecutive inputs, its taps.
#[derive(Debug)]
pub struct Taps {
    inputs: usize,
    outputs: usize,
    /// For each output its first input, and the start and the end of its weights.
    spans: Scratch,
    weights: Scratch,
    /// The inputs from the first to the last that any output takes.
    reach: Range<usize>,
}

impl Taps {
    /// `weigh(output, weights)` is given `most` zeros. It sets those of the output's taps, and
    /// returns the input that the first stands for.
    ///
    /// Zeros at either end are no taps, so a NaN there does not spread.
    ///
    /// # Panics
    ///
    /// If a tap lies past the inputs.
    pub fn new(
        launch: &LaunchContext,
        inputs: usize,
        outputs: usize,
        most: usize,
        weigh: &dyn Fn(usize, &mut [f64]) -> usize,
    ) -> Result<Taps> {
        let mut spans = launch.scratch(DType::U64, [outputs, 3])?;
        let mut weights = launch.scratch(DType::F64, [outputs, most])?;
        let (all, mut used) = (weights.view_mut().into_slice::<f64>()?, 0);
        all.fill(0.0);
        for (output, span) in triples(&mut spans)?.iter_mut().enumerate() {
            let own = &mut all[used..used + most];
            let first = weigh(output, own);
            let end = own.iter().rposition(|&weight| weight != 0.0).map_or(0, |last| last + 1);
            let skipped = own.iter().position(|&weight| weight != 0.0).unwrap_or(0);
            if skipped > 0 {
                own[..end].rotate_left(skipped);
            }
            assert!(first < inputs && end <= inputs - first, "a tap lies past the inputs");
            *span = [first + skipped, used, used + end - skipped].map(|at| at as u64);
            used += end - skipped;
        }
        Ok(Taps::of(inputs, spans, weights))
    }

    /// Each of `len` outputs is the input at its own place.
    pub fn identity(launch: &LaunchContext, len: usize) -> Result<Taps> {
        Taps::new(launch, len, len, 1, &|output, weights| {
            weights[0] = 1.0;
            output
        })
    }

    /// The transposed matrix, which takes a gradient from the outputs back to the inputs.
    pub fn transposed(&self, launch: &LaunchContext) -> Result<Taps> {
        let mut spans = launch.scratch(DType::U64, [self.inputs, 3])?;
        let columns = triples(&mut spans)?;
        // At first the last number of a span is its length.
        columns.fill([0; 3]);
        for (output, (inputs, _)) in (0..).zip(self.rows()) {
            for [first, _, len] in &mut columns[inputs] {
                *first = if *len == 0 { output } else { *first };
                *len = output + 1 - *first;
            }
        }
        let mut used = 0;
        for [_, start, end] in columns.iter_mut() {
            (*start, *end) = (used, used + *end);
            used = *end;
        }
        let mut weights = launch.scratch(DType::F64, [used as usize])?;
        let all = weights.view_mut().into_slice::<f64>()?;
        all.fill(0.0);
        for (output, (inputs, own)) in (0..).zip(self.rows()) {
            for ([first, start, _], &weight) in columns[inputs].iter().zip(own) {
                all[(start + output - first) as usize] = weight;
            }
        }
        Ok(Taps::of(self.outputs(), spans, weights))
    }

    fn of(inputs: usize, spans: Scratch, weights: Scratch) -> Taps {
        let outputs = spans.view().shape()[0];
        let taps = Taps { inputs, outputs, spans, weights, reach: 0..0 };
        let taken = taps.rows().map(|(inputs, _)| inputs).filter(|inputs| !inputs.is_empty());
        let reach = taken.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        Taps { reach: reach.unwrap_or(0..0), ..taps }
    }

    pub(super) fn inputs(&self) -> usize {
        self.inputs
    }

    pub(super) fn outputs(&self) -> usize {
        self.outputs
    }

    pub(super) fn reach(&self) -> Range<usize> {
        self.reach.clone()
    }

    /// The taps of all outputs together.
    pub(super) fn count(&self) -> usize {
        self.spans().last().map_or(0, |&[.., end]| end as usize)
    }

    /// No span reaches past the inputs or the weights, and every first input exists.
    pub(super) fn spans(&self) -> &[[u64; 3]] {
        self.spans.view().as_slice().expect("they are made of this type").as_chunks().0
    }

    /// The weights in the type that they are to be used in.
    pub(super) fn weights_as(&self, launch: &LaunchContext, dtype: DType) -> Result<Scratch> {
        let mut weights = launch.scratch(dtype, self.weights.view().shape())?;
        copy(launch, &self.weights.view(), &mut weights.view_mut())?;
        Ok(weights)
    }

    /// The inputs and the weights of each output.
    fn rows(&self) -> impl Iterator<Item = (Range<usize>, &[f64])> {
        let weights: &[f64] = self.weights.view().as_slice().expect("they are made of this type");
        self.spans().iter().map(move |span| {
            let [first, start, end] = span.map(|at| at as usize);
            (first..first + end - start, &weights[start..end])
        })
    }
}

fn triples(spans: &mut Scratch) -> Result<&mut [[u64; 3]]> {
    Ok(spans.view_mut().into_slice()?.as_chunks_mut().0)
}
