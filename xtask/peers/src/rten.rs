//! The kernels behind rten's operators, which are f32 only, without the graph around them.

use std::mem::MaybeUninit;

use anyhow::Result;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::{SimdOp, SimdUnaryOp};
use rten_tensor::NdTensorView;
use rten_vecmath::{
    Elu, Gelu, LogSoftmax, MaxNum, Normalize, NormalizeOptions, Sigmoid, Softmax, Softplus, Sum,
    SumSquareSub, Tanh,
};

use crate::work::{Call, Work, by_rows, in_chunks, into_buffer};

pub fn prepare(work: &Work) -> Result<Option<Box<dyn Call>>> {
    match (&*work.dtype, &*work.op) {
        ("f32", "tanh") => unary(work, Tanh {}),
        ("f32", "sigmoid") => unary(work, Sigmoid {}),
        ("f32", "elu") => unary(work, Elu { alpha: 1.0 }),
        ("f32", "softplus") => unary(work, Softplus {}),
        ("f32", "relu_layer") => relu_layer(work),
        ("f32", "gelu") if work.args.form.is_none() => unary(work, Gelu {}),
        ("f32", "reduce_sum") if work.is_along_rows() => {
            by_rows(work, |_, x, z| z[0] = Sum::new(x).dispatch())
        }
        ("f32", "reduce_max") if work.is_along_rows() => {
            by_rows(work, |_, x: &[f32], z| z[0] = MaxNum::new(x).dispatch())
        }
        ("f32", "softmax") if work.is_along_rows() => {
            by_rows(work, |_, x, z| _ = Softmax::new(x, uninit(z)).dispatch())
        }
        ("f32", "log_softmax") if work.is_along_rows() => {
            by_rows(work, |_, x, z| _ = LogSoftmax::new(x, uninit(z)).dispatch())
        }
        ("f32", "layer_norm") => layer_norm(work),
        ("f32", "matmul") if !work.args.transpose_y => matmul(work),
        _ => Ok(None),
    }
}

fn uninit(values: &mut [f32]) -> &mut [MaybeUninit<f32>] {
    // SAFETY: the two types have one layout, and the kernels write only initialised values.
    unsafe { &mut *(values as *mut [f32] as *mut [MaybeUninit<f32>]) }
}

fn unary(work: &Work, op: impl SimdUnaryOp<f32> + Sync + 'static) -> Result<Option<Box<dyn Call>>> {
    let x = work.values::<f32>(0)?;
    Ok(into_buffer(x.len(), move |z: &mut [f32]| {
        in_chunks(z, |start, z| _ = op.map(&x[start..start + z.len()], uninit(z)));
    }))
}

fn relu_layer(work: &Work) -> Result<Option<Box<dyn Call>>> {
    let ([m, k, n], x, w, b) =
        (work.sizes(), work.values::<f32>(0)?, work.values::<f32>(1)?, work.values(2)?);
    let gemm = GemmExecutor::<f32>::new();
    let packed = work.packed.then(|| gemm.prepack_b(NdTensorView::from_data([k, n], &w[..])));
    Ok(into_buffer(m * n, move |z| {
        let x = GemmInputA::Unpacked(NdTensorView::from_data([m, k], &x[..]));
        let unpacked = GemmInputB::Unpacked(NdTensorView::from_data([k, n], &w[..]));
        let options = GemmOptions { bias: Some(BiasVector::Row(&b[..])), ..Default::default() };
        gemm.gemm(z, x, packed.as_ref().map_or(unpacked, GemmInputB::Packed), options)
            .expect("the shapes fit");
        z.iter_mut().for_each(|z| *z = z.max(0.0));
    }))
}

fn layer_norm(work: &Work) -> Result<Option<Box<dyn Call>>> {
    let (gain, bias, epsilon) = (work.values(1)?, work.values(2)?, work.args.epsilon);
    by_rows(work, move |_, x, z| {
        let mean = Sum::new(x).dispatch() / x.len() as f32;
        let variance = SumSquareSub::new(x, mean).dispatch() / x.len() as f32;
        let options = NormalizeOptions {
            pre_scale_bias: mean,
            scale: (variance + epsilon).sqrt().recip(),
            element_scale: Some(&gain),
            bias: 0.0,
            element_bias: Some(&bias),
        };
        Normalize::new(x, uninit(z), options).dispatch();
    })
}

fn matmul(work: &Work) -> Result<Option<Box<dyn Call>>> {
    let ([m, k, n], x, y) = (work.sizes(), work.values::<f32>(0)?, work.values::<f32>(1)?);
    let gemm = GemmExecutor::<f32>::new();
    Ok(into_buffer(work.output_len(), move |z| {
        let x = x.chunks(m * k).map(|x| GemmInputA::Unpacked(NdTensorView::from_data([m, k], x)));
        let y = y.chunks(k * n).map(|y| GemmInputB::Unpacked(NdTensorView::from_data([k, n], y)));
        gemm.batched_gemm_uninit(
            uninit(z),
            &Vec::from_iter(x),
            &Vec::from_iter(y),
            Default::default(),
        )
        .expect("the shapes fit");
    }))
}
