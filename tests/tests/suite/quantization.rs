//! Rounding to a few bits.

use nd4rs::Args;
use nd4rs_tests::cases::{check, refuse};
use nd4rs_tests::values::{Case, case};

const FAKE: &str = "fake_quant_with_min_max_vars";

/// The literal of a panel that has one column.
fn panel(dtype: &str, column: &[u32], padding: u32) -> String {
    let rows: Vec<_> =
        column.iter().map(|&first| [&[first][..], &[padding; 15]].concat()).collect();
    format!("{dtype}:[{rows:?}]").replace(' ', "")
}

pub(crate) fn cases() -> Vec<Case> {
    let per_channel = format!("{FAKE}_per_channel");
    let blocks = format!("{} {}", panel("u32", &[0xe981], 0), panel("f32", &[2], 0));
    vec![
        // The levels are −1, 0, 1 and 2, and where the range is narrow 0, 1.5 and 3.
        case(FAKE, "[-1.7,0.4,0.6,2.4]", "[-1,0,1,2]").t([-1.0, 2.0]).i([2]),
        case(FAKE, "[0.7,0.8,2.4]", "[0,1.5,3]").t([0.0, 3.0]).i([2]).named("narrow", true),
        case(&per_channel, "[[-1.7,0.9],[0.6,3.2],[2.4,9]] [-1,0] [2,6]", "[[-1,0],[1,4],[2,6]]")
            .i([2]),
        case("compare_and_bitpack", "[3,3,2,0,-3,9,1,0] 2", "u8:[196]"),
        case("quantize", "[-9,0.25,0.75,900] 0.5", "u8:[0,0,2,255]"),
        case("quantize", "[[1,1],[-900,3]] [1,0.5] i8:-3", "i8:[[-2,-1],[-128,3]]"),
        case("dequantize", "u8:[0,3,255] 0.5 u8:3", "[-1.5,0,126]"),
        case(
            "pack_quantized",
            "i8:[[-128],[127]]",
            &panel("u32", &[&[0x8080_ff00][..], &[0x8080_8080; 15]].concat(), 0x8080_8080),
        ),
        // The codes of −128 are 0.
        case(
            "quantized_matmul",
            &format!("u8:[255,255] {}", panel("u32", &[0; 16], 0)),
            "i32:[-65280]",
        )
        .i([1]),
        // ((1 + 1)·(3 − 1) + (2 + 1)·(5 − 1) + 4)·0.5.
        case(
            "quantized_matmul",
            &format!("i8:[[1,2]] {} i8:-1 u8:1 0.5 i32:4", panel("u32", &[0x0503; 16], 0)),
            "[[10]]",
        )
        .i([1]),
        // The scale is 2, so the codes are 1, 8, 9 and 14, and then 8 for the padding.
        case(
            "quantize_blocks",
            "[[-14],[0],[2],[12]]",
            &format!(
                "{} {}",
                panel("u32", &[0x8888_e981], 0x8888_8888),
                panel("bf16", &[2], 0).replace(",0", ",-0.0")
            ),
        )
        .i([4, 8]),
        case("dequantize_blocks", &blocks, "[[-14,0,2,12]]").i([4, 1, 4, 8]),
        case("block_matmul", &format!("[1,1,3,0.5] {blocks}"), "[-2]").i([1, 4, 8]),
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

#[test]
fn whole_chunks_are_quantised_as_single_values_are() {
    let (x, copies) =
        ("NaN,Infinity,-Infinity,0.25,0.75,-0.25,-1.25,1e30", |list| [list; 4].join(","));
    for (zero_point, expected) in
        [("u8:3", "0,255,0,3,5,3,1,255"), ("i8:-127", "0,127,-128,-127,-125,-127,-128,127")]
    {
        for (x, z) in [(x.to_owned(), expected.to_owned()), (copies(x), copies(expected))] {
            let (x, z) = (format!("[{x}]"), format!("{}[{z}]", &zero_point[..3]));
            check("quantize", &[&x, "0.5", zero_point], &Args::new(), &[&z]);
        }
    }
}
