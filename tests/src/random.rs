//! Strategies for proptest. The seed is fixed, so a failure repeats.

use nd4rs::ndarray::ArrayD;
use nd4rs::verify::{Arranged, Arrangement};
use nd4rs::{Array, DType, Element, LaunchContext, SimdLevel, TypeSet, View, match_dtype};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

/// Runs `cases` cases.
pub fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Default::default()
    }
}

/// One of `types`.
pub fn dtype(types: TypeSet) -> impl Strategy<Value = DType> {
    select(types.iter().collect::<Vec<_>>())
}

/// Any SIMD level that the CPU has, on one to four threads.
pub fn launch() -> impl Strategy<Value = LaunchContext> {
    let levels = select(SimdLevel::available().collect::<Vec<_>>());
    (levels, 1..=4_usize).prop_map(|(level, threads)| {
        LaunchContext::default().with_simd(level).with_threads(threads)
    })
}

/// Mostly small, empty and rank 0 included, and sometimes past a tile or large enough for threads.
pub fn shape() -> impl Strategy<Value = Vec<usize>> {
    prop_oneof![
        8 => prop::collection::vec(0..6_usize, 0..5),
        1 => prop::collection::vec(1..3_usize, 7..10),
        8 => prop::collection::vec(1..100_usize, 1..3),
        2 => (1..4_usize, 2000..4200_usize).prop_map(|(rows, columns)| vec![rows, columns]),
        1 => (2..4_usize, 180..200_usize, 180..200_usize).prop_map(|(a, b, c)| vec![a, b, c]),
    ]
}

/// The source of one case's values and layouts.
#[derive(Clone, Debug)]
pub struct Draw(SmallRng);

/// A [`Draw`].
pub fn draw() -> impl Strategy<Value = Draw> {
    any::<u64>().no_shrink().prop_map(|seed| Draw(SmallRng::seed_from_u64(seed)))
}

impl Draw {
    /// Values from −8 to 8.
    pub fn operand(&mut self, dtype: DType, shape: &[usize]) -> Arranged {
        self.filled(dtype, shape, |random| random.random_range(-8.0..8.0))
    }

    /// Values from −8 to 8, and now and then a kink, an extreme or NaN.
    pub fn awkward_operand(&mut self, dtype: DType, shape: &[usize]) -> Arranged {
        const AWKWARD: [f64; 10] =
            [0.0, 1.0, 2.5, 6.0, 1e-10, 20.0, 80.0, 1e4, f64::INFINITY, f64::NAN];
        self.filled(dtype, shape, |random| match random.random_range(0..16) {
            0 => *AWKWARD.choose(random).unwrap(),
            1 => -AWKWARD.choose(random).unwrap(),
            _ => random.random_range(-8.0..8.0),
        })
    }

    /// The values that `next` gives, cast to `dtype`.
    pub fn filled(
        &mut self,
        dtype: DType,
        shape: &[usize],
        next: impl Fn(&mut SmallRng) -> f64,
    ) -> Arranged {
        let values = (0..shape.iter().product()).map(|_| next(&mut self.0));
        let array =
            match_dtype!(dtype, T => Array::from_vec(values.map(f64::cast::<T>).collect(), shape));
        self.arranged(&array.unwrap().view())
    }

    /// A copy of `values` in a random layout.
    pub fn arranged(&mut self, values: &View) -> Arranged {
        let mut arrangement = Arrangement::contiguous(values.rank());
        let Draw(random) = self;
        if random.random() {
            arrangement.order.shuffle(random);
        }
        if random.random_ratio(1, 3) && values.rank() < 5 {
            arrangement.steps.fill_with(|| *[1, 1, -1, 2, -3].choose(random).unwrap());
            arrangement.margin = random.random_range(0..2);
        }
        Arranged::new(values, arrangement).unwrap()
    }
}

/// The values of any array as `f64`.
pub fn to_f64(view: &View) -> ArrayD<f64> {
    ArrayD::from_shape_vec(view.shape(), view.scalars().map(f64::from_scalar).collect()).unwrap()
}
