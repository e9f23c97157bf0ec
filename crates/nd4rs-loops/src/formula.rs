use crate::Vector;

/// An element-wise function of `N` operands. [`formula!`](crate::formula) writes one in line.
pub trait Formula<const N: usize>: Copy + Sync {
    /// The result for one vector of each operand. Mark it `#[inline(always)]`.
    fn apply<V: Vector>(self, operands: [V; N]) -> V;
}

/// A [`Formula`], written like a closure whose parameters are [`Vector`]s of the type `V`.
///
/// The `f64` variables that it uses go first, in brackets.
///
/// ```
/// use nd4rs_loops::{Formula, formula};
///
/// fn huber(delta: f64) -> impl Formula<2> {
///     formula!([delta] |x, y| {
///         let distance = (x - y).abs();
///         distance.le(delta).select(distance * distance * 0.5, (distance - 0.5 * delta) * delta)
///     })
/// }
/// ```
#[macro_export]
macro_rules! formula {
    ($([$($variable:ident),+])? |$($operand:ident),+| $body:expr) => {{
        const OPERANDS: usize = [$(stringify!($operand)),+].len();

        #[derive(Clone, Copy)]
        struct Inline { $($($variable: f64),+)? }

        impl $crate::Formula<OPERANDS> for Inline {
            #[inline(always)]
            fn apply<V: $crate::Vector>(self, [$($operand),+]: [V; OPERANDS]) -> V {
                #[allow(unused_imports)]
                use $crate::Mask as _;
                let Inline { $($($variable),+)? } = self;
                $body
            }
        }

        Inline { $($($variable),+)? }
    }};
}
