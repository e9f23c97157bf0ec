//! The forward pass. Each block of queries is a task.

use nd4rs_array::ViewMut;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::fill;

use super::blocks::SharedOutput;
use super::masks::{Shares, masked_product};
use super::operands::Sizes;
use super::scores::{Problem, Weighed};
use crate::Result;

impl Problem<'_> {
    /// Writes `z`, and the `[.., queries, keys]` weights of a problem that skips no key.
    pub(super) fn forward(
        self,
        launch: &LaunchContext,
        mut z: ViewMut,
        all_weights: Option<ViewMut>,
    ) -> Result {
        let Sizes { keys, features, value_features, .. } = self.sizes;
        if keys == 0 || (z.is_empty() && all_weights.as_ref().is_none_or(ViewMut::is_empty)) {
            return fill(launch, &mut z, 0.0_f32);
        }
        let problem = self.beside([z.dtype()]);
        let (z, all_weights) = (SharedOutput::new(z), all_weights.map(SharedOutput::new));
        let cut = problem.cut();
        let matrices =
            [[1, keys], [cut.rows, features], [cut.rows, keys], [cut.rows, value_features]];
        cut.run(
            launch,
            cut.groups() * cut.blocks(),
            1,
            &matrices,
            false,
            &|launch, task, mut room| {
                let (heads, rows) =
                    (cut.group(task / cut.blocks()), cut.block(task % cut.blocks()));
                let Weighed { keys, weights, .. } =
                    problem.weigh(launch, &heads, rows.clone(), &mut room)?;
                if let Some(all_weights) = &all_weights {
                    all_weights.write(launch, &heads, rows.start, &weights.view())?;
                }
                let v = heads.of(&problem.v, [0..keys, 0..value_features])?;
                let mut result = room.take(&heads, [rows.len(), value_features])?;
                masked_product(
                    launch,
                    &weights.view(),
                    &v,
                    problem.shares(Shares::Left),
                    1.0,
                    &mut result,
                )?;
                z.write(launch, &heads, rows.start, &result.view())
            },
        )
    }
}
