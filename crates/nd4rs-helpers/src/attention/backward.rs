//! The backward pass, which recomputes the weights. Each group of heads is a task, because its blocks
//! of queries all add to the gradients of the same keys and values.

use nd4rs_array::{InOut, View, ViewMut};
use nd4rs_execution::{LaunchContext, Scratch};
use nd4rs_loops::{Fold, Matmul, Passes, fill, fold, formula, zip_many};

use super::blocks::{Arena, Heads, SharedOutput, Tiling};
use super::masks::{MaskedFactor, masked_product};
use super::operands::{Qkv, Sizes, batch_of, transposed, transposing};
use super::scores::{BlockWeights, Problem, rows_of};
use crate::Result;
use crate::exponentials::{CONFIDENT, weighed};
use crate::totals::is_finite;

impl Problem<'_> {
    /// Writes the gradients for `q`, `k` and `v`, and any that is wanted for an added mask.
    pub(super) fn backward(
        self,
        launch: &LaunchContext,
        g: &View,
        gradients: Qkv<ViewMut>,
        dmask: Option<ViewMut>,
    ) -> Result {
        let Sizes { queries, keys, features, value_features, .. } = self.sizes;
        if keys == 0 || g.is_empty() {
            dmask.map_or(Ok(()), |mut dmask| fill(launch, &mut dmask, 0.0_f32))?;
            return gradients
                .try_map(|mut gradient| fill(launch, &mut gradient, 0.0_f32))
                .map(drop);
        }
        let types = gradients.each_ref().map(ViewMut::dtype).into_array();
        let problem = self.widened_for(types.into_iter().chain([g.dtype()]));
        let mut gradients =
            gradients.try_map(|gradient| PerHead::new(launch, &problem, gradient))?;
        let outputs = gradients.each_mut().map(PerHead::shared);
        let mut dmask = dmask
            .map(|dmask| PerHead::zeroed(launch, &problem, dmask, [queries, keys]))
            .transpose()?;
        let dscores = dmask.as_mut().map(PerHead::shared);

        let tiling = problem.tiling();
        let (of_keys, of_values) = ([features, keys], [value_features, keys]);
        let (of_queries, of_scores) = ([tiling.rows, features], [tiling.rows, keys]);
        let term = [features.max(value_features), keys];
        let matrices =
            [of_keys, of_values, [1, keys], of_queries, of_queries, of_scores, of_scores, term];
        tiling.run(
            launch,
            tiling.groups(),
            tiling.blocks(),
            &matrices,
            true,
            &|launch, group, arena| {
                problem.backward_of(
                    launch,
                    &tiling,
                    &tiling.group(group),
                    g,
                    (&outputs, dscores.as_ref()),
                    arena,
                )
            },
        )?;
        dmask.map_or(Ok(()), |dmask| dmask.finish(launch))?;
        gradients.try_map(|gradient| gradient.finish(launch)).map(drop)
    }

    fn backward_of(
        &self,
        launch: &LaunchContext,
        tiling: &Tiling,
        heads: &Heads,
        g: &View,
        (Qkv { q: dq, k: dk, v: dv }, dmask): (&Qkv<SharedOutput>, Option<&SharedOutput>),
        mut arena: Arena,
    ) -> Result {
        let Sizes { features, value_features, .. } = self.sizes;
        let mut for_keys = KeySums::new(launch, self, heads, features, &mut arena)?;
        let mut for_values = KeySums::new(launch, self, heads, value_features, &mut arena)?;
        for rows in (0..tiling.blocks()).map(|block| tiling.block(block)) {
            let mut arena = arena.rest();
            let BlockWeights { queries, keys, weights } =
                self.block_weights(launch, heads, rows.clone(), &mut arena)?;
            let g = heads.of(g, [rows.clone(), 0..value_features])?;
            for_values.add(launch, &weights.view(), &g, arena.rest())?;

            let mut dscores = arena.take(heads, [rows.len(), keys])?;
            let v = transposed(&heads.of(&self.v, [0..keys, 0..value_features])?)?;
            Matmul::new(launch, &g, &v, &mut dscores)?.run();
            through_softmax(launch, &weights.view(), &mut dscores)?;
            dmask
                .map_or(Ok(()), |dmask| dmask.write(launch, heads, rows.start, &dscores.view()))?;
            for_keys.add(launch, &dscores.view(), &queries.view(), arena.rest())?;

            let mut for_queries = arena.take(heads, [rows.len(), features])?;
            let k = heads.of(&self.k, [0..keys, 0..features])?;
            masked_product(
                launch,
                &dscores.view(),
                &k,
                self.masked_factor(MaskedFactor::Left),
                self.scale,
                &mut for_queries,
            )?;
            dq.write(launch, heads, rows.start, &for_queries.view())?;
        }
        dk.write(launch, heads, 0, &transposed(&for_keys.sums.view())?)?;
        dv.write(launch, heads, 0, &transposed(&for_values.sums.view())?)
    }
}

