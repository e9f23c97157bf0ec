use nd4rs_array::{Scalar, Shape, SpecRef, View, ViewMut, require_shape, resolve_axis};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{copy, fill, put_rows, take_rows, try_join_rows};

use crate::views::{AnyView, length, with_axis, with_length};
use crate::{Reduction, Result};

/// Copies `parts` to `whole`, one after another along `axis`. A part of a lower rank lacks that axis.
pub fn join(launch: &LaunchContext, parts: &[View], axis: i64, whole: &mut ViewMut) -> Result {
    let mut places = Places { axis: resolve_axis(axis, whole.rank())?, next: 0 };
    let outer = &whole.shape()[..places.axis];
    let rows = outer.iter().fold(1, |rows, &len| len.saturating_mul(rows));
    if parts.iter().all(|part| part.shape().starts_with(outer))
        && try_join_rows(launch, parts, rows, whole)
    {
        return Ok(());
    }
    parts
        .iter()
        .try_for_each(|part| copy(launch, part, &mut places.take(whole.view_mut(), part.shape())?))
}

/// The inverse of [`join`].
pub fn separate(launch: &LaunchContext, whole: &View, axis: i64, parts: &mut [ViewMut]) -> Result {
    let mut places = Places { axis: resolve_axis(axis, whole.rank())?, next: 0 };
    parts
        .iter_mut()
        .try_for_each(|part| copy(launch, &places.take(whole.view(), part.shape())?, part))
}

/// The axis along which arrays of the shapes `parts` are cut from one of the shape `whole`. Where they
/// all have that shape, any axis serves.
pub fn joined_axis<'a>(whole: &[usize], mut parts: impl Iterator<Item = &'a [usize]>) -> i64 {
    let differing = |part: &[usize]| whole.iter().zip(part).position(|(all, own)| all != own);
    let empty = || whole.iter().position(|&length| length == 0);
    parts.find_map(differing).or_else(empty).unwrap_or(0) as i64
}

/// Requires `gs` to be shaped like successive parts of `x`, from the start of one of its axes.
pub fn check_leading_parts(x: SpecRef, gs: &[SpecRef]) -> Result {
    let axis = resolve_axis(joined_axis(x.shape(), gs.iter().map(|g| g.shape())), x.rank())?;
    let mut left = x.shape()[axis];
    for (at, g) in gs.iter().enumerate() {
        let length = g.shape().get(axis).copied().unwrap_or(0);
        require_shape!(
            length <= left && g.has_shape(&with_length(x.shape(), axis, length)),
            "gs[{at}] must be shaped like the next part of x along axis {axis} (gs[{at}] is {g}, x is {x})"
        );
        left -= length;
    }
    Ok(())
}

/// Joins `parts` that pass [`check_leading_parts`], and sets the rest of `whole` to 0.
pub fn rejoin(launch: &LaunchContext, parts: &[View], whole: &mut ViewMut) -> Result {
    let axis = joined_axis(whole.shape(), parts.iter().map(View::shape));
    let length = parts.iter().map(|part| part.shape()[axis as usize]).sum();
    let (mut joined, mut rest) = whole.view_mut().split_at(axis as usize, length)?;
    join(launch, parts, axis, &mut joined)?;
    fill(launch, &mut rest, 0)
}

struct Places {
    axis: usize,
    next: usize,
}

impl Places {
    /// Where the next part lies in `whole`.
    fn take<V: AnyView>(&mut self, whole: V, part: &[usize]) -> Result<V> {
        let start = self.next;
        if part.len() < whole.lengths().len() {
            self.next += 1;
            whole.indexed(self.axis, start)
        } else {
            self.next += part[self.axis];
            whole.sliced(self.axis, start..self.next)
        }
    }
}

/// The shape of `xs` joined along their `axis`. A scalar counts as a vector.
pub fn concat_shape<'a>(xs: &[SpecRef<'a>], axis: i64) -> Result<Shape> {
    let lengths = |x: SpecRef<'a>| if x.rank() == 0 { &[1] } else { x.shape() };
    require_shape!(!xs.is_empty(), "there must be an array to join, besides the axis");
    let first = lengths(xs[0]);
    let (axis, mut total) = (resolve_axis(axis, first.len())?, 0_usize);
    for (at, &x) in xs.iter().enumerate() {
        let shape = lengths(x);
        require_shape!(
            shape.len() == first.len()
                && (0..first.len()).all(|other| other == axis || shape[other] == first[other]),
            "xs[{at}] must be shaped like xs[0] but for axis {axis} (xs[{at}] is {x}, xs[0] is {})",
            xs[0]
        );
        total = total.saturating_add(shape[axis]);
    }
    Ok(with_length(first, axis, total))
}

