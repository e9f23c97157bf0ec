//! One step of some examples, and what a cell can do with its fields.

use std::ops::Range;

use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Formula, LocalMatrix, RepeatedMatmul, formula, zip_local};

use super::activation::Line;
use super::record::{Field, Record};

/// Every operation takes its inputs first, and its output may be one of them. They have many callers,
/// and stay out of line to keep the build short.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) record: Record,
    /// A record in each row.
    pub(super) current: LocalMatrix<'a>,
    pub(super) previous: LocalMatrix<'a>,
    /// Those that a product may use.
    pub(super) threads: usize,
}

impl<'a> Step<'a> {
    /// The same step for some of its examples.
    pub(super) fn rows(&self, rows: Range<usize>) -> Step<'a> {
        Step {
            current: self.current.rows(rows.clone()),
            previous: self.previous.rows(rows),
            ..*self
        }
    }

    #[inline(never)]
    pub(super) fn get(&self, field: Field) -> LocalMatrix<'a> {
        self.locate(field)
    }

    #[inline]
    fn locate(&self, field: Field) -> LocalMatrix<'a> {
        let records = if field.is_previous { self.previous } else { self.current };
        records.columns(self.record.columns(field))
    }

    #[inline]
    pub(super) fn zip<const N: usize, const M: usize>(
        &self,
        inputs: [Field; N],
        outputs: [Field; M],
        formula: impl Formula<N, M>,
    ) {
        let (mut from, mut to) = ([self.current; N], [self.current; M]);
        self.get_each(&inputs, &mut from);
        self.get_each(&outputs, &mut to);
        zip_local(self.launch, &from, &to, formula);
    }

    /// It is compiled once, and not for each formula.
    #[inline(never)]
    fn get_each(&self, fields: &[Field], matrices: &mut [LocalMatrix<'a>]) {
        let step = *self;
        for (matrix, &field) in matrices.iter_mut().zip(fields) {
            *matrix = step.locate(field);
        }
    }

    /// `sum += a·weights`.
    pub(super) fn add_matmul(&self, a: Field, weights: &RepeatedMatmul, sum: Field) {
        weights.add_to(self.launch, self.get(a), self.get(sum), self.threads);
    }

    #[inline(never)]
    pub(super) fn clear(&self, field: Field) {
        self.get(field).clear();
    }

    pub(super) fn copy(&self, x: Field, z: Field) {
        Line::affine(1.0, -0.0).forward(self, x, z);
    }

    /// `sum += factor·x`.
    #[inline(never)]
    pub(super) fn add(&self, factor: f64, x: Field, sum: Field) {
        self.zip([x, sum], [sum], formula!([factor], |x, sum| x.mul_add(factor, sum)));
    }

    #[inline(never)]
    pub(super) fn multiply(&self, x: Field, y: Field, product: Field) {
        self.zip([x, y], [product], formula!(|x, y| x * y));
    }

    /// `sum += x·y`.
    #[inline(never)]
    pub(super) fn add_product(&self, x: Field, y: Field, sum: Field) {
        self.zip([x, y, sum], [sum], formula!(|x, y, sum| x.mul_add(y, sum)));
    }
}
