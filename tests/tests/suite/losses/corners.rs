//! Values and shapes at which losses go wrong.

use nd4rs::ndarray::{Array2, arr0, array};
use nd4rs::{Args, Array, DType, LaunchContext, View, f16};

use super::{INF, assert_close, refusal, run, try_run};

const SOFTMAX: &str = "softmax_cross_entropy_loss_with_logits";
const SPARSE: &str = "sparse_softmax_cross_entropy_loss_with_logits";

fn reduction(number: i64) -> Args {
    Args::new().i([number])
}

fn grad(name: &str) -> String {
    format!("{name}_grad")
}

#[test]
fn softmax_keeps_confident_answers() {
    let logits = array![[1000.0_f32, -1000.0], [30.0, 0.0], [f32::INFINITY, 0.0]];
    let (one_hot, classes) = (array![[0_u8, 1], [1, 0], [1, 0]], array![1, 0, 0]);
    let tail = (-30.0_f64).exp();
    let dense = [(&logits).into(), (&one_hot).into()];
    for (name, inputs) in [(SOFTMAX, dense), (SPARSE, [(&classes).into(), (&logits).into()])] {
        assert_close(&run(name, &inputs, &Args::new())[0], &[2000.0, tail, 0.0]);
        let slopes = run(&grad(name), &inputs, &Args::new());
        assert_close(&slopes[0], &[1.0, -1.0, -tail, tail, 0.0, 0.0]);
    }
}

#[test]
fn a_class_that_is_masked_out_adds_nothing() {
    let (logits, labels) = (array![2.0, -INF, 2.0], array![1.0, 0.0, 0.0]);
    let inputs = [(&logits).into(), (&labels).into()];
    let ln_2 = 2_f64.ln();
    assert_close(&run(SOFTMAX, &inputs, &Args::new())[0], &[ln_2]);
    let slopes = run(&grad(SOFTMAX), &inputs, &Args::new());
    assert_close(&slopes.concat(), &[-0.5, 0.0, 0.5, ln_2, INF, ln_2]);
}

#[test]
fn binary_losses_keep_confident_answers() {
    let one = arr0(1.0_f32);
    let check = |name, x: &View, y: &View, t, expected: &[f64]| {
        let inputs = [x.view(), (&one).into(), y.view()];
        assert_close(&run(name, &inputs, &reduction(0).t([t]))[0], expected);
    };
    let (logits, labels) = (array![-1000.0_f32, 30.0, f32::NEG_INFINITY], array![1, 1, 0]);
    let (logits, labels) = (View::from(&logits), View::from(&labels));
    let expected = [1000.0, (-30.0_f64).exp(), 0.0];
    check("sigm_cross_entropy_loss", &logits, &labels, 0.0, &expected);
    let inputs = [labels, logits, (&one).into()];
    assert_close(&run("weighted_cross_entropy_with_logits", &inputs, &Args::new())[0], &expected);

    let (chances, labels) = (array![0.0_f32, 1.0, 1e-10, 1.0], array![0, 1, 0, 0]);
    let (chances, labels) = (View::from(&chances), View::from(&labels));
    check("log_loss", &chances, &labels, 0.0, &[0.0, 0.0, 1e-10, INF]);
    check("log_loss", &chances, &labels, 1e-7, &[-1e-7, -1e-7, 1e-10 - 1e-7, 1e7_f64.ln()]);
}

#[test]
fn a_count_of_zero_has_a_finite_poisson_loss() {
    let (rates, one, counts) = (array![0.0, -INF, INF], arr0(1.0), array![0.0, 0.0, 2.0]);
    let (inputs, full) = ([(&rates).into(), (&one).into(), (&counts).into()], reduction(0).i([1]));
    assert_eq!(run("log_poisson_loss", &inputs, &full), [[1.0, 0.0, INF]]);
    assert_eq!(run("log_poisson_loss_grad", &inputs, &full)[2][0], 0.0);
}

#[test]
fn a_weight_of_zero_cancels_an_infinity_but_not_nan() {
    let (weights, labels) = (array![0.0, 2.0], array![0.0, 0.0]);
    let call = |name, first: f64| {
        let x = array![first, 3.0];
        run(name, &[(&x).into(), (&weights).into(), (&labels).into()], &reduction(3))
    };
    assert_eq!(call("mean_sqerr_loss", INF), [[18.0]]);
    assert_eq!(call("mean_sqerr_loss_grad", INF), [[0.0, 12.0], [INF, 9.0], [0.0, -12.0]]);
    for name in ["mean_sqerr_loss", "absolute_difference_loss", "hinge_loss", "log_poisson_loss"] {
        assert!(call(name, f64::NAN)[0][0].is_nan(), "{name}");
    }
}

