//! candle, whose tensors are immutable, so that each step allocates its result.

use anyhow::Result;
use candle_core::{D, DType, Device, Tensor};
use candle_nn::ops;
use half::{bf16, f16};

use crate::candle_models;
use crate::work::{Args, Call, Work};

type Formula = fn(&[Tensor], &Args) -> candle_core::Result<Tensor>;

struct Candle<F, const N: usize> {
    compute: F,
    outputs: [Tensor; N],
}

pub fn prepare(work: &Work) -> Result<Option<Box<dyn Call>>> {
    if let Some(model) = candle_models::load(&work.op)? {
        let inputs = load(work)?;
        return Ok(call(move || Ok([inputs[0].apply(&model)?])));
    }
    let Args { data_layout, kernel, stride, padding, .. } = &work.args;
    let is_nchw = data_layout == "channels_first";
    let is_resnet_pool = [kernel, stride, padding] == [&[3, 3], &[2, 2], &[1, 1]];
    let formula: Formula = match &*work.op {
        "relu6" => |x, _| x[0].clamp(0.0, 6.0),
        "hardtanh" => |x, _| x[0].clamp(-1.0, 1.0),
        "tanh" => |x, _| x[0].tanh(),
        "sigmoid" => |x, _| (x[0].neg()?.exp()? + 1.0)?.recip(),
        "elu" => |x, _| x[0].elu(1.0),
        "relu_layer" => |x, _| x[0].matmul(&x[1])?.broadcast_add(&x[2])?.relu(),
        "add" => |x, _| x[0].broadcast_add(&x[1]),
        "multiply" => |x, _| x[0].broadcast_mul(&x[1]),
        "reduce_sum" => |x, args| x[0].sum(axes(args)),
        "reduce_max" => |x, args| x[0].max(axes(args)[0]),
        "argmax" => |x, args| x[0].argmax(axes(args)[0])?.to_dtype(DType::I64),
        // It sums in the input's type, which stalls on a long row.
        "softmax" if work.dtype == "bf16" && work.matrix(0)[1] > 256 => return Ok(None),
        "softmax" if work.is_along_rows() => |x, _| ops::softmax_last_dim(&x[0]),
        "log_softmax" if work.is_along_rows() => |x, _| ops::log_softmax(&x[0], D::Minus1),
        "layer_norm" => |x, args| ops::layer_norm(&x[0], &x[1], &x[2], args.epsilon),
        "matmul" if work.args.transpose_y => |x, _| x[0].matmul(&x[1].t()?),
        "matmul" => |x, _| x[0].matmul(&x[1]),
        "gelu" if work.args.form.is_none() => |x, _| x[0].gelu_erf(),
        "conv2d" if is_nchw => |x, args| {
            let z = x[0].conv2d(&x[1], args.padding[0], args.stride[0], 1, 1)?;
            z.broadcast_add(&x[2].reshape(((), 1, 1))?)
        },
        "maxpool2d" if is_nchw && work.args.padding == [0, 0] => {
            |x, args| x[0].max_pool2d_with_stride(args.kernel[0], args.stride[0])
        }
        "maxpool2d" if is_nchw && is_resnet_pool => |x, _| candle_models::pool(&x[0]),
        "transpose" => |x, _| x[0].t()?.contiguous(),
        "concat" if work.is_along_rows() => |x, _| Tensor::cat(x, D::Minus1),
        "cumsum" if work.is_along_rows() => |x, _| x[0].cumsum(D::Minus1),
        "gather" => |x, _| x[0].index_select(&x[1], 0),
        "scatter_add" => |x, _| x[0].index_add(&x[1], &x[2], 0),
        "cast" if work.outputs[0].dtype == "f16" => |x, _| x[0].to_dtype(DType::F16),
        "cast" => |x, _| x[0].to_dtype(DType::I32),
        "top_k" => return top_k(work),
        _ => return Ok(None),
    };
    let (inputs, args) = (load(work)?, work.args.clone());
    Ok(call(move || Ok([formula(&inputs, &args)?])))
}

/// The rows give a reduction no negative axis.
fn axes(args: &Args) -> Vec<usize> {
    args.axes.iter().map(|&axis| axis as usize).collect()
}

fn top_k(work: &Work) -> Result<Option<Box<dyn Call>>> {
    let (inputs, k) = (load(work)?, work.args.k);
    Ok(call(move || {
        let (values, indices) = inputs[0].sort_last_dim(false)?;
        Ok([values.narrow(1, 0, k)?.contiguous()?, indices.narrow(1, 0, k)?.to_dtype(DType::I64)?])
    }))
}

/// `None` if it fails: candle has no bf16 product on the CPU.
fn call<const N: usize>(
    compute: impl Fn() -> candle_core::Result<[Tensor; N]> + 'static,
) -> Option<Box<dyn Call>> {
    let outputs = compute().ok()?;
    Some(Box::new(Candle { compute, outputs }))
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

impl<F: Fn() -> candle_core::Result<[Tensor; N]>, const N: usize> Call for Candle<F, N> {
    fn run(&mut self) {
        self.outputs = (self.compute)().expect("it has run before");
    }

    fn output(&self) -> Vec<u8> {
        fn bytes<T: candle_core::WithDType + bytemuck::Pod>(tensor: &Tensor) -> Vec<u8> {
            let values = tensor.flatten_all().and_then(|flat| flat.to_vec1::<T>());
            bytemuck::cast_slice(&values.expect("it has this type")).to_vec()
        }
        let each = self.outputs.iter().map(|output| match output.dtype() {
            DType::F16 => bytes::<f16>(output),
            DType::BF16 => bytes::<bf16>(output),
            DType::F32 => bytes::<f32>(output),
            DType::I32 => bytes::<i32>(output),
            DType::I64 => bytes::<i64>(output),
            _ => bytes::<f64>(output),
        });
        each.collect::<Vec<_>>().concat()
    }
}
