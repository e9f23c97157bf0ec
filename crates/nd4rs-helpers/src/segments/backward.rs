use nd4rs_array::{InOut, View, ViewMut};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{formula, take, zip_many, zip3_values};

use super::grouping::lengths;
use super::products::Products;
use super::{Segments, Statistic};
use crate::Result;

impl Statistic {
    /// The gradient of [`forward`](Self::forward) with respect to `x`.
    pub fn backward(
        self,
        launch: &LaunchContext,
        segments: Segments,
        [x, ids, g]: [&View; 3],
        dx: &mut ViewMut,
    ) -> Result {
        segments.check_gradient(x.spec(), ids.spec(), g.spec())?;
        dx.spec().require_shape("dx", x.shape())?;
        let ids = segments.read(launch, ids, g.shape()[0])?;
        let ids = ids.unchecked();
        match self {
            _ if dx.is_empty() => Ok(()),
            Statistic::Sum => take(launch, g, 0, ids, dx),
            Statistic::Mean | Statistic::SqrtN => {
                let lengths = lengths(launch, ids, g.shape()[0], g.rank())?;
                let mut shares = launch.scratch(dx.dtype(), g.shape())?;
                self.divide(launch, InOut::new(g, &mut shares.view_mut()), &lengths.view())?;
                take(launch, &shares.view(), 0, ids, dx)
            }
            Statistic::Max | Statistic::Min => {
                let mut extremes = launch.scratch(x.dtype(), g.shape())?;
                self.reduce(launch, segments, x, ids, &mut extremes.view_mut())?;
                let mut by_row = launch.scratch(x.dtype(), x.shape())?;
                take(launch, &extremes.view(), 0, ids, &mut by_row.view_mut())?;
                take(launch, g, 0, ids, dx)?;
                keep_where_equal(launch, InOut::in_place(dx), x, &by_row.view())
            }
            Statistic::Product => Products::of(launch, x, ids, g.shape())?.backward(launch, g, dx),
        }
    }
}

fn keep_where_equal(launch: &LaunchContext, g_dx: InOut, x: &View, y: &View) -> Result {
    if x.dtype().is_float() {
        zip_many(launch, [g_dx], [x, y], formula!(|g, x, y| x.eq(y).select(g, 0.0)))
    } else {
        zip3_values(launch, g_dx, x, y, |g: f64, x: u64, y: u64| if x == y { g } else { 0.0 })
    }
}
