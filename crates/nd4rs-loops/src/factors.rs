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

    /// The product.
    #[inline]
    pub fn value(self) -> f64 {
        let [mantissa, exponent, zeros, infinities, nans] = self.0;
        match [zeros > 0.0, infinities > 0.0] {
            _ if nans > 0.0 => f64::NAN,
            [true, true] => f64::NAN,
            [true, false] => 0_f64.copysign(mantissa),
            [false, true] => f64::INFINITY.copysign(mantissa),
            [false, false] if exponent == 0.0 => mantissa,
            [false, false] => {
                let half = power_of_two((exponent as i32 / 2).clamp(-2 * REACH, 2 * REACH));
                mantissa * half * half
            }
        }
    }

    #[inline]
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
            *(if factor == 0.0 {
                zeros
            } else if factor.is_nan() {
                nans
            } else {
                infinities
            }) += power;
        }
        self
    }
}

/// A finite value other than 0, as a mantissa within reach and an even power of two.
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

/// `2^exponent`, which must be a normal number.
#[inline(always)]
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
