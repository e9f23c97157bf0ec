//! Repeated, padded and reordered values.

use nd4rs::{Args, Array, DType, LaunchContext, MAX_RANK};
use nd4rs_tests::cases::{array, check, refuse};
use nd4rs_tests::moves::{index_at, integers, place_of, setting, signed};
use nd4rs_tests::random::config;
use nd4rs_tests::values::{Case, case};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

fn each_axis(
    index: &[usize],
    source: impl Fn(usize, usize) -> Option<usize>,
) -> Option<Vec<usize>> {
    index.iter().enumerate().map(|(axis, &at)| source(axis, at)).collect()
}

pub(crate) fn cases() -> Vec<Case> {
    let x = "[[1,2,3],[4,5,6]]";
    let (space, batch) =
        ("[[[[1],[2],[3]],[[4],[5],[6]]]]", "[[[[0],[2]]],[[[1],[3]]],[[[0],[5]]],[[[4],[6]]]]");
    let (blocks, margins) = ("i32:[2,2]", "i32:[[0,0],[1,0]]");
    let (image, depth) =
        ("[[[[1,2],[3,4]],[[5,6],[7,8]]]]", "[[[[1]],[[5]],[[2]],[[6]],[[3]],[[7]],[[4]],[[8]]]]");
    vec![
        case("tile", "[[1,2]]", "[[1,2,1,2,1,2],[1,2,1,2,1,2]]").i([2, 3]),
        case("tile_to_shape", "[[1],[2]]", "[[1,1,1],[2,2,2]]").i([2, 3]),
        case("repeat", x, "[[1,1,3],[4,4,6]]").i([2, 0, 1, 1]),
        case("reverse", x, "[[3,2,1],[6,5,4]]").i([1]),
        case("reverse_sequence", &format!("{x} i32:[2,3]"), "[[2,1,3],[6,5,4]]").i([1]),
        case("roll", x, "[[3,1,2],[6,4,5]]").i([1, 1]),
        case("pad", "[1,2,3] i32:[[2,1]]", "[9,9,1,2,3,9]").t([9.0]),
        case("mirror_pad", "[1,2,3] i32:[[2,1]]", "[3,2,1,2,3,2]"),
        case("mirror_pad", "[1,2,3] i32:[[2,1]]", "[2,1,1,2,3,3]").i([1]),
        case("space_to_batch", &format!("{space} {margins}"), batch).i([2]),
        case("batch_to_space", &format!("{batch} {margins}"), space).i([2]),
        case("space_to_batch_nd", &format!("{space} {blocks} {margins}"), batch),
        case("batch_to_space_nd", &format!("{batch} {blocks} {margins}"), space),
        case("space_to_depth", image, depth).i([2]),
        case("depth_to_space", depth, image).i([2]),
    ]
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn tile_wraps_around(mut setting in setting(), axes in vec((0..7_usize, 1..5_usize), 1..4)) {
        let (from, repeats): (Vec<_>, Vec<_>) = axes.iter().copied().unzip();
        let to: Vec<_> = axes.iter().map(|(length, count)| length * count).collect();
        let source = |index: &[usize]| each_axis(index, |axis, at| Some(at % from[axis]));
        setting.check("tile", &[], &Args::new().i(signed(repeats)), [&from, &to], source);
    }

    #[test]
    fn repeat_takes_one_count_or_one_each(
        mut setting in setting(), from in vec(0..20_usize, 1..4), axis: Index, counts in vec(0..5_usize, 20), once: bool,
    ) {
        let axis = axis.index(from.len());
        let counts = &counts[..if once { 1 } else { from[axis] }];
        let slices = (0..from[axis]).flat_map(|slice| vec![slice; counts[slice % counts.len()]]);
        let (slices, mut to) = (Vec::from_iter(slices), from.clone());
        to[axis] = slices.len();
        let args = Args::new().i(signed(counts.iter().copied().chain([axis])));
        setting.check("repeat", &[], &args, [&from, &to], |index| {
            each_axis(index, |other, at| Some(if other == axis { slices[at] } else { at }))
        });
    }

    #[test]
    fn roll_and_reverse_go_by_each_axis(mut setting in setting(), axes in vec((0..20_usize, -50..50_i64), 1..4)) {
        let (shape, shifts): (Vec<_>, Vec<_>) = axes.iter().copied().unzip();
        let back = |at: usize, shift: i64, length: usize| (at as i64 - shift).rem_euclid(length as i64) as usize;
        let inputs = [Array::from_vec(shifts.clone(), [axes.len()])?, integers(0..axes.len(), &[axes.len()])];
        setting.check("roll", &inputs, &Args::new(), [&shape; 2], |index| {
            each_axis(index, |axis, at| Some(back(at, shifts[axis], shape[axis])))
        });
        setting.check("roll", &[], &Args::new().i([shifts[0]]), [&shape; 2], |index| {
            Some(index_at(back(place_of(index, &shape), shifts[0], shape.iter().product()), &shape))
        });
        let reversed = signed((0..axes.len()).filter(|&axis| shifts[axis] < 0));
        setting.check("reverse", &[], &Args::new().i(reversed), [&shape; 2], |index| {
            each_axis(index, |axis, at| Some(if shifts[axis] < 0 { shape[axis] - 1 - at } else { at }))
        });
    }

    #[test]
    fn reverse_sequence_turns_each_start(
        mut setting in setting(), shape in vec(0..9_usize, 2..5), picks: [Index; 2], lengths: [Index; 9],
    ) {
        let along = picks[0].index(shape.len());
        let batch = (along + 1 + picks[1].index(shape.len() - 1)) % shape.len();
        let lengths = lengths.map(|length| length.index(shape[along] + 1));
        let input = integers(lengths[..shape[batch]].to_vec(), &[shape[batch]]);
        setting.check("reverse_sequence", &[input], &Args::new().i(signed([along, batch])), [&shape; 2], |index| {
            let length = lengths[index[batch]];
            each_axis(index, |axis, at| Some(if axis == along && at < length { length - 1 - at } else { at }))
        });
    }

    #[test]
    fn pad_surrounds_in_each_mode(
        mut setting in setting(), mode in 0..3_i64, axes in vec((0..7_usize, any::<[Index; 2]>()), 0..4),
    ) {
        let from: Vec<_> = axes.iter().map(|axis| axis.0).collect();
        let limit = |length: usize| [4, length.max(1), length + 1][mode as usize];
        let widths: Vec<_> = axes.iter().map(|(length, picks)| picks.map(|pick| pick.index(limit(*length)))).collect();
        let to: Vec<_> = from.iter().zip(&widths).map(|(length, [before, after])| before + length + after).collect();
        let paddings = integers(widths.concat(), &[from.len(), 2]);
        setting.check("pad", &[paddings], &Args::new().i([mode]), [&from, &to], |index| {
            each_axis(index, |axis, at| {
                let (at, length, edge) = (at as i64 - widths[axis][0] as i64, from[axis] as i64, mode - 1);
                let mirrored = if at < 0 { -at - edge } else { 2 * length - 2 - at + edge };
                if (0..length).contains(&at) { Some(at as usize) } else { (mode > 0).then_some(mirrored as usize) }
            })
        });
    }

    #[test]
    fn blocks_go_to_the_batch_and_back(
        mut setting in setting(), batch in 0..3_usize, channels in 1..4_usize,
        axes in vec((1..4_usize, 0..5_usize, 0..3_usize), 0..4),
    ) {
        let (count, blocks) = (axes.len(), Vec::from_iter(axes.iter().map(|axis| axis.0)));
        let (mut space, mut batched, mut margins) = (vec![batch], vec![batch * blocks.iter().product::<usize>()], vec![]);
        for &(block, length, before) in &axes {
            space.push(length);
            batched.push((before + length).div_ceil(block));
            margins.extend([before, (before + length).next_multiple_of(block) - before - length]);
        }
        space.push(channels);
        batched.push(channels);
        let inputs = [integers(blocks.clone(), &[count]), integers(margins, &[count, 2])];
        setting.check("space_to_batch_nd", &inputs, &Args::new(), [&space, &batched], |index| {
            let within = index_at(index[0] / batch, &blocks);
            each_axis(index, |axis, at| match axis.checked_sub(1).map(|spatial| axes.get(spatial)) {
                None => Some(at % batch),
                Some(Some(&(block, length, before))) => (at * block + within[axis - 1]).checked_sub(before).filter(|&at| at < length),
                Some(None) => Some(at),
            })
        });
        setting.check("batch_to_space_nd", &inputs, &Args::new(), [&batched, &space], |index| {
            let padded = |spatial: usize| index[spatial + 1] + axes[spatial].2;
            let within = Vec::from_iter((0..count).map(|spatial| padded(spatial) % blocks[spatial]));
            let across = (0..count).map(|spatial| padded(spatial) / blocks[spatial]);
            Some([place_of(&within, &blocks) * batch + index[0]].into_iter().chain(across).chain([index[count + 1]]).collect())
        });
    }

    #[test]
    fn blocks_go_to_the_channels_and_back(
        mut setting in setting(), channels_last: bool, block in 1..5_usize,
        (batch, channels, rows, columns) in (0..3_usize, 1..4_usize, 0..4_usize, 1..20_usize),
    ) {
        let lay = |[n, c, h, w]: [usize; 4]| if channels_last { vec![n, h, w, c] } else { vec![n, c, h, w] };
        let read = |index: &[usize]| (if channels_last { [0, 3, 1, 2] } else { [0, 1, 2, 3] }).map(|axis| index[axis]);
        let space = lay([batch, channels, rows * block, columns * block]);
        let depth = lay([batch, channels * block * block, rows, columns]);
        let args = Args::new().i([block as i64, channels_last.into()]);
        setting.check("space_to_depth", &[], &args, [&space, &depth], |index| {
            let [n, c, h, w] = read(index);
            Some(lay([n, c % channels, h * block + c / channels / block, w * block + c / channels % block]))
        });
        setting.check("depth_to_space", &[], &args, [&depth, &space], |index| {
            let [n, c, h, w] = read(index);
            Some(lay([n, (h % block * block + w % block) * channels + c, h / block, w / block]))
        });
    }
}

