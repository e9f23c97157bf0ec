//! The kernels behind rten's operators, which are f32 only, without the graph around them.

use std::mem::MaybeUninit;

use anyhow::Result;
use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_simd::SimdUnaryOp;
use rten_tensor::NdTensorView;
use rten_vecmath::{Elu, Sigmoid, Softplus, Tanh};

use crate::work::{Call, Work, in_chunks, into_buffer};

pub fn prepare(work: &Work) -> Result<Option<Box<dyn Call>>> {
    match (&*work.dtype, &*work.op) {
        ("f32", "tanh") => unary(work, Tanh {}),
        ("f32", "sigmoid") => unary(work, Sigmoid {}),
        ("f32", "elu") => unary(work, Elu { alpha: 1.0 }),
        ("f32", "softplus") => unary(work, Softplus {}),
        ("f32", "relu_layer") => relu_layer(work),
        _ => Ok(None),
    }
}

fn unary(work: &Work, op: impl SimdUnaryOp<f32> + Sync + 'static) -> Result<Option<Box<dyn Call>>> {
    let x = work.values::<f32>(0)?;
    Ok(into_buffer(x.len(), move |z: &mut [f32]| {
        in_chunks(z, |start, z| {
            // SAFETY: the two types have one layout, and the op writes only initialised values.
            let z = unsafe { &mut *(z as *mut [f32] as *mut [MaybeUninit<f32>]) };
            op.map(&x[start..start + z.len()], z);
        });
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
