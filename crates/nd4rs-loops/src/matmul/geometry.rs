//! Turns a batch of products into as few and as large ones as its strides allow.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, require_shape};
use smallvec::SmallVec;

use super::plan::WORTH_A_DOT;
use super::tiny;
use crate::Result;
use crate::strided::{Block, Extent, StridedArray};

/// The place of each operand among an axis's strides.
const A: usize = 0;
const B: usize = 1;
const C: usize = 2;

/// An innermost loop that is shorter than this spends most of its time on starting.
const SHORT: usize = 16;

/// An axis along which `a`, `b` and `c` are walked together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub(super) len: usize,
    pub(super) strides: [isize; 3],
}

impl Axis {
    pub(super) const SINGLE: Axis = Axis { len: 1, strides: [0; 3] };

    /// The matrices that lie `steps` steps further along this axis.
    #[inline]
    pub(super) fn advance(&self, mut matrices: [Block; 3], steps: usize) -> [Block; 3] {
        for (matrix, stride) in matrices.iter_mut().zip(self.strides) {
            *matrix = matrix.shifted(steps as isize * stride);
        }
        matrices
    }

    /// One axis for this and `outer`, if `outer` goes on where this ends.
    fn joined(self, outer: Axis) -> Option<Axis> {
        if self.len == 1 {
            return Some(outer);
        }
        let spans = self.strides.map(|stride| stride.wrapping_mul(self.len as isize));
        Some(Axis { len: self.len.checked_mul(outer.len)?, ..self })
            .filter(|_| outer.strides == spans)
    }
}

/// Nested loops around a product, innermost first.
#[derive(Clone, Debug, Default)]
pub(super) struct Batch(SmallVec<[Axis; 4]>);

impl Batch {
    /// The number of positions.
    pub(super) fn len(&self) -> usize {
        self.0.iter().map(|axis| axis.len).product()
    }

    /// The matrices that lie `index` positions further.
    #[inline]
    pub(super) fn advance(&self, mut matrices: [Block; 3], mut index: usize) -> [Block; 3] {
        for axis in &self.0 {
            matrices = axis.advance(matrices, index % axis.len);
            index /= axis.len;
        }
        matrices
    }

    /// Lengthens `inner` by the axes that play its part and continue it. If it is still short, it
    /// changes places with the longest of them.
    pub(super) fn absorb(&mut self, inner: &mut Axis, is_alike: impl Fn(&Axis) -> bool) {
        while let Some((at, joined)) = (0..self.0.len())
            .filter(|&at| is_alike(&self.0[at]))
            .find_map(|at| Some((at, inner.joined(self.0[at])?)))
        {
            self.0.remove(at);
            *inner = joined;
        }
        let alike = self.0.iter_mut().filter(|axis| is_alike(axis));
        if let Some(longest) = alike.max_by_key(|axis| axis.len)
            && inner.len < longest.len.min(SHORT)
        {
            std::mem::swap(inner, longest);
        }
    }
}

/// For each of the `items`, `c` is the sum over the `terms` of `a·b`.
#[derive(Debug)]
pub(super) struct Geometry {
    /// The first `a`, `b` and `c`.
    pub(super) matrices: [Block; 3],
    /// The size of each `c`.
    pub(super) size: Extent,
    /// The columns of each `a`.
    pub(super) depth: usize,
    pub(super) items: Batch,
    pub(super) terms: Batch,
    /// Whether there are many items, each too small to fill vectors by itself.
    pub(super) is_tiny: bool,
}

impl Geometry {
    pub(super) fn new(operands: [StridedArray; 3]) -> Result<Geometry> {
        let [a, b, c] = operands
            .each_ref()
            .map(|operand| SpecRef::new(operand.dtype(), operand.layout.shape()));
        let (&[.., rows, depth], &[.., b_rows, columns]) = (a.shape(), b.shape()) else {
            return Err(ArrayError::Shape(format!(
                "a and b must be matrices or batches of them, but are {a} and {b}"
            )));
        };
        require_shape!(depth == b_rows, "a has {depth} columns but b has {b_rows} rows");
        require_shape!(
            c.shape().ends_with(&[rows, columns]),
            "c must have {rows} rows and {columns} columns, but is {c}"
        );

        let (mut items, mut terms) = batches(&operands)?;
        // The stride of an operand along the axis that is `place` from its end.
        let stride = |operand: usize, place: usize| {
            let layout = operands[operand].layout;
            layout.broadcast_stride(layout.shape().len() - place, layout.shape().len())
        };
        let mut rows = Axis { len: rows, strides: [stride(A, 2), 0, stride(C, 2)] };
        let mut columns = Axis { len: columns, strides: [0, stride(B, 1), stride(C, 1)] };
        let mut depth = Axis { len: depth, strides: [stride(A, 1), stride(B, 2), 0] };
        // An empty sum can have any number of terms.
        if a.is_empty() || b.is_empty() {
            (depth.len, terms) = (0, Batch::default());
        }
        terms.absorb(&mut depth, |_| true);

        let is_tiny = tiny::suits(items.len(), [rows.len, depth.len, columns.len]);
        let (mut left, mut right) = (A, B);
        if !is_tiny {
            items.absorb(&mut rows, |axis| axis.strides[right] == 0);
            // One column would leave most of each vector idle, and its transpose is one row.
            if columns.len == 1 && depth.len >= WORTH_A_DOT && a.dtype().is_float() {
                (left, right, rows, columns) = (B, A, columns, rows);
                items.absorb(&mut rows, |axis| axis.strides[right] == 0);
                for axis in items.0.iter_mut().chain(&mut terms.0) {
                    axis.strides.swap(A, B);
                }
            }
        }
        let matrix = |operand: usize, rows: Axis, columns: Axis| {
            operands[operand].block(0, [rows.strides[operand], columns.strides[operand]])
        };
        Ok(Geometry {
            matrices: [
                matrix(left, rows, depth),
                matrix(right, depth, columns),
                matrix(C, rows, columns),
            ],
            size: Extent { rows: rows.len, columns: columns.len },
            depth: depth.len,
            items,
            terms,
            is_tiny,
        })
    }

    /// The time that the whole takes, in multiplications.
    pub(super) fn work(&self) -> usize {
        /// What it takes to start on a pair of matrices.
        const OVERHEAD: usize = 1 << 10;
        let each = self.size.len().saturating_mul(self.depth).saturating_add(OVERHEAD);
        each.saturating_mul(self.items.len() * self.terms.len())
    }
}

/// The leading axes that `c` has, and those along which it would be repeated.
fn batches(operands: &[StridedArray; 3]) -> Result<(Batch, Batch)> {
    let (mut items, mut terms) = (Batch::default(), Batch::default());
    let [a, b, c] =
        operands.each_ref().map(|operand| operand.layout.shape()).map(|all| &all[..all.len() - 2]);
    if a.is_empty() && b.is_empty() && c.is_empty() {
        return Ok((items, terms));
    }
    let shape = Shape::broadcast(&Shape::broadcast(a, b)?, c)?;
    SpecRef::new(DType::U8, &shape).byte_size()?;
    let lengths_in_c = c.iter().rev().chain(std::iter::repeat(&1));
    for ((axis, &len), &len_in_c) in shape.iter().enumerate().rev().zip(lengths_in_c) {
        let batch = if len_in_c == len { &mut items } else { &mut terms };
        let stride =
            |operand: &StridedArray| operand.layout.broadcast_stride(axis, shape.len() + 2);
        if len != 1 {
            batch.0.push(Axis { len, strides: operands.each_ref().map(stride) });
        }
    }
    Ok((items, terms))
}
