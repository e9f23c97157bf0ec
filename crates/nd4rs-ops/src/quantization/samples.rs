use nd4rs_array::Array;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

/// Words that have every code.
fn codes(shape: [usize; 3]) -> Array {
    let words = (0..shape.iter().product::<usize>() as u32).map(|at| at.wrapping_mul(0x9e37_79b9));
    Array::from_vec(words.collect(), shape).expect("it has that many")
}

fn blocks(sample: Sample, [panels, blocks, words]: [usize; 3]) -> Sample {
    sample.values(codes([panels, blocks * words, 16])).input_in([panels, blocks, 16], 0.01..0.1)
}

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let x = |shape: [usize; 2]| Sample::new().input(shape);
    let ranged =
        |shape, ends: &[usize]| x(shape).input_in(ends, -4.0..0.0).input_in(ends, 1.0..4.0);
    let coarse = || Args::new().i([4]).b([true]);
    match op.name() {
        "compare_and_bitpack" => vec![x([3, 16]).input([]), x([401, 408]).input([1])],
        "quantize" | "dequantize" => vec![
            x([3, 19]).input_in([], 0.1..1.0),
            x([0, 2]).input_in([2], 0.1..1.0).input([]),
            x([401, 401]).input_in([401, 1], 0.1..1.0).input([401]),
        ],
        "pack_quantized" => vec![x([3, 19]), x([0, 2]), x([401, 401])],
        "quantized_matmul" => vec![
            Sample::new().input([5]).values(codes([1, 16, 16])).args(Args::new().i([3])),
            x([2, 0]).values(codes([1, 0, 16])).input([2]).input([]).args(Args::new().i([3])),
            x([7, 70])
                .values(codes([2, 32, 16]))
                .input([])
                .input([19])
                .input([19])
                .input([19])
                .args(Args::new().i([19])),
            x([451, 31])
                .values(codes([19, 16, 16]))
                .input([451])
                .input([301])
                .input_in([], 0.01..0.02)
                .input([301])
                .input([451, 301])
                .args(Args::new().t([-0.5, 9.0]).i([301]).named("activation", "clip")),
        ],
        "quantize_blocks" => {
            vec![x([70, 19]).args(Args::new().i([8, 24])), x([0, 2]), x([401, 401]).args(coarse())]
        }
        "dequantize_blocks" => vec![
            blocks(Sample::new(), [2, 3, 8]).args(Args::new().i([70, 19])),
            blocks(Sample::new(), [26, 51, 1])
                .input_in([26, 51, 16], 0.0..15.0)
                .input([5, 81])
                .args(Args::new().i([401, 401, 4, 8])),
        ],
        "block_matmul" => vec![
            blocks(x([1, 70]), [2, 3, 8]).args(Args::new().i([19])),
            blocks(x([2, 0]), [1, 0, 8]).args(Args::new().i([3]).b([true])),
            blocks(x([7, 20]), [2, 3, 1])
                .input_in([2, 3, 16], 0.0..15.0)
                .input([19])
                .input([7, 1])
                .args(Args::new().i([19, 4, 8])),
            blocks(x([451, 40]), [19, 2, 4]).args(
                Args::new().i([301, 4]).b([true]).t([0.25, 0.75]).named("activation", "hardswish"),
            ),
        ],
        "fake_quant_with_min_max_vars" => {
            vec![ranged([3, 19], &[]), x([401, 401]).args(coarse().t([-1.0, 3.0]))]
        }
        _ => vec![ranged([3, 19], &[19]), ranged([401, 401], &[401]).args(coarse())],
    }
}
