use nd4rs_array::Layout;
use smallvec::SmallVec;

use super::MAX_OPERANDS;
use crate::sort_few_by_key;

/// A position in each operand, or a step: in elements.
pub(crate) type Offsets = [isize; MAX_OPERANDS];

/// One axis that all the operands of a loop are walked along together.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    /// The number of steps.
    pub len: usize,
    /// The step of each operand.
    pub strides: Offsets,
}

impl Axis {
    /// An axis that goes nowhere.
    pub const SINGLE: Axis = Axis { len: 1, strides: [0; MAX_OPERANDS] };

    /// Adds `steps` steps along this axis to `offsets`.
    #[inline]
    pub(crate) fn advance(&self, offsets: Offsets, steps: usize) -> Offsets {
        std::array::from_fn(|operand| offsets[operand] + self.strides[operand] * steps as isize)
    }

    fn continues(&self, inner: &Axis) -> bool {
        let spans = inner.strides.map(|stride| stride.wrapping_mul(inner.len as isize));
        self.strides == spans
    }
}

/// Nested loops, outermost first.
#[derive(Debug, Default)]
pub struct Axes(SmallVec<[Axis; 6]>);

impl Axes {
    /// The chosen axes of `shape`, but for those of length 1, with `operands` broadcast to it.
    pub fn of(
        shape: &[usize],
        operands: &[impl AsRef<Layout>],
        is_chosen: impl Fn(usize) -> bool,
    ) -> Axes {
        let long = shape.iter().enumerate().filter(|&(axis, &len)| len != 1 && is_chosen(axis));
        let axes = long.map(|(axis, &len)| {
            let stride = |layout: &Layout| layout.broadcast_stride(axis, shape.len());
            let of_operand = |at: usize| operands.get(at).map(AsRef::as_ref).map_or(0, stride);
            Axis { len, strides: std::array::from_fn(of_operand) }
        });
        Axes(axes.collect())
    }

    /// Follows the memory order of one operand, and merges the axes that every operand allows.
    pub fn in_order_of(mut self, operand: usize) -> Axes {
        // A broadcast axis says nothing of the order, and goes outermost.
        sort_few_by_key(&mut self.0, |axis| {
            std::cmp::Reverse(axis.strides[operand].unsigned_abs().wrapping_sub(1))
        });
        self.merged()
    }

    /// Merges the neighbouring axes that every operand allows.
    pub fn merged(mut self) -> Axes {
        self.0.dedup_by(|inner, outer| {
            let merges = outer.continues(inner);
            if merges {
                *outer = Axis { len: outer.len * inner.len, strides: inner.strides };
            }
            merges
        });
        self
    }

    /// Removes the innermost axis. With none left, that is one of length 1.
    pub fn take_innermost(&mut self) -> Axis {
        self.0.pop().unwrap_or(Axis::SINGLE)
    }

    /// Removes the innermost axis of at least `len`, or with none such, the innermost.
    pub(crate) fn take_innermost_from(&mut self, len: usize) -> Axis {
        match self.0.iter().rposition(|axis| axis.len >= len) {
            Some(at) => self.0.remove(at),
            None => self.take_innermost(),
        }
    }

    /// Exchanges `axis` for the longest of these, if that is longer.
    pub(crate) fn swap_for_longest(&mut self, axis: &mut Axis) {
        if let Some(longest) = self.0.iter_mut().max_by_key(|other| other.len)
            && longest.len > axis.len
        {
            std::mem::swap(longest, axis);
        }
    }

    /// Removes the axis along which `operand` is densest, if it is denser there than `than`.
    pub(crate) fn take_denser(&mut self, operand: usize, than: isize) -> Option<Axis> {
        let step = |at: &usize| self.0[*at].strides[operand].unsigned_abs();
        let denser = (0..self.0.len()).filter(|at| (1..than.unsigned_abs()).contains(&step(at)));
        denser.min_by_key(step).map(|at| self.0.remove(at))
    }

    /// The axes, innermost first.
    pub fn outwards(&self) -> impl Iterator<Item = Axis> {
        self.0.iter().rev().copied()
    }

    /// The number of positions.
    pub(crate) fn len(&self) -> usize {
        self.0.iter().map(|axis| axis.len).product()
    }

    /// Adds the offsets of position `index` to `offsets`.
    #[inline]
    pub(crate) fn advance(&self, mut offsets: Offsets, mut index: usize) -> Offsets {
        for axis in self.0.iter().rev() {
            offsets = axis.advance(offsets, index % axis.len);
            index /= axis.len;
        }
        offsets
    }
}
