//! ONNX models, from outside. The operators' values are checked by the scripts in `tests/onnx`.

mod files;
mod hostile;
mod loading;
mod writer;
