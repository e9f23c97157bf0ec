use nd4rs_array::{ArrayError, InOut, Shape, SpecRef, View, ViewMut, require_shape};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Surround, copy, fill, fold, formula, formula_type, try_pad, zip_many};

use crate::Result;
use crate::views::AnyView;

/// What surrounds a padded array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Border {
    /// One value.
    Constant,
    /// The mirror image, without the edge.
    Reflect,
    /// The mirror image, with the edge.
    Symmetric,
}

/// A part of an array, placed within another.
#[derive(Clone, Debug)]
pub struct Padding {
    border: Border,
    /// Where the part starts in the input.
    cropped: Shape,
    /// Where it starts in the result.
    before: Shape,
    part: Shape,
    shape: Shape,
}

impl Padding {
    /// `paddings` has a row for each axis of `x`: the widths before it and after it.
    pub fn new(x: SpecRef, paddings: SpecRef, border: Border) -> Result<Padding> {
        if x.rank() == 1 {
            require_shape!(paddings.len() == 2, "paddings must have 2 values, but is {paddings}");
        } else {
            paddings.require_shape("paddings", &[x.rank(), 2])?;
        }
        let mut padding = Padding::none(x.shape(), border);
        let mut widths = paddings.values("paddings")?.scalars();
        for (axis, &length) in x.shape().iter().enumerate() {
            let length = length as i64;
            let allowed = match border {
                Border::Constant => i64::MIN..=i64::MAX,
                Border::Reflect => 0..=(length - 1).max(0),
                Border::Symmetric => 0..=length,
            };
            let mut sides = [0; 2];
            for ((side, slot), width) in sides.iter_mut().enumerate().zip(&mut widths) {
                *slot = width.fit().filter(|width| allowed.contains(width)).ok_or_else(|| {
                    let (least, most) = allowed.clone().into_inner();
                    let fault =
                        format!("must be from {least} to {most}, but is {width} (x is {x})");
                    ArrayError::Value(format!("paddings[{axis},{side}] {fault}"))
                })?;
            }
            padding.place(axis, sides).ok_or_else(|| {
                ArrayError::Value(format!(
                    "paddings[{axis}] is {sides:?}, which removes more than there is (x is {x})"
                ))
            })?;
        }
        SpecRef::new(x.dtype(), &padding.shape).byte_size()?;
        Ok(padding)
    }

    pub(super) fn none(shape: &[usize], border: Border) -> Padding {
        let zeros: Shape = shape.iter().map(|_| 0).collect();
        Padding {
            border,
            cropped: zeros.clone(),
            before: zeros,
            part: shape.into(),
            shape: shape.into(),
        }
    }

    /// Adds the widths on both sides of an axis that is still whole, unless the length would be
    /// negative. A negative width removes values, and then the border of the other side.
    fn place(&mut self, axis: usize, [before, after]: [i64; 2]) -> Option<()> {
        let [length, before, after] = [self.shape[axis] as i128, before.into(), after.into()];
        let padded = Some(before + length + after).filter(|&padded| padded >= 0)?;
        let [start, end] = [before, before + length].map(|place| place.clamp(0, padded));
        let size = |size: i128| usize::try_from(size).unwrap_or(usize::MAX);
        (self.shape[axis], self.before[axis], self.part[axis]) =
            (size(padded), size(start), size(end - start));
        self.cropped[axis] = size((-before).clamp(0, length));
        Some(())
    }

    /// Adds `width` before `axis` if `side` is 0, and else after it.
    pub(super) fn widen(&mut self, axis: usize, side: usize, width: usize) {
        self.shape[axis] = self.shape[axis].saturating_add(width);
        self.before[axis] += if side == 0 { width } else { 0 };
    }

    /// Removes `width`, which the part must have.
    pub(super) fn crop(&mut self, axis: usize, side: usize, width: usize) {
        self.shape[axis] -= width;
        self.part[axis] -= width;
        self.cropped[axis] += if side == 0 { width } else { 0 };
    }

    /// The shape of the result.
    pub fn shape(&self) -> Shape {
        self.shape.clone()
    }

    /// Writes `x` and its border to `z`. A constant border is of the single `value`.
    pub fn apply(&self, launch: &LaunchContext, x: &View, value: &View, z: &mut ViewMut) -> Result {
        let (value, x) = (value.reshape([])?, self.part_of(x.view(), &self.cropped)?);
        let surround = match self.border {
            Border::Constant => Surround::Constant(&value),
            Border::Reflect => Surround::Mirror(1),
            Border::Symmetric => Surround::Mirror(0),
        };
        if z.shape() == &*self.shape && try_pad(launch, &x, &self.before, surround, z)? {
            return Ok(());
        }
        self.apply_from(launch, 0, &x, &value, z)
    }

