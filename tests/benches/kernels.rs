//! The tuned kernels on one thread, each beside the plain Rust that it must beat.

#![allow(missing_docs, reason = "criterion's macros make undocumented functions")]

use std::hint::black_box;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use nd4rs::ndarray::linalg::general_mat_mul;
use nd4rs::ndarray::{Array1, Array2};
use nd4rs::{Args, Array, DType, LaunchContext, View, loops, ops};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use rand_distr::{Distribution, StandardNormal};

const MILLION: usize = 1 << 20;

fn normal(len: usize) -> Array1<f32> {
    StandardNormal.sample_iter(SmallRng::seed_from_u64(0)).take(len).collect()
}

fn one_thread() -> LaunchContext {
    LaunchContext::default().with_threads(1)
}

fn element_wise(criterion: &mut Criterion) {
    let (launch, x, mut z) = (one_thread(), normal(MILLION), normal(MILLION));
    let mut group = criterion.benchmark_group("million");
    group.throughput(Throughput::Elements(MILLION as u64));
    group.bench_function("copy", |timer| timer.iter(|| black_box(&mut z).assign(&x)));
    group.bench_function("relu6", |timer| {
        timer.iter(|| ops::relu6(&x, 0.0).on(&launch).run_into(&mut z).unwrap())
    });
    group.bench_function("f32::tanh", |timer| {
        timer.iter(|| black_box(&mut z).zip_mut_with(&x, |z, x| *z = x.tanh()))
    });
    for dtype in [DType::F32, DType::F64, DType::F16, DType::BF16] {
        let [mut input, mut output] = [(); 2].map(|()| Array::zeros(dtype, [MILLION]).unwrap());
        loops::copy(&launch, &View::from(&x), &mut input.view_mut()).unwrap();
        group.bench_function(format!("tanh/{dtype}"), |timer| {
            timer.iter(|| ops::tanh(&input).on(&launch).run_into(&mut output).unwrap());
        });
    }
}

fn dense(criterion: &mut Criterion) {
    let (rows, inputs, outputs) = (256, 1024, 1024);
    let matrix =
        |rows, columns| normal(rows * columns).into_shape_with_order((rows, columns)).unwrap();
    let (launch, x, w, b) =
        (one_thread(), matrix(rows, inputs), matrix(inputs, outputs), normal(outputs));
    let mut z = Array2::zeros((rows, outputs));
    let mut group = criterion.benchmark_group("256x1024x1024");
    group.bench_function("relu_layer", |timer| {
        timer.iter(|| ops::relu_layer(&x, &w, &b).on(&launch).run_into(&mut z).unwrap());
    });
    // This is `dot`, spared its allocation.
    group.bench_function("ndarray", |timer| {
        timer.iter(|| general_mat_mul(1.0, &x, &w, 0.0, black_box(&mut z)))
    });
}

fn small_call(criterion: &mut Criterion) {
    let (launch, x) = (one_thread(), Array::try_from(normal(16)).unwrap());
    let (relu6, args, mut z) = (nd4rs::op("relu6").unwrap(), Args::new().t([0.0]), x.clone());
    let mut group = criterion.benchmark_group("sixteen");
    group.bench_function("by name", |timer| {
        timer.iter(|| {
            relu6.run_into(&launch, &[black_box(&x).view()], &args, &mut [z.view_mut()]).unwrap()
        });
    });
    group.bench_function("typed", |timer| {
        timer.iter(|| ops::relu6(black_box(&x), 0.0).on(&launch).run_into(&mut z).unwrap());
    });
}

criterion_group!(benches, element_wise, dense, small_call);
criterion_main!(benches);
