//! The gemm crate, and one pass for the bias and the ReLU.

use std::ops::Add;

use anyhow::Result;
use bytemuck::Pod;
use gemm::Parallelism;
use half::f16;

use crate::work::{Call, Work, into_buffer};

pub fn prepare(work: &Work) -> Result<Option<Box<dyn Call>>> {
    match (&*work.op, &*work.dtype) {
        ("relu_layer", "f16") => relu_layer(work, f16::ONE),
        ("relu_layer", "f32") => relu_layer(work, 1_f32),
        ("relu_layer", "f64") => relu_layer(work, 1_f64),
        _ => Ok(None),
    }
}

fn relu_layer<T: Pod + PartialOrd + Add<Output = T>>(
    work: &Work,
    one: T,
) -> Result<Option<Box<dyn Call>>> {
    let ([m, k, n], x, w, b) =
        (work.sizes(), work.values::<T>(0)?, work.values::<T>(1)?, work.values::<T>(2)?);
    let (zero, threads) = (T::zeroed(), rayon::current_num_threads());
    let parallelism = if threads == 1 { Parallelism::None } else { Parallelism::Rayon(threads) };
    Ok(into_buffer(m * n, move |z: &mut [T]| {
        let (x_row, row) = (k as isize, n as isize);
        // SAFETY: the three matrices lie by rows, and have these sizes.
        unsafe {
            gemm::gemm(
                m,
                n,
                k,
                z.as_mut_ptr(),
                1,
                row,
                false,
                x.as_ptr(),
                1,
                x_row,
                w.as_ptr(),
                1,
                row,
                zero,
                one,
                false,
                false,
                false,
                parallelism,
            );
        }
        for row in z.chunks_mut(n) {
            for (z, &b) in row.iter_mut().zip(&b) {
                let sum = *z + b;
                *z = if sum < zero { zero } else { sum };
            }
        }
    }))
}
