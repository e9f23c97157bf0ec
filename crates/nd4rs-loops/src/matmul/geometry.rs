//! Turns a batch of products into as few and as large ones as its strides allow.

use nd4rs_array::{ArrayError, DType, Shape, SpecRef, require_shape};
use smallvec::SmallVec;

use super::operands::Operands;
use crate::Result;
use crate::strided::{Block, Extent, StridedArray};

/// The `k` from which a vectorised dot product repays its horizontal sum.
const MIN_DOT_K: usize = 16;

/// An innermost loop that is shorter than this spends most of its time on starting.
const SHORT_LOOP: usize = 16;

/// An axis along which `a`, `b` and `c` are walked together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Axis {
    pub(super) len: usize,
    pub(super) strides: Operands<isize>,
}

impl Axis {
    pub(super) const SINGLE: Axis = Axis { len: 1, strides: Operands { a: 0, b: 0, c: 0 } };

    /// From the first matrices to those at `index` along this axis.
    #[inline(always)]
    pub(super) fn offsets(&self, index: usize) -> Operands<isize> {
        self.strides.map(|stride| index as isize * stride)
    }

    /// One axis for this and `outer`, if `outer` goes on where this ends.
    fn merged(self, outer: Axis) -> Option<Axis> {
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

    /// From the first matrices to those at position `index`.
    #[inline(always)]
    pub(super) fn offsets(&self, mut index: usize) -> Operands<isize> {
        let mut offsets = Axis::SINGLE.strides;
        for axis in &self.0 {
            // A division takes longer than the smallest products.
            if index < axis.len {
                return offsets.plus(axis.offsets(index));
            }
            offsets = offsets.plus(axis.offsets(index % axis.len));
            index /= axis.len;
        }
        offsets
    }

    /// Merges into `inner` the eligible axes that continue it. If it is still short, it changes
    /// places with the longest eligible one.
    pub(super) fn merge_into(&mut self, inner: &mut Axis, is_eligible: impl Fn(&Axis) -> bool) {
        while let Some((at, merged)) = (0..self.0.len())
            .filter(|&at| is_eligible(&self.0[at]))
            .find_map(|at| Some((at, inner.merged(self.0[at])?)))
        {
            self.0.remove(at);
            *inner = merged;
        }
        let eligible = self.0.iter_mut().filter(|axis| is_eligible(axis));
        if let Some(longest) = eligible.max_by_key(|axis| axis.len)
            && inner.len < longest.len.min(SHORT_LOOP)
        {
            std::mem::swap(inner, longest);
        }
    }
}

/// At each position of the `batch`, `c` is the sum of `a·b` over the `reduced` axes.
#[derive(Debug)]
pub(super) struct Geometry {
    /// The first `a`, `b` and `c`.
    pub(super) matrices: Operands<Block>,
    pub(super) m: usize,
    pub(super) n: usize,
    pub(super) k: usize,
    /// The leading axes that `c` has.
    pub(super) batch: Batch,
    /// The leading axes that `c` lacks, as in a batch-reduce GEMM.
    pub(super) reduced: Batch,
    /// Whether there are many matrices, each too small to fill vectors by itself.
    pub(super) is_tiny: bool,
    /// Whether this is `cᵀ = bᵀ·aᵀ` of the caller's operands.
    pub(super) is_transposed: bool,
}

impl Geometry {
    pub(super) fn new(
        mut operands: Operands<StridedArray>,
        is_b_prepacked: bool,
    ) -> Result<Geometry> {
        let Operands { a, b, c } =
            operands.each_ref().map(|array| SpecRef::new(array.dtype(), array.layout.shape()));
        let (&[.., m, k], &[.., b_rows, n]) = (a.shape(), b.shape()) else {
            return Err(ArrayError::Shape(format!(
                "a and b must be matrices or batches of them, but are {a} and {b}"
            )));
        };
        require_shape!(k == b_rows, "a has {k} columns but b has {b_rows} rows");
        require_shape!(
            c.shape().ends_with(&[m, n]),
            "c must have {m} rows and {n} columns, but is {c}"
        );

        let (mut batch, mut reduced) = (Batch::default(), Batch::default());
        for_each_leading_axis(&operands, |axis, is_in_c| match is_in_c {
            true => batch.0.push(axis),
            false => reduced.0.push(axis),
        })?;
        let strides = |from_end: usize| {
            operands.each_ref().map(|&StridedArray { layout, .. }| {
                layout.broadcast_stride(layout.shape().len() - from_end, layout.shape().len())
            })
        };
        let (row, column) = (strides(2), strides(1));
        let mut m = Axis { len: m, strides: Operands { b: 0, ..row } };
        let mut n = Axis { len: n, strides: Operands { a: 0, ..column } };
        let mut k = Axis { len: k, strides: Operands { a: column.a, b: row.b, c: 0 } };
        // The reduced axes of an empty operand can have any length.
        if a.is_empty() || b.is_empty() {
            (k.len, reduced) = (0, Batch::default());
        }
        reduced.merge_into(&mut k, |_| true);

        let is_tiny = is_tiny(batch.len(), m.len, n.len, k.len);
        let shares_b = |axis: &Axis| axis.strides.b == 0;
        if !is_tiny {
            batch.merge_into(&mut m, shares_b);
        }
        let is_transposed =
            !is_tiny && a.dtype().is_float() && is_better_transposed(m, n, k, is_b_prepacked);
        if is_transposed {
            operands.swap_factors();
            (m, n) = (n, m);
            for axis in batch.0.iter_mut().chain(&mut reduced.0).chain([&mut m, &mut n, &mut k]) {
                axis.strides.swap_factors();
            }
            // A bias now runs down the rows, so more can join them only if it is one value.
            if m.len == 1 {
                batch.merge_into(&mut m, shares_b);
            }
        }
        let matrices = Operands {
            a: operands.a.block(0, [m.strides.a, k.strides.a]),
            b: operands.b.block(0, [k.strides.b, n.strides.b]),
            c: operands.c.block(0, [m.strides.c, if n.len == 1 { 1 } else { n.strides.c }]),
        };
        Ok(Geometry {
            matrices,
            m: m.len,
            n: n.len,
            k: k.len,
            batch,
            reduced,
            is_tiny,
            is_transposed,
        })
    }

