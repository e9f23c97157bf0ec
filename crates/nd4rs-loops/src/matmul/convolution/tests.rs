//! Each algorithm, whether or not the driver would choose it, against a loop over every product.

use nd4rs_array::{Array, DType, View, ViewMut};
use nd4rs_execution::{LaunchContext, SimdLevel};

use super::algorithm::Algorithm;
use super::col2im::{self, Col2im};
use super::depthwise::{self, Depthwise};
use super::direct::Direct;
use super::forward::Forward;
use super::problem::Problem;
use super::stage::{Order, StageLayout};
use super::weight_gradient::{self, WeightGradient};
use super::{Connections, Convolution, Structure, vnni, winograd};
use crate::matmul::kernels::{Microkernel, models};
use crate::strided::StridedArray;
use crate::{WindowAxis, copy};

const NCHW: [usize; 5] = [0, 1, 2, 3, 4];
const NHWC: [usize; 5] = [0, 2, 3, 4, 1];
const HWIO: [usize; 5] = [2, 3, 4, 1, 0];

/// The orders of `x`, `w` and `z` in memory, their type, and any model of a microkernel.
type Setup = ([[usize; 5]; 3], DType, LaunchContext, Option<&'static dyn Microkernel>);

/// The operand that is written.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Target {
    X,
    W,
    Z,
}

#[derive(Clone, Copy, Debug)]
struct Layer {
    connections: Connections,
    /// The batch, the channels and the filters.
    sizes: [usize; 3],
    axes: [WindowAxis; 3],
}

/// The length, the kernel, the stride, the dilation, and the padding on either side.
fn axis([input, kernel, stride, dilation, padding]: [usize; 5]) -> WindowAxis {
    let output = (input + 2 * padding - (kernel - 1) * dilation - 1) / stride + 1;
    WindowAxis {
        input,
        output,
        kernel,
        stride,
        dilation,
        before: padding as isize,
        is_uneven: false,
    }
}

fn full(sizes: [usize; 3], down: [usize; 5], across: [usize; 5]) -> Layer {
    Layer {
        connections: Connections::Full,
        sizes,
        axes: [WindowAxis::SINGLE, axis(down), axis(across)],
    }
}

fn per_channel(sizes: [usize; 3], down: [usize; 5], across: [usize; 5]) -> Layer {
    Layer { connections: Connections::Depthwise, ..full(sizes, down, across) }
}

/// Small whole numbers, whose sums are exact.
fn values(len: usize, seed: usize) -> Vec<f64> {
    (0..len)
        .map(|at| ((at + seed).wrapping_mul(2_654_435_761) >> 11) % 7)
        .map(|value| value as f64 - 3.0)
        .collect()
}

/// `values`, in row-major order, as an array whose axes lie in memory in that `order`.
fn stored(values: &[f64], shape: [usize; 5], order: [usize; 5], dtype: DType) -> Array {
    let mut array = Array::zeros(dtype, order.map(|axis| shape[axis])).unwrap();
    let source = View::from_slice(values, shape).unwrap().permute(order).unwrap();
    copy(LaunchContext::global(), &source, &mut array.view_mut()).unwrap();
    array
}

fn read(array: &Array) -> Vec<f64> {
    let (view, mut values) = (array.view(), vec![0.0; array.view().len()]);
    copy(
        LaunchContext::global(),
        &view,
        &mut ViewMut::from_slice(&mut values, view.shape()).unwrap(),
    )
    .unwrap();
    values
}

impl Layer {
    /// Those of `x`, `w` and `z`.
    fn shapes(&self) -> [[usize; 5]; 3] {
        let ([batch, channels, filters], [deep, down, across]) = (self.sizes, self.axes);
        let outputs =
            if self.connections == Connections::Full { filters } else { channels * filters };
        [
            [batch, channels, deep.input, down.input, across.input],
            [filters, channels, deep.kernel, down.kernel, across.kernel],
            [batch, outputs, deep.output, down.output, across.output],
        ]
    }

