//! The singular values and vectors of a diagonal matrix whose first row is full.
//!
//! That row is `z`, and the diagonal `d`. The singular values are the roots of the secular equation
//! `1 + Σ z[j]² / (d[j]² − σ²) = 0`: one between each two poles `d[j]`, and one after the last.

/// Steps that follow a model of the function. Then bisection takes over, which always ends.
const MODEL_STEPS: usize = 30;
const BISECTIONS: usize = 70;

/// The poles rise from 0, and no two are equal. No weight is 0.
pub(super) struct Secular<'a> {
    pub(super) poles: &'a [f64],
    pub(super) weights: &'a mut [f64],
}

/// `σ² = origin² + offset`, where `origin` is the nearest pole. In this form even a tiny distance from
/// a pole has all its digits.
#[derive(Clone, Copy)]
pub(super) struct Root {
    pub(super) origin: f64,
    pub(super) offset: f64,
}

impl Root {
    pub(super) fn value(self) -> f64 {
        (self.origin * self.origin + self.offset).sqrt()
    }

    /// `pole² − σ²`.
    #[inline]
    fn gap(self, pole: f64) -> f64 {
        (pole - self.origin) * (pole + self.origin) - self.offset
    }
}

/// Some terms of the function, and their slope by `σ²`.
#[derive(Clone, Copy)]
struct Terms {
    sum: f64,
    slope: f64,
}

impl Terms {
    fn at(root: Root, poles: &[f64], weights: &[f64]) -> Terms {
        const LANES: usize = 4;
        let (mut sums, mut slopes) = ([0.0; LANES], [0.0; LANES]);
        let mut add = |lane: usize, pole: f64, weight: f64| {
            let ratio = weight / root.gap(pole);
            sums[lane] += weight * ratio;
            slopes[lane] += ratio * ratio;
        };
        let ((poles, last_poles), (weights, last_weights)) =
            (poles.as_chunks::<LANES>(), weights.as_chunks::<LANES>());
        for (poles, weights) in poles.iter().zip(weights) {
            (0..LANES).for_each(|lane| add(lane, poles[lane], weights[lane]));
        }
        last_poles.iter().zip(last_weights).for_each(|(&pole, &weight)| add(0, pole, weight));
        Terms { sum: sums.iter().sum(), slope: slopes.iter().sum() }
    }
}

impl Secular<'_> {
    /// The root after the pole `index`.
    pub(super) fn root(&self, index: usize) -> Root {
        let (poles, weights) = (self.poles, &*self.weights);
        let (is_last, split) = (index + 1 == poles.len(), (index + 1).min(poles.len() - 1));
        let mut root = Root { origin: poles[index], offset: 0.0 };
        let width = match is_last {
            true => weights.iter().map(|weight| weight * weight).sum(),
            false => root.gap(poles[index + 1]),
        };
        if split == 0 {
            return Root { offset: width, ..root };
        }
        let (mut low, mut high) = (0.0, width);
        root.offset = if is_last { width } else { width / 2.0 };
        for step in 0..MODEL_STEPS + BISECTIONS {
            let below = Terms::at(root, &poles[..split], &weights[..split]);
            let above = Terms::at(root, &poles[split..], &weights[split..]);
            let value = 1.0 + below.sum + above.sum;
            if step == 0 && !is_last && value < 0.0 {
                (root, high) = (Root { origin: poles[split], offset: -root.offset }, 0.0);
            }
            let rounding = 4.0 * (1.0 + below.sum.abs() + above.sum.abs())
                + root.offset.abs() * (below.slope + above.slope);
            if value.abs() <= f64::EPSILON * rounding {
                break;
            }
            *(if value < 0.0 { &mut low } else { &mut high }) = root.offset;
            let mut nearest = [(poles[split - 1], below.slope), (poles[split], above.slope)];
            if root.origin == poles[split] {
                nearest.reverse();
            }
            root.offset = match root_of_model(root, value, nearest, is_last) {
                _ if step >= MODEL_STEPS => geometric_middle(low, high),
                offset if low < offset && offset < high => offset,
                _ => (low + high) / 2.0,
            };
        }
        root
    }

    /// Replaces the weights by those for which `roots` are exact. Vectors that are made from these
    /// are orthogonal, however close the roots are (Gu and Eisenstat). `squares` is room for them.
    pub(super) fn refit(&mut self, roots: impl Iterator<Item = Root>, squares: &mut [f64]) {
        let poles = self.poles;
        squares.fill(1.0);
        for (index, root) in roots.enumerate() {
            // Each gap is divided by that of the pole before the root, so the product stays in range.
            let before = Root { origin: poles[index], offset: 0.0 };
            let own = squares[index] * root.gap(before.origin);
            for (square, &pole) in squares.iter_mut().zip(poles) {
                *square *= root.gap(pole) / before.gap(pole);
            }
            squares[index] = own;
        }
        for (weight, square) in self.weights.iter_mut().zip(squares) {
            *weight = square.abs().sqrt().copysign(*weight);
        }
    }

    /// The singular vectors of `root`, of any length.
    pub(super) fn vectors(&self, root: Root, left: &mut [f64], right: &mut [f64]) {
        let terms = self.poles.iter().zip(&*self.weights);
        for ((left, right), (&pole, &weight)) in left.iter_mut().zip(right).zip(terms) {
            *right = weight / root.gap(pole);
            *left = pole * *right;
        }
        left[0] = -1.0;
    }
}

/// The offset at which a function of only two poles is 0. Each comes with the slope of the terms on
/// its side, and the first is the origin. The function has the true one's `value` and slope at `root`.
fn root_of_model(root: Root, value: f64, poles: [(f64, f64); 2], is_beyond_both: bool) -> f64 {
    let [near, far] = poles.map(|(pole, slope)| (root.gap(pole), slope));
    let constant = value - near.0 * near.1 - far.0 * far.1;
    let [near_weight, far_weight] = [near, far].map(|(gap, slope)| gap * gap * slope);
    let distance = Root { offset: 0.0, ..root }.gap(poles[1].0);
    // `constant·x² − b·x + c = 0`.
    let (b, c) = (constant * distance + near_weight + far_weight, near_weight * distance);
    let half_sum = (b + (b * b - 4.0 * constant * c).abs().sqrt().copysign(b)) / 2.0;
    if (b > 0.0) == is_beyond_both { half_sum / constant } else { c / half_sum }
}

/// The bounds have one sign, or one is 0. No root is so near a pole as the floor that stands for that.
fn geometric_middle(low: f64, high: f64) -> f64 {
    (low.abs().max(1e-100) * high.abs().max(1e-100)).sqrt().copysign(low + high)
}