    /// Writes those of the gradients for `x` and for the border's value that are wanted.
    pub fn backward(
        &self,
        launch: &LaunchContext,
        g: &View,
        dx: Option<&mut ViewMut>,
        dvalue: Option<&mut ViewMut>,
    ) -> Result {
        g.spec().require_shape("g", &self.shape)?;
        let is_constant = self.border == Border::Constant;
        if is_constant && dvalue.is_none() {
            return dx.map_or(Ok(()), |dx| self.unpad(launch, g, dx));
        }
        let mut sums = launch.scratch(formula_type([g.dtype()]), g.shape())?;
        copy(launch, g, &mut sums.view_mut())?;
        if is_constant {
            fill(launch, &mut self.part_of(sums.view_mut(), &self.before)?, 0)?;
        } else {
            self.fold_mirrors(launch, sums.view_mut())?;
        }
        match dvalue {
            Some(dvalue) if is_constant => {
                fold(launch, Fold::Sum, &sums.view(), &mut dvalue.view_mut().reshape([])?)?
            }
            Some(dvalue) => fill(launch, dvalue, 0)?,
            None => {}
        }
        let sums = sums.view();
        dx.map_or(Ok(()), |dx| self.unpad(launch, if is_constant { g } else { &sums }, dx))
    }

    /// Copies the part back from the `padded` array to `x`, which gets 0 where it was cropped.
    fn unpad(&self, launch: &LaunchContext, padded: &View, x: &mut ViewMut) -> Result {
        if !x.spec().has_shape(&self.part) {
            fill(launch, x, 0)?;
        }
        let part = self.part_of(padded.view(), &self.before)?;
        copy(launch, &part, &mut self.part_of(x.view_mut(), &self.cropped)?)
    }

    /// Adds each mirror image in `sums` to what it is the image of, from the outer axes in.
    fn fold_mirrors(&self, launch: &LaunchContext, mut sums: ViewMut) -> Result {
        let edge = usize::from(self.border == Border::Reflect);
        for axis in (0..sums.rank()).filter(|&axis| self.shape[axis] > self.part[axis]) {
            let length = self.part[axis];
            let (before, rest) = sums.split_at(axis, self.before[axis])?;
            let (mut middle, after) = rest.split_at(axis, length)?;
            for (border, start) in [(&before, length - edge - before.shape()[axis]), (&after, edge)]
            {
                let image = middle.view_mut().step_by(axis, -1)?;
                let mut image = image.slice(axis, start..start + border.shape()[axis])?;
                let pair = InOut::in_place(&mut image);
                zip_many(launch, [pair], [&border.view()], formula!(|sum, border| sum + border))?;
            }
            sums = middle;
        }
        Ok(())
    }

    /// The part as it lies in `array` from `starts` on. A scalar that is padded counts as a vector.
    fn part_of<V: AnyView>(&self, mut array: V, starts: &[usize]) -> Result<V> {
        if array.lengths().len() < self.part.len() {
            array = array.reshaped(&[1])?;
        }
        for (axis, (&start, &length)) in starts.iter().zip(&*self.part).enumerate() {
            array = array.sliced(axis, start..start + length)?;
        }
        Ok(array)
    }

    /// The inner axes come first, so that a mirror image includes their borders.
    fn apply_from(
        &self,
        launch: &LaunchContext,
        first: usize,
        x: &View,
        value: &View,
        z: &mut ViewMut,
    ) -> Result {
        let Some(axis) = (first..z.rank()).find(|&axis| self.shape[axis] > self.part[axis]) else {
            return copy(launch, x, z);
        };
        let length = self.part[axis];
        let (mut before, rest) = z.view_mut().split_at(axis, self.before[axis])?;
        let (mut middle, mut after) = rest.split_at(axis, length)?;
        self.apply_from(launch, axis + 1, x, value, &mut middle)?;
        if self.border == Border::Constant {
            copy(launch, value, &mut before)?;
            return copy(launch, value, &mut after);
        }
        let (image, edge) =
            (middle.view().step_by(axis, -1)?, usize::from(self.border == Border::Reflect));
        let (leading, trailing) = (before.shape()[axis], after.shape()[axis]);
        copy(launch, &image.slice(axis, length - edge - leading..length - edge)?, &mut before)?;
        copy(launch, &image.slice(axis, edge..edge + trailing)?, &mut after)
    }
}
