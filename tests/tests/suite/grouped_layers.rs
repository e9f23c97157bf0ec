//! A layer in groups against the plain layer, run on each group.

use nd4rs::ndarray::{ArrayD, Axis, concatenate};
use nd4rs::{Args, DType, LaunchContext, TypeSet, View};
use nd4rs_tests::cases::refuse;
use nd4rs_tests::random::{config, draw, dtype, launch, to_f64};
use nd4rs_tests::reference::assert_near_at_scale;
use proptest::prelude::*;
use rand::Rng;

fn run(op: &str, launch: &LaunchContext, inputs: &[View], args: &Args) -> Vec<nd4rs::Array> {
    nd4rs::op(op).unwrap().run(launch, inputs, args).unwrap()
}

/// The share of one of `count` groups along `axis`.
fn share<'a>(array: &View<'a>, axis: usize, group: usize, count: usize) -> View<'a> {
    let len = array.shape()[axis] / count;
    array.slice(axis, group * len..(group + 1) * len).unwrap()
}

/// Runs `op` on each group, and joins the results. The axes are those that the groups divide.
fn by_groups(
    op: &str,
    inputs: &[(View, usize)],
    groups: usize,
    args: &Args,
    axes: &[usize],
) -> Vec<ArrayD<f64>> {
    let of_group = |group| {
        let inputs = inputs.iter().map(|(all, axis)| share(all, *axis, group, groups));
        run(op, LaunchContext::global(), &inputs.collect::<Vec<_>>(), args)
    };
    let results: Vec<_> = (0..groups).map(of_group).collect();
    let join = |(output, &axis): (usize, &usize)| {
        let parts: Vec<_> = results.iter().map(|all| to_f64(&all[output].view())).collect();
        concatenate(Axis(axis), &parts.iter().map(|part| part.view()).collect::<Vec<_>>()).unwrap()
    };
    axes.iter().enumerate().map(join).collect()
}

