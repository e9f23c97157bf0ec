//! What `xtask gradcheck` cannot see of the numerical ops' gradients: ties, zeros, the cases that have
//! no derivative, and calls that no forward op's declaration leads to.

use nd4rs::Args;
use nd4rs_tests::cases::{call, refuse};
use nd4rs_tests::values::{Case, case};

pub(crate) fn cases() -> Vec<Case> {
    let identity = "[[1,0],[0,1]]";
    let image = "[[[[1],[2],[3]],[[4],[5],[6]],[[7],[8],[9]]]]";
    vec![
        // An upstream gradient of 0 cancels an infinite term, as a weight of 0 does.
        case("mean_sqerr_loss_grad", "[3,Infinity] [2,2] [1,0] [0.5,0]", "[4,0] [2,0] [-4,0]")
            .i([0]),
        case(
            "sparse_softmax_cross_entropy_loss_with_logits_grad",
            "i32:[0,1] [[0,0],[0,0]] [2,-4]",
            "[[-1,1],[-2,2]]",
        ),
        case("percentile_bp", "[5,2,2,1] 2 3", "[0,3,0,0]").t([50.0]),
        case("norm_bp", "[0,-4] 3", "[0,-3]").t([5.0, 0.5]).near(),
        case("knn_mindistance_bp", "[1] [0] [2] 3", "[0] [0] [0]").near(),
        case("dilation2d_bp", "[[[[1],[3]]]] [[[2],[0]]] [[[[5]]]]", "[[[[5],[0]]]] [[[5],[0]]]"),
        case("rgb_to_hsv_bp", "[0,0,0] [1,2,3]", "[3,0,0]").near(),
        // Both boxes cover the first pixel, and the later one gets it.
        case(
            "draw_bounding_boxes_bp",
            &format!("{image} [[[0,0,1,1],[0,0,0,0]]] {image} [[0],[0]]"),
            "[[[[0],[0],[0]],[[0],[5],[0]],[[0],[0],[0]]]] [[39],[1]]",
        ),
        case("betainc_bp", "[1,2,0.5,3] [4,4,4,1] [0,0,0,1] [1,1,1,1]", "[4,0,Infinity,3]"),
        case("maximum_bp", "[1,2,3] [2] [8,8,8]", "[0,8,8] [16]"),
        case("minimum_bp", "[1,2,3] [2] [8,4,2]", "[8,4,0] [6]"),
        case("maximum_split_bp", "[1,2,3] [2] [8,8,8]", "[0,4,8] [12]"),
        case("minimum_split_bp", "[1,2,3] [2] [8,4,2]", "[8,2,0] [4]"),
        case("triu_bp", "[0,0] [[1,2],[3,4]]", "[[1,2],[0,4]]"),
        case("triu_summed_bp", "[0,0] [[1,2],[3,4]]", "[1,6]"),
        // Repeated values do no harm where only the values are used.
        case(
            "svd_bp",
            &format!("{identity} [1,1] [2,2] {identity} [[0,0],[0,0]] {identity} [[0,0],[0,0]]"),
            "[[2,0],[0,2]]",
        )
        .near(),
        case(
            "scaled_dot_product_attention_bp",
            "[[1]] [[0],[0]] [[0],[4]] [[1]]",
            "[[0]] [[-1],[1]] [[0.5],[0.5]]",
        )
        .near(),
        case(
            "masked_attention_bp",
            "[[1]] [[0],[0]] [[0],[4]] [[1]] [0,0]",
            "[[0]] [[-1],[1]] [[0.5],[0.5]] [-1,1]",
        )
        .near(),
    ]
}

#[test]
fn a_derivative_that_is_not_defined_is_refused() {
    let (none, identity, zeros) = (&Args::new(), "[[1,0],[0,1]]", "[[0,0],[0,0]]");
    let (singular, turning) = ("[[1,0],[0,0]]", "[[0,1],[0,0]]");
    refuse("lu_bp", &[singular, "i32:[0,1]", identity], none, "x is singular");
    refuse("sqrtm_bp", &[singular, identity], none, "z is singular");
    refuse("qr_bp", &[identity, singular, identity, zeros], none, "r has a 0 on its diagonal");
    let full = &Args::new().named("full_matrices", true);
    refuse(
        "qr_bp",
        &[identity, "[[1],[0]]", turning, "[[0],[0]]"],
        full,
        "g_q is not 0 in the extra columns",
    );
    refuse(
        "svd_bp",
        &["[[1],[0]]", "[1]", "[0]", identity, turning, "[[1]]", "[[0]]"],
        full,
        "g_u is not 0 in the extra columns",
    );
    refuse(
        "svd_bp",
        &[identity, "[1,1]", "[0,0]", identity, turning, identity, zeros],
        none,
        "repeated",
    );
    // A quarter turn has the values ±i.
    let (values, vectors) = ("[[0,1],[0,-1]]", "[[[0.7,0],[0.7,0]],[[0,-0.7],[0,0.7]]]");
    let phase = "[[[0,1],[0,0]],[[0,0],[0,0]]]";
    refuse("eig_bp", &[zeros, values, vectors, zeros, phase], none, "phase");
}

#[test]
fn a_lone_beta_is_not_taken_for_gamma() {
    let args = Args::new().t([0.0]).named("apply_offset", true);
    let gradients =
        call("batchnorm_inference_bp", &["[[1]]", "[0]", "[4]", "[7]", "[[6]]"], &args).unwrap();
    assert_eq!(gradients[0].as_slice::<f32>().unwrap(), [3.0]);
}
