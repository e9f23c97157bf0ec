use super::call::{Call, Separate};
use crate::{Array, Result, ViewMut};

/// A call that leaves some outputs out. A builder's `without` makes it, after its other options.
///
/// ```
/// use nd4rs::{ndarray::array, ops};
///
/// let (x, w, b, g) = (array![[2.0]], array![[3.0]], array![0.0], array![[1.0]]);
/// let dw_db = ops::xw_plus_b_bp(&x, &w, &b, &g).without("dx").run()?;
/// assert_eq!([dw_db[0].item::<f64>()?, dw_db[1].item()?], [2.0, 1.0]);
/// # Ok::<(), nd4rs::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "nothing is computed until the call is run"]
pub struct Partial<'a>(pub(super) Call<'a, Separate>);

impl Partial<'_> {
    /// Leaves one more output out.
    pub fn without(self, output: &'static str) -> Self {
        Partial(self.0.without(output))
    }

    /// Returns the other outputs in new arrays, in their order.
    pub fn run(self) -> Result<Vec<Array>> {
        self.0.run()
    }

    /// Writes the other outputs to arrays of their types and shapes, in their order.
    pub fn run_into(self, outputs: &mut [ViewMut]) -> Result {
        self.0.run_into(outputs)
    }
}
