//! A product that neither overflows nor underflows on the way.

/// Some factors, from which one can be taken out again.
///
/// It is an array of floats, so that scratch memory can hold it: the product of the ordinary factors
/// as a mantissa and a power of two, and the counts of zeros, infinities and NaNs.
#[derive(Clone, Copy, Debug)]
pub struct Factors(pub [f64; 5]);

/// Mantissas stay within this power of two of 1, so the product of two is a normal number.
const REACH: i32 = 400;
const LARGE: f64 = power_of_two(REACH);
const SMALL: f64 = power_of_two(-REACH);

impl Factors {
    /// No factors.
    pub const NONE: Factors = Factors([1.0, 0.0, 0.0, 0.0, 0.0]);

    /// With one more factor.
    #[inline]
    #[must_use]
    pub fn with(self, factor: f64) -> Factors {
        self.changed::<1>(factor)
    }

    /// Without one of its factors.
    #[inline]
    #[must_use]
    pub fn without(self, factor: f64) -> Factors {
        self.changed::<-1>(factor)
    }

    /// With many more factors.
    #[inline]
    #[must_use]
    pub fn with_all(mut self, factors: &[f64]) -> Factors {
        const LANES: usize = 8;
        const EXPONENT: u64 = 0x7ff << 52;
        let (rows, last) = factors.as_chunks::<LANES>();
        // A mantissa is below 2, so a product of this many is within reach.
        for rows in rows.chunks(REACH as usize) {
            let (mut mantissas, mut exponents, mut others) = ([1.0; LANES], [0; LANES], [0; LANES]);
            for row in rows {
                for lane in 0..LANES {
                    let is_normal = (f64::MIN_POSITIVE..=f64::MAX).contains(&row[lane].abs());
                    let bits = if is_normal { row[lane] } else { 1.0 }.to_bits();
                    mantissas[lane] *= f64::from_bits(bits & !EXPONENT | 1_f64.to_bits());
                    exponents[lane] += (bits & EXPONENT) >> 52;
                    others[lane] |= u64::from(!is_normal);
                }
            }
            self = mantissas.into_iter().fold(self, Factors::with);
            self.0[1] += exponents.iter().sum::<u64>() as f64 - (1023 * LANES * rows.len()) as f64;
            if others.contains(&1) {
                self = rows
                    .as_flattened()
                    .iter()
                    .copied()
                    .filter(|factor| !factor.is_normal())
                    .fold(self, Factors::with);
            }
        }
        last.iter().copied().fold(self, Factors::with)
    }

    /// The product.
    #[inline]
    pub fn value(self) -> f64 {
        let [first, second] = self.scales();
        self.0[0] * first * second
    }

    /// Replaces each of some of its `factors` by the product of the others.
    #[inline]
    pub fn divide_by_each(self, factors: &mut [f64]) {
        let [first, second] = self.scales();
        for factor in factors {
            *factor = match (SMALL..=LARGE).contains(&factor.abs()) {
                true => self.0[0] / *factor * first * second,
                false => self.without(*factor).value(),
            };
        }
    }

    /// What the mantissa is multiplied by, in two steps that each fit a float.
    #[inline]
    fn scales(self) -> [f64; 2] {
        let [_, exponent, zeros, infinities, nans] = self.0;
        let exponent = (exponent as i32).clamp(-5 * REACH, 5 * REACH);
        match [zeros > 0.0, infinities > 0.0] {
            _ if nans > 0.0 => [f64::NAN; 2],
            [false, false] => [exponent / 2, exponent - exponent / 2].map(power_of_two),
            [has_zero, has_infinity] => {
                [if has_zero { 0.0 } else { 1.0 }, if has_infinity { f64::INFINITY } else { 1.0 }]
            }
        }
    }

    #[inline(always)]
    fn changed<const POWER: i32>(mut self, factor: f64) -> Factors {
        let apply = |mantissa: f64, factor: f64| {
            if POWER > 0 { mantissa * factor } else { mantissa / factor }
        };
        let ([mantissa, exponent, zeros, infinities, nans], power) =
            (&mut self.0, f64::from(POWER));
        if (SMALL..=LARGE).contains(&apply(*mantissa, factor).abs()) {
            *mantissa = apply(*mantissa, factor);
        } else if factor.is_finite() && factor != 0.0 {
            let (factor, shift) = normalized(factor);
            let (product, carry) = normalized(apply(*mantissa, factor));
            (*mantissa, *exponent) = (product, *exponent + power * shift + carry);
        } else {
            *mantissa *= 1_f64.copysign(factor);
            *zeros += power * f64::from(factor == 0.0);
            *infinities += power * f64::from(factor.is_infinite());
            *nans += power * f64::from(factor.is_nan());
        }
        self
    }
}

/// A finite value other than 0, as a mantissa within reach and a power of two.
#[cold]
fn normalized(mut value: f64) -> (f64, f64) {
    let mut exponent = 0;
    while value.abs() > LARGE {
        (value, exponent) = (value * SMALL, exponent + REACH);
    }
    while value.abs() < SMALL {
        (value, exponent) = (value * LARGE, exponent - REACH);
    }
    (value, exponent.into())
}

/// No sum of values that are scaled by this can overflow.
pub const HEADROOM: f64 = power_of_two(-64);

/// `2^exponent`, which must be a normal number.
#[inline(always)]
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
