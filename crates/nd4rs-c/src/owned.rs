//! The new tensors that a call gives.

use std::ptr::null_mut;

use nd4rs::{Array, DType, Layout, Spec};

use crate::dlpack::{DLDevice, DLDeviceType, DLManagedTensorVersioned, DLPackVersion, DLTensor};
use crate::pointers::{Out, exclusive, free};
use crate::status::{Result, Status};

/// A tensor that C will own, with all that it points to.
#[repr(C)]
pub(crate) struct Owned {
    /// It comes first, so that its address is that of the whole.
    managed: DLManagedTensorVersioned,
    shape_and_strides: Vec<i64>,
    array: Option<Array>,
}

impl Owned {
    pub(crate) fn of_array(mut array: Array) -> Owned {
        let view = array.view_mut();
        let data = if view.is_empty() { null_mut() } else { view.raw().first };
        let owned = Owned::new(data, view.dtype(), view.layout());
        Owned { array: Some(array), ..owned }
    }

    /// With no data.
    pub(crate) fn of_spec(spec: &Spec) -> Result<Owned> {
        Ok(Owned::new(null_mut(), spec.dtype(), &Layout::contiguous(spec.dtype(), spec.shape())?))
    }

    fn new(data: *mut u8, dtype: DType, layout: &Layout) -> Owned {
        unsafe extern "C" fn delete(tensor: *mut DLManagedTensorVersioned) {
            // SAFETY: it is only ever the deleter of what `NewTensors` gives.
            unsafe { free(tensor.cast::<Owned>()) }
        }

        let (rank, lengths) =
            (layout.shape().len(), layout.shape().iter().map(|&length| length as i64));
        let mut shape_and_strides: Vec<_> =
            lengths.chain(layout.strides().iter().map(|&stride| stride as i64)).collect();
        let shape = shape_and_strides.as_mut_ptr();
        let dl_tensor = DLTensor {
            data: data.cast(),
            device: DLDevice { device_type: DLDeviceType::kDLCPU as i32, device_id: 0 },
            ndim: rank as i32,
            dtype: dtype.into(),
            shape,
            strides: shape.wrapping_add(rank),
            byte_offset: 0,
        };
        let managed = DLManagedTensorVersioned {
            version: DLPackVersion { major: 1, minor: 0 },
            manager_ctx: null_mut(),
            deleter: Some(delete),
            flags: 0,
            dl_tensor,
        };
        Owned { managed, shape_and_strides, array: None }
    }
}

/// The caller's list for them.
pub(crate) struct NewTensors<'a> {
    /// With no room, it may be null.
    list: Option<Out<*mut DLManagedTensorVersioned>>,
    /// Its room, and then the number of tensors.
    count: &'a mut usize,
}

impl NewTensors<'_> {
    pub(crate) unsafe fn new(
        outputs: *mut *mut DLManagedTensorVersioned,
        output_count: *mut usize,
    ) -> Result<Self> {
        // SAFETY: the header's contract, and no more than `count` are written.
        unsafe {
            let count = exclusive("output_count", output_count)?;
            Ok(NewTensors {
                list: (*count > 0).then(|| Out::new("outputs", outputs)).transpose()?,
                count,
            })
        }
    }

    pub(crate) fn require_room(&mut self, needed: usize) -> Result {
        if needed <= *self.count {
            return Ok(());
        }
        let room = std::mem::replace(self.count, needed);
        let message =
            format!("the call has {needed} outputs, but `output_count` gives room for {room}");
        Err(Status::ND4RS_ERROR_ROOM.because(message))
    }

    pub(crate) fn give(mut self, tensors: Vec<Owned>) -> Result {
        self.require_room(tensors.len())?;
        *self.count = tensors.len();
        if let Some(list) = self.list {
            list.write_all(
                tensors.into_iter().map(|tensor| Box::into_raw(Box::new(tensor)).cast()),
            );
        }
        Ok(())
    }
}