    /// Adds to each value of the target the products of the two others that it goes with.
    fn reference(&self, target: Target, operands: &[Vec<f64>; 3], bias: &[f64]) -> Vec<f64> {
        let (shapes, [batch, channels, filters]) = (self.shapes(), self.sizes);
        let [x_area, taps, z_area] = shapes.map(|shape| shape[2..].iter().product::<usize>());
        let area = [x_area, taps, z_area][target as usize];
        let start =
            |at: usize| if target == Target::W { 0.0 } else { bias[at / area % bias.len()] };
        let mut sums: Vec<_> = (0..operands[target as usize].len()).map(start).collect();
        for (pixel, tap) in (0..z_area).flat_map(|pixel| (0..taps).map(move |tap| (pixel, tap))) {
            let (mut outputs, mut kernel) = (z_area, taps);
            let seen = self.axes.iter().try_fold(0, |seen, axis| {
                (outputs, kernel) = (outputs / axis.output, kernel / axis.kernel);
                let position =
                    axis.position(pixel / outputs % axis.output, tap / kernel % axis.kernel);
                (0..axis.input as isize)
                    .contains(&position)
                    .then(|| seen * axis.input + position as usize)
            });
            let Some(seen) = seen else { continue };
            for (item, channel) in (0..batch * channels).map(|at| (at / channels, at % channels)) {
                for filter in 0..filters {
                    let output = if self.connections == Connections::Full {
                        filter
                    } else {
                        channel * filters + filter
                    };
                    let at = [
                        (item * channels + channel) * x_area + seen,
                        (filter * channels + channel) * taps + tap,
                        (item * shapes[2][1] + output) * z_area + pixel,
                    ];
                    let [a, b] = [1, 2].map(|next| (target as usize + next) % 3);
                    sums[at[target as usize]] += operands[a][at[a]] * operands[b][at[b]];
                }
            }
        }
        sums
    }

    /// Runs `compute` in each layout and type, and with several levels and numbers of threads.
    fn check(&self, target: Target, compute: &dyn Fn(&Problem)) {
        let best = LaunchContext::default;
        let baseline = || best().with_simd(SimdLevel::Baseline);
        // A model serves only the thread that chose it.
        let (one_thread, wide) = (|| best().with_threads(1), Some(models::ALL[0]));
        let setups = [
            ([NCHW; 3], DType::F32, one_thread(), None),
            ([NHWC, HWIO, NHWC], DType::F32, best().with_threads(3), None),
            ([NHWC; 3], DType::F64, one_thread(), None),
            ([NCHW, HWIO, NCHW], DType::F64, baseline(), None),
            ([NHWC, NCHW, NCHW], DType::F32, baseline(), None),
            ([NCHW; 3], DType::BF16, best().with_threads(2), None),
            ([NHWC; 3], DType::BF16, one_thread(), None),
            ([NCHW, NCHW, NHWC], DType::F16, best().with_simd(SimdLevel::Avx2), None),
            ([NCHW; 3], DType::F32, one_thread(), wide),
            ([NHWC; 3], DType::F32, one_thread(), wide),
        ];
        self.check_in(&setups, target, compute);
    }

    fn check_in(&self, setups: &[Setup], target: Target, compute: &dyn Fn(&Problem)) {
        let shapes = self.shapes();
        let operands = [0, 1, 2].map(|at| values(shapes[at].iter().product(), 1000 * at));
        let bias = values(shapes[target as usize][1], 7);
        let expected = self.reference(target, &operands, &bias);
        let bias = View::from_slice(&bias, [bias.len()]).unwrap();
        for &(orders, dtype, ref launch, model) in setups {
            models::CHOSEN.set(model);
            let mut arrays =
                [0, 1, 2].map(|at| stored(&operands[at], shapes[at], orders[at], dtype));
            let inverse = |at: usize| {
                NCHW.map(|axis| orders[at].iter().position(|&found| found == axis).unwrap())
            };
            arrays.rotate_left(target as usize);
            let [written, first, second] = &mut arrays;
            let mut output = written.view_mut().permute(inverse(target as usize)).unwrap();
            let first = first.view().permute(inverse((target as usize + 1) % 3)).unwrap();
            let second = second.view().permute(inverse((target as usize + 2) % 3)).unwrap();
            let window = Structure { axes: self.axes, connections: self.connections, groups: 1 };
            let convolution = match target {
                Target::X => Convolution::image_gradient(
                    launch,
                    window,
                    &second,
                    &first,
                    Some(&bias),
                    &mut output,
                ),
                Target::W => {
                    Convolution::weight_gradient(launch, window, &second, &first, &mut output)
                }
                Target::Z => {
                    Convolution::forward(launch, window, &first, &second, Some(&bias), &mut output)
                }
            };
            compute(&convolution.unwrap().problem);
            let expected =
                stored(&expected, shapes[target as usize], orders[target as usize], dtype);
            assert!(read(written) == read(&expected), "{self:?} in {dtype} and {orders:?}");
        }
    }
}

