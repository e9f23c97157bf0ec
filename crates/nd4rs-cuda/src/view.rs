//! Borrowed parts of device arrays. Rearranging one copies nothing.

use std::fmt;
use std::ops::Range;

use nd4rs_array::ArrayError;

use crate::driver::Stream;
use crate::operand::Operand;
use crate::{CudaError, DeviceArray, DeviceContext};

type Result<T> = std::result::Result<T, ArrayError>;

/// A read-only, strided view of a [`DeviceArray`].
#[derive(Clone)]
pub struct DeviceView<'a> {
    stream: &'a Stream,
    operand: Operand,
}

/// A strided view of a [`DeviceArray`] that a call can write to.
pub struct DeviceViewMut<'a> {
    stream: &'a Stream,
    operand: Operand,
}

macro_rules! accessors {
    () => {
        /// The type of the elements.
        pub fn dtype(&self) -> nd4rs_array::DType {
            self.operand.dtype
        }

        /// The length of each axis.
        pub fn shape(&self) -> &[usize] {
            self.operand.shape()
        }

        /// Where the elements lie in memory.
        pub fn layout(&self) -> &nd4rs_array::Layout {
            &self.operand.layout
        }

        /// The type and the shape.
        pub fn spec(&self) -> nd4rs_array::SpecRef<'_> {
            self.operand.spec()
        }
    };
}

pub(crate) use accessors;

/// What both views do. `$receiver` is `&Self` or `Self`, as on the host.
macro_rules! view {
    ($view:ident, $receiver:ty) => {
        impl<'a> $view<'a> {
            pub(crate) fn new(stream: &'a Stream, operand: Operand) -> Self {
                Self { stream, operand }
            }

            /// Kernels are ordered only within a stream, so no other context may use the memory.
            pub(crate) fn on(&self, device: &DeviceContext) -> crate::Result<&Operand> {
                let is_ours = std::ptr::eq(self.stream, &*device.stream);
                is_ours.then_some(&self.operand).ok_or(CudaError::OtherContext)
            }

            accessors!();

            /// A read-only view of the same elements.
            pub fn view(&self) -> DeviceView<'_> {
                DeviceView::new(self.stream, self.operand.clone())
            }

            /// The axes in reverse order.
            pub fn transpose(self: $receiver) -> Self {
                Self::new(self.stream, self.operand.transpose())
            }

            /// Axis `i` of the result is axis `axes[i]` of this view.
            pub fn permute(self: $receiver, axes: impl AsRef<[usize]>) -> Result<Self> {
                Ok(Self::new(self.stream, self.operand.permute(axes.as_ref())?))
            }

            /// The part of `axis` within `range`.
            pub fn slice(self: $receiver, axis: usize, range: Range<usize>) -> Result<Self> {
                Ok(Self::new(self.stream, self.operand.slice(axis, range)?))
            }

            /// Every `step`th element along `axis`. A negative step starts from the end.
            pub fn step_by(self: $receiver, axis: usize, step: isize) -> Result<Self> {
                Ok(Self::new(self.stream, self.operand.step_by(axis, step)?))
            }

            /// The same elements under another shape. It fails where that would take a copy.
            pub fn reshape(self: $receiver, shape: impl AsRef<[usize]>) -> Result<Self> {
                Ok(Self::new(self.stream, self.operand.reshape(shape.as_ref())?))
            }
        }

        impl fmt::Debug for $view<'_> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", stringify!($view), self.spec())
            }
        }

        impl<'a> From<&'a $view<'_>> for DeviceView<'a> {
            fn from(view: &'a $view<'_>) -> Self {
                view.view()
            }
        }
    };
}

view!(DeviceView, &Self);
view!(DeviceViewMut, Self);

impl DeviceView<'_> {
    /// The elements repeated to fill `shape`, by NumPy's rule.
    pub fn broadcast(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        Ok(Self::new(self.stream, self.operand.broadcast(shape.as_ref())?))
    }
}

impl DeviceViewMut<'_> {
    /// A shorter borrow of the same elements.
    pub fn view_mut(&mut self) -> DeviceViewMut<'_> {
        DeviceViewMut::new(self.stream, self.operand.clone())
    }
}

impl<'a> From<&'a DeviceArray> for DeviceView<'a> {
    fn from(array: &'a DeviceArray) -> Self {
        array.view()
    }
}

/// An input of a helper and its output: two arrays, or one that is overwritten.
#[derive(Debug)]
pub struct DeviceInOut<'a> {
    input: DeviceView<'a>,
    output: DeviceViewMut<'a>,
}

impl<'a> DeviceInOut<'a> {
    /// Reads `input`, and writes `output`.
    pub fn new(input: &'a DeviceView<'_>, output: &'a mut DeviceViewMut<'_>) -> Self {
        DeviceInOut { input: input.view(), output: output.view_mut() }
    }

    /// Overwrites `array`.
    pub fn in_place(array: &'a mut DeviceViewMut<'_>) -> Self {
        let input = DeviceView::new(array.stream, array.operand.clone());
        DeviceInOut { input, output: array.view_mut() }
    }

    pub(crate) fn on(&self, device: &DeviceContext) -> crate::Result<(&Operand, &Operand)> {
        Ok((self.input.on(device)?, self.output.on(device)?))
    }
}
