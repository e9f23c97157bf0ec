//! Every kernel against plain loops.

use nd4rs_array::{Array, DType, Element};
use nd4rs_execution::{LaunchContext, SimdLevel};

use super::{BlockFormat, BlockWeights, IntegerProduct, kernels, pack_bytes, packed_shape};
use crate::PostOps;

/// Each tile height, a partial panel, several tasks, and a `k` with padding.
const LENGTHS: [[usize; 3]; 6] =
    [[1, 1, 1], [2, 64, 16], [3, 0, 5], [11, 131, 70], [97, 160, 33], [0, 8, 8]];

fn noise(index: usize) -> u64 {
    (index as u64 + 1)
        .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        .rotate_left(29)
        .wrapping_mul(0xbf58_476d_1ce4_e5b9)
        >> 32
}

fn array(dtype: DType, shape: &[usize], value: impl Fn(usize) -> f64) -> Array {
    let values = Array::from_vec((0..shape.iter().product()).map(value).collect(), shape).unwrap();
    let mut array = Array::zeros(dtype, shape).unwrap();
    crate::copy(LaunchContext::global(), &values.view(), &mut array.view_mut()).unwrap();
    array
}

fn numbers(array: &Array) -> Vec<f64> {
    array.view().scalars().map(f64::from_scalar).collect()
}

/// With each kernel, and with what each level chooses.
fn for_each_kernel(test: impl Fn(&LaunchContext)) {
    for kernel in kernels::all() {
        println!("{kernel:?}");
        kernels::CHOSEN.set(Some(kernel));
        test(&LaunchContext::default().with_threads(1));
    }
    kernels::CHOSEN.set(None);
    SimdLevel::available()
        .for_each(|level| test(&LaunchContext::default().with_threads(3).with_simd(level)));
}

#[test]
fn integer_sums_are_exact_at_the_extremes() {
    // A cast saturates, so these give each type's least value, its greatest, both, and any. The last two are the
    // ends of 7 bits, with one value past them.
    let fillings: [fn(usize) -> f64; 6] = [
        |_| -999.0,
        |_| 999.0,
        |at| [-999.0, 999.0][noise(at) as usize % 2],
        |at| (noise(at) % 384) as f64 - 128.0,
        |at| if at == 5000 { 65.0 } else { [-64.0, 64.0, 64.0][at / 200 % 3] },
        |at| if at == 5000 { 129.0 } else { 128.0 },
    ];
    for_each_kernel(|launch| {
        for (case, [m, k, n]) in (0..96).flat_map(|case| LENGTHS.map(|lengths| (case, lengths))) {
            let [x_type, w_type] =
                [case / 24, case / 48].map(|turn| [DType::I8, DType::U8][turn % 2]);
            let (x, w) = (
                array(x_type, &[m, k], fillings[case % 4]),
                array(w_type, &[k, n], fillings[case / 4 % 6]),
            );
            let (x_zero, w_zero) =
                (array(x_type, &[m], fillings[2]), array(w_type, &[n], fillings[3]));
            check_exact(launch, [&x, &w, &x_zero, &w_zero]);
        }
    });
}

/// AVX2 sums a chunk in 16 bits up to a bound, and these have sums just within it and just past it.
#[test]
fn integer_sums_are_exact_near_the_zero_point() {
    let [m, k, n] = [23, 100, 20];
    let weights = [1.0, 31.0, 32.0, 33.0, 64.0, 127.0, 128.0];
    let distances = [0.0, 15.0, 16.0, 17.0, 31.0, 32.0, 33.0, 63.0, 64.0, 85.0, 86.0, 127.0, 128.0];
    for_each_kernel(|launch| {
        for (weight, distance) in weights.into_iter().flat_map(|w| distances.map(|d| (w, d))) {
            let sign = |at: usize| [1.0, -1.0][at % 2];
            let zero = |row: usize| [128.0, 100.0, 131.0][row % 3];
            // Some rows are at that distance throughout, some in one pair alone, and some at random.
            let x = array(DType::U8, &[m, k], |at| {
                let part = match at / k / 6 {
                    1 => f64::from(at % k / 2 == 20),
                    2 => (noise(at) % 9) as f64 / 4.0 - 1.0,
                    _ => 1.0,
                };
                zero(at / k) + (sign(at / k) * part * distance).round()
            });
            let w = array(DType::I8, &[k, n], |at| sign(at) * weight);
            let (x_zero, w_zero) = (array(DType::U8, &[m], zero), array(DType::I8, &[n], sign));
            check_exact(launch, [&x, &w, &x_zero, &w_zero]);
        }
    });
}

fn check_exact(launch: &LaunchContext, operands @ [x, w, x_zero, w_zero]: [&Array; 4]) {
    let [m, k, n] = [x.shape()[0], x.shape()[1], w.shape()[1]];
    let bias = array(DType::I32, &[n], |at| (noise(at) % 384) as f64 - 128.0);
    let mut codes = Array::zeros(DType::U32, packed_shape([k, n])).unwrap();
    let mut z = array(DType::I32, &[m, n], |_| 7.0);
    pack_bytes(launch, &w.view(), &mut codes.view_mut()).unwrap();
    let product = IntegerProduct {
        x: &x.view(),
        codes: &codes.view(),
        x_zero: Some(&x_zero.view()),
        w_zero: Some(&w_zero.view()),
        scale: None,
        bias: Some(&bias.view()),
    };
    product.run(launch, PostOps::NONE, &mut z.view_mut()).unwrap();

    let ([x, w, x_zero, w_zero], bias) = (operands.map(numbers), numbers(&bias));
    for (at, found) in numbers(&z).into_iter().enumerate() {
        let (row, column) = (at / n, at % n);
        let term = |p| (x[row * k + p] - x_zero[row]) * (w[p * n + column] - w_zero[column]);
        assert_eq!(found, (0..k).map(term).sum::<f64>() + bias[column], "{m}×{k}×{n} at {at}");
    }
}

