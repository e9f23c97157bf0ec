//! The helpers that take their operands by position give what the ops do.

#![allow(deprecated, reason = "these are the tests of the deprecated signatures")]

use nd4rs::helpers::attention::Attention;
use nd4rs::helpers::losses::{self, Ctc, Mode, Weighted};
use nd4rs::helpers::normalization::{BatchNorm, LayerNorm, normalize_batch};
use nd4rs::helpers::products::{Contraction, MatrixProduct};
use nd4rs::helpers::{ArrayError, Dense, creation, scans};
use nd4rs::{Args, Array, InOut, LaunchContext, View, ViewMut};
use nd4rs_tests::cases::{array, call};

const A: &str = "[[1,2],[3,5]]";
const B: &str = "[[2,-1],[0.5,4]]";
const C: &str = "[[-3,1],[2,0.25]]";
const D: &str = "[[0.5,3],[-2,1]]";

fn launch() -> &'static LaunchContext {
    LaunchContext::global()
}

/// Runs `helper` into zeros shaped like the op's outputs, and requires the op's values in them.
#[track_caller]
fn check<const N: usize, const M: usize>(
    op: &str,
    inputs: [&str; N],
    args: Args,
    helper: impl FnOnce([&View; N], [&mut ViewMut; M]) -> Result<(), ArrayError>,
) {
    let expected: [Array; M] = call(op, &inputs, &args).unwrap().try_into().unwrap();
    let inputs = inputs.map(array);
    let mut found = expected.each_ref().map(|z| Array::zeros(z.dtype(), z.shape()).unwrap());
    helper(
        inputs.each_ref().map(Array::view).each_ref(),
        found.each_mut().map(Array::view_mut).each_mut(),
    )
    .unwrap();
    assert_eq!(found, expected, "{op}");
}

#[test]
fn products() {
    check("relu_layer_bp", [A, B, "[1,-9]", C], Args::new(), |[x, w, b, g], gradients| {
        Dense::relu(0.0).backward(launch(), [x, w, b], g, gradients)
    });
    for flags in [[true, false, false], [false, true, false], [false, false, true]] {
        check(
            "matmul_bp",
            [A, B, C],
            Args::new().i(flags.map(i64::from)),
            |[x, y, g], gradients| {
                MatrixProduct::scaled(1.0).transposed(flags).backward(
                    launch(),
                    [x, y],
                    g,
                    gradients,
                )
            },
        );
    }
    check("tensormmul_bp", [A, B, C], Args::new().i([1, 0, 1, 1]), |[x, y, g], gradients| {
        Contraction::over(&[0], &[1]).backward(launch(), [x, y], g, gradients)
    });
}

#[test]
fn attention() {
    check("scaled_dot_product_attention", [A, B, C], Args::new(), |qkv, [z]| {
        assert_eq!(&*Attention::new().output_shape(qkv.map(View::spec), None)?, z.shape());
        Attention::new().forward(launch(), qkv, None, z)
    });
    check(
        "scaled_dot_product_attention_bp",
        [A, B, C, D],
        Args::new(),
        |[q, k, v, g], gradients| {
            Attention::new().backward(launch(), [q, k, v], None, g, gradients)
        },
    );
}

#[test]
fn losses() {
    let hinge = losses::hinge();
    let (loss, sum) = (Weighted::new(&hinge, Mode::Sum), || Args::new().i([1]));
    check("hinge_loss", [C, A, "[[0,1],[0,1]]"], sum(), |inputs, [z]| {
        assert_eq!(&*loss.output_shape(inputs.map(View::spec))?, z.shape());
        loss.forward(launch(), inputs, z)
    });
    check("hinge_loss_grad", [C, A, "[[0,1],[0,1]]"], sum(), |inputs, gradients| {
        loss.backward(launch(), inputs, gradients)
    });

    let spelt = ["i32:[[1,1]]", "[[[1,2],[3,1],[0,2]]]", "i32:[1]", "i32:[3]"];
    check("ctc_loss", spelt, Args::new().i([0]), |inputs, [z]| {
        assert_eq!(&*Ctc::new(0).output_shape(inputs.map(View::spec))?, z.shape());
        Ctc::new(0).forward(launch(), inputs, z)
    });
    check("ctc_loss_grad", spelt, Args::new().i([0]), |inputs, [dlogits]| {
        Ctc::new(0).backward(launch(), inputs, dlogits)
    });

    check("softmax_cross_entropy_loss_with_logits", [B, A], Args::new(), |inputs, [z]| {
        losses::softmax_cross_entropy_along(launch(), inputs, -1, z)
    });
    check(
        "softmax_cross_entropy_loss_with_logits_grad",
        [B, A],
        Args::new(),
        |inputs, gradients| {
            losses::softmax_cross_entropy_along_gradient(launch(), inputs, -1, gradients)
        },
    );
    let (sparse, inputs) = ("sparse_softmax_cross_entropy_loss_with_logits", ["i32:[1,0]", B]);
    check(sparse, inputs, Args::new(), |inputs, [z]| {
        losses::sparse_softmax_cross_entropy(launch(), inputs, z)
    });
    check(&format!("{sparse}_grad"), inputs, Args::new(), |inputs, [dlogits]| {
        losses::sparse_softmax_cross_entropy_gradient(launch(), inputs, dlogits)
    });
}

#[test]
fn normalizations() {
    let [mean, variance, gamma, beta] = ["[1,2]", "[4,9]", "[2,-1]", "[0.5,3]"];
    let (norm, epsilon) = (BatchNorm::new(&[], 0.25), || Args::new().t([0.25]));
    check(
        "batchnorm",
        [A, mean, variance, gamma, beta],
        epsilon(),
        |[x, mean, variance, gamma, beta], [z]| {
            norm.forward(launch(), InOut::new(x, z), [mean, variance], [Some(gamma), Some(beta)])
        },
    );
    let inputs = [A, mean, variance, gamma, beta, B];
    check(
        "batchnorm_bp",
        inputs,
        epsilon(),
        |[x, mean, variance, gamma, _, g], [dx, _, _, dgamma, dbeta]| {
            norm.backward(
                launch(),
                [x, mean, variance],
                Some(gamma),
                InOut::new(g, dx),
                [Some(dgamma), Some(dbeta)],
            )
        },
    );
    let inputs = [&format!("[[{A}]]"), gamma, beta];
    check(
        "fused_batch_norm",
        inputs,
        epsilon().i([0, 1]),
        |[x, gamma, beta], [z, mean, variance]| {
            normalize_batch(launch(), InOut::new(x, z), [gamma, beta], 3, 0.25, [mean, variance])
        },
    );
    check(
        "layer_norm_bp",
        [A, gamma, beta, B],
        epsilon().i([1]),
        |[x, gain, _, g], [dx, dgain, dbias]| {
            LayerNorm::new(&[1], 1, 0.25).backward(launch(), [x, gain], g, [dx, dgain], Some(dbias))
        },
    );
}

#[test]
fn one_hot_and_scans() {
    check("onehot", ["i32:[2,0]"], Args::new().t([5.0, -1.0]).i([-1, 3]), |[indices], [z]| {
        creation::one_hot(launch(), indices, -1, [5.0, -1.0], z)
    });
    check("cumsum", [A], Args::new().i([1, 0]), |[x], [z]| {
        scans::cumsum(
            launch(),
            InOut::new(x, z),
            &[],
            scans::Sweep { exclusive: true, reverse: false },
        )
    });
}
