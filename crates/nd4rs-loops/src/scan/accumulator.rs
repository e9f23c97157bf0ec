//! What a scan keeps from one step to the next.

/// A way to take in values. Its state is a carry, which seldom changes, and a running total.
pub(super) trait Accumulator<T: Copy> {
    const START: (T, T);
    /// The steps between two calls of [`end_block`](Self::end_block).
    const BLOCK: usize = usize::MAX;

    fn take(state: (T, T), value: T) -> (T, T);

    /// [`take`](Self::take) in fewer steps. A run of these is right if its last state [`holds`](Self::holds).
    #[inline(always)]
    fn take_quickly(state: (T, T), value: T) -> (T, T) {
        Self::take(state, value)
    }

    #[inline(always)]
    fn holds(_state: (T, T)) -> bool {
        true
    }

    #[inline(always)]
    fn value((_, total): (T, T)) -> T {
        total
    }

    #[inline(always)]
    fn end_block(state: (T, T)) -> (T, T) {
        state
    }
}

/// A sum of floats. The total of each block moves to the carry, but for what rounding would lose,
/// so the error does not grow with the length.
pub(super) struct Sum;

/// A product of floats. The carry is 1 while every factor is finite, and NaN from then on, which
/// tells a total that has overflowed from one that 0 makes NaN.
pub(super) struct Product;

/// A sum or a product of integers. Signed ones wrap to the same bits.
pub(super) struct Wrapping<const MULTIPLIES: bool>;

macro_rules! accumulators {
    ($($float:ident $integer:ident),*) => {$(
        impl Accumulator<$float> for Sum {
            const START: ($float, $float) = (0.0, 0.0);
            const BLOCK: usize = 64;

            #[inline(always)]
            fn take((carry, total): ($float, $float), value: $float) -> ($float, $float) {
                (carry, total + value)
            }

            #[inline(always)]
            fn value((carry, total): ($float, $float)) -> $float {
                carry + total
            }

            #[inline(always)]
            fn end_block((carry, total): ($float, $float)) -> ($float, $float) {
                let sum = carry + total;
                let lost = total - (sum - carry);
                (sum, if lost.is_finite() { lost } else { 0.0 })
            }
        }

        impl Accumulator<$float> for Product {
            const START: ($float, $float) = (1.0, 1.0);

            #[inline(always)]
            fn take((carry, total): ($float, $float), value: $float) -> ($float, $float) {
                (carry + value * 0.0, if value == 0.0 { carry.copysign(total) } else { total } * value)
            }

            #[inline(always)]
            fn take_quickly((carry, total): ($float, $float), value: $float) -> ($float, $float) {
                (carry, total * value)
            }

            /// A finite product has had only finite factors, and has not overflowed.
            #[inline(always)]
            fn holds((_, total): ($float, $float)) -> bool {
                total.is_finite()
            }
        }

        impl<const MULTIPLIES: bool> Accumulator<$integer> for Wrapping<MULTIPLIES> {
            const START: ($integer, $integer) = (0, MULTIPLIES as $integer);

            #[inline(always)]
            fn take((carry, total): ($integer, $integer), value: $integer) -> ($integer, $integer) {
                (carry, if MULTIPLIES { total.wrapping_mul(value) } else { total.wrapping_add(value) })
            }
        }
    )*};
}

accumulators!(f32 u32, f64 u64);