/// From the layout's description.
fn decoded(
    BlockFormat { bits, block_size }: BlockFormat,
    [k, n]: [usize; 2],
    parts: [&Array; 3],
) -> Vec<f64> {
    let ([codes, scales, zero_points], words, blocks) =
        (parts.map(numbers), parts[0].shape()[1], parts[1].shape()[1]);
    let weight = |p: usize, column: usize| {
        let word = codes[(column / 16 * words + p * bits / 32) * 16 + column % 16] as u32;
        let block = (column / 16 * blocks + p / block_size) * 16 + column % 16;
        (f64::from(word >> (p * bits % 32) & ((1 << bits) - 1)) - zero_points[block])
            * scales[block]
    };
    (0..k * n).map(|at| weight(at / n, at % n)).collect()
}

#[test]
fn blocks_multiply_as_the_weights_that_they_stand_for() {
    let formats = [(4, 32), (8, 32), (4, 8), (8, 24), (4, 128), (8, 64)]
        .map(|(bits, block_size)| BlockFormat { bits, block_size });
    for_each_kernel(|launch| {
        for (case, [m, k, n]) in (0..12).flat_map(|case| LENGTHS.map(|lengths| (case, lengths))) {
            let (format, is_symmetric) = (formats[case % 6], case < 6);
            let ([of_codes, of_scales], levels) =
                (format.shapes([k, n]).unwrap(), 1 << format.bits);
            // Some words have the greatest codes, and some rows only the greatest activations.
            let codes = array(DType::U32, &of_codes, |at| {
                if at % 3 == 0 && at / 128 % 2 == 0 { 5e9 } else { noise(at) as f64 }
            });
            let scales = array([DType::F32, DType::BF16][case / 2 % 2], &of_scales, |at| {
                (noise(at) % 9) as f64 / 8.0 - 0.5
            });
            let zero_points = array(
                DType::U8,
                &of_scales,
                |at| if is_symmetric { levels / 2 } else { noise(at) % levels } as f64,
            );
            // Each chunk has 127 steps of a half, so quantising it is exact.
            let x = array(DType::F32, &[m, k], |at| {
                if at % k % 32 == 0 || at / k == 1 {
                    -63.5
                } else {
                    (noise(at) % 255) as f64 / 2.0 - 63.5
                }
            });
            let (bias, w) = (
                array(DType::F32, &[n], |at| at as f64),
                decoded(format, [k, n], [&codes, &scales, &zero_points]),
            );
            let views = [&codes, &scales, &zero_points].map(Array::view);
            let weights = BlockWeights {
                format,
                codes: &views[0],
                scales: &views[1],
                zero_points: (!is_symmetric).then_some(&views[2]),
            };
            let values = numbers(&x);
            let terms = |at: usize| {
                (0..k)
                    .map(|p| values[at / n * k + p] * w[p * n + at % n])
                    .fold([(at % n) as f64; 2], |sums, term| [sums[0] + term, sums[1] + term.abs()])
            };
            let expected: Vec<_> = (0..m * n).map(terms).collect();
            for quantizes_x in [false, true] {
                let mut z = array(DType::F32, &[m, n], |_| 7.0);
                weights
                    .multiply(
                        launch,
                        &x.view(),
                        quantizes_x,
                        Some(&bias.view()),
                        PostOps::NONE,
                        &mut z.view_mut(),
                    )
                    .unwrap();
                let agree = numbers(&z)
                    .iter()
                    .zip(&expected)
                    .all(|(z, [sum, size])| (z - sum).abs() <= 1e-6 * size);
                assert!(agree, "{case} {m} {k} {n} {quantizes_x}");
            }
            let mut rows = vec![7.0; n * k];
            weights.dequantize(launch, [k, n], 0..n as i64, &mut rows).unwrap();
            assert!((0..n * k).all(|at| f64::from(rows[at]) == w[at % k * n + at / k]));
        }
    });
}

#[test]
fn quantising_keeps_each_weight_within_a_step_at_any_size() {
    let ([k, n], launch) = ([70, 20], LaunchContext::global());
    for (bits, size) in
        [4, 8].into_iter().flat_map(|bits| [0.0, 1e-30, 1.0, 1e35].map(|size| (bits, size)))
    {
        let format = BlockFormat { bits, block_size: 32 };
        let (w, shapes) = (
            array(DType::F32, &[k, n], |at| size * (noise(at) as f64 / 2_f64.powi(31) - 1.0)),
            format.shapes([k, n]).unwrap(),
        );
        let (mut codes, mut scales) =
            (array(DType::U32, &shapes[0], |_| 7.0), array(DType::BF16, &shapes[1], |_| 7.0));
        format.quantize(launch, &w.view(), &mut codes.view_mut(), &mut scales.view_mut()).unwrap();
        let middle = f64::from(super::middle(bits));
        let found =
            decoded(format, [k, n], [&codes, &scales, &array(DType::U8, &shapes[1], |_| middle)]);
        let errors: Vec<_> =
            found.iter().zip(numbers(&w)).map(|(found, w)| (found - w).abs()).collect();
        let (step, mean) =
            (size / (middle - 1.0), errors.iter().sum::<f64>() / errors.len() as f64);
        assert!(
            errors.iter().all(|&error| error <= 1.5 * step) && mean <= step / 4.0,
            "{bits} {size}"
        );
    }
}
