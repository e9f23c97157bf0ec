use crate::Vector;

/// An element-wise function of `N` operands with `M` results. [`formula!`](crate::formula) writes
/// one in line.
pub trait Formula<const N: usize, const M: usize = 1>: Copy + Sync {
    /// The results for one vector of each operand. Mark it `#[inline(always)]`.
    fn apply<V: Vector>(self, operands: [V; N]) -> [V; M];
}

/// A [`Formula`], written like a closure whose parameters are [`Vector`]s of the type `V`.
///
/// It has the methods of [`Vector`], [`Mask`](crate::Mask) and [`Methods`](crate::math::Methods). The
/// `f64` variables that it uses go first, in brackets. A number goes on the right of an operator, or
/// is made a vector: `V::from(1.0) - x`.
///
/// ```
/// use nd4rs_loops::{Formula, formula};
///
/// fn huber(delta: f64) -> impl Formula<2> {
///     formula!([delta], |x, y| {
///         let distance = (x - y).abs();
///         distance.le(delta).select(distance * distance * 0.5, (distance - 0.5 * delta) * delta)
///     })
/// }
///
/// fn sum_and_difference() -> impl Formula<2, 2> {
///     formula!(|x, y| -> [V; 2] { [x + y, x - y] })
/// }
/// ```
#[macro_export]
macro_rules! formula {
    ($([$($variable:ident),+ $(,)?],)? |$($operand:ident),+| -> [V; $results:literal] $body:block) => {{
        const OPERANDS: usize = [$(stringify!($operand)),+].len();

        #[derive(Clone, Copy)]
        struct Inline { $($($variable: f64),+)? }

        impl $crate::Formula<OPERANDS, $results> for Inline {
            #[inline(always)]
            fn apply<V: $crate::Vector>(self, [$($operand),+]: [V; OPERANDS]) -> [V; $results] {
                #[allow(unused_imports)]
                use $crate::{Mask as _, math::Methods as _};
                let Inline { $($($variable),+)? } = self;
                $body
            }
        }

        Inline { $($($variable),+)? }
    }};
    ($([$($variable:ident),+ $(,)?],)? |$($operand:ident),+| $body:expr) => {
        $crate::formula!($([$($variable),+],)? |$($operand),+| -> [V; 1] { [$body] })
    };
}
