//! What a scan keeps from one step to the next.

/// A way to take in values. Its state is a carry, which seldom changes, and a running total.
pub(super) trait Accumulator<T: Copy> {
    const START: [T; 2];
    /// The steps between two calls of [`end_block`](Self::end_block).
    const BLOCK: usize = usize::MAX;

    fn take(state: [T; 2], value: T) -> [T; 2];

    #[inline(always)]
    fn value([_, total]: [T; 2]) -> T {
        total
    }

    #[inline(always)]
    fn end_block(state: [T; 2]) -> [T; 2] {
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
            const START: [$float; 2] = [0.0; 2];
            const BLOCK: usize = 64;

            #[inline(always)]
            fn take([carry, total]: [$float; 2], value: $float) -> [$float; 2] {
                [carry, total + value]
            }

            #[inline(always)]
            fn value([carry, total]: [$float; 2]) -> $float {
                carry + total
            }

            #[inline(always)]
            fn end_block([carry, total]: [$float; 2]) -> [$float; 2] {
                let sum = carry + total;
                let lost = total - (sum - carry);
                [sum, if lost.is_finite() { lost } else { 0.0 }]
            }
        }

        impl Accumulator<$float> for Product {
            const START: [$float; 2] = [1.0; 2];

            #[inline(always)]
            fn take([carry, total]: [$float; 2], value: $float) -> [$float; 2] {
                let product = if value == 0.0 { carry.copysign(total) * value } else { total * value };
                [if value.is_finite() { carry } else { $float::NAN }, product]
            }
        }

        impl<const MULTIPLIES: bool> Accumulator<$integer> for Wrapping<MULTIPLIES> {
            const START: [$integer; 2] = [0, MULTIPLIES as $integer];

            #[inline(always)]
            fn take([carry, total]: [$integer; 2], value: $integer) -> [$integer; 2] {
                [carry, if MULTIPLIES { total.wrapping_mul(value) } else { total.wrapping_add(value) }]
            }
        }
    )*};
}

accumulators!(f32 u32, f64 u64);
