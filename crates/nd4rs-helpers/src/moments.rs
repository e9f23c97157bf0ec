//! The statistics of lanes that several families share, in their stable forms.

use nd4rs_loops::{Fold, Group, Operand, Passes, Vector, formula};

/// The mean of each lane, as the nearest float and the rest.
///
/// Subtracting the two in turn loses nothing to a large mean, and leaves exactly 0 of a constant lane.
#[derive(Clone, Copy)]
pub(crate) struct Centre {
    pub(crate) mean: Operand,
    pub(crate) rest: Operand,
}

impl Centre {
    /// `count` is the length of a lane.
    #[inline(always)]
    pub(crate) fn of(group: &mut impl Passes, x: Operand, count: f64) -> Centre {
        let first = group.derive([x], formula!(|x| x));
        let sum = group.reduce(Fold::Sum, [x, first], formula!(|x, first| x - first));
        let mean = group.derive([first, sum], formula!([count], |first, sum| first + sum / count));
        let rest = formula!([count], |first, sum, mean| sum / count - (mean - first));
        Centre { mean, rest: group.derive([first, sum, mean], rest) }
    }

    /// The sum of the squared distances of `x` from the mean.
    #[inline(always)]
    pub(crate) fn squares(self, group: &mut impl Passes, x: Operand, count: f64) -> Operand {
        let squares = group.reduce(Fold::Sum, [x, self.mean], formula!(|x, mean| square(x - mean)));
        // No value is nearer to the mean than the nearest float, so this takes half at most.
        let corrected = formula!([count], |squares, rest| {
            squares.lt(f64::INFINITY).select((squares - rest * rest * count).max(0.0), squares)
        });
        group.derive([squares, self.rest], corrected)
    }
}

#[inline(always)]
pub(crate) fn divide(group: &mut impl Passes, sum: Operand, count: f64) -> Operand {
    group.derive([sum], formula!([count], |sum| sum / count))
}

pub(crate) fn sum_of_products(group: &mut Group, x: Operand, y: Operand) -> Operand {
    group.reduce(Fold::Sum, [x, y], formula!(|x, y| x * y))
}

/// The Euclidean norm of `x − y`. It is right where the squares would overflow or underflow.
pub(crate) fn distance(group: &mut Group, x: Operand, y: Operand) -> Operand {
    let squares = group.reduce(Fold::Sum, [x, y], formula!(|x, y| square(x - y)));
    let needs_scaling = group.derive([squares], formula!(|squares| scale_for(squares) - 1.0));
    if !group.any(needs_scaling) {
        return group.derive([squares], formula!(|squares| squares.sqrt()));
    }
    let term = formula!(|x, y, squares| square((x - y) * scale_for(squares)));
    let scaled = group.reduce(Fold::Sum, [x, y, squares], term);
    group.derive([scaled, squares], formula!(|scaled, squares| scaled.sqrt() / scale_for(squares)))
}

/// The power of two that brings values with this sum of squares into range: as a rule, 1.
#[inline(always)]
fn scale_for<V: Vector>(squares: V) -> V {
    use nd4rs_loops::Mask;
    const fn two_to_the(exponent: i64) -> f64 {
        f64::from_bits(((exponent + 1023) as u64) << 52)
    }
    let [small, up, down] = if V::IS_F64 { [-900, 600, -600] } else { [-90, 90, -80] };
    squares
        .lt(two_to_the(small))
        .select(two_to_the(up), squares.eq(f64::INFINITY).select(two_to_the(down), 1.0))
}

#[inline(always)]
fn square<V: Vector>(x: V) -> V {
    x * x
}