#[test]
fn the_highest_rank_can_be_split_into_blocks() {
    let ends = |first, last| [&[first][..], &[1; MAX_RANK - 2], &[last]].concat();
    let x = Array::from_vec(vec![1_i32, 2], ends(1, 2)).unwrap();
    let run = |op, others: &[Array], args: Args, shape, values: &[i32]| {
        let inputs: Vec<_> = [&x].into_iter().chain(others).map(Array::view).collect();
        let z = nd4rs::op(op).unwrap().run(LaunchContext::global(), &inputs, &args).unwrap();
        assert_eq!(z[0], Array::from_vec(values.to_vec(), shape).unwrap());
    };
    run("tile", &[], Args::new().i(signed(ends(1, 2))), ends(1, 4), &[1, 2, 1, 2]);
    run("repeat", &[], Args::new().i([2, -1]), ends(1, 4), &[1, 1, 2, 2]);
    let blocks = integers(ends(1, 2).split_off(1), &[MAX_RANK - 1]);
    let paddings = Array::zeros(DType::I32, [MAX_RANK - 1, 2]).unwrap();
    run("space_to_batch_nd", &[blocks, paddings], Args::new(), ends(2, 1), &[1, 2]);
}

#[test]
fn a_constant_border_is_exact_and_can_crop() {
    let inputs = ["i64:[1]", "i32:[[1,0]]", "i64:9007199254740993"];
    check("pad", &inputs, &Args::new(), &["i64:[9007199254740993,1]"]);
    check("pad", &["[1,2,3]", "i32:[[-1,1]]", "NaN"], &Args::new(), &["[2,3,NaN]"]);
    refuse("pad", &["[1,2,3]", "i32:[[-2,-2]]"], &Args::new(), "paddings[0] is [-2, -2]");
    refuse("mirror_pad", &["[1,2]", "i32:[[2,0]]"], &Args::new(), "must be from 0 to 1, but is 2");
}

