//! Many rows at a time, at the lengths where the drivers change their way: below a vector, with and
//! without a ragged end, fused, staged, and of several blocks.

use nd4rs::loops::{Extreme, Fold, Lanes, Passes, copy, fold, formula, search, zip, zip_many};
use nd4rs::ndarray::{ArrayD, Axis};
use nd4rs::verify::{Arranged, Arrangement};
use nd4rs::{Array, DType, InOut, LaunchContext, SimdLevel, View, ops};
use nd4rs_tests::random::to_f64;
use nd4rs_tests::reference::{assert_near, assert_near_at_scale};

const SHAPES: [[usize; 2]; 17] = [
    [1, 1],
    [5, 7],
    [1100, 3],
    [530, 10],
    [41, 2],
    [70, 15],
    [150, 16],
    [150, 17],
    [40, 32],
    [150, 49],
    [70, 64],
    [40, 197],
    [9, 600],
    [3, 2053],
    [2, 5000],
    [1, 17_000],
    [2300, 31],
];

/// A matrix, and how a call on it is made.
#[derive(Clone)]
struct Setting {
    launch: LaunchContext,
    dtype: DType,
    shape: [usize; 2],
    /// The values between one row and the next.
    margin: usize,
}

fn settings() -> impl Iterator<Item = Setting> {
    let types = [DType::F32, DType::F64, DType::F16, DType::BF16];
    let calls = SimdLevel::available().flat_map(move |level| types.map(|dtype| (level, dtype)));
    calls.enumerate().flat_map(|(turn, (level, dtype))| {
        SHAPES.into_iter().enumerate().map(move |(index, shape)| Setting {
            launch: LaunchContext::default().with_simd(level).with_threads(1 + turn % 2),
            dtype,
            shape,
            // Each shape is dense in one of `f32` and `f64`, and in one half type.
            margin: (turn + turn / 4 + index) % 2,
        })
    })
}

impl Setting {
    /// Multiples of 1/8 from −4 to 4, which every type holds, and the same in `f64`.
    fn operand(&self, shape: &[usize], seed: usize) -> (Arranged, ArrayD<f64>) {
        let value = |at: usize| ((at + seed).pow(2) % 1021 % 65) as f64 / 8.0 - 4.0;
        let values = (0..shape.iter().product()).map(value).collect();
        let values = ArrayD::from_shape_vec(shape, values).unwrap();
        (self.arranged(&values), values)
    }

    fn arranged(&self, values: &ArrayD<f64>) -> Arranged {
        let mut array = Array::zeros(self.dtype, values.shape()).unwrap();
        let values = View::from_slice(values.as_slice().unwrap(), values.shape()).unwrap();
        copy(&self.launch, &values, &mut array.view_mut()).unwrap();
        let mut arrangement = Arrangement::contiguous(values.rank());
        arrangement.margin = self.margin;
        Arranged::new(&array.view(), arrangement).unwrap()
    }

    /// The shape with 1 along `axis`.
    fn reduced(&self, axis: usize) -> [usize; 2] {
        std::array::from_fn(|other| if other == axis { 1 } else { self.shape[other] })
    }
}

fn sums(values: &ArrayD<f64>, axis: usize) -> ArrayD<f64> {
    values.sum_axis(Axis(axis)).insert_axis(Axis(axis))
}

#[test]
fn a_row_and_a_column_broadcast_in_place_and_not() {
    for setting in settings() {
        let launch = &setting.launch;
        let [(mut x, xs), (mut z, _)] = [0, 1].map(|seed| setting.operand(&setting.shape, seed));
        let [(row, rows), (column, columns)] =
            [0, 1].map(|axis| setting.operand(&setting.reduced(axis), 2));
        let (row, column) = (row.view(), column.view());
        zip(launch, InOut::new(&x.view(), &mut z.view_mut()), &row, formula!(|x, y| x - y))
            .unwrap();
        zip(launch, InOut::in_place(&mut z.view_mut()), &column, formula!(|x, y| x + y)).unwrap();
        let zs = &xs - &rows + &columns;
        assert_eq!(to_f64(&z.view()), zs, "{:?}", setting.shape);

        let both = formula!(|x, z, row, column| -> [V; 2] { [z + row, x - column] });
        let (mut first, mut second) = (x.view_mut(), z.view_mut());
        let pairs = [InOut::in_place(&mut first), InOut::in_place(&mut second)];
        zip_many(launch, pairs, [&row, &column], both).unwrap();
        assert_eq!([to_f64(&x.view()), to_f64(&z.view())], [zs + rows, xs - columns]);
        assert!(x.has_clean_gaps().unwrap() && z.has_clean_gaps().unwrap());
    }
}

