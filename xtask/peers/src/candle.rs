//! candle, whose tensors are immutable, so that each step allocates its result.

use anyhow::Result;
use candle_core::{DType, Device, Tensor};
use candle_nn::ops;
use half::{bf16, f16};

use crate::candle_models;
use crate::work::{Call, LAYER_NORM_EPSILON, Work};

/// It takes the inputs and the I arguments.
type Formula = fn(&[Tensor], &[usize]) -> candle_core::Result<Tensor>;

struct Candle<F> {
    compute: F,
    output: Tensor,
}

pub fn prepare(work: &Work) -> Result<Option<Box<dyn Call>>> {
    if let Some(model) = candle_models::load(&work.op)? {
        let inputs = load(work)?;
        return Ok(call(move || inputs[0].apply(&model)));
    }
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
        "conv2d" => |x, window| x[0].conv2d(&x[1], window[4], window[2], 1, 1),
        "maxpool2d" => |x, _| candle_models::pool(&x[0]),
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
    let (inputs, integers) = (load(work)?, work.integers.clone());
    Ok(call(move || formula(&inputs, &integers)))
}

/// `None` if it fails: candle has no bf16 product on the CPU.
fn call(compute: impl Fn() -> candle_core::Result<Tensor> + 'static) -> Option<Box<dyn Call>> {
    let output = compute().ok()?;
    Some(Box::new(Candle { compute, output }))
}

fn load(work: &Work) -> Result<Vec<Tensor>> {
    let mut inputs = Vec::new();
    for input in &work.inputs {
        inputs.push(Tensor::from_raw_buffer(
            &std::fs::read(&input.path)?,
            input.dtype.parse()?,
            &input.shape,
            &Device::Cpu,
        )?);
    }
    Ok(inputs)
}

impl<F: Fn() -> candle_core::Result<Tensor>> Call for Candle<F> {
    fn run(&mut self) {
        self.output = (self.compute)().expect("it has run before");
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
