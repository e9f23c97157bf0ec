//! Nearest-neighbour resampling, which only moves values.

use fearless_simd::prelude::*;
use fearless_simd::{u8x16, u16x8, u32x4};
use nd4rs_array::{View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::{Resampler, Taps};
use crate::Result;
use crate::parallel::{VALUES_PER_THREAD, for_each_task, workers_for};
use crate::simd::{Baseline, Level};
use crate::strided::{Extent, StridedArray};

/// The bytes of a vector that every CPU has.
const VECTOR: usize = 16;

type Spans<'a> = &'a [[u64; 3]];

/// Fills the rows of one image that a task has, from all the rows of its input.
type Fill = fn(&Picks, &[u8], &mut [u8]);

/// The rows and the columns to take.
struct Picks<'a> {
    rows: Spans<'a>,
    columns: Spans<'a>,
    /// The bytes of a pixel, and of a row of the input.
    pixel: usize,
    pitch: usize,
}

impl Resampler<'_> {
    /// Copies the first tap of each output, whatever its weight. The arrays have one type.
    pub fn select(self, launch: &LaunchContext, x: &View, z: &mut ViewMut) -> Result {
        let pixel = self.channels(x, z)? * x.dtype().size();
        z.spec().require_type("the output", x.dtype())?;
        let (down, columns) = (self.vertical.spans(), self.horizontal.spans());
        let pitch = self.horizontal.inputs() * pixel;
        let is_doubling = pitch >= VECTOR && doubles(self.vertical) && doubles(self.horizontal);
        let fill: Fill = match (pixel, is_doubling) {
            (1, true) => double::<u8x16<_>>,
            (2, true) => double::<u16x8<_>>,
            (4, true) => double::<u32x4<_>>,
            (1, _) => gather::<1>,
            (2, _) => gather::<2>,
            (3, _) => gather::<3>,
            (4, _) => gather::<4>,
            (8, _) => gather::<8>,
            (12, _) => gather::<12>,
            _ => gather_long,
        };

        let (rows, source) = (z.shape()[0] * down.len(), x.as_bytes()?);
        let row_bytes = columns.len() * pixel;
        let (image_bytes, row_len) = (self.vertical.inputs() * pitch, z.len() / rows);
        let rows_a_task = 2 * (VALUES_PER_THREAD / 4).div_ceil(row_len);
        let workers = workers_for(launch, z.len(), VALUES_PER_THREAD);
        // SAFETY: it is borrowed, and each task has its own rows.
        let z = unsafe { StridedArray::new(z.raw(), true) }.as_rows(row_len);
        for_each_task(launch, workers, rows.div_ceil(rows_a_task), &|_, task| {
            let top = task * rows_a_task;
            for (image, own) in self.by_image(top..rows.min(top + rows_a_task)) {
                let extent = Extent { rows: own.len(), columns: row_len };
                let first = z.from(image * down.len() + own.start, 0).writable_rows::<u8>(extent);
                // SAFETY: these rows are the task's, and get only whole values of their own type.
                let target =
                    unsafe { std::slice::from_raw_parts_mut(first, own.len() * row_bytes) };
                let picks = Picks { rows: &down[own], columns, pixel, pitch };
                fill(&picks, &source[image * image_bytes..], target);
            }
        });
        Ok(())
    }
}

impl Picks<'_> {
    /// Has `pick` make each row of `target` from its own of `image`, unless it repeats the last.
    #[inline(always)]
    fn for_each_row(&self, image: &[u8], target: &mut [u8], pick: impl Fn(&[u8], &mut [u8])) {
        let mut previous = None;
        for (span, target) in
            self.rows.iter().zip(target.chunks_mut(self.columns.len() * self.pixel))
        {
            match previous {
                Some((row, done)) if row == span[0] => target.copy_from_slice(done),
                _ => {
                    pick(&image[span[0] as usize * self.pitch..][..self.pitch], target);
                    previous = Some((span[0], &*target));
                }
            }
        }
    }
}

/// Whether each input is taken twice, in order.
fn doubles(taps: &Taps) -> bool {
    taps.outputs() == 2 * taps.inputs()
        && (0..).zip(taps.spans()).all(|(at, span)| span[0] == at / 2)
}

/// The usual upsampling of a network, for pixels that are the lanes of `V`. The rows come in pairs.
fn double<V>(picks: &Picks, image: &[u8], target: &mut [u8])
where
    V: SimdBase<Baseline, ByteVector = u8x16<Baseline>>,
{
    let doubled = |bytes: &[u8; VECTOR]| {
        let pixels = V::from_bytes(u8x16::load_array(Baseline::proof(), *bytes));
        let (low, high) = pixels.interleave(pixels);
        low.to_bytes().combine(high.to_bytes()).to_array()
    };
    let sources = image[picks.rows[0][0] as usize * picks.pitch..].chunks_exact(picks.pitch);
    for (source, pair) in sources.zip(target.chunks_exact_mut(4 * picks.pitch)) {
        let (upper, lower) = pair.split_at_mut(2 * picks.pitch);
        let (vectors, rest) = source.as_chunks();
        let targets = upper.as_chunks_mut().0.iter_mut().zip(lower.as_chunks_mut().0);
        for (vector, (upper, lower)) in vectors.iter().zip(targets) {
            [*upper, *lower] = [doubled(vector); 2];
        }
        // The last vector overlaps the one before it.
        if !rest.is_empty()
            && let (Some(vector), Some(upper), Some(lower)) =
                (source.last_chunk(), upper.last_chunk_mut(), lower.last_chunk_mut())
        {
            [*upper, *lower] = [doubled(vector); 2];
        }
    }
}

fn gather<const PIXEL: usize>(picks: &Picks, image: &[u8], target: &mut [u8]) {
    picks.for_each_row(image, target, |source, target| {
        let pixels = source.as_chunks::<PIXEL>().0;
        for (pixel, span) in target.as_chunks_mut().0.iter_mut().zip(picks.columns) {
            *pixel = pixels[span[0] as usize];
        }
    });
}

fn gather_long(picks: &Picks, image: &[u8], target: &mut [u8]) {
    picks.for_each_row(image, target, |source, target| {
        for (pixel, span) in target.chunks_mut(picks.pixel).zip(picks.columns) {
            pixel.copy_from_slice(&source[span[0] as usize * picks.pixel..][..picks.pixel]);
        }
    });
}
