//! The cross product.

use nd4rs_array::{DType, Element, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, work_type};

use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

/// The shape of `a` and of `b`, whose last axis has length 3.
pub fn cross_shape<'a>(a: SpecRef<'a>, b: SpecRef) -> Result<&'a [usize]> {
    require_shape!(a.shape().last() == Some(&3), "a must have a last axis of 3, but is {a}");
    b.require_shape("b", a.shape()).map(|()| a.shape())
}

/// `a × b` along the last axis. Integers wrap.
pub fn cross(launch: &LaunchContext, a: &View, b: &View, z: &mut ViewMut) -> Result {
    let dtype = match z.dtype().is_float() {
        true => work_type([a.dtype(), b.dtype(), z.dtype()]),
        false => DType::I64,
    };
    let (a, b) = (Reshaped::contiguous(launch, a, dtype)?, Reshaped::contiguous(launch, b, dtype)?);
    let mut products = ReshapedMut::contiguous(launch, z, dtype)?;
    let (a, b, z) = (a.view(), b.view(), products.view_mut());
    match dtype {
        DType::F32 => by_minors(&a, &b, z, |[p, q, r, s]: [f32; 4]| p * q - r * s),
        DType::F64 => by_minors(&a, &b, z, |[p, q, r, s]: [f64; 4]| p * q - r * s),
        _ => by_minors(&a, &b, z, |[p, q, r, s]: [i64; 4]| {
            p.wrapping_mul(q).wrapping_sub(r.wrapping_mul(s))
        }),
    }?;
    products.finish(launch)
}

/// `minor` is the difference of the products of its two pairs.
fn by_minors<T: Element>(a: &View, b: &View, z: ViewMut, minor: impl Fn([T; 4]) -> T) -> Result {
    let (a, b) = (a.as_slice::<T>()?.as_chunks::<3>().0, b.as_slice::<T>()?.as_chunks::<3>().0);
    for ((z, a), b) in z.into_slice::<T>()?.as_chunks_mut::<3>().0.iter_mut().zip(a).zip(b) {
        *z = [[1, 2], [2, 0], [0, 1]].map(|[i, j]| minor([a[i], b[j], a[j], b[i]]));
    }
    Ok(())
}

/// The gradients of [`cross`]: `b × g` for `a`, and `g × a` for `b`.
pub fn cross_gradients(
    launch: &LaunchContext,
    a: &View,
    b: &View,
    g: &View,
    (da, db): (&mut ViewMut, &mut ViewMut),
) -> Result {
    // The second product can be refused its memory, so the first waits in scratch.
    let mut first = launch.scratch(da.dtype(), da.shape())?;
    cross(launch, b, g, &mut first.view_mut())?;
    cross(launch, g, a, db)?;
    copy(launch, &first.view(), da)
}
