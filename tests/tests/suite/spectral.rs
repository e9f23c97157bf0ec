//! The values and the refusals of `svd`, `eig` and `sqrtm`. `decompositions` has their identities.

use nd4rs::Args;
use nd4rs_tests::cases::{call, refuse};
use nd4rs_tests::random::to_f64;
use nd4rs_tests::values::{Case, case};

pub(crate) fn cases() -> Vec<Case> {
    vec![
        // The squares of the values are the eigenvalues of `xᵀ·x`, 45 and 5.
        case("svd", "[[3,0],[4,5]]", "[6.708204,2.236068]").i([0, 0]).near(),
        case("svd", "[[2,0,0],[0,3,0]]", "[3,2] [[0,1],[1,0]] [[0,1],[1,0],[0,0]]"),
        case("svd", "[[0],[0]]", "[0] [[1,0],[0,1]] [[1]]").i([1, 1, 16]),
        case("svd", "f64:[[1e-20,0],[0,1]]", "f64:[1,1e-20]").i([0, 0]),
        case("eig", "[[1,3],[0,5]]", "[[1,0],[5,0]] [[[1,0],[0.6,0]],[[0,0],[0.8,0]]]").near(),
        case("eig", "[[2,-9],[16,2]]", "[[2,12],[2,-12]] [[[0,0.6],[0,-0.6]],[[0.8,0],[0.8,0]]]")
            .near(),
        case("sqrtm", "i32:[[33,24],[48,57]]", "[[5,2],[4,7]]").near(),
        // It has too few eigenvectors.
        case("sqrtm", "[[4,8],[0,4]]", "[[2,2],[0,2]]").near(),
        // Its eigenvalues are −3 ± 4i.
        case("sqrtm", "[[-3,-4],[4,-3]]", "[[1,-2],[2,1]]").near(),
        case("sqrtm", "[[2,2],[2,2]]", "[[1,1],[1,1]]").near(),
    ]
}

#[test]
fn a_matrix_without_a_root_is_refused() {
    for defective in
        ["f64:[[3,-9],[1,-3]]", "f64:[[0,0,0],[1,0,0],[1,1,0]]", "f64:[[0,0,0],[0,-1,1],[1,0,-1]]"]
    {
        refuse("sqrtm", &[defective], &Args::new(), "no real principal root");
    }
    refuse("sqrtm", &["[[1,2],[2,1]]"], &Args::new(), "it has a negative eigenvalue");
    refuse("sqrtm", &["[[0,1],[0,0]]"], &Args::new(), "its eigenvalue 0 lacks an eigenvector");
    refuse("eig", &["[[1,2]]"], &Args::new(), "x must be square");
}

#[test]
fn what_is_not_finite_gives_nan_in_its_own_item() {
    for op in ["svd", "eig", "sqrtm"] {
        for x in ["[[[1,NaN],[0,1]],[[2,1],[1,2]]]", "[[[1,0],[-Infinity,1]],[[2,1],[1,2]]]"] {
            for z in call(op, &[x], &Args::new()).unwrap() {
                let item = |item| to_f64(&z.view().index_axis(0, item).unwrap());
                assert!(
                    item(0).iter().all(|z| z.is_nan()) && item(1).sum().is_finite(),
                    "{op} of {x}"
                );
            }
        }
    }
}

/// Without disturbed shifts, a QR step leaves this matrix as it is.
#[test]
fn a_cycle_has_the_roots_of_unity() {
    let cycle = "f64:[[0,0,0,1],[1,0,0,0],[0,1,0,0],[0,0,1,0]]";
    let values = to_f64(&call("eig", &[cycle], &Args::new()).unwrap()[0].view());
    for root in [[1.0, 0.0], [-1.0, 0.0], [0.0, 1.0], [0.0, -1.0]] {
        let distance = |at: usize| f64::hypot(values[[at, 0]] - root[0], values[[at, 1]] - root[1]);
        assert!((0..4).any(|at| distance(at) < 1e-14), "{values}");
    }
}

#[test]
fn eigenvalues_do_not_depend_on_the_units_of_the_axes() {
    for unit in [1e6_f64, 1e40] {
        let x = [[1.0, unit, 0.0], [1.0 / unit, 1.0, unit], [0.0, 1.0 / unit, 1.0]];
        let found = call("eig", &[&format!("f64:{x:?}")], &Args::new()).unwrap();
        let [values, vectors] = [0, 1].map(|at| to_f64(&found[at].view()));
        let mut sorted = [0, 1, 2].map(|column| values[[column, 0]]);
        sorted.sort_by(f64::total_cmp);
        for (value, step) in sorted.into_iter().zip([-1.0, 0.0, 1.0]) {
            assert!((value - 1.0 - step * 2_f64.sqrt()).abs() < 1e-13, "{sorted:?}");
        }
        for column in 0..3 {
            let [first, second] = [0, 1].map(|row| vectors[[row, column, 0]]);
            assert!((first.abs() - 1.0).abs() < 1e-11);
            assert!((first + unit * second - values[[column, 0]] * first).abs() < 1e-12);
        }
    }
}
