use std::fmt;
use std::sync::Arc;

use nd4rs_array::{Array, DType, View};

use crate::driver::Stream;
use crate::loops::Plan;
use crate::{DeviceArray, DeviceView, Result};

/// A GPU, and a stream on it: the counterpart of the CPU's `LaunchContext`.
///
/// Calls are queued, and run in order. [`download`](Self::download) and
/// [`synchronize`](Self::synchronize) wait for them. A kernel is compiled when it is first needed.
/// Clones share the stream, the arrays and the kernels, and any thread may use them.
#[derive(Clone)]
pub struct DeviceContext {
    pub(crate) stream: Arc<Stream>,
    pub(crate) allows_tf32: bool,
    pub(crate) uses_cublaslt: bool,
}

impl DeviceContext {
    /// Opens the device with this number, from 0, among those that the driver shows.
    pub fn new(ordinal: usize) -> Result<DeviceContext> {
        let stream = Arc::new(Stream::open(ordinal)?);
        Ok(DeviceContext { stream, allows_tf32: false, uses_cublaslt: true })
    }

    /// Lets `f32` products round their factors to 11 bits, for the speed of tensor cores.
    #[must_use]
    pub fn with_tf32(self, allowed: bool) -> DeviceContext {
        DeviceContext { allows_tf32: allowed, ..self }
    }

    /// For tests: it computes products as if cuBLASLt refused them all.
    #[doc(hidden)]
    #[must_use]
    pub fn without_cublaslt(self) -> DeviceContext {
        DeviceContext { uses_cublaslt: false, ..self }
    }

    /// For tests: the bytes that its pool holds, in use or freed.
    #[doc(hidden)]
    pub fn pooled_bytes(&self) -> Result<u64> {
        self.stream.pooled_bytes()
    }

    /// The name of the card.
    pub fn name(&self) -> &str {
        self.stream.name()
    }

    /// A new array of zeros.
    pub fn zeros(&self, dtype: DType, shape: impl AsRef<[usize]>) -> Result<DeviceArray> {
        let mut array = DeviceArray::uninit(self, dtype, shape.as_ref())?;
        array.memory().clear()?;
        Ok(array)
    }

    /// A copy of `array` on the device. It is row-major, unless `array` is column-major.
    pub fn upload<'a>(&self, array: impl Into<View<'a>>) -> Result<DeviceArray> {
        let array = array.into();
        if let Ok(bytes) = array.as_bytes() {
            let mut copy = DeviceArray::uninit(self, array.dtype(), array.shape())?;
            copy.memory().write(bytes)?;
            Ok(copy)
        } else if array.transpose().layout().is_contiguous() {
            let mut copy = self.upload(array.transpose())?;
            copy.operand = copy.operand.transpose();
            Ok(copy)
        } else {
            self.upload(&array.to_array()?)
        }
    }

    /// A row-major copy of `array` on the host, once every call before it has run.
    pub fn download<'a>(&self, array: impl Into<DeviceView<'a>>) -> Result<Array> {
        let view = array.into();
        let array = view.on(self)?;
        if array.layout.is_contiguous() {
            let read = |bytes: &mut [u8]| self.stream.read(array.address, bytes);
            return Array::from_bytes_with(array.dtype, array.shape(), read);
        }
        let row_major = DeviceArray::uninit(self, array.dtype, array.shape())?;
        Plan::run(self, |plan| plan.copy(array, &row_major.operand))?;
        self.download(&row_major)
    }

    /// Waits until every call so far has run, and reports a fault in any of them.
    pub fn synchronize(&self) -> Result {
        self.stream.synchronize()
    }
}

impl fmt::Debug for DeviceContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("DeviceContext").field("name", &self.name()))
            .field("allows_tf32", &self.allows_tf32)
            .finish()
    }
}