#[test]
fn a_mean_of_nothing_is_zero() {
    let (x, no_rows) = (array![[1.0, 2.0], [4.0, 8.0]], Array2::<f64>::zeros((0, 2)));
    let (y, zeros, one) = (&x * 0.1, array![[0.0], [0.0]], arr0(1.0));
    let unweighted = [(&x).into(), (&zeros).into(), (&y).into()];
    let empty = [(&no_rows).into(), (&one).into(), (&no_rows).into()];
    for name in ["huber_loss", "softmax_cross_entropy_loss"] {
        for (inputs, mode) in [(&unweighted, 2), (&unweighted, 3), (&empty, 2), (&empty, 3)] {
            let args = reduction(mode).t([0.5]);
            assert_eq!(run(name, inputs, &args), [[0.0]]);
            assert!(run(&grad(name), inputs, &args).concat().iter().all(|&slope| slope == 0.0));
        }
    }
}

#[test]
fn a_term_of_zero_still_counts_as_weighted() {
    let (x, weights, y) = (array![[1, 0], [1, 0]], array![[1], [1]], array![[1, 0], [0, 1]]);
    let inputs = [(&x).into(), (&weights).into(), (&y).into()];
    assert_eq!(run("cosine_distance_loss", &inputs, &reduction(3).i([1])), [[0.5]]);
}

#[test]
fn pairwise_errors_ignore_a_large_offset() {
    let (x, one, y) = (array![[1e6_f32, 1e6 + 1.0, 1e6 + 2.0]], arr0(1), array![[0, 0, 0]]);
    let inputs = [(&x).into(), (&one).into(), (&y).into()];
    assert_eq!(run("mean_pairwssqerr_loss", &inputs, &reduction(1)), [[4.0]]);
    let single_values = [x.t().into(), (&one).into(), y.t().into()];
    assert_eq!(run("mean_pairwssqerr_loss", &single_values, &reduction(0)), [[0.0; 3]]);
}

#[test]
fn a_half_type_sums_in_f32() {
    let (x, zero, one) = ([f16::from_f32(3.0)], [f16::ZERO], [f16::ONE]);
    let inputs =
        [&x, &one, &zero].map(|x| View::from_slice(x, []).unwrap().broadcast([100_000]).unwrap());
    for mode in [2, 3] {
        assert_eq!(run("mean_sqerr_loss", &inputs, &reduction(mode)), [[9.0]]);
    }
}

#[test]
fn softmax_weights_belong_to_the_examples() {
    let (logits, labels) = (array![[0.0, 0.0], [0.0, 0.0]], array![[1, 0], [1, 0]]);
    for shape in [&[2][..], &[2, 1], &[1, 2]] {
        let weights = View::from_slice(&[1.0, 3.0], shape).unwrap();
        let inputs = [(&logits).into(), weights, (&labels).into()];
        let loss = try_run("softmax_cross_entropy_loss", &inputs, &reduction(0).t([0.0])).unwrap();
        assert_eq!(loss[0].shape(), [2, 1]);
        assert_close(loss[0].as_slice().unwrap(), &[2_f64.ln(), 8_f64.ln()]);
    }
}

#[test]
fn refusals_name_the_operand() {
    let (x, row) = (array![[1.0, 2.0, 3.0]], array![1.0, 2.0]);
    assert_eq!(
        refusal("hinge_loss", &[(&x).into(), (&row).into(), (&x).into()], &reduction(1)),
        "hinge_loss: weights must be one value or broadcast to the losses' shape [1,3], but is f64[2]"
    );
    assert_eq!(
        refusal("hinge_loss", &[(&x).into(), (&x).into(), x.t().into()], &reduction(1)),
        "hinge_loss: labels must have shape [1,3], but is f64[3,1]"
    );
}

#[test]
fn a_label_out_of_range_is_refused_before_any_write() {
    let logits = Array::zeros(DType::F32, [2, 2, 3]).unwrap();
    for label in [3, -1, i64::MIN] {
        let (labels, mut dlogits) = (array![[0, 1], [label, 2]], logits.clone());
        let (op, inputs) = (nd4rs::op(&grad(SPARSE)).unwrap(), [(&labels).into(), logits.view()]);
        let outcome =
            op.run_into(LaunchContext::global(), &inputs, &Args::new(), &mut [dlogits.view_mut()]);
        assert_eq!(
            outcome.unwrap_err().to_string(),
            format!("{SPARSE}_grad: labels[1,0] is {label}, which is out of range for 3 classes")
        );
        assert_eq!(dlogits, logits);
    }
}
