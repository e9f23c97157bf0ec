//! The values and the refusals of linear algebra. `decompositions` has the large matrices.

use nd4rs::{Args, ErrorKind, LaunchContext};
use nd4rs_tests::cases::{array, call, check, refuse};
use nd4rs_tests::random::to_f64;
use nd4rs_tests::values::{Case, case};

const WIDE: &str = "i8:[[1,2,3,4],[5,6,7,8],[9,10,11,12]]";

pub(crate) fn cases() -> Vec<Case> {
    [factorizations(), solvers(), diagonals(), triangles()].into_iter().flatten().collect()
}

fn factorizations() -> Vec<Case> {
    vec![
        // The rows go round in a cycle, which is not its own inverse.
        case(
            "lu",
            "[[2,4,3],[1,1,4],[4,0,8]]",
            "[[4,0,8],[0.5,4,-1],[0.25,0.25,2.25]] i32:[2,0,1]",
        ),
        case("lu", "[[0,1],[0,2]]", "[[0,1],[0,2]] i64:[0,1]").i([10]),
        case("cholesky", "i32:[[4,2,-2],[2,10,5],[-2,5,21]]", "[[2,0,0],[1,3,0],[-1,2,4]]"),
        case("qr", "[[3,2],[4,11]]", "[[-0.6,-0.8],[-0.8,0.6]] [[-5,-10],[0,5]]").near(),
        case("qr", "[[3],[4]]", "[[-0.6,-0.8],[-0.8,0.6]] [[-5],[0]]")
            .named("full_matrices", true)
            .near(),
        case("qr", "[[2,1,7],[0,0,3]]", "[[1,0],[0,1]] [[2,1,7],[0,0,3]]"),
        case("matrix_determinant", "[[[1,2],[4,4]],[[49,7],[49,7]]]", "[-4,0]"),
        case("matrix_determinant", "f64:[[1e200,0,0],[0,1e200,0],[0,0,1e-300]]", "f64:1e100")
            .near(),
        case("log_matrix_determinant", "f64:[[0,1e200],[1e200,0]]", "f64:921.0340371976183").near(),
        case("log_matrix_determinant", "[[1,2],[2,4]]", "-Infinity"),
        case("logdet", "[[4,2],[2,10]]", "3.583519").near(),
    ]
}

fn solvers() -> Vec<Case> {
    let (a, b) = ("[[2,4],[8,1]]", "[[10],[10]]");
    let system = format!("{a} {b}");
    vec![
        case("solve", &system, "[[1],[2]]"),
        case("solve", "[[2,4],[8,1]] [[18],[6]]", "[[1],[2]]").named("adjoint", true),
        case("triangular_solve", &system, "[[5],[-30]]"),
        case("triangular_solve", &system, "[[-15],[10]]").named("lower", false),
        case("triangular_solve", &system, "[[-35],[10]]").named("adjoint", true),
        case("triangular_solve", "[[2,NaN],[8,1]] [[10],[10]]", "[[5],[-30]]"),
        case("matrix_inverse", "[[1,2],[4,4]]", "[[-1,0.5],[1,-0.25]]"),
        // The line that is nearest to (0, 1), (1, 2) and (2, 6).
        case("lstsq", "[[1,0],[1,1],[1,2]] [[1],[2],[6]]", "[[0.5],[2.5]]").near(),
        case("lstsq", "[[1,2,2]] [[18]]", "[[2],[4],[4]]").near(),
        case("lstsq", "[[1,2],[1,2]] [[4],[6]]", "[[1],[2]]").near(),
        case("lstsq", "[[0,0],[0,0]] [[4],[6]]", "[[0],[0]]"),
        case("lstsq", "[[1,2,2]] [[18]]", "[[1.5],[3],[3]]").t([3.0]).near(),
        case("solve_ls", "[[3],[4]] [[1],[3]]", "[[0.5]]").t([5.0]).named("fast", false).near(),
        case("cross", "i32:[1,2,3] i32:[4,5,7]", "i32:[-1,5,-3]"),
        case("cross", "u8:[0,1,0] u8:[1,0,0]", "u8:[0,0,255]"),
        case("solve", "[[2e38,2e38],[-2e38,2e38]] [[1e38],[0]]", "[[0.25],[0.25]]").near(),
        case("solve", "[[1e30,1e30],[1e-30,2e-30]] [[1e30],[0]]", "[[2],[-1]]").near(),
        case("matrix_determinant", "[[1e25,1e25],[1e-25,2e-25]]", "1").near(),
        case("matrix_determinant", "[[1e30,1e-30],[1e30,2e-30]]", "1").near(),
        case("log_matrix_determinant", "[[2e38,2e38],[-2e38,2e38]]", &8e76_f64.ln().to_string())
            .near(),
        case("lstsq", "[[1e-8],[2e-8]] [[1],[1]]", "[[3e-8]]").t([1.0]).near(),
    ]
}

