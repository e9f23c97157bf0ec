//! Holds an op that only moves data to a rule for where each of its values comes from.

use nd4rs::ndarray::{ArrayD, Dimension};
use nd4rs::{Args, Array, DType, LaunchContext, TypeSet, View};
use proptest::prelude::*;

use crate::random::{Draw, draw, dtype, launch, to_f64};

/// The type, layouts, SIMD level and threads of one case.
#[derive(Clone, Debug)]
pub struct Setting {
    /// Where the op runs.
    pub launch: LaunchContext,
    /// The type of the data.
    pub dtype: DType,
    /// The source of values and layouts.
    pub draw: Draw,
}

/// Any [`Setting`].
pub fn setting() -> impl Strategy<Value = Setting> {
    (launch(), dtype(TypeSet::ANY), draw()).prop_map(|(launch, dtype, draw)| Setting {
        launch,
        dtype,
        draw,
    })
}

/// An `i64` array.
pub fn integers(values: impl IntoIterator<Item = usize>, shape: &[usize]) -> Array {
    Array::from_vec(signed(values), shape).unwrap()
}

/// Lengths or axes as arguments.
pub fn signed(values: impl IntoIterator<Item = usize>) -> Vec<i64> {
    values.into_iter().map(|value| value as i64).collect()
}

impl Setting {
    /// Runs `op` from an input of `from` and the `others` to an output of `to`. Each index of that
    /// must hold the input's value at `source(index)`, or 0 where that is `None`.
    #[track_caller]
    pub fn check(
        &mut self,
        op: &str,
        others: &[Array],
        args: &Args,
        [from, to]: [&[usize]; 2],
        source: impl Fn(&[usize]) -> Option<Vec<usize>>,
    ) {
        let (x, mut z) = (self.draw.operand(self.dtype, from), self.draw.operand(self.dtype, to));
        let inputs: Vec<View> =
            [x.view()].into_iter().chain(others.iter().map(Array::view)).collect();
        nd4rs::op(op).unwrap().run_into(&self.launch, &inputs, args, &mut [z.view_mut()]).unwrap();
        let x = to_f64(&x.view());
        let expected =
            ArrayD::from_shape_fn(to, |index| source(index.slice()).map_or(0.0, |at| x[&*at]));
        assert_eq!(to_f64(&z.view()), expected, "{op} with {args:?}");
        assert!(z.has_clean_gaps().unwrap());
    }
}

/// The place of `index` among those of `shape`, last axis fastest.
pub fn place_of(index: &[usize], shape: &[usize]) -> usize {
    index.iter().zip(shape).fold(0, |place, (at, length)| place * length + at)
}

/// The inverse of [`place_of`].
pub fn index_at(mut place: usize, shape: &[usize]) -> Vec<usize> {
    let mut index = shape.to_vec();
    for at in index.iter_mut().rev() {
        (*at, place) = (place % *at, place / *at);
    }
    index
}
