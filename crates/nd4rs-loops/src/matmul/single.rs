//! One product of floats, straight from its blocks.

use nd4rs_execution::LaunchContext;

use super::geometry::{Batch, Geometry};
use super::operands::Operands;
use super::plan::Plan;
use super::problem::{Addend, Epilogue, MIN_WORK_PER_THREAD, Problem};
use super::{blocked, kernels};
use crate::Result;
use crate::parallel::workers_for;
use crate::strided::{Block, Extent};

/// `c = a·b`, or `c += a·b`, where all three are `f32` or all are `f64`.
pub(crate) struct SingleProduct {
    pub(crate) a: Block,
    pub(crate) b: Block,
    pub(crate) c: Block,
    /// The size of `c`.
    pub(crate) extent: Extent,
    pub(crate) k: usize,
    pub(crate) accumulates: bool,
}

impl SingleProduct {
    pub(crate) fn run(self, launch: &LaunchContext) -> Result {
        let SingleProduct { a, b, c, extent: Extent { rows: m, columns: n }, k, .. } = self;
        let geometry = Geometry {
            matrices: Operands { a, b, c },
            m,
            n,
            k,
            batch: Batch::default(),
            reduced: Batch::default(),
            is_tiny: false,
            is_transposed: false,
        };
        let acc_type = c.dtype();
        let workers = workers_for(launch, geometry.work(), MIN_WORK_PER_THREAD);
        let kernel = kernels::select(launch, acc_type, [acc_type; 2]);
        let plan = Plan::new(launch, &geometry, kernel, None, workers);
        let mut scratch = launch.scratch(acc_type, [workers, blocked::scratch_len(&plan)])?;
        let addend = if self.accumulates { Addend::C } else { Addend::None };
        let epilogue = Epilogue { addend, ..Epilogue::IDENTITY };
        let problem = Problem { launch, geometry, acc_type, workers, epilogue, hook: None };
        blocked::compute(&problem, &plan, &mut scratch);
        Ok(())
    }
}
