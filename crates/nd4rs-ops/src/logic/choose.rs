//! The values that pass a test.

use nd4rs_array::{ArrayError, Element, SpecRef, View, ViewMut, require_shape};
use nd4rs_declarable::{choice, custom_op};
use nd4rs_dispatch::match_dtype;
use nd4rs_helpers::LaunchContext;
use nd4rs_loops::{copy, fill};

use crate::known::check_if_known;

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
        gradient: choose_bp(x, y, upstream(chosen)) -> [x, y],
    }
    |launch| Choice::new(x.spec(), y.map(View::spec), bound, test)?.write(launch, chosen, count)
}

custom_op! {
    /// The gradients of `choose`: `g` at the places of the chosen values, and 0 elsewhere.
    choose_bp {
        inputs: [x: FLOATS, y?: FLOATS, g: FLOATS], outputs: [dx: same_as(g), dy?: same_as(g)],
        t_args: [bound = 0.0], i_args: [test: Criterion],
        shape: {
            check_if_known(|| Choice::new(x, y, bound, test))?;
            g.require_shape("g", &[g.len()]).map(|()| (x, y))?
        },
        skippable: [dx, dy],
    }
    |launch| {
        let y = y.map(View::spec);
        let (dvalues, dbounds) = if y.is_some_and(|y| is_swapped(x.spec(), y)) { (dy, dx) } else { (dx, dy) };
        Choice::new(x.spec(), y, bound, test)?.backward(launch, g, dvalues, dbounds)
    }
}

/// Whether `y` has the values, and `x` their bound.
fn is_swapped(x: SpecRef, y: SpecRef) -> bool {
    x.rank() == 0 && y.rank() > 0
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
        let (values, bounds) = if is_swapped(x.spec(), y.spec()) { (y, x) } else { (x, y) };
        let bounds =
            if bounds.len() == 1 { bounds.reshape([])?.broadcast(values.shape())? } else { bounds };
        Ok(Choice { values, bounds: Some(bounds), bound, test })
    }

    /// Visits the place and the value of each.
    ///
    /// A bound is rounded to the type of the values, which an `f64` then holds exactly.
    fn for_each_chosen(&self, visit: &mut dyn FnMut(usize, f64)) {
        match_dtype!(self.values.dtype(), T in FLOATS => {
            let mut bounds = self.bounds.iter().flat_map(View::scalars).map(T::from_scalar);
            for (place, value) in self.values.values::<T>().into_iter().flatten().enumerate() {
                if self.test.passes(value.cast(), bounds.next().unwrap_or(self.bound.cast()).cast()) {
                    visit(place, value.cast());
                }
            }
        }, _ => unreachable!("only floats are declared"))
    }

    fn count(&self) -> usize {
        let mut count = 0;
        self.for_each_chosen(&mut |_, _| count += 1);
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
        self.for_each_chosen(&mut |_, value| {
            places.next().into_iter().for_each(|place| *place = value)
        });
        copy(launch, &values.view(), chosen)?;
        fill(launch, count, chosen.len() as u64)
    }

    fn backward(
        &self,
        launch: &LaunchContext,
        g: &View,
        dvalues: Option<&mut ViewMut>,
        dbounds: Option<&mut ViewMut>,
    ) -> Result<(), ArrayError> {
        let count = self.count();
        if count != g.len() {
            return Err(ArrayError::Value(format!(
                "{count} values are chosen, but g is {}",
                g.spec()
            )));
        }
        if let Some(dvalues) = dvalues {
            let mut spread = launch.scratch(f64::DTYPE, dvalues.shape())?;
            let slopes = spread.view_mut().into_slice::<f64>()?;
            let mut g = g.scalars().map(f64::from_scalar);
            slopes.fill(0.0);
            self.for_each_chosen(&mut |place, _| slopes[place] = g.next().unwrap_or(0.0));
            copy(launch, &spread.view(), dvalues)?;
        }
        dbounds.map_or(Ok(()), |dbounds| fill(launch, dbounds, 0))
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
