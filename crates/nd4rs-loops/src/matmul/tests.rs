//! Every microkernel, the modelled ones included, on every path of the driver.

use nd4rs_array::{Array, DType, Element, View};
use nd4rs_execution::{LaunchContext, SimdLevel};

use super::kernels::models;
use super::{Matmul, PackedWeights};
use crate::copy;

/// They lie on both sides of each tile's edges and of a KC block's, and meet each rule of the plan.
const SIZES: [[usize; 3]; 22] = [
    [1, 1, 1],
    [1, 70, 17],
    [1, 9, 4100],
    [3, 130, 37],
    [5, 40, 700],
    [6, 3, 64],
    [7, 0, 5],
    [7, 33, 15],
    [8, 64, 40],
    [13, 65, 49],
    [16, 96, 130],
    [17, 64, 33],
    [32, 128, 160],
    [33, 31, 81],
    [40, 70, 1],
    [41, 300, 3],
    [50, 66, 10],
    [49, 515, 18],
    [20, 1090, 65],
    [70, 100, 150],
    [1030, 5, 21],
    [12, 260, 600],
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Form {
    RowMajor,
    ColumnMajorA,
    ColumnMajorB,
    ColumnMajorC,
    Prepacked,
    PackedOnly,
    Accumulating,
}

/// Small integers, so that every order of summing them gives the same result.
fn integers(len: usize, seed: usize) -> Vec<f64> {
    (0..len)
        .map(|at| ((at + seed).wrapping_mul(0x9e37_79b9) >> 13) as u8 as f64 % 7.0 - 3.0)
        .collect()
}

/// Stores a matrix with a margin of NaN after each line, which no kernel may use or change.
fn stored(
    values: &[f64],
    [rows, columns]: [usize; 2],
    dtype: DType,
    is_column_major: bool,
) -> Array {
    let [lines, len] = if is_column_major { [columns, rows] } else { [rows, columns] };
    let mut array = Array::zeros(dtype, [lines, len + 2]).unwrap();
    let launch = LaunchContext::global();
    crate::fill(launch, &mut array.view_mut(), f32::NAN).unwrap();
    let values = View::from_slice(values, [rows, columns]).unwrap();
    let values = if is_column_major { values.transpose() } else { values };
    copy(launch, &values, &mut array.view_mut().slice(1, 0..len).unwrap()).unwrap();
    array
}

fn matrix(stored: &Array, is_column_major: bool) -> View<'_> {
    let lines = stored.view().slice(1, 0..stored.shape()[1] - 2).unwrap();
    if is_column_major { lines.transpose() } else { lines }
}

fn check(launch: &LaunchContext, [m, k, n]: [usize; 3], [input, output]: [DType; 2], form: Form) {
    let (a, b, bias, old) =
        (integers(m * k, 1), integers(k * n, 50), integers(n, 7), integers(m * n, 9));
    let expected: Vec<_> = (0..m * n)
        .map(|at| {
            let product: f64 = (0..k).map(|p| a[at / n * k + p] * b[p * n + at % n]).sum();
            2.0 * (product + if form == Form::Accumulating { old[at] } else { bias[at % n] })
                .max(-5.0)
        })
        .collect();
    let [by_a, by_b, by_c] =
        [Form::ColumnMajorA, Form::ColumnMajorB, Form::ColumnMajorC].map(|one| one == form);
    let (a, b) = (stored(&a, [m, k], input, by_a), stored(&b, [k, n], input, by_b));
    let (a, b, bias) = (matrix(&a, by_a), matrix(&b, by_b), View::from_slice(&bias, [n]).unwrap());
    let packed = PackedWeights::new(launch, b.clone()).unwrap();
    let packed = if form == Form::PackedOnly { packed.into_packed_only() } else { packed };
    let b = if matches!(form, Form::Prepacked | Form::PackedOnly) { packed.view() } else { b };

    let mut stored_c = stored(&old, [m, n], output, by_c);
    let c = stored_c.view_mut().slice(1, 0..if by_c { m } else { n }).unwrap();
    let mut c = if by_c { c.transpose() } else { c };
    let matmul = Matmul::new(launch, &a, &b, &mut c).unwrap();
    let matmul =
        if form == Form::Accumulating { matmul.accumulate() } else { matmul.bias(&bias).unwrap() };
    matmul.clamp_min(-5.0).scale(2.0).unwrap().run();

    let bits = |array: &Array| -> Vec<_> {
        array
            .view()
            .scalars()
            .map(|value| Some(f64::from_scalar(value)).filter(|value| !value.is_nan()))
            .collect()
    };
    assert!(
        bits(&stored_c) == bits(&stored(&expected, [m, n], output, by_c)),
        "{m}×{k}×{n} of {input} into {output}, {form:?}, at {}",
        launch.simd()
    );
}

fn check_all(launch: &LaunchContext, types: &[[DType; 2]]) {
    use Form::*;
    for form in
        [RowMajor, ColumnMajorA, ColumnMajorB, ColumnMajorC, Prepacked, PackedOnly, Accumulating]
    {
        for sizes in SIZES {
            types.iter().for_each(|&types| check(launch, sizes, types, form));
        }
    }
}

#[test]
fn the_kernels_of_this_cpu_are_exact_on_integers() {
    use DType::*;
    for level in SimdLevel::available() {
        let launch = LaunchContext::default().with_simd(level).with_threads(3);
        check_all(&launch, &[[F32; 2], [F64; 2], [F16, F32], [BF16; 2]]);
    }
}

#[test]
fn the_modelled_kernels_are_exact_on_integers() {
    use DType::*;
    for &kernel in models::ALL {
        models::CHOSEN.set(Some(kernel));
        let input = if kernel.format().is_vnni { BF16 } else { F32 };
        check_all(&LaunchContext::default().with_threads(2), &[[input, F32], [BF16; 2]]);
    }
}
