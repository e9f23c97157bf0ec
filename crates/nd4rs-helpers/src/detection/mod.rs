//! Non-maximum suppression.

mod overlap;

use nd4rs_array::{ArrayError, DType, Element, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{copy, work_type};

use self::overlap::{Coordinate, Kept};
use crate::Result;
use crate::ordering::places_of_largest;
use crate::reshaped::Reshaped;
use crate::serial::SERIAL;

/// How boxes are given, and what becomes of one that is exactly at a threshold.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// By their corners, and it is kept.
    Lenient,
    /// By their corners, and it is dropped.
    Strict,
    /// By a matrix of their overlaps, and it is dropped.
    ByOverlaps,
}

/// Non-maximum suppression: boxes are taken by falling score, unless they overlap one already taken.
#[doc(hidden)]
#[derive(Clone, Copy, Debug)]
pub struct Suppression {
    by_overlaps: bool,
    keeps_at_threshold: bool,
    max_boxes: usize,
    overlap_threshold: f64,
    score_threshold: f64,
}

impl Suppression {
    /// Takes up to `max_boxes`, and drops those above `overlap_threshold` or below `score_threshold`.
    pub fn new(form: Form, max_boxes: usize, overlap_threshold: f64, score_threshold: f64) -> Self {
        let (by_overlaps, keeps_at_threshold) = (form == Form::ByOverlaps, form == Form::Lenient);
        Suppression {
            by_overlaps,
            keeps_at_threshold,
            max_boxes,
            overlap_threshold,
            score_threshold,
        }
    }

    /// One index for each box that is taken. The values must be known.
    pub fn shape(self, boxes: SpecRef, scores: SpecRef) -> Result<[usize; 1]> {
        self.shape_on(&SERIAL, boxes, scores)
    }

    /// [`Self::shape`], within the memory limit of `launch`.
    #[doc(hidden)]
    pub fn shape_on(
        self,
        launch: &LaunchContext,
        boxes: SpecRef,
        scores: SpecRef,
    ) -> Result<[usize; 1]> {
        self.check(boxes, scores)?;
        Ok([self.select(launch, &boxes.values(self.operand())?, &scores.values("scores")?)?.1])
    }

    /// Writes the indices of the boxes that are taken, best first.
    pub fn run(
        self,
        launch: &LaunchContext,
        boxes: &View,
        scores: &View,
        z: &mut ViewMut,
    ) -> Result {
        self.check(boxes.spec(), scores.spec())?;
        let (taken, count) = self.select(launch, boxes, scores)?;
        z.spec().require_shape("z", &[count])?;
        copy(launch, &taken.view().slice(0, 0..count)?, z)
    }

    fn operand(self) -> &'static str {
        if self.by_overlaps { "overlaps" } else { "boxes" }
    }

    fn check(self, boxes: SpecRef, scores: SpecRef) -> Result {
        if !self.by_overlaps && !(0.0..=1.0).contains(&self.overlap_threshold) {
            let found = self.overlap_threshold;
            return Err(ArrayError::Value(format!(
                "iou_threshold must be from 0 to 1, but is {found}"
            )));
        }
        if boxes.is_empty() && scores.is_empty() {
            return Ok(());
        }
        let count = scores.len();
        require_shape!(
            scores.rank() == 1 && i32::try_from(count).is_ok(),
            "scores must be a vector of fewer than 2³¹ values, but is {scores}"
        );
        boxes.require_shape(self.operand(), &[count, if self.by_overlaps { count } else { 4 }])
    }

    /// Space for indices, and how many of them are those of the boxes taken.
    fn select(
        self,
        launch: &LaunchContext,
        boxes: &View,
        scores: &View,
    ) -> Result<(Scratch, usize)> {
        let mut taken = launch.scratch(DType::U32, [self.max_boxes.min(scores.len())])?;
        let buffer = taken.view_mut().into_slice()?;
        let count = match work_type([boxes.dtype(), scores.dtype()]) {
            _ if buffer.is_empty() => 0,
            DType::F64 => self.take::<f64>(launch, boxes, scores, buffer)?,
            _ => self.take::<f32>(launch, boxes, scores, buffer)?,
        };
        Ok((taken, count))
    }

    fn take<T: Coordinate>(
        self,
        launch: &LaunchContext,
        boxes: &View,
        scores: &View,
        taken: &mut [u32],
    ) -> Result<usize> {
        // Rounded as the values are, a threshold of 0.1 equals a value of 0.1.
        let rounded = |threshold: f64, like: &View| -> T {
            if like.dtype() == DType::F64 {
                threshold.cast()
            } else {
                threshold.cast::<f32>().cast()
            }
        };
        let (least, most) =
            (rounded(self.score_threshold, scores), rounded(self.overlap_threshold, boxes));
        let keeps = self.keeps_at_threshold;
        let suppresses = move |overlap: T| (overlap > most) | (!keeps & (overlap == most));

        let boxes = Reshaped::contiguous(launch, boxes, T::DTYPE)?;
        let values = Reshaped::contiguous(launch, scores, T::DTYPE)?;
        let (boxes, values) = (boxes.view().as_slice::<T>()?, values.view().as_slice::<T>()?);
        let mut corners =
            overlap::reserve::<T>(launch, if self.by_overlaps { 0 } else { taken.len() })?;
        let mut kept = Kept::new(corners.view_mut().into_slice()?);
        let mut count = 0;
        by_falling_score(launch, scores, 4 * taken.len(), &mut |candidate| {
            let score = values[candidate];
            if score < least || (score == least && !keeps) {
                return false;
            }
            let is_taken = if score.partial_cmp(&least).is_none() {
                false
            } else if self.by_overlaps {
                let row = &boxes[candidate * values.len()..];
                !taken[..count].iter().any(|&other| suppresses(row[other as usize]))
            } else {
                kept.add_unless(boxes.as_chunks().0[candidate], suppresses)
            };
            if is_taken {
                (taken[count], count) = (candidate as u32, count + 1);
            }
            count < taken.len()
        })?;
        Ok(count)
    }
}

/// Gives `visit` each index until it returns false. Only about as many as it needs are sorted.
fn by_falling_score(
    launch: &LaunchContext,
    scores: &View,
    first_batch: usize,
    visit: &mut dyn FnMut(usize) -> bool,
) -> Result {
    let (len, mut done) = (scores.len(), 0);
    while done < len {
        let best = first_batch.max(done.saturating_mul(8)).min(len);
        let mut order = launch.scratch(DType::I64, [best])?;
        let order = order.view_mut().into_slice()?;
        places_of_largest(launch, scores, len, best, true, order)?;
        done = if order[done..].iter().all(|&index| visit(index as usize)) { best } else { len };
    }
    Ok(())
}