/// Turns the gradient of the weights into that of the scores. A hidden key's is 0.
fn through_softmax(launch: &LaunchContext, weights: &View, dscores: &mut ViewMut) -> Result {
    let mut lanes = rows_of(launch, weights.shape())?;
    let (weight, slope) = (lanes.input(weights)?, lanes.output(dscores)?);
    lanes.run(|group| {
        // Counted from that of a confident key, a slope does not cancel against the mean.
        let base = formula!(|weight, slope| weight.gt(CONFIDENT).select(slope, 0.0));
        let base = group.sum([weight, slope], base);
        let term = formula!(|weight, slope, base| weighed(weight, slope - base));
        let mean = group.sum([weight, slope, base], term);
        let share = formula!(|weight, slope, base, mean| weighed(weight, slope - base - mean));
        group.map(slope, [weight, slope, base, mean], share);
    });
    Ok(())
}

/// A sum over the queries for each key, as `[.., features, keys]`.
struct KeySums<'a> {
    heads: &'a Heads,
    shares: MaskedFactor,
    sums: ViewMut<'a>,
}

impl<'a> KeySums<'a> {
    fn new<'r: 'a>(
        launch: &LaunchContext,
        problem: &Problem,
        heads: &'a Heads,
        features: usize,
        arena: &mut Arena<'r>,
    ) -> Result<Self> {
        let Sizes { queries, keys, .. } = problem.sizes;
        // Either the shares or the finished sums are transposed, whichever are the fewer.
        let is_by_key = queries <= features;
        let mut sums =
            arena.take(heads, if is_by_key { [keys, features] } else { [features, keys] })?;
        fill(launch, &mut sums, 0.0_f32)?;
        let rank = sums.rank();
        let sums = if is_by_key { sums.permute(transposing(rank))? } else { sums };
        Ok(KeySums { heads, shares: problem.masked_factor(MaskedFactor::Right), sums })
    }

    /// Adds `rowsᵀ·shares`, where `shares` has a column for each of the first keys.
    fn add(
        &mut self,
        launch: &LaunchContext,
        shares: &View,
        rows: &View,
        mut arena: Arena,
    ) -> Result {
        let last = shares.rank() - 1;
        let (features, keys) = (rows.shape()[last], shares.shape()[last]);
        let mut sums = self.sums.view_mut().slice(last, 0..keys)?;
        // A value that is not finite must be kept from the keys that have no share in it.
        let is_plain = matches!(self.shares, MaskedFactor::Neither) || is_finite(launch, rows)?;
        let rows = transposed(rows)?;
        if is_plain {
            Matmul::new(launch, &rows, shares, &mut sums)?.accumulate().run();
            return Ok(());
        }
        let mut term = arena.take(self.heads, [features, keys])?;
        masked_product(launch, &rows, shares, self.shares, 1.0, &mut term)?;
        let add = formula!(|sum, term| sum + term);
        zip_many(launch, [InOut::in_place(&mut sums)], [&term.view()], add)
    }
}

/// A gradient with a matrix for every head. Those of a broadcast operand are summed at the end.
struct PerHead<'a> {
    gradient: ViewMut<'a>,
    terms: Option<Scratch>,
}

impl<'a> PerHead<'a> {
    fn new(launch: &LaunchContext, problem: &Problem, gradient: ViewMut<'a>) -> Result<Self> {
        let matrix = [2, 1].map(|place| gradient.shape()[gradient.rank() - place]);
        let shape = batch_of(&problem.sizes.batch, matrix);
        let is_broadcast = !gradient.spec().has_shape(&shape);
        let terms = is_broadcast.then(|| launch.scratch(problem.dtype, shape)).transpose()?;
        Ok(PerHead { gradient, terms })
    }

    /// For a `matrix` that the gradient broadcasts to, and that is written only in part.
    fn zeroed(
        launch: &LaunchContext,
        problem: &Problem,
        gradient: ViewMut<'a>,
        matrix: [usize; 2],
    ) -> Result<Self> {
        let mut terms = launch.scratch(problem.dtype, batch_of(&problem.sizes.batch, matrix))?;
        fill(launch, &mut terms.view_mut(), 0.0_f32)?;
        Ok(PerHead { gradient, terms: Some(terms) })
    }

    fn shared(&mut self) -> SharedOutput<'_> {
        SharedOutput::new(self.terms.as_mut().map_or(self.gradient.view_mut(), Scratch::view_mut))
    }

    fn finish(mut self, launch: &LaunchContext) -> Result {
        self.terms
            .map_or(Ok(()), |terms| fold(launch, Fold::Sum, &terms.view(), &mut self.gradient))
    }
}