#[test]
fn shifts_along_one_axis_add_up() {
    check("roll", &["[1,2,3]"], &Args::new().i([1, 0, -1]), &["[2,3,1]"]);
    check("roll", &["[1,2,3]", "u64:18446744073709551614"], &Args::new(), &["[2,3,1]"]);
    check("roll", &["[1,2,3]"], &Args::new().i([i64::MIN]), &["[3,1,2]"]);
    refuse("roll", &["[1,2,3]"], &Args::new(), "`shift`");
}

#[test]
fn a_wrong_length_is_found_before_anything_is_written() {
    let (x, lengths, mut z) = (array("[[1,2],[3,4]]"), array("i8:[2,-1]"), array("[[0,0],[0,0]]"));
    let (op, inputs) = (nd4rs::op("reverse_sequence").unwrap(), [x.view(), lengths.view()]);
    let outcome =
        op.run_into(LaunchContext::global(), &inputs, &Args::new().i([1]), &mut [z.view_mut()]);
    assert!(outcome.unwrap_err().to_string().contains("lengths[1] is -1"));
    assert_eq!(z, array("[[0,0],[0,0]]"));
}

#[test]
fn counts_and_blocks_must_fit() {
    refuse("tile", &["[1]"], &Args::new().i([0]), "repeats[0] must be at least 1");
    refuse("repeat", &["[1,2,3]"], &Args::new().i([1, 2, 0]), "1 count or 3");
    refuse("space_to_depth", &["[[[[1]]]]"], &Args::new().i([2]), "multiples of 2");
    refuse("depth_to_space", &["[[[[1]]]]"], &Args::new().i([0]), "block_size cannot be 0");
    refuse(
        "batch_to_space_nd",
        &["[[1]]", "i32:[1]", "i32:[[1,1]]"],
        &Args::new(),
        "crops remove more",
    );
    check("tile_to_shape_bp", &["[1,2]", "[[1,2],[3,4]]"], &Args::new(), &["[4,6]"]);
}

