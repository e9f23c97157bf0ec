//! The values that pass a test.

use nd4rs_array::{ArrayError, Element, SpecRef, View, ViewMut, require_shape};
use nd4rs_declarable::{choice, custom_op};
use nd4rs_dispatch::match_dtype;
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{copy, fill};

choice! {
    /// What `choose` asks of a value `x` and its bound `y`.
    pub enum Criterion {
        /// `|x − y| ≤ 10⁻⁵`.
        Near = 0,
        /// `|x − y| > 10⁻⁵`.
        NotNear = 1,
        /// `x < y`.
        Less = 2,
        /// `x > y`.
        Greater = 3,
        /// `x ≤ y`.
        LessOrEqual = 4,
        /// `x ≥ y`.
        GreaterOrEqual = 5,
        /// `|x| < y`.
        MagnitudeLess = 6,
        /// `|x| > y`.
        MagnitudeGreater = 7,
        /// `x` is infinite.
        Infinite = 8,
        /// `x` is NaN.
        Nan = 9,
        /// `x = y`.
        Equal = 10,
        /// `x ≠ y`.
        NotEqual = 11,
        /// `|x| ≥ y`.
        MagnitudeGreaterOrEqual = 12,
        /// `|x| ≤ y`.
        MagnitudeLessOrEqual = 13,
        /// `x` is neither infinite nor NaN.
        Finite = 14,
        /// `x` is infinite or NaN.
        NotFinite = 15,
    }
}

custom_op! {
    /// The values of `x` that pass `test`, in row-major order, and their number.
    ///
    /// Each is compared with its own value of `y`, the only one, or without `y`, `bound`. If `x` is a
    /// scalar and `y` is not, the two change places. The result's shape depends on the values.
    choose {
        inputs: [x: FLOATS, y?: FLOATS], outputs: [chosen: same_as(x), count: of(I64)],
        t_args: [bound = 0.0], i_args: [test: Criterion],
        shape: ([Choice::new(x, y, bound, test)?.count()], []),
    }
    |launch| Choice::new(x.spec(), y.map(View::spec), bound, test)?.write(launch, chosen, count)
}

struct Choice<'a> {
    values: View<'a>,
    bounds: Option<View<'a>>,
    bound: f64,
    test: Criterion,
}

impl<'a> Choice<'a> {
    fn new(
        x: SpecRef<'a>,
        y: Option<SpecRef<'a>>,
        bound: f64,
        test: Criterion,
    ) -> Result<Self, ArrayError> {
        let Some(y) = y else {
            return Ok(Choice { values: x.values("x")?, bounds: None, bound, test });
        };
        require_shape!(
            x.rank() == 0 || y.len() == 1 || y.len() == x.len(),
            "y must have one value, or as many as x (y is {y}, x is {x})"
        );
        let (x, y) = (x.values("x")?, y.values("y")?);
        let (values, bounds) = if x.rank() == 0 && y.rank() > 0 { (y, x) } else { (x, y) };
        let bounds =
            if bounds.len() == 1 { bounds.reshape([])?.broadcast(values.shape())? } else { bounds };
        Ok(Choice { values, bounds: Some(bounds), bound, test })
    }

    /// A bound is rounded to the type of the values, which an `f64` then holds exactly.
    fn for_each_chosen(&self, visit: &mut dyn FnMut(f64)) {
        match_dtype!(self.values.dtype(), T in FLOATS => {
            let mut bounds = self.bounds.iter().flat_map(View::scalars).map(T::from_scalar);
            for value in self.values.values::<T>().into_iter().flatten() {
                if self.test.passes(value.cast(), bounds.next().unwrap_or(self.bound.cast()).cast()) {
                    visit(value.cast());
                }
            }
        }, _ => unreachable!("only floats are declared"))
    }

    fn count(&self) -> usize {
        let mut count = 0;
        self.for_each_chosen(&mut |_| count += 1);
        count
    }

    fn write(
        &self,
        launch: &LaunchContext,
        chosen: &mut ViewMut,
        count: &mut ViewMut,
    ) -> Result<(), ArrayError> {
        let mut values = launch.scratch(f64::DTYPE, chosen.shape())?;
        let mut places = values.view_mut().into_slice::<f64>()?.iter_mut();
        self.for_each_chosen(&mut |value| {
            places.next().into_iter().for_each(|place| *place = value)
        });
        copy(launch, &values.view(), chosen)?;
        fill(launch, count, chosen.len() as u64)
    }
}

impl Criterion {
    fn passes(self, x: f64, y: f64) -> bool {
        const NEAR: f64 = 1e-5;
        match self {
            Criterion::Near => x == y || (x - y).abs() <= NEAR,
            Criterion::NotNear => (x - y).abs() > NEAR,
            Criterion::Less => x < y,
            Criterion::Greater => x > y,
            Criterion::LessOrEqual => x <= y,
            Criterion::GreaterOrEqual => x >= y,
            Criterion::MagnitudeLess => x.abs() < y,
            Criterion::MagnitudeGreater => x.abs() > y,
            Criterion::Infinite => x.is_infinite(),
            Criterion::Nan => x.is_nan(),
            Criterion::Equal => x == y,
            Criterion::NotEqual => x != y,
            Criterion::MagnitudeGreaterOrEqual => x.abs() >= y,
            Criterion::MagnitudeLessOrEqual => x.abs() <= y,
            Criterion::Finite => x.is_finite(),
            Criterion::NotFinite => !x.is_finite(),
        }
    }
}
