//! The statistics of lanes that several families share, in their stable forms.
//!
//! A lane whose sums would leave the range of the type is taken in other units, as a
//! [norm](crate::norms) is.

use nd4rs_array::{DType, InOut, View};
use nd4rs_execution::LaunchContext;
use nd4rs_loops::{Fold, Group, Mask, Operand, Passes, Vector, formula};

use crate::by_value::{exceeds_f64, subtract};
use crate::norms::{quotient, square, unit_for, unit_for_total};
use crate::reshaped::Reshaped;
use crate::{Reduction, Result};

/// The mean of each lane, as the nearest float and the rest.
///
/// Subtracting the two in turn loses nothing to a large mean, and leaves exactly 0 of a constant lane.
#[derive(Clone, Copy)]
pub(crate) struct Centre {
    pub(crate) x: Operand,
    pub(crate) mean: Operand,
    pub(crate) rest: Operand,
    /// What those three have been multiplied by, if any lane has needed that.
    pub(crate) unit: Option<Operand>,
    /// The length of a lane.
    pub(crate) count: f64,
}

impl Centre {
    pub(crate) fn of(group: &mut Group, x: Operand, count: f64) -> Centre {
        let centre = Centre::in_units(group, x, None, count);
        match overflowed(group, centre.mean) {
            Some(unit) => Centre::in_units(group, x, Some(unit), count),
            None => centre,
        }
    }

    /// With a `unit`, this forgets all else that has been worked out.
    #[inline(always)]
    fn in_units(
        group: &mut impl Passes,
        mut x: Operand,
        mut unit: Option<Operand>,
        count: f64,
    ) -> Centre {
        if let Some(unit) = &mut unit {
            *unit = group.restart_with(*unit);
            x = x.scaled(*unit);
        }
        let first = group.derive([x], formula!(|x| x));
        let sum = group.sum([x, first], formula!(|x, first| x - first));
        let [mean, rest] = split_mean(group, [first, sum], count);
        Centre { x, mean, rest, unit, count }
    }

    /// A `value` that grows as `x` does, back in the units of the array.
    pub(crate) fn unscaled(self, group: &mut Group, value: Operand) -> Operand {
        self.unit.map_or(value, |unit| quotient(group, value, unit))
    }
}

/// The nearest float to a mean and the rest, given the `sum` of the distances from the `first` value.
#[inline(always)]
fn split_mean(group: &mut impl Passes, [first, sum]: [Operand; 2], count: f64) -> [Operand; 2] {
    let mean = group.derive([first, sum], formula!([count], |first, sum| first + sum / count));
    let rest = formula!([count], |first, sum, mean| sum / count - (mean - first));
    [mean, group.derive([first, sum, mean], rest)]
}

/// A centre, and the sum of the squared distances from it, in its units.
#[derive(Clone, Copy)]
pub(crate) struct Spread {
    pub(crate) centre: Centre,
    pub(crate) squares: Operand,
    /// The sum of the distances from the centre's `mean`, which only rounding keeps from 0. One pass
    /// does not find it.
    drift: Option<Operand>,
}

impl Spread {
    /// `epsilon` is what will be added to the variance, and so makes a smaller one not matter.
    pub(crate) fn of(group: &mut Group, x: Operand, count: f64, epsilon: f64) -> Spread {
        Spread::unless_deferred(group, x, count, epsilon).expect("a group defers nothing")
    }

    /// [`of`](Self::of), as a rule in one pass. That sums the squares about the first value, and is
    /// taken again only for a lane in which it would lose more than four bits to cancellation.
    pub(crate) fn in_one_pass(group: &mut Group, x: Operand, count: f64, epsilon: f64) -> Spread {
        let spread = Spread::about_first(group, x, None, count);
        let Some(unit) = spread.better_unit(group, epsilon) else { return spread };
        let unit = group.restart_with(unit);
        Spread::about_first(group, x.scaled(unit), Some(unit), count)
    }

    fn about_first(group: &mut Group, x: Operand, unit: Option<Operand>, count: f64) -> Spread {
        let first = group.derive([x], formula!(|x| x));
        let terms = formula!(|x, first| -> [V; 2] { [square(x - first), x - first] });
        let [raw, sum] = group.sum_both([x, first], terms);
        let [mean, rest] = split_mean(group, [first, sum], count);
        let mut centre = Centre { x, mean, rest, unit, count };
        let unless_doubtful = formula!([count], |raw, sum| {
            let squares = raw - sum * (sum / count);
            (raw.le(squares * 16.0) & raw.lt(f64::INFINITY)).select(squares, f64::NAN)
        });
        let mut squares = group.derive([raw, sum], unless_doubtful);
        if group.finds([squares], formula!(|squares| squares * 0.0)) {
            let again = Spread::about(group, centre);
            let rest_again = again.drift.map_or(rest, |drift| divide(group, drift, count));
            let choose = formula!(|quick, once, again| quick.is_nan().select(again, once));
            centre.rest = group.derive([squares, rest, rest_again], choose);
            squares = group.derive([squares, squares, again.squares], choose);
        }
        Spread { centre, squares, drift: None }
    }

