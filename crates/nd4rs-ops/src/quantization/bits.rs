//! One bit for each value.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::LaunchContext;
use nd4rs_helpers::logic::{Relation, compare};
use nd4rs_loops::{copy, generate};

custom_op! {
    /// Whether each value is above `threshold`, eight to a byte along the last axis, the first in the
    /// highest bit. Truth values are packed as they are.
    compare_and_bitpack {
        inputs: [x: ANY, threshold: ANY], outputs: [z: of(U8)], shape: packed_shape(x, threshold)?,
    }
    |launch| pack(launch, x, threshold, z)
}

fn packed_shape(x: SpecRef, threshold: SpecRef) -> Result<Shape, ArrayError> {
    require_shape!(threshold.len() == 1, "threshold must be one value, but is {threshold}");
    match x.shape().split_last() {
        Some((len, outer)) if len % 8 == 0 => Ok(outer.iter().copied().chain([len / 8]).collect()),
        _ => Err(ArrayError::Shape(format!(
            "x must have a last axis of a multiple of 8, but is {x}"
        ))),
    }
}

fn pack(
    launch: &LaunchContext,
    x: &View,
    threshold: &View,
    z: &mut ViewMut,
) -> Result<(), ArrayError> {
    let mut truths = launch.scratch(DType::Bool, x.shape())?;
    match x.dtype() {
        DType::Bool => copy(launch, x, &mut truths.view_mut()),
        _ => compare(launch, Relation::Greater, x, &threshold.reshape([])?, &mut truths.view_mut()),
    }?;
    // The product gathers the low bit of each byte in its highest byte.
    const GATHER: u64 = 0x8040_2010_0804_0201;
    let (eights, _) = truths.view().as_bytes()?.as_chunks();
    generate(launch, z, |at| (u64::from_le_bytes(eights[at]).wrapping_mul(GATHER) >> 56) as u8)
}
