use std::marker::PhantomData;

use crate::{RawView, SpecRef, View, ViewMut};

/// An input and an output, which are either two arrays or one that is changed in place.
///
/// A kernel that takes this is written once for both cases, and a [`View`] and a [`ViewMut`] of
/// the same elements never coexist.
#[derive(Debug)]
pub struct InOut<'a> {
    input: RawView<'a>,
    output: RawView<'a>,
    in_place: bool,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> InOut<'a> {
    /// Reads `input` and writes `output`.
    #[inline]
    pub fn new(input: &'a View<'_>, output: &'a mut ViewMut<'_>) -> Self {
        InOut { input: input.raw(), output: output.raw(), in_place: false, borrow: PhantomData }
    }

    /// Reads `array` and overwrites it.
    #[inline]
    pub fn in_place(array: &'a mut ViewMut<'_>) -> Self {
        InOut { input: array.raw(), output: array.raw(), in_place: true, borrow: PhantomData }
    }

    /// Whether the input and the output are one array.
    #[inline]
    pub fn is_in_place(&self) -> bool {
        self.in_place
    }

    /// The input. In place, it shows whatever has been written so far.
    #[inline]
    pub fn input(&self) -> View<'_> {
        // SAFETY: while `self` is borrowed, nothing can write through it.
        unsafe { View::new(self.input.into()) }
    }

    /// The input's type and shape.
    #[inline]
    pub fn input_spec(&self) -> SpecRef<'_> {
        SpecRef::of(self.input)
    }

    /// The output's type and shape.
    #[inline]
    pub fn output_spec(&self) -> SpecRef<'_> {
        SpecRef::of(self.output)
    }

    /// Gives up the input, and keeps the output as it is.
    #[inline]
    pub fn into_output(self) -> ViewMut<'a> {
        // SAFETY: the output came from a `ViewMut` that is borrowed exclusively for `'a`.
        unsafe { ViewMut::new(self.output.into()) }
    }

    /// The input, unless it is the output, and the output.
    #[doc(hidden)]
    #[inline]
    pub fn into_views(self) -> (Option<View<'a>>, ViewMut<'a>) {
        // SAFETY: an input that is not the output came from a `View` that is borrowed for `'a`.
        let input = (!self.in_place).then(|| unsafe { View::new(self.input.into()) });
        (input, self.into_output())
    }

    #[doc(hidden)]
    #[inline]
    pub fn raw(&self) -> (RawView<'a>, RawView<'a>) {
        (self.input, self.output)
    }
}