    /// [`of`](Self::of) for a program that may be fused. With `None`, that must return.
    #[inline(always)]
    pub(crate) fn unless_deferred(
        group: &mut impl Passes,
        x: Operand,
        count: f64,
        epsilon: f64,
    ) -> Option<Spread> {
        let spread = Spread::in_units(group, x, None, count);
        match spread.better_unit(group, epsilon) {
            None => Some(spread),
            _ if group.defers() => None,
            unit => Some(Spread::in_units(group, x, unit, count)),
        }
    }

    #[inline(always)]
    fn in_units(group: &mut impl Passes, x: Operand, unit: Option<Operand>, count: f64) -> Spread {
        let centre = Centre::in_units(group, x, unit, count);
        Spread::about(group, centre)
    }

    #[inline(always)]
    fn about(group: &mut impl Passes, centre @ Centre { count, .. }: Centre) -> Spread {
        let terms = formula!(|x, mean| -> [V; 2] { [square(x - mean), x - mean] });
        let [squares, drift] = group.sum_both([centre.x, centre.mean], terms);
        // No value is nearer to the mean than the nearest float, so this takes half at most.
        let corrected = formula!([count], |squares, rest| {
            squares.lt(f64::INFINITY).select((squares - rest * rest * count).max(0.0), squares)
        });
        Spread {
            centre,
            squares: group.derive([squares, centre.rest], corrected),
            drift: Some(drift),
        }
    }

    /// The unit for each lane, if any needs another than 1.
    #[inline(always)]
    fn better_unit(self, group: &mut impl Passes, epsilon: f64) -> Option<Operand> {
        #[inline(always)]
        fn unit<V: Vector>(squares: V, mean: V, [share, epsilon]: [f64; 2]) -> V {
            // A lane of large values that has so small a variance is constant.
            unit_for(squares, mean.abs().lt(1.0).select(squares.mul_add(share, epsilon), 1.0))
        }
        let (moments, share) = ([self.squares, self.centre.mean], self.centre.count.recip());
        match group.finds(
            moments,
            formula!([share, epsilon], |squares, mean| unit(squares, mean, [share, epsilon]) - 1.0),
        ) {
            true => Some(group.derive(
                moments,
                formula!([share, epsilon], |squares, mean| unit(squares, mean, [share, epsilon])),
            )),
            false => None,
        }
    }

    /// The mean in the units of the array. Its error follows the distances from it, where the
    /// centre's follows those from the first value.
    pub(crate) fn mean(self, group: &mut Group) -> Operand {
        let Spread { centre: centre @ Centre { mean, count, .. }, drift, .. } = self;
        let refined =
            formula!([count], |mean, drift| drift.is_nan().select(mean, mean + drift / count));
        let mean = drift.map_or(mean, |drift| group.derive([mean, drift], refined));
        centre.unscaled(group, mean)
    }

    /// The squares over `divisor`, in the units of the array.
    pub(crate) fn variance(self, group: &mut Group, divisor: f64) -> Operand {
        let variance = divide(group, self.squares, divisor);
        let once = self.centre.unscaled(group, variance);
        self.centre.unscaled(group, once)
    }
}

pub(crate) fn mean(group: &mut Group, x: Operand, count: f64) -> Operand {
    let sum = group.fold(Fold::Sum, x);
    let Some(unit) = overflowed(group, sum) else { return divide(group, sum, count) };
    let sum = group.fold(Fold::Sum, x.scaled(unit));
    let mean = divide(group, sum, count);
    quotient(group, mean, unit)
}

/// The `sum` of `x`, taken again where a part of it has overflowed.
pub(crate) fn rescued(group: &mut Group, x: Operand, sum: Operand) -> Operand {
    let Some(unit) = overflowed(group, sum) else { return sum };
    let sum = group.fold(Fold::Sum, x.scaled(unit));
    quotient(group, sum, unit)
}

/// The unit for each lane, if any has a `total` that is not finite.
pub(crate) fn overflowed(group: &mut Group, total: Operand) -> Option<Operand> {
    let has_overflowed = group.finds([total], formula!(|total| total * 0.0));
    has_overflowed.then(|| group.derive([total], formula!(|total| unit_for_total(total))))
}

/// Values with the spread of `x` that `f64` holds: 64-bit integers count from the first of their lane.
pub(crate) fn from_first<'a>(
    launch: &LaunchContext,
    reduction: &Reduction,
    x: &View<'a>,
) -> Result<Reshaped<'a>> {
    if !exceeds_f64(launch, [x])? {
        return Ok(Reshaped::View(x.clone()));
    }
    let mut axes = (0..x.rank()).filter(|&axis| reduction.reduces(axis));
    let first = axes.try_fold(x.clone(), |first, axis| first.slice(axis, 0..1))?;
    let mut distances = launch.scratch(DType::F64, x.shape())?;
    subtract(launch, InOut::new(x, &mut distances.view_mut()), &first, |distance| distance)?;
    Ok(Reshaped::Copy(distances))
}

#[inline(always)]
pub(crate) fn divide(group: &mut impl Passes, sum: Operand, count: f64) -> Operand {
    group.derive([sum], formula!([count], |sum| sum / count))
}

pub(crate) fn sum_of_products(group: &mut Group, x: Operand, y: Operand) -> Operand {
    group.sum([x, y], formula!(|x, y| x * y))
}
