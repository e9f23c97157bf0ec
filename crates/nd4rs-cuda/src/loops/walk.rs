use nd4rs_loops::Axis;

use crate::operand::Operand;

/// The axes that a kernel steps through, innermost first: a `Walk` of `walk.cuh`.
pub(super) struct Walk(Vec<Axis>);

impl Walk {
    /// Axes of length 1 are left out, so that fewer kernels serve. One is kept if no other is.
    pub(super) fn new(axes: impl IntoIterator<Item = Axis>) -> Walk {
        let axes: Vec<_> = axes.into_iter().filter(|axis| axis.len != 1).collect();
        Walk(if axes.is_empty() { vec![Axis::SINGLE] } else { axes })
    }

    pub(super) fn rank(&self) -> usize {
        self.0.len()
    }

    /// The number of positions.
    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|axis| axis.len).product()
    }

    /// How far the first operand moves from one position to the next.
    pub(super) fn shortest_step(&self) -> usize {
        if self.len() > 1 { self.0[0].strides[0].unsigned_abs() } else { usize::MAX }
    }

    pub(super) fn words(&self, operands: &[&Operand]) -> impl Iterator<Item = u64> {
        self.0.iter().flat_map(move |axis| axis_words(axis, operands))
    }
}

/// An `Axis` of `walk.cuh`.
pub(super) fn axis_words(axis: &Axis, operands: &[&Operand]) -> impl Iterator<Item = u64> {
    let bytes = (operands.iter().zip(axis.strides))
        .map(|(operand, stride)| (stride as i64 * operand.dtype.size() as i64) as u64);
    [axis.len as u64].into_iter().chain(bytes)
}
