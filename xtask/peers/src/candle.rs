//! candle, whose tensors are immutable, so that each step allocates its result.

use anyhow::Result;
use candle_core::{DType, Device, Tensor};
use half::{bf16, f16};

use crate::work::{Call, Work};

type Formula = fn(&[Tensor]) -> candle_core::Result<Tensor>;

struct Candle {
    formula: Formula,
    inputs: Vec<Tensor>,
    output: Tensor,
}

pub fn prepare(work: &Work) -> Result<Option<Box<dyn Call>>> {
    let formula: Formula = match &*work.op {
        "relu6" => |x| x[0].clamp(0.0, 6.0),
        "hardtanh" => |x| x[0].clamp(-1.0, 1.0),
        "tanh" => |x| x[0].tanh(),
        "sigmoid" => |x| (x[0].neg()?.exp()? + 1.0)?.recip(),
        "elu" => |x| x[0].elu(1.0),
        "relu_layer" => |x| x[0].matmul(&x[1])?.broadcast_add(&x[2])?.relu(),
        _ => return Ok(None),
    };
    let mut inputs = Vec::new();
    for input in &work.inputs {
        inputs.push(Tensor::from_raw_buffer(
            &std::fs::read(&input.path)?,
            work.dtype.parse()?,
            &input.shape,
            &Device::Cpu,
        )?);
    }
    // It has no bf16 product on the CPU.
    let Ok(output) = formula(&inputs) else { return Ok(None) };
    Ok(Some(Box::new(Candle { formula, inputs, output })))
}

impl Call for Candle {
    fn run(&mut self) {
        self.output = (self.formula)(&self.inputs).expect("it has run before");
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
            _ => bytes::<f64>(&self.output),
        }
    }
}
