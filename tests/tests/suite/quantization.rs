//! Rounding to a few bits.

use nd4rs::Args;
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::values::{Case, case};

const FAKE: &str = "fake_quant_with_min_max_vars";

pub(crate) fn cases() -> Vec<Case> {
    let per_channel = format!("{FAKE}_per_channel");
    vec![
        // The levels are −1, 0, 1 and 2, and where the range is narrow 0, 1.5 and 3.
        case(FAKE, "[-1.7,0.4,0.6,2.4]", "[-1,0,1,2]").t([-1.0, 2.0]).i([2]),
        case(FAKE, "[0.7,0.8,2.4]", "[0,1.5,3]").t([0.0, 3.0]).i([2]).named("narrow", true),
        case(&per_channel, "[[-1.7,0.9],[0.6,3.2],[2.4,9]] [-1,0] [2,6]", "[[-1,0],[1,4],[2,6]]")
            .i([2]),
        case("compare_and_bitpack", "[3,3,2,0,-3,9,1,0] 2", "u8:[196]"),
    ]
}

#[test]
fn zero_is_always_a_level() {
    let two_bits = |range: [f64; 2]| Args::new().t(range).i([2]);
    check(FAKE, &["[-9,-0.6,0.1,1.5,9,NaN]"], &two_bits([-0.75, 2.25]), &["[-1,-1,0,2,2,NaN]"]);
    check(FAKE, &["[0,9]"], &two_bits([1.0, 4.0]), &["[0,3]"]);
    refuse(FAKE, &["[0]"], &two_bits([1.0, 1.0]), "below max");
    refuse(FAKE, &["[0]"], &Args::new().t([0.0, 1.0]).i([17]), "from 2 to 16");
}

#[test]
fn the_first_value_is_the_highest_bit() {
    check("compare_and_bitpack", &["[[2,0,1,NaN,0,0,2,2]]", "1"], &Args::new(), &["u8:[[131]]"]);
    refuse("compare_and_bitpack", &["[1,2]", "1"], &Args::new(), "a multiple of 8");
}
