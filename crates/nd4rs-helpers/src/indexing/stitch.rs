use nd4rs_array::{DType, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill, put_rows};

use super::numbers::read_indices;
use super::scatter_gradient::take_last;
use crate::Result;

/// The shape of the rows of `xs` under their `indices`: one more than the largest of those, and then
/// the shape of a row. Each pair is an array of indices and an array with a row for each.
pub fn stitch_shape<'a>(
    pairs: impl Iterator<Item = (SpecRef<'a>, SpecRef<'a>)> + Clone,
) -> Result<Shape> {
    // libnd4j's empty arrays need have no shape to speak of.
    let is_blank = |(indices, x): &(SpecRef, SpecRef)| indices.is_empty() && x.is_empty();
    let model = pairs.clone().find(|pair| !is_blank(pair)).or_else(|| pairs.clone().next());
    let row = model.and_then(|(indices, x)| x.shape().get(indices.rank()..)).unwrap_or(&[]);
    for (at, (indices, x)) in pairs.clone().enumerate().filter(|(_, pair)| !is_blank(pair)) {
        require_shape!(
            x.shape().strip_prefix(indices.shape()) == Some(row),
            "xs[{at}] must have a row of shape {} for each index of {indices}, but is {x}",
            Shape::from(row)
        );
    }
    let mut len = 0;
    for (at, (indices, _)) in pairs.enumerate() {
        let fault = format_args!("out of range, in array {at} of indices");
        read_indices(
            "indices",
            &indices.values("indices")?,
            usize::MAX,
            fault,
            &mut |_, batch| {
                len = batch.iter().fold(len, |len, &index| len.max(index as usize + 1));
                Ok(())
            },
        )?;
    }
    Ok([len].iter().chain(row).copied().collect())
}

/// Puts each row of each of `xs` in turn at its index in `z`, whose other rows are 0.
pub fn stitch(launch: &LaunchContext, indices: &[View], xs: &[View], z: &mut ViewMut) -> Result {
    let pairs = indices.iter().zip(xs);
    z.spec().require_shape(
        "z",
        &stitch_shape(pairs.clone().map(|(indices, x)| (indices.spec(), x.spec())))?,
    )?;
    let mut buffer =
        launch.scratch(DType::U64, [indices.iter().map(View::len).max().unwrap_or(0)])?;
    let buffer = buffer.view_mut().into_slice::<u64>()?;
    fill(launch, z, 0)?;
    for (indices, x) in pairs.filter(|(_, x)| !x.is_empty()) {
        let rows = &mut buffer[..indices.len()];
        copy(launch, indices, &mut ViewMut::from_slice(rows, indices.shape())?)?;
        put_rows(launch, x, rows, z, 1)?;
    }
    Ok(())
}

/// The gradients of [`stitch`]: each row gets that of `g` at its index, unless a later row replaced it.
pub fn stitch_gradients(
    launch: &LaunchContext,
    indices: &[View],
    g: &View,
    dxs: &mut [ViewMut],
) -> Result {
    let pairs = indices.iter().zip(&*dxs).map(|(indices, dx)| (indices.spec(), dx.spec()));
    g.spec().require_shape("g", &stitch_shape(pairs)?)?;
    let count = indices.iter().map(View::len).fold(0, usize::saturating_add);
    let mut rows = launch.scratch(DType::U64, [count])?;
    let (rows, mut start) = (rows.view_mut().into_slice::<u64>()?, 0);
    for indices in indices {
        let own = &mut rows[start..start + indices.len()];
        copy(launch, indices, &mut ViewMut::from_slice(own, indices.shape())?)?;
        start += indices.len();
    }
    take_last(launch, g, 1, rows, dxs)
}
