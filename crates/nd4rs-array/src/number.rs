use crate::{Scalar, View, bf16, f16};

/// An operand of a typed function that can be a plain number too: `ops::multiply(&x, 0.5)`.
///
/// Whatever becomes a [`View`] is one, and so is a value of any element type.
pub trait ArrayOrNumber<'a> {
    #[doc(hidden)]
    fn view_or_number(self) -> Result<View<'a>, Scalar>;
}

// Only the crate of `View` can know that no number becomes one.
impl<'a, T: Into<View<'a>>> ArrayOrNumber<'a> for T {
    #[inline]
    fn view_or_number(self) -> Result<View<'a>, Scalar> {
        Ok(self.into())
    }
}

macro_rules! numbers {
    ($($type:ty)*) => {$(
        impl<'a> ArrayOrNumber<'a> for $type {
            #[inline]
            fn view_or_number(self) -> Result<View<'a>, Scalar> {
                Err(crate::Element::to_scalar(self))
            }
        }
    )*};
}

numbers!(bool i8 i16 i32 i64 u8 u16 u32 u64 f16 bf16 f32 f64);
