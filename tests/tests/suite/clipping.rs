//! Clipping by value and by norm.

use nd4rs::Args;
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::values::{Case, case};

pub(crate) fn cases() -> Vec<Case> {
    vec![
        case("clipbyvalue", "[-3,0.5,7]", "[-2,0.5,4]").t([-2.0, 4.0]),
        case("clipbynorm", "[[3,-4],[1,-1]]", "[[1.2,-1.6],[1,-1]]").t([2.0]).i([1]).near(),
        case("clipbyavgnorm", "[[3,-4],[3,-2]]", "[[2.4,-3.2],[3,-2]]").t([2.0]).i([1]).near(),
        case("clip_by_global_norm", "[3,-4] [12]", "[0.75,-1] [3] 13").t([3.25]).near(),
    ]
}

#[test]
fn a_clamp_keeps_nan() {
    check(
        "clipbyvalue",
        &["[NaN,-Infinity,0.5,9]"],
        &Args::new().t([0.0, 1.0]),
        &["[NaN,0,0.5,1]"],
    );
    refuse("clipbyvalue", &["[1]"], &Args::new().t([1.0, 0.0]), "min must be below max");
}

#[test]
fn only_the_lanes_above_the_limit_change() {
    let (x, rows) = (
        "[[0,0],[0.25,0.5],[0,-8],[1267650600228229401496703205376,0]]",
        Args::new().t([2.0]).i([1]),
    );
    check("clipbynorm", &[x], &rows, &["[[0,0],[0.25,0.5],[0,-2],[2,0]]"]);
    check("clipbyavgnorm", &[x], &rows, &["[[0,0],[0.25,0.5],[0,-4],[4,0]]"]);
    check("clipbynorm_bp", &["[[0,0],[0,8]]", "[[1,2],[4,4]]"], &rows, &["[[1,2],[1,0]]"]);
    refuse("clipbynorm", &[x], &Args::new().t([-1.0]), "limit must not be negative");
}

#[test]
fn the_global_norm_is_over_all_inputs() {
    let xs = ["f64:[3]", "f16:[[4]]", "[]"];
    check(
        "clip_by_global_norm",
        &xs,
        &Args::new().t([2.5]),
        &["f64:[1.5]", "f16:[[2]]", "[]", "f64:5"],
    );
    check("clip_by_global_norm", &["[0]"], &Args::new().t([0.0]), &["[0]", "0"]);
    check(
        "clip_by_global_norm",
        &["[NaN]", "[1]"],
        &Args::new().t([9.0]),
        &["[NaN]", "[NaN]", "NaN"],
    );
}
