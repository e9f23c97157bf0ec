//! Floats to bytes in one pass, as the activations of each quantised layer are.

use fearless_simd::prelude::*;
use fearless_simd::u8x32;
use nd4rs_array::{DType, Element, View, ViewMut};
use nd4rs_execution::LaunchContext;

use super::{CHUNK, PANEL, load, nearest, splat};
use crate::Tasks;
use crate::simd::{Level, vectorize};

/// `z = round(x / scale) + zero_point`, saturated, and 0 for NaN. It does nothing and gives `None`, unless whole
/// chunks of contiguous `f32` become bytes with one scale and one zero point.
pub fn try_quantize_to_bytes(
    launch: &LaunchContext,
    x: &View,
    scale: &View,
    zero_point: &View,
    z: &mut ViewMut,
) -> Option<()> {
    (scale.len() == 1
        && zero_point.len() == 1
        && zero_point.dtype() == z.dtype()
        && x.shape() == z.shape())
    .then_some(())?;
    let (scale, zero_point) =
        (scale.item::<f32>().ok()?, f32::from_scalar(zero_point.scalars().next()?));
    let (x, []) = x.as_slice::<f32>().ok()?.as_chunks::<CHUNK>() else { return None };
    let (z, least) = match z.dtype() {
        // SAFETY: both types have the same size, and any bits are valid in them.
        DType::I8 => (unsafe { z.as_slice_mut::<i8>().ok()?.align_to_mut().1 }, -128.0),
        _ => (z.as_slice_mut::<u8>().ok()?, 0.0),
    };
    let per_task = 1 << x.len().trailing_zeros().min(7);
    Tasks::new(launch, x.len() / per_task, per_task * CHUNK).for_each(
        z.as_chunks_mut().0,
        |task, z| {
            vectorize!(launch, L => for at in 0..per_task {
                z[at] = quantize::<L>(&x[task * per_task + at], scale, zero_point, least);
            });
        },
    );
    Some(())
}

#[inline(always)]
fn quantize<L: Level>(x: &[f32; CHUNK], scale: f32, zero_point: f32, least: f32) -> [u8; CHUNK] {
    let mut halves = [nearest(splat::<L>(0.0)); 2];
    for half in 0..2 {
        let steps = load::<L>(&x.as_chunks::<PANEL>().0[half]) / scale;
        let within = steps.max(splat(least - zero_point)).min(splat(least + 255.0 - zero_point));
        halves[half] =
            nearest(steps.simd_eq(steps).select(within, splat(-zero_point))) + zero_point as i32;
    }
    let (low, high) = halves[0].narrow(halves[1]).split();
    low.narrow(high).bitcast::<u8x32<L>>().to_array()
}
