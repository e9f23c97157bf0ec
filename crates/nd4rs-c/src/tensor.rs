//! DLPack tensors as views.

use std::fmt::Display;

use nd4rs::{ArrayError, DType, Layout, MAX_RANK, Shape, Spec, TypeSet, View, ViewMut};
use nd4rs_array::Foreign;
use smallvec::SmallVec;

use crate::dlpack::{DLDataType, DLDataTypeCode, DLDevice, DLDeviceType, DLTensor};
use crate::pointers::slice;
use crate::status::{Failure, Result, Status};

/// One of something for each operand. A usual call allocates nothing.
pub(crate) type Operands<T> = SmallVec<[T; 4]>;

impl From<DType> for DLDataType {
    fn from(dtype: DType) -> DLDataType {
        let code = match dtype {
            DType::Bool => DLDataTypeCode::kDLBool,
            DType::BF16 => DLDataTypeCode::kDLBfloat,
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => DLDataTypeCode::kDLUInt,
            _ if dtype.is_float() => DLDataTypeCode::kDLFloat,
            _ => DLDataTypeCode::kDLInt,
        };
        DLDataType { code: code as u8, bits: 8 * dtype.size() as u8, lanes: 1 }
    }
}

impl DLTensor {
    /// Its type and shape, which it has without data too.
    pub(crate) unsafe fn spec(&self) -> Result<Spec> {
        let &DLTensor { device: DLDevice { device_type, .. }, dtype, ndim, .. } = self;
        if device_type != DLDeviceType::kDLCPU as i32 {
            let message = format!("its device type is {device_type}, and not the CPU's");
            return Err(Status::ND4RS_ERROR_DEVICE.because(message));
        }
        let dtype = TypeSet::ANY.iter().find(|&own| dtype == own.into()).ok_or_else(|| {
            let DLDataType { code, bits, lanes } = dtype;
            let message =
                format!("nd4rs has no type with code {code}, {bits} bits and {lanes} lanes");
            Status::ND4RS_ERROR_TYPE.because(message)
        })?;
        let rank =
            usize::try_from(ndim).ok().filter(|&rank| rank <= MAX_RANK).ok_or_else(|| {
                ArrayError::Shape(format!("ndim must be from 0 to {MAX_RANK}, but is {ndim}"))
            })?;
        // SAFETY: the header's contract.
        let lengths = unsafe { slice("shape", self.shape, rank) }?.iter();
        let shape: Shape =
            lengths.map(|&length| fitting("a length", length)).collect::<Result<_>>()?;
        Ok(Spec::new(dtype, shape))
    }

    unsafe fn foreign(&self) -> Result<Foreign> {
        // SAFETY: the header's contract.
        let spec = unsafe { self.spec() }?;
        if self.data.is_null() && !spec.shape().contains(&0) {
            return Err(Status::ND4RS_ERROR_USAGE.because("`data` is null"));
        }
        let strides: SmallVec<[isize; 6]> = if self.strides.is_null() {
            Layout::contiguous(spec.dtype(), spec.shape())?.strides().into()
        } else {
            // SAFETY: as above.
            let strides = unsafe { slice("strides", self.strides, spec.shape().len()) }?;
            strides.iter().map(|&stride| fitting("a stride", stride)).collect::<Result<_>>()?
        };
        let offset: isize = fitting("byte_offset", self.byte_offset)?;
        Ok(Foreign::new(self.data.cast::<u8>().wrapping_offset(offset), spec.spec(), &strides)?)
    }

    pub(crate) unsafe fn view(&self) -> Result<View<'_>> {
        // SAFETY: the header's contract.
        Ok(unsafe { self.foreign()?.into_view() }?)
    }
}

fn fitting<T: TryFrom<U>, U: Copy + Display>(what: &str, value: U) -> Result<T> {
    T::try_from(value).map_err(|_| ArrayError::Shape(format!("{what} cannot be {value}")).into())
}

/// `convert` of each of the `tensors`. An error names the one at fault.
pub(crate) fn each<T, U>(
    role: &str,
    tensors: impl IntoIterator<Item = T>,
    convert: impl Fn(T) -> Result<U>,
) -> Result<Operands<U>> {
    let named = |index| move |failure: Failure| failure.within(format_args!("{role} {index}"));
    tensors.into_iter().enumerate().map(|(at, tensor)| convert(tensor).map_err(named(at))).collect()
}

/// The operands of a call, of which no output shares memory with any other.
pub(crate) unsafe fn views<'a>(
    inputs: &'a [DLTensor],
    outputs: &'a [DLTensor],
) -> Result<(Operands<View<'a>>, Operands<ViewMut<'a>>)> {
    // SAFETY: the header's contract.
    let foreign = |tensor: &DLTensor| unsafe { tensor.foreign() };
    let (inputs, outputs) = (each("input", inputs, foreign)?, each("output", outputs, foreign)?);
    for (index, output) in outputs.iter().enumerate() {
        for (role, others) in [("input", &inputs[..]), ("output", &outputs[..index])] {
            if let Some(other) = others.iter().position(|other| other.overlaps(output)) {
                let message = format!("output {index} overlaps {role} {other}");
                return Err(Status::ND4RS_ERROR_OVERLAP.because(message));
            }
        }
    }
    // SAFETY: as above, and nothing else in the call reaches an output.
    unsafe {
        Ok((
            each("input", inputs, |input| Ok(input.into_view()?))?,
            each("output", outputs, |output| Ok(output.into_view_mut()?))?,
        ))
    }
}