    /// The size of each matrix.
    pub(super) fn extents(&self) -> Operands<Extent> {
        let &Geometry { m, n, k, .. } = self;
        Operands {
            a: Extent { rows: m, columns: k },
            b: Extent { rows: k, columns: n },
            c: Extent { rows: m, columns: n },
        }
    }

    /// The time that the whole takes, in multiply-adds.
    pub(super) fn work(&self) -> usize {
        /// What it takes to start on a pair of matrices.
        const OVERHEAD: usize = 1 << 10;
        let each = (self.m * self.n).saturating_mul(self.k).saturating_add(OVERHEAD);
        each.saturating_mul(self.batch.len() * self.reduced.len())
    }
}

/// Whether `cᵀ = bᵀ·aᵀ` is the faster product.
fn is_better_transposed(m: Axis, n: Axis, k: Axis, is_b_prepacked: bool) -> bool {
    /// The `f32` values in a vector.
    const LANES: usize = 16;
    let (is_a_column_major, is_b_column_major) = (m.strides.a == 1, k.strides.b == 1);
    let is_c_column_major = m.strides.c == 1 && n.strides.c != 1;
    let (m, n, k) = (m.len, n.len, k.len);
    if n <= LANES / 4 {
        // So few columns would leave most of each vector idle.
        return k >= MIN_DOT_K * n && m > n;
    }
    match n {
        _ if is_b_prepacked => false,
        _ if is_a_column_major && is_c_column_major && m > LANES / 4 => true,
        _ if k < 4 * LANES => false,
        _ if n < LANES => {
            m >= 2 * LANES && (is_a_column_major || k >= 16 * LANES && !n.is_multiple_of(LANES / 2))
        }
        // Then `a` and `c` are transposed, in place of the much larger `b`.
        _ => {
            is_b_column_major
                && m >= LANES
                && 4 * m <= n.min(k)
                && (m.next_multiple_of(LANES / 2) - m) * 8 <= m
        }
    }
}

/// Whether a batch is better computed with one product in each SIMD lane.
fn is_tiny(batch: usize, m: usize, n: usize, k: usize) -> bool {
    const MIN_BATCH: usize = 8;
    const MAX_VALUES: usize = 48;
    let sizes = [m.saturating_mul(k), k.saturating_mul(n), m * n];
    batch >= MIN_BATCH && sizes.iter().all(|size| (1..=MAX_VALUES).contains(size))
}

/// Broadcasts the axes before the matrices. Visits each whose length is not 1, innermost first, and
/// tells whether `c` has it.
fn for_each_leading_axis(
    operands: &Operands<StridedArray>,
    mut visit: impl FnMut(Axis, bool),
) -> Result {
    let Operands { a, b, c } =
        operands.each_ref().map(|array| array.layout.shape()).map(|all| &all[..all.len() - 2]);
    if a.is_empty() && b.is_empty() && c.is_empty() {
        return Ok(());
    }
    let shape = Shape::broadcast(&Shape::broadcast(a, b)?, c)?;
    SpecRef::new(DType::U8, &shape).byte_size()?;
    let lengths_in_c = c.iter().rev().chain(std::iter::repeat(&1));
    for ((axis, &len), &len_in_c) in shape.iter().enumerate().rev().zip(lengths_in_c) {
        let stride = |array: &StridedArray| array.layout.broadcast_stride(axis, shape.len() + 2);
        if len != 1 {
            visit(Axis { len, strides: operands.each_ref().map(stride) }, len_in_c == len);
        }
    }
    Ok(())
}
