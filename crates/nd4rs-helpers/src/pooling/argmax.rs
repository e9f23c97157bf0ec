//! Where the maximum of each window is, and so where its gradient goes.

use nd4rs_array::{ArrayError, DType, Element, InOut, Shape, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{formula_type, pool_gradient};

use super::parts::{Grain, for_each_part};
use super::patches::{Patch, gather_volumes, scatter};
use super::real::with_real;
use super::{max, output_shape, values_per_point};
use crate::reshaped::{Reshaped, ReshapedMut};
use crate::window::Geometry;
use crate::{Result, keys};

/// The gradient of [`max`]: each `g` goes to the first maximum of its window.
pub fn max_gradient(
    launch: &LaunchContext,
    geometry: &Geometry,
    x: &View,
    g: &View,
    dx: &mut ViewMut,
) -> Result {
    let dtype = formula_type([x.dtype(), g.dtype()]);
    // The vectors hold floats, and offsets of 32 bits beside `f32`.
    let fits_vectors =
        |x: &View| x.dtype().is_float() && (1..=u32::MAX as usize).contains(&x.len());
    let grain = if fits_vectors(x) {
        Grain::for_copies(dtype, &[x, g, &dx.view()])
    } else {
        Grain::Channel
    };
    for_each_part(geometry, grain, &mut |part| {
        let (geometry, x, g, dx) =
            (&part.geometry, &part.of(x)?, &part.of(g)?, &mut part.of_mut(dx)?);
        if fits_vectors(x) {
            let (x, g) =
                (Reshaped::contiguous(launch, x, dtype)?, Reshaped::contiguous(launch, g, dtype)?);
            let mut sums = ReshapedMut::contiguous(launch, dx, dtype)?;
            let (x, channels) = (Some(&x.view()), values_per_point(geometry));
            pool_gradient(launch, geometry.axes, channels, x, &g.view(), &mut sums.view_mut())?;
            return sums.finish(launch);
        }
        let keys = keys_of(launch, geometry, x)?;
        let keys = Keys::new(&keys)?;
        with_real!([g.dtype()], T => scatter(launch, geometry, g, dx, |patch, g: T, dx| {
            if let Some(at) = keys.argmax(patch) {
                dx[at] += g;
            }
        }))
    })
}

/// The shape of both results of [`max_with_argmax`], whose indices have the type `dtype`.
pub fn argmax_shape(geometry: &Geometry, dtype: DType) -> Result<Shape> {
    let image = geometry.input_shape(geometry.channels);
    let len = image[1..].iter().copied().fold(1, usize::saturating_mul);
    let fault = match dtype {
        DType::I32 if len > 1 << 31 => format!("hold the indices of {len} values"),
        DType::I32 | DType::I64 => return Ok(output_shape(geometry)),
        _ => "be i32 or i64".to_owned(),
    };
    Err(ArrayError::Value(format!("dtype must {fault}, but is {dtype}")))
}

/// [`max`], and the flat index of each first maximum within its image, or −1 if there is none.
pub fn max_with_argmax(
    launch: &LaunchContext,
    geometry: &Geometry,
    x: &View,
    z: &mut ViewMut,
    indices: &mut ViewMut,
) -> Result {
    let channels = geometry.channels;
    let volume_len = x.len().checked_div(geometry.batch.saturating_mul(channels)).unwrap_or(0);
    let [per_channel, per_point] =
        if geometry.channels_last { [1, channels] } else { [volume_len, 1] };
    for_each_part(geometry, Grain::Channel, &mut |part| {
        let (geometry, x) = (&part.geometry, &part.of(x)?);
        let keys = keys_of(launch, geometry, x)?;
        let keys = Keys::new(&keys)?;
        let mut indices = geometry.volumes_mut(part.of_mut(indices)?)?;
        let mut found = ReshapedMut::contiguous(launch, &mut indices, DType::I64)?;
        max(launch, geometry, x, &mut part.of_mut(z)?)?;
        gather_volumes(launch, geometry, found.view_mut().into_slice()?, |patch| {
            let index = |at| (part.channel_of(patch.volume) * per_channel + at * per_point) as i64;
            keys.argmax(patch).map_or(-1, index)
        });
        found.finish(launch)
    })
}

fn keys_of(launch: &LaunchContext, geometry: &Geometry, x: &View) -> Result<Scratch> {
    let x = geometry.volumes(x)?;
    let mut keys = launch.scratch(keys::key_type(x.dtype()), x.shape())?;
    keys::encode(launch, InOut::new(&x, &mut keys.view_mut()))?;
    Ok(keys)
}

enum Keys<'a> {
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

impl<'a> Keys<'a> {
    fn new(keys: &'a Scratch) -> Result<Self> {
        match keys.view() {
            keys if keys.dtype() == DType::U32 => keys.as_slice().map(Keys::Narrow),
            keys => keys.as_slice().map(Keys::Wide),
        }
    }

    #[inline(always)]
    fn argmax(&self, patch: &Patch) -> Option<usize> {
        match self {
            Keys::Narrow(keys) => first_largest(&keys[patch.start..], patch),
            Keys::Wide(keys) => first_largest(&keys[patch.start..], patch),
        }
    }
}

#[inline(always)]
fn first_largest<K: Element>(keys: &[K], patch: &Patch) -> Option<usize> {
    let mut best = (K::default(), patch.first_tap()?);
    patch.for_each_tap(|at, _| {
        best = std::hint::select_unpredictable(keys[at] > best.0, (keys[at], at), best);
    });
    Some(best.1)
}