proptest! {
    #![proptest_config(config(150))]

    /// Small whole numbers make every sum exact.
    #[test]
    fn a_convolution_is_that_of_each_group(
        (launch, dtype, mut draw) in (launch(), dtype(TypeSet::FLOATS), draw()),
        (groups, [inputs, filters]) in prop_oneof![
            (2..20_usize, [1..3_usize, 1..6]),
            (2..4_usize, [3..40_usize, 3..40]),
        ],
        (batch, [height, width], kernel, stride) in (1..3_usize, [4..20_usize, 4..40], 1..5_usize, 1..3_usize),
        [is_transposed, is_last] in any::<[bool; 2]>(),
    ) {
        let (op, [taken, given]) = match is_transposed {
            true => ("deconv2d", [filters, inputs]),
            false => ("conv2d", [inputs, filters]),
        };
        let (x, channels) = match is_last {
            true => ([batch, height, width, groups * taken], 3),
            false => ([batch, groups * taken, height, width], 1),
        };
        let plain = Args::new()
            .named("stride", [stride as i64; 2])
            .named("padding_after", [1, 0])
            .named("data_layout", i64::from(is_last))
            .named("weight_layout", "out_in_kernel");
        let grouped = plain.clone().named("groups", groups as i64);
        let mut whole = |shape: &[usize]| draw.filled(dtype, shape, |random| random.random_range(-3..=3).into());
        let [x, w, bias] = [&x[..], &[groups * filters, inputs, kernel, kernel], &[groups * given]].map(&mut whole);

        let z = run(op, &launch, &[x.view(), w.view(), bias.view()], &grouped);
        let (g, op_bp) = (whole(z[0].shape()), format!("{op}_bp"));
        let gradients = run(&op_bp, &launch, &[x.view(), w.view(), bias.view(), g.view()], &grouped);
        let inputs = [(x.view(), channels), (w.view(), 0), (bias.view(), 0), (g.view(), channels)];
        let expected = [
            by_groups(op, &inputs[..3], groups, &plain, &[channels]),
            by_groups(&op_bp, &inputs, groups, &plain, &[channels, 0, 0]),
        ];
        for (found, expected) in z.iter().chain(&gradients).zip(expected.iter().flatten()) {
            prop_assert!(to_f64(&found.view()) == expected);
        }
    }

    #[test]
    fn group_norm_is_layer_norm_of_each_group(
        (launch, mut draw) in (launch(), draw()),
        (groups, size) in prop_oneof![(1..70_usize, 1..12_usize), (1..3_usize, 200..300_usize)],
        (batch, len, channels_first) in (1..3_usize, 8..90_usize, any::<bool>()),
    ) {
        let channels = groups * size;
        let (shape, axis) = if channels_first { ([batch, channels, len], 1) } else { ([batch, len, channels], 2) };
        let operands = [&shape[..], &[channels], &[channels], &shape]
            .map(|shape| draw.filled(DType::F64, shape, |random| random.random_range(-1.0..1.0)));
        let views = operands.each_ref().map(|operand| operand.view());
        let args = || Args::new().t([0.1]).b([channels_first]);
        let (grouped, plain) = (args().i([groups as i64]), args().i([1, 2]));

        let found = [
            run("group_norm", &launch, &views[..3], &grouped),
            run("group_norm_bp", &launch, &views, &grouped),
        ];
        let inputs: Vec<_> = views.into_iter().zip([axis, 0, 0, axis]).collect();
        let expected = [
            by_groups("layer_norm", &inputs[..3], groups, &plain, &[axis]),
            by_groups("layer_norm_bp", &inputs, groups, &plain, &[axis, 0, 0]),
        ];
        for (found, expected) in found.iter().flatten().zip(expected.iter().flatten()) {
            assert_near_at_scale(&found.view(), expected, &(expected.abs() + len as f64));
        }
    }

    #[test]
    fn attention_is_that_of_each_group_of_heads(
        (launch, mut draw) in (launch(), draw()),
        (groups, size, features) in (2..4_usize, 2..6_usize, 1..20_usize),
        (queries, keys, offset) in (prop_oneof![1..4_usize, 20..120_usize], 1..200_usize, -3..200_i64),
    ) {
        let [of_queries, of_keys] = [(groups * size, queries), (groups, keys)]
            .map(|(heads, len)| [2, heads, len, features]);
        let operands = [of_queries, of_keys, of_keys, of_queries]
            .map(|shape| draw.filled(DType::F64, &shape, |random| random.random_range(-1.0..1.0)));
        let views = operands.each_ref().map(|operand| operand.view());
        let seen = ArrayD::from_shape_fn(&[1, groups, queries, keys][..], |at| at[3] as i64 <= at[2] as i64 + offset);

        let forward = ("scaled_dot_product_attention", 3, &[1][..]);
        for (op, count, axes) in [forward, ("scaled_dot_product_attention_bp", 4, &[1; 3])] {
            let found = run(op, &launch, &views[..count], &Args::new().named("causal_offset", offset));
            let inputs: Vec<_> = views[..count].iter().cloned().chain([(&seen).into()]).map(|all| (all, 1)).collect();
            for (found, expected) in found.iter().zip(by_groups(op, &inputs, groups, &Args::new(), axes)) {
                assert_near_at_scale(&found.view(), &expected, &(expected.abs() + queries as f64));
            }
        }
    }
}

#[test]
fn groups_must_fit_their_operands() {
    let (x, groups) = ("[[[1],[2],[3],[4]]]", |count: i64| Args::new().named("groups", count));
    refuse("conv1d", &[x, "[[[1,2]]]"], &groups(0), "groups must be at least 1");
    refuse("conv1d", &[x, "[[[1,2,3]]]"], &groups(2), "must be a multiple of the 2 groups");
    refuse(
        "conv1d",
        &[x, "[[[1,2]]]"],
        &groups(2),
        "x has 4 channels but w takes 2, in its axis 1 times 2 groups",
    );
    refuse("group_norm", &[x], &groups(3), "groups must divide the 4 channels of x");
    refuse("group_norm", &[x, "[1,2]"], &groups(2), "gain");
    let three_heads = "[[[1]],[[2]],[[3]]]";
    let qkv = ["[[[1]],[[2]],[[3]],[[4]]]", three_heads, three_heads];
    refuse("scaled_dot_product_attention", &qkv, &Args::new(), "do not broadcast");
}