/// The shape of `xs`, which have one shape, joined along a new `axis`.
pub fn stack_shape(xs: &[SpecRef], axis: i64) -> Result<Shape> {
    let first = xs.first().map_or(&[][..], |x| x.shape());
    for (at, x) in xs.iter().enumerate() {
        require_shape!(
            x.has_shape(first),
            "xs[{at}] must be shaped like xs[0] (xs[{at}] is {x}, xs[0] is {})",
            xs[0]
        );
    }
    Ok(with_axis(first, resolve_axis(axis, first.len() + 1)?, xs.len()))
}

/// The shape of `x` without `axis`, and the length of that.
pub fn unstacked_shape(x: SpecRef, axis: i64) -> Result<(Shape, usize)> {
    let (axis, shape) = (resolve_axis(axis, x.rank())?, x.shape());
    Ok((shape[..axis].iter().chain(&shape[axis + 1..]).copied().collect(), shape[axis]))
}

/// The shape of each of `count` equal parts of `x` along `axis`.
pub fn equal_part_shape(x: SpecRef, count: usize, axis: i64) -> Result<Shape> {
    let axis = resolve_axis(axis, x.rank())?;
    require_shape!(
        count > 0 && x.shape()[axis].is_multiple_of(count),
        "axis {axis} of x does not fall into {count} equal parts (x is {x})"
    );
    Ok(with_length(x.shape(), axis, x.shape()[axis] / count))
}

/// The shapes of the parts of `x` that have `sizes` along `axis`. One −1 stands for what is left.
pub fn part_shapes(x: SpecRef, sizes: &[i64], axis: i64) -> Result<impl Iterator<Item = Shape>> {
    let axis = resolve_axis(axis, x.rank())?;
    let open = sizes.iter().position(|&size| size == -1);
    let mut total = 0_usize;
    for (at, &size) in sizes.iter().enumerate().filter(|(at, _)| Some(*at) != open) {
        total = total.saturating_add(length("sizes", at, Scalar::Int(size), 0)?);
    }
    let available = x.shape()[axis];
    require_shape!(
        total <= available,
        "sizes add up to {total}, but axis {axis} of x has {available} (x is {x})"
    );
    let size = move |&size: &i64| usize::try_from(size).unwrap_or(available - total);
    Ok(sizes.iter().map(move |given| with_length(x.shape(), axis, size(given))))
}

/// The shape of a block of `x` that spans `axes`, and the number of them.
pub fn torn_shape(x: SpecRef, axes: &[i64]) -> Result<(Shape, usize)> {
    let along = Reduction::new(x, axes)?;
    let spanned = (0..x.rank()).filter(|&axis| along.reduces(axis));
    Ok((spanned.map(|axis| x.shape()[axis]).collect(), along.shape(false).iter().product()))
}

/// Copies each block of `x` that spans `axes` to an array of its own.
pub fn tear(launch: &LaunchContext, x: &View, axes: &[i64], blocks: &mut [ViewMut]) -> Result {
    let along = Reduction::new(x.spec(), axes)?;
    let (x, depth) = (x.permute(along.reduced_last())?, along.shape(false).len());
    let mut numbered = (0..).zip(blocks);
    numbered.try_for_each(|(number, block)| take_rows(launch, &x, depth, &[number], block))
}

/// The inverse of [`tear`].
pub fn mend(launch: &LaunchContext, blocks: &[View], axes: &[i64], x: &mut ViewMut) -> Result {
    let along = Reduction::new(x.spec(), axes)?;
    let (mut x, depth) = (x.view_mut().permute(along.reduced_last())?, along.shape(false).len());
    let mut numbered = (0..).zip(blocks);
    numbered.try_for_each(|(number, block)| put_rows(launch, block, &[number], &mut x, depth))
}
