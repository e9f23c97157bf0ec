//! The forward pass. Each block of queries is a task.

use nd4rs_array::ViewMut;
use nd4rs_execution::LaunchContext;
use nd4rs_loops::fill;

use super::blocks::SharedOutput;
use super::masks::{MaskedFactor, masked_product};
use super::operands::Sizes;
use super::scores::{BlockWeights, Problem};
use crate::Result;

/// Scratch memory for decoding is taken for this many keys at a time.
const KEYS_RESERVED: usize = 8192;

impl Problem<'_> {
    /// Writes `z`, and the `[.., queries, keys]` weights of a problem that skips no key.
    pub(super) fn forward(
        mut self,
        launch: &LaunchContext,
        mut z: ViewMut,
        all_weights: Option<ViewMut>,
    ) -> Result {
        let room = self.sizes.keys;
        // What a cache has room for after the keys that are seen then costs nothing.
        if let Some(causal) = self.causal {
            self.sizes.keys = causal.keys_of_block(self.sizes.queries, self.sizes.keys);
        }
        let Sizes { keys, features, value_features, .. } = self.sizes;
        if keys == 0 || (z.is_empty() && all_weights.as_ref().is_none_or(ViewMut::is_empty)) {
            return fill(launch, &mut z, 0.0_f32);
        }
        let problem = self.widened_for([z.dtype()]);
        let (z, all_weights) = (SharedOutput::new(z), all_weights.map(SharedOutput::new));
        let tiling = problem.tiling();
        // A cache gains a key with each call, and the scratch memory should not have to grow with it.
        let is_decoding = problem.sizes.queries == 1 && launch.memory_limit().is_none();
        let keys = if is_decoding { room.min(keys.next_multiple_of(KEYS_RESERVED)) } else { keys };
        let matrices = [
            [1, keys],
            [tiling.rows, features],
            [tiling.rows, keys],
            [tiling.rows, value_features],
        ];
        tiling.run(
            launch,
            tiling.groups() * tiling.blocks(),
            1,
            &matrices,
            false,
            &|launch, task, mut arena| {
                let (heads, rows) =
                    (tiling.group(task / tiling.blocks()), tiling.block(task % tiling.blocks()));
                let BlockWeights { keys, weights, .. } =
                    problem.block_weights(launch, &heads, rows.clone(), &mut arena)?;
                if let Some(all_weights) = &all_weights {
                    all_weights.write(launch, &heads, rows.start, &weights.view())?;
                }
                let v = heads.of(&problem.v, [0..keys, 0..value_features])?;
                let mut result = arena.take(&heads, [rows.len(), value_features])?;
                masked_product(
                    launch,
                    &weights.view(),
                    &v,
                    problem.masked_factor(MaskedFactor::Left),
                    1.0,
                    &mut result,
                )?;
                z.write(launch, &heads, rows.start, &result.view())
            },
        )
    }
}
