//! An array whose axes have labels.

use std::cmp::Reverse;

use nd4rs_array::{Shape, View};
use nd4rs_loops::sort_few_by_key;

use super::equation::Labels;
use crate::Result;
use crate::reshaped::Reshaped;
use crate::views::AnyView;

/// A bit for each label.
pub(super) type LabelSet = u128;

pub(super) fn set_of(labels: &[usize]) -> LabelSet {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

/// Those of `labels` that are in `set`, in their order.
pub(super) fn among(labels: &[usize], set: LabelSet) -> Labels {
    labels.iter().copied().filter(|label| set >> label & 1 == 1).collect()
}

/// The axis that has each of `wanted`, for those that one has.
pub(super) fn axes_of(labels: &[usize], wanted: &[usize]) -> Shape {
    wanted.iter().filter_map(|label| labels.iter().position(|other| other == label)).collect()
}

/// `view` without its axes of length 1, and with only the diagonal of axes that share a label.
pub(super) fn simplify<V: AnyView>(mut view: V, labels: &[usize]) -> Result<(V, Labels)> {
    let mut kept = 0;
    let is_first = |axis: usize| !labels[..axis].contains(&labels[axis]);
    for axis in (0..labels.len()).rev() {
        if view.lengths()[axis] == 1 {
            view = view.indexed(axis, 0)?;
        } else if is_first(axis) {
            kept |= 1 << labels[axis];
        } else {
            view = view.diagonal_of(axes_of(labels, &labels[axis..=axis])[0], axis)?;
        }
    }
    let firsts: Labels =
        (0..labels.len()).filter(|&axis| is_first(axis)).map(|axis| labels[axis]).collect();
    Ok((view, among(&firsts, kept)))
}

/// An operand or an intermediate result. Its labels are distinct, and none has length 1.
pub(super) struct Term<'a> {
    pub(super) values: Reshaped<'a>,
    pub(super) labels: Labels,
}

impl<'a> Term<'a> {
    pub(super) fn of(operand: &View<'a>, labels: &[usize]) -> Result<Self> {
        let (view, labels) = simplify(operand.clone(), labels)?;
        Ok(Term { values: Reshaped::View(view), labels })
    }

    pub(super) fn set(&self) -> LabelSet {
        set_of(&self.labels)
    }

    /// Its labels in `set`, in the order in which their axes might merge with no copy.
    pub(super) fn by_stride(&self, set: LabelSet) -> Labels {
        let (view, mut axes) =
            (self.values.view(), axes_of(&self.labels, &among(&self.labels, set)));
        sort_few_by_key(&mut axes, |&axis| Reverse(view.layout().strides()[axis].unsigned_abs()));
        axes.iter().map(|&axis| self.labels[axis]).collect()
    }

    /// With an axis for each label of `order`, which is of length 1 for a label that it lacks.
    pub(super) fn aligned(&self, order: &[usize]) -> Result<View<'_>> {
        let mut view = self.values.view().permute(axes_of(&self.labels, order))?;
        for (axis, label) in order.iter().enumerate() {
            if !self.labels.contains(label) {
                view = view.insert_axis(axis)?;
            }
        }
        Ok(view)
    }
}
