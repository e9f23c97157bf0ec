use nd4rs_array::{SpecRef, View, ViewMut};

use crate::descriptor::Arity;

/// An [`Arity`] as a type, which decides how an operand is bound.
pub trait Binding {
    /// The run-time form.
    const ARITY: Arity;
    /// An input, to a shape function.
    type Specs<'a>;
    /// An input, to a body.
    type Views<'a, 'v: 'a>;
    /// An output, to a body.
    type ViewsMut<'a, 'v: 'a>;

    /// The framework has checked that the number of arrays fits the arity.
    fn specs<'a>(specs: &'a [SpecRef<'a>]) -> Self::Specs<'a>;
    /// See `specs`.
    fn views<'a, 'v>(views: &'a [View<'v>]) -> Self::Views<'a, 'v>;
    /// See `specs`.
    fn views_mut<'a, 'v>(views: &'a mut [ViewMut<'v>]) -> Self::ViewsMut<'a, 'v>;
}

macro_rules! binding {
    ($arity:ident, $specs:ty, $views:ty, $views_mut:ty, |$arrays:ident| $spec:expr, $view:expr, $view_mut:expr) => {
        #[doc = concat!("`Arity::", stringify!($arity), "`.")]
        #[derive(Debug)]
        pub struct $arity;

        impl Binding for $arity {
            const ARITY: Arity = Arity::$arity;
            type Specs<'a> = $specs;
            type Views<'a, 'v: 'a> = $views;
            type ViewsMut<'a, 'v: 'a> = $views_mut;

            #[inline]
            fn specs<'a>($arrays: &'a [SpecRef<'a>]) -> $specs {
                $spec
            }

            #[inline]
            fn views<'a, 'v>($arrays: &'a [View<'v>]) -> $views {
                $view
            }

            #[inline]
            fn views_mut<'a, 'v>($arrays: &'a mut [ViewMut<'v>]) -> $views_mut {
                $view_mut
            }
        }
    };
}

binding!(
    One,
    SpecRef<'a>,
    &'a View<'v>,
    &'a mut ViewMut<'v>,
    |arrays| arrays[0],
    &arrays[0],
    &mut arrays[0]
);
binding!(
    Optional,
    Option<SpecRef<'a>>,
    Option<&'a View<'v>>,
    Option<&'a mut ViewMut<'v>>,
    |arrays| arrays.first().copied(),
    arrays.first(),
    arrays.first_mut()
);
binding!(
    Variadic,
    &'a [SpecRef<'a>],
    &'a [View<'v>],
    &'a mut [ViewMut<'v>],
    |arrays| arrays,
    arrays,
    arrays
);