/// The terms are exact, and so are their sums in any order.
#[test]
fn sums_count_each_term_once() {
    for (setting, axis) in settings().flat_map(|setting| [(setting.clone(), 0), (setting, 1)]) {
        let (launch, per_lane) = (&setting.launch, setting.reduced(axis));
        let (x, xs) = setting.operand(&setting.shape, 0);
        let [(row, rows), (column, columns)] =
            [0, 1].map(|axis| setting.operand(&setting.reduced(axis), 2));
        let (x, row, column) = (x.view(), row.view(), column.view());
        let mut totals = [(); 4].map(|()| Array::zeros(DType::F32, per_lane).unwrap());
        let [plain, outputs @ ..] = &mut totals.each_mut().map(Array::view_mut);
        fold(launch, Fold::Sum, &x, plain).unwrap();

        let mut lanes = Lanes::new(launch, &setting.shape, &per_lane).unwrap();
        let inputs = [&x, &row, &column].map(|input| lanes.input(input).unwrap());
        let outputs = outputs.each_mut().map(|output| lanes.output(output).unwrap());
        lanes.run(|group| {
            let terms =
                formula!(|x, row, column| -> [V; 3] { [x * row, x - column, V::from(1.0)] });
            for (output, sum) in outputs.into_iter().zip(group.sums(inputs, terms)) {
                group.copy(output, sum);
            }
        });
        let terms = [xs.clone(), &xs * rows, &xs - columns, xs * 0.0 + 1.0];
        let found = totals.map(|total| to_f64(&total.view()));
        assert_eq!(found, terms.map(|terms| sums(&terms, axis)), "{:?}", setting.shape);
    }
}

#[test]
fn a_search_finds_the_first_extreme_or_nan() {
    for (setting, axis) in settings().flat_map(|setting| [(setting.clone(), 0), (setting, 1)]) {
        let mut xs = setting.operand(&setting.shape, 0).1;
        xs.iter_mut().skip(40).step_by(499).for_each(|x| *x = f64::NAN);
        let (x, mut z) =
            (setting.arranged(&xs), Array::zeros(DType::I64, setting.reduced(axis)).unwrap());
        for (extreme, sign) in [(Extreme::Largest, 1.0), (Extreme::Smallest, -1.0)] {
            search(&setting.launch, extreme, &x.view(), &mut z.view_mut()).unwrap();
            let expected = xs.map_axis(Axis(axis), |lane| {
                let key =
                    |at: usize| if lane[at].is_nan() { f64::INFINITY } else { sign * lane[at] };
                (0..lane.len()).fold(0, |best, at| if key(at) > key(best) { at } else { best })
                    as f64
            });
            assert_eq!(to_f64(&z.view()), expected.insert_axis(Axis(axis)), "{:?}", setting.shape);
        }
    }
}

#[test]
fn a_staged_output_keeps_what_a_program_leaves() {
    for setting in settings() {
        let (mut z, zs) = setting.operand(&setting.shape, 0);
        let mut view = z.view_mut();
        let mut lanes = Lanes::new(&setting.launch, &setting.shape, &setting.reduced(1)).unwrap();
        lanes.output(&mut view).unwrap();
        lanes.run(|_| {});
        assert_eq!(to_f64(&z.view()), zs);
    }
}

#[test]
fn softmax_and_its_gradient_match_their_definitions() {
    for setting in settings() {
        let [(x, xs), (mut g, gs)] = [0, 5].map(|seed| setting.operand(&setting.shape, seed));
        let (x, shares) = (x.view(), xs.exp() / sums(&xs.exp(), 1));
        let z = ops::softmax(&x).on(&setting.launch).run().unwrap();
        assert_near_at_scale(&z.view(), &shares, &(&shares * 2.0));

        let slopes = &shares * (&gs - sums(&(&shares * &gs), 1));
        let dx = ops::softmax_bp(&x, g.view()).on(&setting.launch).run().unwrap();
        assert_near_at_scale(&dx.view(), &slopes, &(&shares * 8.0));
        ops::softmax_bp(&x, g.view_mut()).on(&setting.launch).run_in_place().unwrap();
        assert_near_at_scale(&g.view(), &slopes, &(&shares * 8.0));
    }
}