fn diagonals() -> Vec<Case> {
    vec![
        case("diag", "bool:[[true,true]]", "bool:[[true,false],[false,true]]"),
        case(
            "diag",
            "[[1,2],[3,4]]",
            "[[[[1,0],[0,0]],[[0,2],[0,0]]],[[[0,0],[3,0]],[[0,0],[0,4]]]]",
        ),
        case(
            "diag_part",
            "[[[[1,2],[3,4]],[[5,6],[7,8]]],[[[9,10],[11,12]],[[13,14],[15,16]]]]",
            "[[1,6],[11,16]]",
        ),
        case("matrix_diag", "[[1,2],[3,4]]", "[[[1,0],[0,2]],[[3,0],[0,4]]]"),
        case("matrix_diag_part", WIDE, "i8:[1,6,11]"),
        case("matrix_set_diag", "[[1,2],[3,4],[5,6]] [7,8]", "[[7,2],[3,8],[5,6]]"),
        case("trace", WIDE, "i8:18"),
        case("eye", "", "[[1,0],[0,1]]").i([2]),
        case("eye", "i32:[1] i32:[2] i32:[2]", "i32:[[[1,0]],[[1,0]]]").t([9.0]),
    ]
}

fn triangles() -> Vec<Case> {
    vec![
        case("triu", WIDE, "i8:[[0,2,3,4],[0,0,7,8],[0,0,0,12]]").i([1]),
        case("triu", "[1,2]", "[[1,2],[0,2]]"),
        case("tril", &format!("{WIDE} i64:-1"), "i8:[[0,0,0,0],[5,0,0,0],[9,10,0,0]]"),
        case("tril", "[[1,NaN],[2,3]]", "[[1,0],[2,3]]"),
        case("tril", WIDE, WIDE).i([i64::MAX]),
        case("matrix_band_part", WIDE, "i8:[[1,2,3,0],[5,6,7,8],[0,10,11,12]]").i([1, 2]),
        case("matrix_band_part", WIDE, "i8:[[1,0,0,0],[5,6,0,0],[9,10,11,0]]").i([-1, 0]),
        case("tri", "", "[[1,1,0],[1,1,1]]").i([2, 3, 1]),
    ]
}

#[test]
fn bad_matrices_are_refused_by_name() {
    let none = &Args::new();
    refuse("matrix_inverse", &["[[1,2,3],[4,5,6]]"], none, "x must be square, but is f32[2,3]");
    refuse("matrix_inverse", &["[[1,2],[2,4]]"], none, "x is singular: its pivot 1 is 0");
    refuse(
        "solve",
        &["[[[1]],[[0]]]", "[[[1]],[[1]]]"],
        none,
        "a is singular: its pivot 0 is 0, at [1] of",
    );
    refuse("solve", &["[[1]]", "[[1],[2]]"], none, "a has 1 rows but b has 2");
    refuse("solve", &["[[1]]", "[1]"], none, "b must be a matrix");
    refuse("triangular_solve", &["[[1,1],[1,0]]", "[[1],[2]]"], none, "a is singular");
    refuse("cholesky", &["[[1,2],[2,1]]"], none, "x is not positive definite");
    refuse("logdet", &["[[4,1],[0,4]]"], none, "x is not symmetric");
    refuse(
        "lstsq",
        &["[[1]]", "[[1]]"],
        &Args::new().t([-1.0]),
        "l2_regularizer must not be negative",
    );
    refuse("lu", &["[[1]]"], &Args::new().i([5]), "dtype must be");
    refuse("cross", &["[1,2]", "[1,2]"], none, "a must have a last axis of 3");
    refuse("eye", &[], &Args::new().i([2, -3]), "sizes[1] must be at least 0");
}

#[test]
fn a_refused_batch_leaves_the_output_untouched() {
    let (x, before) = (array("[[[2]],[[0]]]"), array("[[[7]],[[7]]]"));
    for name in ["matrix_inverse", "cholesky"] {
        let (op, mut z) = (nd4rs::op(name).unwrap(), before.clone());
        let outcome =
            op.run_into(LaunchContext::global(), &[x.view()], &Args::new(), &mut [z.view_mut()]);
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Value);
        assert_eq!(z, before);
    }
}

#[test]
fn the_first_singular_matrix_of_a_long_batch_is_named() {
    for first in [3, 19, 35] {
        let items: Vec<_> = (0..40).map(|at| if at < first { "[[2]]" } else { "[[0]]" }).collect();
        let x = format!("[{}]", items.join(","));
        refuse("matrix_inverse", &[&x], &Args::new(), &format!("at [{first}] of the batch"));
    }
}

#[test]
fn a_small_determinant_is_no_reason_to_refuse() {
    let x = "f64:[[0,1e-300],[1e-300,0]]";
    check("matrix_determinant", &[x], &Args::new(), &["f64:0"]);
    check("solve", &[x, "f64:[[2e-300],[1e-300]]"], &Args::new(), &["f64:[[1],[2]]"]);
}

#[test]
fn nan_shows_in_the_result() {
    for x in ["[[NaN,0],[0,1]]", "[[1,NaN],[0,1]]", "[[1,0],[NaN,1]]", "[[1,0],[0,NaN]]"] {
        let unary = ["lu", "cholesky", "qr", "matrix_inverse", "matrix_determinant", "logdet"];
        let calls = unary.map(|op| (op, vec![x]));
        for (op, inputs) in
            calls.into_iter().chain(["solve", "lstsq"].map(|op| (op, vec![x, "[[1],[1]]"])))
        {
            let outputs = call(op, &inputs, &Args::new()).unwrap();
            let mut values = outputs.iter().flat_map(|z| to_f64(&z.view()));
            assert!(values.any(f64::is_nan), "{op} of {x}");
        }
    }
}
