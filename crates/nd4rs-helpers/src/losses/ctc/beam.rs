//! The prefix beam search over one example's frames, in log space.
//!
//! A prefix has two probabilities: of the paths that spell it and end in a blank, and of those that
//! end in its last label. Only after a blank does that label, once more, make a longer prefix.

use nd4rs_array::DType;
use nd4rs_execution::{LaunchContext, Scratch};

use crate::Result;

const NEVER: f64 = f64::NEG_INFINITY;

#[derive(Clone, Copy)]
pub(super) struct BeamSizes {
    pub(super) width: usize,
    pub(super) frames: usize,
    pub(super) classes: usize,
}

/// Room for two beams, and for the candidates that lead from one to the other.
pub(super) struct BeamMemory {
    sizes: BeamSizes,
    prefixes: Scratch,
    endings: Scratch,
    scores: Scratch,
    order: Scratch,
}

/// Some prefixes, none of them twice.
struct Beam<'a> {
    len: usize,
    /// Each is a row of its length and its labels.
    prefixes: &'a mut [u64],
    row: usize,
    /// For each, the paths that end in a blank, and those that end in a label.
    endings: &'a mut [[f64; 2]],
}

impl BeamMemory {
    pub(super) fn new(launch: &LaunchContext, sizes: BeamSizes) -> Result<Self> {
        let BeamSizes { width, frames, classes } = sizes;
        Ok(BeamMemory {
            sizes,
            prefixes: launch.scratch(DType::U64, [2, width, frames + 1])?,
            endings: launch.scratch(DType::F64, [2, width, 2])?,
            scores: launch.scratch(DType::F64, [width, classes])?,
            order: launch.scratch(DType::U64, [width, classes])?,
        })
    }

    /// Reports the prefixes that are left after the frames of `table`, best first.
    pub(super) fn search(
        &mut self,
        table: &[f64],
        blank: usize,
        report: &mut dyn FnMut(&[u64], f64),
    ) -> Result {
        let (BeamSizes { width, classes, .. }, row) = (self.sizes, self.sizes.frames + 1);
        let prefixes = self.prefixes.view_mut().into_slice()?.split_at_mut(width * row);
        let endings = self.endings.view_mut().into_slice()?.as_chunks_mut().0.split_at_mut(width);
        let (scores, order) =
            (self.scores.view_mut().into_slice()?, self.order.view_mut().into_slice()?);
        let mut beam = Beam { len: 1, prefixes: prefixes.0, row, endings: endings.0 };
        let mut next = Beam { len: 0, prefixes: prefixes.1, row, endings: endings.1 };
        (beam.prefixes[0], beam.endings[0]) = (0, [0.0, NEVER]);

        for frame in table.chunks_exact(classes) {
            // A candidate is a prefix and a class. With the blank, it is that prefix itself.
            let scores = &mut scores[..beam.len * classes];
            beam.advance(frame, blank, scores, order);
            next.len = 0;
            for &candidate in best(scores, width, beam.floor(width), order) {
                let (from, class) = (candidate as usize / classes, candidate as usize % classes);
                match class == blank {
                    true => next.push(beam.prefix(from), None, beam.endings[from]),
                    false => next.push(
                        beam.prefix(from),
                        Some(class),
                        [NEVER, scores[candidate as usize]],
                    ),
                }
            }
            std::mem::swap(&mut beam, &mut next);
        }
        (0..beam.len).for_each(|at| report(beam.prefix(at), beam.total(at)));
        Ok(())
    }
}

impl Beam<'_> {
    fn prefix(&self, at: usize) -> &[u64] {
        let row = &self.prefixes[at * self.row..];
        &row[1..=row[0] as usize]
    }

    fn total(&self, at: usize) -> f64 {
        log_add(self.endings[at][0], self.endings[at][1])
    }

    fn push(&mut self, prefix: &[u64], label: Option<usize>, endings: [f64; 2]) {
        let row = &mut self.prefixes[self.len * self.row..];
        row[0] = prefix.len() as u64;
        row[1..=prefix.len()].copy_from_slice(prefix);
        if let Some(label) = label {
            row[0] += 1;
            row[prefix.len() + 1] = label as u64;
        }
        self.endings[self.len] = endings;
        self.len += 1;
    }

    /// Takes each prefix through `frame`, and scores every candidate. `order` is spare.
    fn advance(&mut self, frame: &[f64], blank: usize, scores: &mut [f64], order: &mut [u64]) {
        let classes = frame.len();
        for (at, scores) in scores.chunks_exact_mut(classes).enumerate() {
            let (total, [after_blank, after_label]) = (self.total(at), self.endings[at]);
            scores.iter_mut().zip(frame).for_each(|(score, class)| *score = total + class);
            self.endings[at] = [scores[blank], NEVER];
            if let Some(last) = self.prefix(at).last().map(|&last| last as usize) {
                scores[last] = after_blank + frame[last];
                self.endings[at][1] = after_label + frame[last];
            }
        }
        // A longer prefix that is already in the beam takes the paths that lead to it.
        let sorted = &mut order[..self.len];
        sorted.iter_mut().zip(0..).for_each(|(place, at)| *place = at);
        sorted.sort_unstable_by_key(|&at| self.prefix(at as usize));
        for at in 0..self.len {
            if let Some((&last, shorter)) = self.prefix(at).split_last()
                && let Ok(found) =
                    sorted.binary_search_by_key(&shorter, |&at| self.prefix(at as usize))
            {
                let paths = std::mem::replace(
                    &mut scores[sorted[found] as usize * classes + last as usize],
                    NEVER,
                );
                self.endings[at][1] = log_add(self.endings[at][1], paths);
            }
            scores[at * classes + blank] = self.total(at);
        }
    }

    /// No candidate below this can be among the best: a full beam has enough that reach it.
    fn floor(&self, width: usize) -> f64 {
        let least = (0..self.len).map(|at| self.total(at)).fold(f64::INFINITY, f64::min);
        if self.len == width { least } else { NEVER }
    }
}

/// The places of the `count` best scores that are possible and reach `floor`, best first.
fn best<'a>(scores: &[f64], count: usize, floor: f64, order: &'a mut [u64]) -> &'a [u64] {
    let (floor, mut len) = (floor.max(f64::MIN), 0);
    for (place, &score) in (0..).zip(scores) {
        order[len] = place;
        len += usize::from(score >= floor);
    }
    let by_score =
        |a: &u64, b: &u64| scores[*b as usize].total_cmp(&scores[*a as usize]).then(a.cmp(b));
    if len > count {
        order[..len].select_nth_unstable_by(count, by_score);
    }
    let best = &mut order[..len.min(count)];
    best.sort_unstable_by(by_score);
    best
}

/// `ln(eᵃ + eᵇ)`.
fn log_add(a: f64, b: f64) -> f64 {
    let (larger, smaller) = if a > b { (a, b) } else { (b, a) };
    if larger.is_infinite() { larger } else { larger + (smaller - larger).exp().ln_1p() }
}