/// Contiguous arrays with long rows are padded row by row, and strided ones border by border.
#[test]
fn long_rows_are_padded_as_a_strided_array_is() {
    let launch = LaunchContext::default().with_threads(3);
    let cases: [(&[usize], &[usize]); 4] = [
        (&[70], &[3, 69]),
        (&[3, 5, 67], &[2, 1, 0, 4, 0, 2]),
        (&[2, 4, 9, 8], &[0, 0, 1, 3, 2, 0, 0, 0]),
        (&[7, 90, 130], &[0, 0, 5, 1, 1, 1]),
    ];
    for (shape, widths) in cases {
        let values = integers((0..shape.iter().product()).map(|at: usize| at % 251), shape);
        let paddings = integers(widths.to_vec(), &[shape.len(), 2]);
        for dtype in [DType::U8, DType::BF16, DType::F32, DType::I64] {
            let x = nd4rs::ops::cast(&values, dtype).run().unwrap();
            let backwards = x.view().step_by(0, -1).unwrap().to_array().unwrap();
            for mode in 0..3 {
                let (pad, args) = (nd4rs::op("pad").unwrap(), Args::new().t([7.0]).i([mode]));
                let run = |x| pad.run(&launch, &[x, paddings.view()], &args).unwrap();
                assert!(run(x.view()) == run(backwards.view().step_by(0, -1).unwrap()));
            }
        }
    }
}