/// Its scratch memory starts as NaN, which must reach no result.
fn run(problem: &Problem, algorithm: &dyn Algorithm) {
    let mut scratch =
        problem.launch.scratch(problem.acc_type, [algorithm.partition().scratch_len()]).unwrap();
    crate::fill(problem.launch, &mut scratch.view_mut(), f32::NAN).unwrap();
    // SAFETY: the scratch is borrowed, and each worker gets a part of its own.
    let scratch = unsafe { StridedArray::new(scratch.view_mut().raw(), true).as_rows(0) };
    assert!(algorithm.run(scratch));
}

/// Ragged tiles, strides with gaps, dilations, several regions, and a third axis.
fn full_layers() -> Vec<Layer> {
    let mut volume = full([2, 3, 9], [6, 2, 1, 2, 1], [9, 3, 1, 1, 1]);
    volume.axes[0] = axis([5, 3, 2, 1, 1]);
    vec![
        full([3, 1, 1], [9, 5, 1, 1, 2], [11, 5, 1, 1, 2]),
        full([2, 3, 16], [70, 3, 1, 1, 1], [64, 3, 1, 1, 1]),
        full([1, 3, 7], [33, 7, 2, 1, 3], [75, 7, 2, 1, 3]),
        full([2, 5, 83], [12, 4, 4, 1, 0], [20, 4, 4, 1, 0]),
        full([2, 17, 5], [14, 2, 3, 1, 1], [19, 3, 2, 3, 4]),
        full([1, 4, 10], [20, 3, 1, 9, 9], [27, 2, 2, 8, 3]),
        full([1, 2, 32], [1, 1, 1, 1, 0], [2500, 3, 1, 1, 0]),
        full([5, 48, 24], [7, 1, 1, 1, 0], [7, 1, 1, 1, 0]),
        full([1, 70, 2], [50, 1, 1, 1, 0], [51, 1, 1, 1, 0]),
        full([3, 40, 30], [1, 1, 1, 1, 0], [1, 1, 1, 1, 0]),
        full([1, 128, 280], [3, 3, 2, 1, 1], [4, 3, 1, 1, 1]),
        volume,
    ]
}

fn depthwise_layers() -> Vec<Layer> {
    vec![
        per_channel([2, 37, 1], [7, 3, 1, 1, 1], [7, 3, 1, 1, 1]),
        per_channel([1, 32, 1], [60, 3, 1, 1, 1], [57, 3, 2, 1, 1]),
        per_channel([2, 16, 2], [14, 5, 2, 1, 2], [30, 7, 1, 1, 3]),
        per_channel([1, 80, 1], [9, 3, 1, 1, 0], [30, 2, 1, 9, 0]),
        // More taps than a stage takes at once.
        per_channel([1, 3, 1], [35, 33, 1, 1, 1], [34, 34, 1, 1, 2]),
    ]
}

#[test]
fn direct_in_every_order() {
    for layer in full_layers() {
        for order in [Order::ChannelsFirst, Order::ChannelsLast, Order::Polyphase, Order::Unrolled]
        {
            layer.check(Target::Z, &|problem| {
                assert!(Direct::fits(problem));
                run(problem, &Direct::in_order(problem, order));
            });
        }
    }
}

#[test]
fn im2col() {
    for layer in full_layers() {
        layer.check(Target::Z, &|problem| run(problem, &Forward::new(&problem.with_merged_axes())));
    }
}

#[test]
fn winograd_and_its_weight_gradient() {
    for layer in [
        full([2, 70, 19], [7, 3, 1, 1, 1], [10, 3, 1, 1, 0]),
        full([1, 16, 67], [5, 3, 1, 1, 2], [135, 3, 1, 1, 1]),
    ] {
        layer.check(Target::Z, &|problem| match problem.acc_type {
            DType::F32 => run(problem, &winograd::Forward::new(problem).unwrap()),
            _ => run(problem, &Forward::new(problem)),
        });
        layer.check(Target::W, &|problem| match problem.acc_type {
            DType::F32 => run(problem, &winograd::WeightGradient::new(problem).unwrap()),
            _ => run(problem, &WeightGradient::new(problem, false)),
        });
    }
}

