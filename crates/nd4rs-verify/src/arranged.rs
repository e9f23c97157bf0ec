//! An array's values laid out in memory in some other order than row-major.

use nd4rs_array::{Array, ArrayError, View, ViewMut};
use nd4rs_dispatch::match_dtype;

use crate::sample::from_fn;

/// What fills the gaps between values.
const FILLER: f64 = 77.0;

/// How to lay an array out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arrangement {
    /// The axes in the order that they have in memory, outermost first.
    pub order: Vec<usize>,
    /// The step along each axis.
    pub steps: Vec<isize>,
    /// The unused values before the first along each axis.
    pub margin: usize,
}

impl Arrangement {
    /// Row-major, with no gaps.
    pub fn contiguous(rank: usize) -> Arrangement {
        Arrangement { order: (0..rank).collect(), steps: vec![1; rank], margin: 0 }
    }
}

/// An array in an [`Arrangement`].
#[derive(Clone, Debug)]
pub struct Arranged {
    storage: Array,
    arrangement: Arrangement,
}

/// `View` and `ViewMut` have these methods in common, and no trait for them.
macro_rules! arrange {
    ($view:expr, $arrangement:expr) => {{
        let Arrangement { order, steps, margin } = $arrangement;
        let mut axes: Vec<usize> = (0..order.len()).collect();
        axes.sort_by_key(|&place| order[place]);
        let part = $view.permute(axes).and_then(|view| {
            steps.iter().enumerate().try_fold(view, |view, (axis, &step)| {
                let end = view.shape()[axis];
                view.slice(axis, *margin..end)?.step_by(axis, step)
            })
        });
        part.expect("the storage was made for the arrangement")
    }};
}

impl Arranged {
    /// A copy of `values`.
    pub fn new(values: &View, arrangement: Arrangement) -> Result<Arranged, ArrayError> {
        let length = |&axis: &usize| {
            values.shape()[axis] * arrangement.steps[axis].unsigned_abs() + arrangement.margin
        };
        let shape: Vec<_> = arrangement.order.iter().map(length).collect();
        let mut arranged =
            Arranged { storage: from_fn(values.dtype(), &shape, || FILLER)?, arrangement };
        arranged.assign(values)?;
        Ok(arranged)
    }

    /// The values.
    pub fn view(&self) -> View<'_> {
        arrange!(self.storage.view(), &self.arrangement)
    }

    /// The values.
    pub fn view_mut(&mut self) -> ViewMut<'_> {
        arrange!(self.storage.view_mut(), &self.arrangement)
    }

    /// Whether nothing has been written between the values.
    pub fn has_clean_gaps(&self) -> Result<bool, ArrayError> {
        let filled = |array: View| from_fn(array.dtype(), array.shape(), || FILLER);
        let mut blanked = self.clone();
        blanked.assign(&filled(self.view())?.view())?;
        Ok(blanked.storage.view().as_bytes()? == filled(self.storage.view())?.view().as_bytes()?)
    }

    /// ndarray does this, so that the drivers under test have no part in it.
    fn assign(&mut self, values: &View) -> Result<(), ArrayError> {
        match_dtype!(values.dtype(), T => {
            let mut values = values.values::<T>()?;
            for mut row in self.view_mut().into_ndarray::<T>()?.rows_mut() {
                row.iter_mut().zip(&mut values).for_each(|(slot, value)| *slot = value);
            }
        });
        Ok(())
    }
}
