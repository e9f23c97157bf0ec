use nd4rs_array::Array;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let flags = op.arguments().iter().filter(|argument| argument.type_name() == "bool");
    let flagged = flags.fold(Args::new(), |args, flag| args.named(flag.name(), false));
    let of = |shape: &[usize]| Sample::new().input(shape);
    match op.name() {
        "embedding_lookup" => vec![
            of(&[5, 3]).input_in([2, 4], 0.0..5.0).args(Args::new().i([1])),
            of(&[2, 3]).input([2, 3]).input_in([5], 0.0..2.0),
            of(&[50, 67]).input_in([2001], 0.0..50.0),
        ],
        "gather" => vec![
            of(&[5, 3]).input_in([2, 4], 0.0..5.0).args(flagged),
            of(&[2, 3, 4]).input_in([], 0.0..3.0).values(integers(&[1])),
            of(&[2, 3, 4]).args(Args::new().i([2, 3, 0, 3])),
            of(&[2, 3, 4]).input_in([2, 3], -3.0..3.0).args(Args::new().i([-2]).b([true, true])),
            of(&[67, 50]).input_in([2001], 0.0..50.0).args(Args::new().i([1])),
        ],
        "gather_nd" => vec![
            of(&[3, 4, 5]).input_in([2, 3, 2], 0.0..3.0).args(flagged),
            of(&[3, 4]).input_in([2], 0.0..3.0),
            of(&[3, 4]).input([2, 0]),
            of(&[9, 9, 67]).input_in([2001, 2], 0.0..9.0),
        ],
        "gather_elements" => vec![
            of(&[5, 3]).input_in([7, 2], 0.0..5.0),
            of(&[2, 3, 4]).input_in([2, 5, 4], 0.0..3.0).args(Args::new().i([-2])),
            of(&[401, 50]).input_in([401, 401], 0.0..50.0).args(Args::new().i([1])),
        ],
        "scatter_elements" => {
            let small = of(&[2, 3, 4]).input_in([2, 5, 3], 0.0..3.0).input_in([2, 5, 3], 0.5..2.5);
            let large = of(&[401, 401]).input_in([90, 401], 0.0..100.0).input([90, 401]);
            let reductions =
                (0..5).map(|reduction| small.clone().args(Args::new().i([1, reduction])));
            reductions.chain([large.clone(), large.args(Args::new().i([0, 1]))]).collect()
        }
        "scatter_update" => {
            let small = Sample::new().input_in([2, 3, 4], 1.0..8.0).input_in([1, 3, 3], 1.0..4.0);
            let large = of(&[5, 40_001]).input([2, 40_001]).args(Args::new().i([4, 1, 1, 2, 4, 1]));
            let by = |operation| small.clone().args(Args::new().i([operation, 1, 1, 3, 7, 0, 7]));
            (0..7).map(by).chain([large]).collect()
        }
        "compat_sparse_to_dense" => {
            let sparse = |lengths: &[i64]| {
                Sample::new().input_in([5, 2], 0.0..3.0).values(integers(lengths)).input([5])
            };
            vec![sparse(&[3, 4]).input([]), sparse(&[401, 401])]
        }
        "invert_permutation" => [7, 131_101]
            .map(|len| {
                Sample::new().values(integers(&Vec::from_iter((0..len).map(|at| at * 3 % len))))
            })
            .to_vec(),
        "dynamic_partition" => vec![
            of(&[2, 3, 4]).values(alternating(&[2, 3])).args(Args::new().i([3])),
            of(&[19]).values(alternating(&[19])).args(Args::new().i([2])),
            of(&[2001, 67]).values(alternating(&[2001])).args(Args::new().i([2])),
        ],
        "dynamic_stitch" => vec![
            Sample::new()
                .input_in([2, 3], 0.0..9.0)
                .input_in([], 0.0..9.0)
                .input([2, 3, 4])
                .input([4]),
            Sample::new().input_in([2001], 0.0..3000.0).input([2001, 67]),
        ],
        "scatter_nd" => vec![
            Sample::new()
                .input_in([2, 3, 2], 0.0..3.0)
                .input([2, 3, 5])
                .values(integers(&[3, 4, 5])),
            Sample::new().input_in([2, 1], 0.0..40.0).input([2]).args(flagged.i([40])),
            Sample::new()
                .input_in([2001, 1], 0.0..50.0)
                .input([2001, 67])
                .args(Args::new().i([50, 67])),
        ],
        name if name.starts_with("scatter_nd") => vec![
            of(&[3, 4, 5]).input_in([2, 3, 2], 0.0..3.0).input([2, 3, 5]).args(flagged),
            of(&[7, 9]).input_in([5, 2], 0.0..2.0).input([5]),
            of(&[9, 9, 67]).input_in([2001, 2], 0.0..9.0).input([2001, 67]),
        ],
        _ => {
            // Few and many rows of a table, in rows that threads share by bands and by columns.
            let cuts: [(&[usize], &[usize]); 6] = [
                (&[5], &[19]),
                (&[40, 2, 3], &[2, 2]),
                (&[3, 67], &[]),
                (&[500, 67], &[2001]),
                (&[2, 20_001], &[7]),
                (&[600_001], &[140_001]),
            ];
            let sample = |(x, indices): (&[usize], &[usize])| {
                let updates = [indices, &x[1..]].concat();
                of(x)
                    .input_in(indices, 0.0..x[0] as f64)
                    .input_in(updates, 0.5..2.5)
                    .args(flagged.clone())
            };
            cuts.map(sample).to_vec()
        }
    }
}

/// Indices of 0 and 1, which every type can hold.
fn alternating(shape: &[usize]) -> Array {
    let values = (0..2_i32).cycle().take(shape.iter().product());
    Array::from_vec(values.collect(), shape).expect("there is a value for each place")
}