#[test]
fn layer_norm_and_its_gradients_match_their_definitions() {
    for setting in settings() {
        let (launch, len) = (&setting.launch, setting.shape[1]);
        let [(x, xs), (g, gs)] = [0, 5].map(|seed| setting.operand(&setting.shape, seed));
        let (gain, gains) = setting.operand(&[len], 9);
        let (x, gain, means) =
            (x.view(), gain.view(), |values: &ArrayD<f64>| sums(values, 1) / len as f64);
        let centred = &xs - means(&xs);
        let deviations = (means(&centred.pow2()) + 1.0).sqrt();
        let (ys, hs, scale) = (centred / &deviations, &gs * &gains, xs * 0.0 + 16.0);

        let call = ops::layer_norm(&x, &gain, &[-1]).epsilon(1.0).channels_first(false);
        assert_near_at_scale(&call.on(launch).run().unwrap().view(), &(&ys * &gains), &scale);
        let call = ops::layer_norm_bp(&x, &gain, g.view(), &[-1]).bias(&gain).epsilon(1.0);
        let gradients = call.channels_first(false).on(launch).run().unwrap();
        let dx = (&hs - means(&hs) - &ys * means(&(&hs * &ys))) / deviations;
        assert_near_at_scale(&gradients[0].view(), &dx, &scale);
        assert_near_at_scale(
            &gradients[1].view(),
            &(&gs * ys).sum_axis(Axis(0)),
            &gs.abs().sum_axis(Axis(0)),
        );
        assert_near(&gradients[2].view(), &gs.sum_axis(Axis(0)));
    }
}

/// The first and the last row are deferred, to be taken in other units, and the one between is fused.
#[test]
fn a_fused_program_rescales_only_the_lanes_that_need_it() {
    let x = ArrayD::from_shape_fn(vec![3, 70], |at| ((at[0] + at[1]) % 5) as f32);
    let (g, gain) = (x.mapv(f32::sin), ArrayD::from_elem(vec![70], 1_f32));
    let units =
        ArrayD::from_shape_vec(vec![3, 1], vec![2_f32.powi(70), 1.0, 2_f32.powi(-70)]).unwrap();
    let results = |x: &ArrayD<f32>| {
        let z = ops::layer_norm(x, &gain, &[-1]).channels_first(false).run().unwrap();
        let gradients =
            ops::layer_norm_bp(x, &gain, &g, &[-1]).channels_first(false).run().unwrap();
        [&z, &gradients[0], &gradients[1]].map(|result| to_f64(&result.view()))
    };
    let (plain, [z, dx, dgain]) = (results(&x), results(&(&x * &units)));
    assert_eq!(dx.index_axis(Axis(0), 1), plain[1].index_axis(Axis(0), 1));
    for (found, plain) in [z, dx * units.mapv(f64::from), dgain].into_iter().zip(plain) {
        assert!((found - plain).iter().all(|error| error.abs() < 1e-6));
    }
}

#[test]
fn batchnorm_takes_parameters_for_rows_and_for_columns() {
    for (setting, axis) in settings().flat_map(|setting| [(setting.clone(), 0), (setting, 1)]) {
        let (channels, shape) = ([setting.shape[axis]], setting.reduced(1 - axis));
        let (mut x, xs) = setting.operand(&setting.shape, 0);
        let [(mean, means), (beta, betas)] = [3, 7].map(|seed| setting.operand(&channels, seed));
        let variance = setting.arranged(&ArrayD::from_elem(&channels[..], 4.0));
        let [means, betas] =
            [means, betas].map(|values| values.into_shape_with_order(&shape[..]).unwrap());
        let call = ops::batchnorm(x.view_mut(), mean.view(), variance.view(), 0.0)
            .axes(if axis == 0 { &[0] } else { &[1] });
        call.beta(beta.view())
            .apply_scale(false)
            .apply_offset(true)
            .on(&setting.launch)
            .run_in_place()
            .unwrap();
        assert_eq!(to_f64(&x.view()), (xs - means) / 2.0 + betas, "{:?}", setting.shape);
        assert!(x.has_clean_gaps().unwrap());
    }
}

#[test]
fn wide_integers_round_once_to_f64() {
    let edges =
        (0..63).flat_map(|bit| [-1025, -1, 0, 1, 1023, 1024].map(|step| (1_i64 << bit) + step));
    let values: Vec<i64> = edges.flat_map(|x| [x, -x]).chain([i64::MIN, i64::MAX]).collect();
    let expected: Vec<u64> = values.iter().map(|&x| (x as f64).to_bits()).collect();
    for launch in SimdLevel::available().map(|level| LaunchContext::default().with_simd(level)) {
        let mut z = Array::zeros(DType::F64, [values.len()]).unwrap();
        copy(&launch, &View::from_slice(&values, [values.len()]).unwrap(), &mut z.view_mut())
            .unwrap();
        assert!(z.as_slice::<f64>().unwrap().iter().map(|z| z.to_bits()).eq(expected.clone()));
    }
}
