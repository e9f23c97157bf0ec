use nd4rs_array::ndarray::{ArrayBase, ArrayD, Axis, IxDyn, RawData, Slice};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The same cases on every run, and no regression files.
pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(4);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// An array whose values are their own offsets in memory.
pub(crate) fn counting(shape: &[usize]) -> ArrayD<i32> {
    ArrayD::from_shape_vec(shape, (0..).take(shape.iter().product()).collect()).unwrap()
}

/// A shape, and a way to step through and reorder its axes.
#[derive(Clone, Debug)]
pub(crate) struct Arrangement {
    pub(crate) shape: Vec<usize>,
    steps: Vec<isize>,
    axes: Vec<usize>,
}

impl Arrangement {
    /// Ranks on both sides of 6, where layouts move to the heap. Some arrays are empty.
    pub(crate) fn any() -> impl Strategy<Value = Arrangement> {
        prop_oneof![4 => 0..=4_usize, 1 => 5..=8_usize].prop_flat_map(|rank| {
            let longest: usize = if rank <= 4 { 6 } else { 3 };
            let length = prop_oneof![1 => Just(0), 30 => 1..=longest];
            let step = prop::sample::select(&[1, 1, 1, -1, 2, -2, 3][..]);
            let in_order = Just((0..rank).collect::<Vec<_>>());
            let axes = prop_oneof![in_order.clone(), in_order.prop_shuffle()];
            (vec![length; rank], vec![step; rank], axes)
                .prop_map(|(shape, steps, axes)| Arrangement { shape, steps, axes })
        })
    }

    pub(crate) fn of<S: RawData>(&self, mut array: ArrayBase<S, IxDyn>) -> ArrayBase<S, IxDyn> {
        for (axis, &step) in self.steps.iter().enumerate() {
            array.slice_axis_inplace(Axis(axis), Slice::new(0, None, step));
        }
        array.permuted_axes(self.axes.as_slice())
    }
}
