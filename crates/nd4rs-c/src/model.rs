//! Loads and compiles models.

use std::ffi::{CString, c_char, c_void};
use std::path::Path;

use nd4rs::graph::{self, CompileOptions, Dim, Graph, Program};
use nd4rs::{ErrorKind, LaunchContext};

use crate::context::Context;
use crate::dlpack::DLDataType;
use crate::pointers::{Out, free, shared, slice, text};
use crate::status::{Result, Status, c_string, guard};

/// A compiled model. Threads share it, and each runs it with a runner of its own.
pub struct Model {
    pub(crate) program: Program,
    inputs: Ports,
    outputs: Ports,
}

/// An input or an output of a model.
#[repr(C)]
pub struct Port {
    pub name: *const c_char,
    pub dtype: DLDataType,
    /// -1 if it varies.
    pub ndim: i32,
    /// A length that varies is -1.
    pub shape: *const i64,
}

struct Ports {
    ports: Vec<Port>,
    /// What they point to.
    _parts: Vec<(CString, Vec<i64>)>,
}

impl Ports {
    fn of(outlined: &[graph::outline::Port]) -> Ports {
        let length = |dim: &Dim| if let Dim::Fixed(length) = dim { *length as i64 } else { -1 };
        let parts: Vec<(_, Vec<_>)> = outlined
            .iter()
            .map(|port| (c_string(&port.name), port.shape.iter().flatten().map(length).collect()))
            .collect();
        let ports = outlined.iter().zip(&parts).map(|(port, (name, shape))| Port {
            name: name.as_ptr(),
            dtype: port.dtype.into(),
            ndim: port.shape.as_ref().map_or(-1, |shape| shape.len() as i32),
            shape: shape.as_ptr(),
        });
        Ports { ports: ports.collect(), _parts: parts }
    }

    unsafe fn lend(&self, ports: *mut *const Port, count: *mut usize) -> Result {
        // SAFETY: the header's contract.
        let (ports, count) = unsafe { (Out::new("ports", ports)?, Out::new("count", count)?) };
        ports.write(self.ports.as_ptr());
        count.write(self.ports.len());
        Ok(())
    }
}

impl Model {
    fn compile(
        loaded: std::result::Result<Graph, graph::Error>,
        launch: &LaunchContext,
    ) -> Result<Model> {
        let compiled = loaded.and_then(|graph| {
            let (outline, program) =
                (graph.outline()?, graph.compile_with(CompileOptions::new().on(launch))?);
            Ok(Model {
                program,
                inputs: Ports::of(&outline.inputs),
                outputs: Ports::of(&outline.outputs),
            })
        });
        compiled.map_err(|error| match error.kind() {
            Some(ErrorKind::Memory) => error.into(),
            _ => Status::ND4RS_ERROR_MODEL.because(error),
        })
    }
}

/// Loads and compiles an ONNX file, or a graph that nd4rs has saved as .safetensors. It runs with `context`,
/// whose memory limit covers the whole of each runner. nd4rs_model_free frees it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_model_load(
    context: *const Context,
    path: *const c_char,
    model: *mut *mut Model,
) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        let (launch, path, out) = unsafe {
            (
                Context::or_global(context)?,
                Path::new(text("path", path)?),
                Out::new("model", model)?,
            )
        };
        Model::compile(nd4rs::onnx::load_any(path, launch), launch).map(|model| out.give(model))
    })
}

/// The same from the contents of an ONNX file, which can have no external data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_model_load_bytes(
    context: *const Context,
    bytes: *const c_void,
    size: usize,
    model: *mut *mut Model,
) -> Status {
    guard(|| {
        // SAFETY: the header's contract.
        let (launch, bytes, out) = unsafe {
            (
                Context::or_global(context)?,
                slice("bytes", bytes.cast::<u8>(), size)?,
                Out::new("model", model)?,
            )
        };
        let copy = nd4rs::View::from_slice(bytes, [size])?.to_vec()?;
        Model::compile(nd4rs::onnx::load_bytes_on(copy, launch), launch)
            .map(|model| out.give(model))
    })
}

/// The model's inputs, in their order. They are valid as long as it is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_model_inputs(
    model: *const Model,
    ports: *mut *const Port,
    count: *mut usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe { shared("model", model)?.inputs.lend(ports, count) })
}

/// The same for its outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_model_outputs(
    model: *const Model,
    ports: *mut *const Port,
    count: *mut usize,
) -> Status {
    // SAFETY: the header's contract.
    guard(|| unsafe { shared("model", model)?.outputs.lend(ports, count) })
}

/// Its runners keep what they need of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn nd4rs_model_free(model: *mut Model) {
    // SAFETY: the header's contract.
    unsafe { free(model) }
}
