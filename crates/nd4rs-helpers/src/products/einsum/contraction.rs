//! Contracts terms two at a time, each pair by one batched matrix product.

use nd4rs_array::{DType, Shape, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Matmul, fill, fold, formula, reduce};
use smallvec::SmallVec;

use super::equation::{Labels, Lengths, shape_of};
use super::term::{LabelSet, Term, among, axes_of, set_of};
use crate::Result;
use crate::reshaped::{Reshaped, ReshapedMut};

pub(super) type Terms<'a> = SmallVec<[Term<'a>; 3]>;

/// What the steps of one equation share.
pub(super) struct Contractor<'a> {
    pub(super) launch: &'a LaunchContext,
    pub(super) lengths: &'a Lengths,
    /// The type of the intermediate results.
    pub(super) work: DType,
}

impl Contractor<'_> {
    /// Sums the product of `terms` over every label but those of `z`, each of which some term has.
    /// Only the last step writes to `z`.
    pub(super) fn contract(&self, mut terms: Terms, z: &mut ViewMut, output: &[usize]) -> Result {
        if z.is_empty() || terms.iter().any(|term| term.values.view().is_empty()) {
            return fill(self.launch, z, 0_u8);
        }
        let needed = |terms: &[Term], skipped: [usize; 2]| {
            let others = terms.iter().enumerate().filter(|(at, _)| !skipped.contains(at));
            others.fold(set_of(output), |set, (_, term)| set | term.set())
        };
        if let [term] = &terms[..] {
            return self.sum(term, z, output);
        }
        for at in 0..terms.len() {
            let kept = among(&terms[at].labels, needed(&terms, [at, at]));
            if kept.len() < terms[at].labels.len() {
                terms[at] = self.intermediate(kept, |z, kept| self.sum(&terms[at], z, kept))?;
            }
        }
        while terms.len() > 2 {
            let pair = self.cheapest_pair(&terms, |pair| needed(&terms, pair));
            let kept = needed(&terms, pair);
            let (y, x) = (terms.remove(pair[1]), terms.remove(pair[0]));
            let parts = [
                x.by_stride(kept & y.set()),
                x.by_stride(kept & !y.set()),
                y.by_stride(kept & !x.set()),
            ];
            terms.push(
                self.intermediate(joined(&parts), |z, labels| self.multiply([&x, &y], z, labels))?,
            );
        }
        self.multiply([&terms[0], &terms[1]], z, output)
    }

    /// A new term with these labels, which `write` fills.
    pub(super) fn intermediate(
        &self,
        labels: Labels,
        write: impl FnOnce(&mut ViewMut, &[usize]) -> Result,
    ) -> Result<Term<'static>> {
        let mut values = self.launch.scratch(self.work, shape_of(&labels, self.lengths))?;
        write(&mut values.view_mut(), &labels)?;
        Ok(Term { values: Reshaped::Copy(values), labels })
    }

    /// The pair whose product, with the cheapest one of its result, takes the fewest multiplications.
    /// For three terms that is the best order.
    fn cheapest_pair(&self, terms: &[Term], needed: impl Fn([usize; 2]) -> LabelSet) -> [usize; 2] {
        let sets: SmallVec<[LabelSet; 8]> = terms.iter().map(Term::set).collect();
        let cost = |pair: [usize; 2]| {
            let both = sets[pair[0]] | sets[pair[1]];
            let result = both & needed(pair);
            let others = (0..sets.len()).filter(|other| !pair.contains(other));
            let next = others.map(|other| self.size(result | sets[other])).min().unwrap_or(0);
            self.size(both).saturating_add(next)
        };
        let pairs =
            (0..sets.len()).flat_map(|second| (0..second).map(move |first| [first, second]));
        pairs.min_by_key(|&pair| cost(pair)).expect("there are three terms or more")
    }

    fn size(&self, mut set: LabelSet) -> usize {
        let mut size = 1_usize;
        while set != 0 {
            size = size.saturating_mul(self.lengths[set.trailing_zeros() as usize]);
            set &= set - 1;
        }
        size
    }

    fn sum(&self, term: &Term, z: &mut ViewMut, output: &[usize]) -> Result {
        let order = joined(&[among(&term.labels, !set_of(output)), output.into()]);
        fold(self.launch, Fold::Sum, &term.aligned(&order)?, z)
    }

    /// Each label is in at least two of `x`, `y` and `z`.
    fn multiply(&self, [x, y]: [&Term; 2], z: &mut ViewMut, output: &[usize]) -> Result {
        let (launch, shared, kept) = (self.launch, x.set() & y.set(), set_of(output));
        let larger = if self.size(x.set()) >= self.size(y.set()) { x } else { y };
        let (batch, depth) = (among(output, shared), larger.by_stride(shared & !kept));
        let (rows, columns) = (x.by_stride(!shared), y.by_stride(!shared));
        // With no sum, or only dot products, a matrix product would have nothing to reuse.
        if z.dtype().is_float() && (depth.is_empty() || rows.len() + columns.len() == 0) {
            let order = joined(&[depth, output.into()]);
            let factors = [&x.aligned(&order)?, &y.aligned(&order)?];
            return reduce(launch, Fold::Sum, factors, z, formula!(|x, y| x * y));
        }
        let matrices = |rows: &Labels, columns: &Labels| {
            let matrix = [rows, columns].map(|labels| self.size(set_of(labels))).into();
            let order = joined(&[batch.clone(), rows.clone(), columns.clone()]);
            (order, joined(&[shape_of(&batch, self.lengths), matrix]))
        };
        let [of_x, of_y, of_z] =
            [matrices(&rows, &depth), matrices(&depth, &columns), matrices(&rows, &columns)];
        let x = Reshaped::new(launch, &x.aligned(&of_x.0)?, &of_x.1)?;
        let y = Reshaped::new(launch, &y.aligned(&of_y.0)?, &of_y.1)?;
        let mut z = z.view_mut().permute(axes_of(output, &of_z.0))?;
        let mut z = ReshapedMut::new(launch, &mut z, &of_z.1)?;
        Matmul::new(launch, &x.view(), &y.view(), &mut z.view_mut())?.run();
        z.finish(launch)
    }
}

fn joined(parts: &[Shape]) -> Shape {
    parts.iter().flat_map(|part| part.iter().copied()).collect()
}
