//! The geometry that everything along axes shares.

use nd4rs_array::{Shape, SpecRef, TypeSet, View, ViewMut, require_shape, resolve_axis};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Group, Lanes, Operand, sort_few_by_key};

use crate::Result;

/// How ND4J says "all axes".
pub(crate) const ALL_AXES: [i64; 1] = [i32::MAX as i64];

/// A shape, and the axes of it that are reduced.
///
/// ```
/// use nd4rs_helpers::{DType, Reduction, SpecRef};
///
/// let rows = Reduction::new(SpecRef::new(DType::F32, &[32, 10]), &[-1])?;
/// assert_eq!((&*rows.shape(false), &*rows.shape(true)), (&[32][..], &[32, 1][..]));
/// # Ok::<(), nd4rs_helpers::ArrayError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reduction {
    whole: Shape,
    /// A bit for each axis.
    reduced: u64,
}

impl Reduction {
    /// Reduces `axes` of `x`, or all its axes if there are none. An axis may count from the end, and
    /// may be given twice. 2147483647 as the only axis stands for all, as it does in ND4J.
    pub fn new(x: SpecRef, axes: &[i64]) -> Result<Reduction> {
        x.byte_size()?;
        let axes = if axes == ALL_AXES { &[] } else { axes };
        let mut reduced = if axes.is_empty() { u64::MAX } else { 0 };
        for &axis in axes {
            reduced |= 1 << resolve_axis(axis, x.rank())?;
        }
        Ok(Reduction { whole: x.shape().into(), reduced })
    }

    /// [`new`](Self::new) for a result that no values would leave undefined.
    pub fn of_some(x: SpecRef, axes: &[i64]) -> Result<Reduction> {
        let reduction = Reduction::new(x, axes)?;
        require_shape!(
            reduction.count() > 0,
            "x must have values along the reduced axes, but is {x}"
        );
        Ok(reduction)
    }

    /// Refuses an `array` that has neither [`shape`](Self::shape), and names it.
    pub fn require_result(&self, name: &str, array: SpecRef) -> Result {
        self.fit(name, array).map(drop)
    }

    /// The shape of the result: with 1 for each reduced axis if `keep_dims`, and else without them.
    pub fn shape(&self, keep_dims: bool) -> Shape {
        let length =
            |(axis, &len)| if self.reduces(axis) { keep_dims.then_some(1) } else { Some(len) };
        self.whole.iter().enumerate().filter_map(length).collect()
    }

    /// The number of values that go into each result.
    pub fn count(&self) -> usize {
        (0..self.whole.len())
            .filter(|&axis| self.reduces(axis))
            .map(|axis| self.whole[axis])
            .product()
    }

    /// Whether `axis`, which counts from 0, is reduced.
    pub fn reduces(&self, axis: usize) -> bool {
        axis < self.whole.len() && self.reduced >> axis & 1 == 1
    }

    /// The order of axes that puts the reduced ones last.
    pub(crate) fn reduced_last(&self) -> Shape {
        let mut order: Shape = (0..self.whole.len()).collect();
        sort_few_by_key(&mut order, |&axis| self.reduces(axis));
        order
    }

    /// One lane for each result.
    pub fn lanes<'a>(&self, launch: &'a LaunchContext) -> Result<Lanes<'a>> {
        Lanes::new(launch, &self.whole, &self.shape(true))
    }

    /// Writes what `program` works out for each lane of `inputs` to the float result `z`.
    pub(crate) fn write_each<const N: usize>(
        &self,
        launch: &LaunchContext,
        inputs: [&View; N],
        z: &mut ViewMut,
        program: &(dyn Fn(&mut Group, [Operand; N]) -> Operand + Sync),
    ) -> Result {
        self.write_each_with(launch, false, inputs, z, program)
    }

    /// [`write_each`](Self::write_each) for a program that may run [in one pass](Lanes::in_one_pass).
    pub(crate) fn write_each_with<const N: usize>(
        &self,
        launch: &LaunchContext,
        is_one_pass: bool,
        inputs: [&View; N],
        z: &mut ViewMut,
        program: &(dyn Fn(&mut Group, [Operand; N]) -> Operand + Sync),
    ) -> Result {
        let mut z = self.per_lane_mut(z)?;
        let lanes = self.lanes(launch)?;
        let mut lanes = if is_one_pass { lanes.in_one_pass() } else { lanes };
        let z = lanes.output(&mut z)?;
        let mut operands = [z; N];
        for (operand, input) in operands.iter_mut().zip(inputs) {
            *operand = lanes.input(input)?;
        }
        lanes.run(|group| {
            let result = program(group, operands);
            group.copy(z, result);
        });
        Ok(())
    }

    /// An array of either [`shape`](Self::shape), in the one that broadcasts to the whole.
    pub(crate) fn per_lane<'a>(&self, name: &str, array: &View<'a>) -> Result<View<'a>> {
        array.reshape(self.fit(name, array.spec())?)
    }

    /// [`per_lane`](Self::per_lane) for the float result `z`.
    pub(crate) fn per_lane_mut<'a>(&self, z: &'a mut ViewMut) -> Result<ViewMut<'a>> {
        let shape = self.fit_floats(z.spec())?;
        z.view_mut().reshape(shape)
    }

    /// Checks the float result `z`, and gives the shape in which it broadcasts to the whole.
    #[doc(hidden)]
    pub fn fit_floats(&self, z: SpecRef) -> Result<Shape> {
        z.require_type("z", TypeSet::FLOATS)?;
        self.fit("z", z)
    }

    pub(crate) fn per_lane_of_any_type<'a>(&self, z: &'a mut ViewMut) -> Result<ViewMut<'a>> {
        let shape = self.fit("z", z.spec())?;
        z.view_mut().reshape(shape)
    }

    fn fit(&self, name: &str, array: SpecRef) -> Result<Shape> {
        let (dropped, kept) = (self.shape(false), self.shape(true));
        require_shape!(
            array.has_shape(&kept) || array.has_shape(&dropped),
            "{name} must have shape {dropped} or {kept}, but is {array}"
        );
        Ok(kept)
    }
}
