//! candle, whose tensors are immutable, so that each step allocates its result.

use anyhow::Result;
use candle_core::{DType, Device, Tensor};
use candle_nn::ops;
use half::{bf16, f16};

use crate::work::{Call, LAYER_NORM_EPSILON, Work};

/// It takes the inputs and the I arguments.
type Formula = fn(&[Tensor], &[usize]) -> candle_core::Result<Tensor>;

struct Candle {
    formula: Formula,
    inputs: Vec<Tensor>,
    integers: Vec<usize>,
    output: Tensor,
}

pub fn prepare(work: &Work) -> Result<Option<Box<dyn Call>>> {
    let formula: Formula = match &*work.op {
        "relu6" => |x, _| x[0].clamp(0.0, 6.0),
        "hardtanh" => |x, _| x[0].clamp(-1.0, 1.0),
        "tanh" => |x, _| x[0].tanh(),
        "sigmoid" => |x, _| (x[0].neg()?.exp()? + 1.0)?.recip(),
        "elu" => |x, _| x[0].elu(1.0),
        "relu_layer" => |x, _| x[0].matmul(&x[1])?.broadcast_add(&x[2])?.relu(),
        "add" => |x, _| x[0].broadcast_add(&x[1]),
        "multiply" => |x, _| x[0].broadcast_mul(&x[1]),
        "reduce_sum" => |x, axes| x[0].sum(axes[0]),
        "reduce_max" => |x, axes| x[0].max(axes[0]),
        "argmax" => |x, axes| x[0].argmax(axes[0])?.to_dtype(DType::I64),
        "softmax" => |x, _| ops::softmax_last_dim(&x[0]),
        "log_softmax" => |x, axes| ops::log_softmax(&x[0], axes[0]),
        "layer_norm" => |x, _| ops::layer_norm(&x[0], &x[1], &x[2], LAYER_NORM_EPSILON),
        "matmul" => |x, _| x[0].matmul(&x[1]),
        "gelu" => |x, _| x[0].gelu_erf(),
        "transpose" => |x, _| x[0].t()?.contiguous(),
        "concat" => |x, axes| Tensor::cat(x, axes[0]),
        "cumsum" => |x, _| x[0].cumsum(1),
        "top_k" => |x, k| x[0].sort_last_dim(false)?.0.narrow(1, 0, k[0])?.contiguous(),
        "gather" => |x, _| x[0].index_select(&x[1], 0),
        "scatter_add" => |x, _| x[0].index_add(&x[1], &x[2], 0),
        "cast" if work.output.dtype == "f16" => |x, _| x[0].to_dtype(DType::F16),
        "cast" => |x, _| x[0].to_dtype(DType::I32),
        _ => return Ok(None),
    };
    let mut inputs = Vec::new();
    for input in &work.inputs {
        inputs.push(Tensor::from_raw_buffer(
            &std::fs::read(&input.path)?,
            input.dtype.parse()?,
            &input.shape,
            &Device::Cpu,
        )?);
    }
    // It has no bf16 product on the CPU.
    let Ok(output) = formula(&inputs, &work.integers) else { return Ok(None) };
    Ok(Some(Box::new(Candle { formula, inputs, integers: work.integers.clone(), output })))
}

impl Call for Candle {
    fn run(&mut self) {
        self.output = (self.formula)(&self.inputs, &self.integers).expect("it has run before");
    }

    fn output(&self) -> Vec<u8> {
        fn bytes<T: candle_core::WithDType + bytemuck::Pod>(tensor: &Tensor) -> Vec<u8> {
            let values = tensor.flatten_all().and_then(|flat| flat.to_vec1::<T>());
            bytemuck::cast_slice(&values.expect("it has this type")).to_vec()
        }
        match self.output.dtype() {
            DType::F16 => bytes::<f16>(&self.output),
            DType::BF16 => bytes::<bf16>(&self.output),
            DType::F32 => bytes::<f32>(&self.output),
            DType::I32 => bytes::<i32>(&self.output),
            DType::I64 => bytes::<i64>(&self.output),
            _ => bytes::<f64>(&self.output),
        }
    }
}