#[test]
fn depthwise_staged_and_in_place() {
    let in_place = std::cell::Cell::new(0);
    for layer in depthwise_layers() {
        layer.check(Target::Z, &|problem| {
            depthwise::for_each_part(*problem, &mut |part| {
                in_place.set(in_place.get() + usize::from(depthwise::layout(part, 1).0.len == 0));
                run(part, &Depthwise::new(part));
            });
        });
    }
    assert!(in_place.get() >= 4);
}

#[test]
fn col2im() {
    for layer in [
        full([2, 3, 16], [64, 4, 2, 1, 1], [64, 4, 2, 1, 1]),
        full([9, 2, 17], [14, 3, 2, 1, 1], [13, 3, 2, 1, 1]),
        full([1, 3, 260], [9, 2, 2, 1, 0], [10, 2, 2, 1, 0]),
        full([2, 3, 16], [32, 16, 16, 1, 0], [50, 16, 16, 1, 0]),
        full([1, 1, 16], [9, 7, 1, 1, 6], [900, 7, 3, 1, 3]),
        full([2, 2, 16], [2, 2, 1, 1, 0], [4403, 16, 8, 1, 4]),
        full([1, 1, 16], [1, 1, 1, 1, 0], [1700, 3, 3, 1, 900]),
    ] {
        layer.check(Target::X, &|problem| {
            assert!(col2im::suits(problem));
            col2im::strips(problem).for_each(|strip| run(&strip, &Col2im::new(&strip)));
        });
    }
}

#[test]
fn weight_gradients_whole_and_in_shares() {
    let seen = std::cell::Cell::new([false; 3]);
    for layer in [full_layers(), depthwise_layers()].concat() {
        layer.check(Target::W, &|problem| {
            let oriented = weight_gradient::oriented(problem.with_merged_axes());
            let algorithm = WeightGradient::new(&oriented, false);
            let is_swapped = oriented.x.channels() != problem.x.channels();
            let found = [
                algorithm.shares.count > 1,
                is_swapped,
                StageLayout::tap_blocks(problem).count() > 1,
            ];
            seen.set([0, 1, 2].map(|at| seen.get()[at] || found[at]));
            run(problem, &algorithm);
        });
    }
    assert_eq!(seen.get(), [true; 3]);
}

#[test]
fn bf16_on_models_of_its_instructions() {
    for layer in [
        full([2, 33, 35], [9, 3, 2, 1, 1], [17, 3, 1, 1, 1]),
        full([1, 70, 32], [6, 3, 1, 1, 1], [6, 3, 1, 2, 1]),
        full([3, 32, 40], [15, 1, 1, 1, 0], [13, 1, 1, 1, 0]),
        full([1, 515, 260], [1, 1, 1, 1, 0], [3, 1, 1, 1, 0]),
    ] {
        for &model in models::ALL.iter().filter(|model| model.format().is_vnni) {
            for target in [Target::Z, Target::W] {
                let setups = [[NCHW; 3], [NHWC; 3], [NHWC, HWIO, NHWC]].map(|orders| {
                    (orders, DType::BF16, LaunchContext::default().with_threads(1), Some(model))
                });
                layer.check_in(&setups, target, &|problem| {
                    let problem = &problem.with_merged_axes();
                    let kernel = vnni::kernel(problem, [&problem.x, &problem.w]).unwrap();
                    match target {
                        Target::Z => run(problem, &vnni::Forward::new(problem, kernel)),
                        _ => run(problem, &vnni::WeightGradient::new(problem, kernel)),
                    }
                });
            }
        }
    }
}

#[test]
fn a_depthwise_weight_gradient_in_parts() {
    let launch = LaunchContext::default();
    let setups = [HWIO, NCHW].map(|order| ([NHWC, order, NHWC], DType::F32, launch.clone(), None));
    let layer = per_channel([2, 32, 1], [60, 3, 1, 1, 1], [57, 3, 2, 1, 1]);
    layer.check_in(&setups, Target::W, &|problem| {
        let mut parts = 0;
        depthwise::for_each_part(*problem, &mut |part| {
            run(part, &WeightGradient::new(part, parts > 0));
            parts += 1;
        });
        assert_eq!(parts, 5);
    });
}
