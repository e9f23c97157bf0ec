use nd4rs_array::Array;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::{Sample, gradient_samples};

use crate::sampling::integers;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    match op.name() {
        "dot_product_attention" => features_first(),
        "multi_head_dot_product_attention" => multi_head(),
        "rotary_embedding" => rotary(),
        // No op declares it, so its samples follow from those of the op that it differentiates.
        "scaled_dot_product_attention_bp" => {
            gradient_samples(&super::SCALED_DOT_PRODUCT_ATTENTION, &scaled())
        }
        _ => scaled(),
    }
}

fn operands(shapes: &[&[usize]]) -> Sample {
    shapes.iter().fold(Sample::new(), |sample, shape| sample.input_in(shape, -1.0..1.0))
}

/// It hides every third key.
fn mask(shape: [usize; 2]) -> Array {
    let values = (0..shape[0] * shape[1]).map(|index| index % 3 != 1).collect();
    Array::from_vec(values, shape).expect("there is a value for each place")
}

fn scaled() -> Vec<Sample> {
    let causal = Args::new().b([true]);
    vec![
        operands(&[&[2, 3, 4, 5], &[2, 3, 6, 5], &[2, 3, 6, 7]]),
        operands(&[&[3, 2], &[35, 2], &[35, 1]]).input([3, 35]).args(Args::new().t([0.7])),
        operands(&[&[2, 3, 4, 5], &[2, 1, 6, 5], &[6, 2]])
            .values(mask([4, 6]))
            .args(causal.clone()),
        operands(&[&[4, 2], &[2, 3, 2], &[2, 3, 2]]).values(mask([4, 1])),
        operands(&[&[2, 6, 3, 4], &[2, 2, 9, 4], &[2, 9, 5]]).args(Args::new().i([4])),
        operands(&[&[4, 3, 2], &[2, 5, 2], &[2, 5, 3]]).input([4, 1, 5]).values(integers(&[1])),
        operands(&[&[3, 2], &[4, 2], &[4, 3]]).args(Args::new().i([-1])),
        operands(&[&[8, 1, 67], &[2, 1001, 67], &[2, 1001, 67]]).args(Args::new().i([900])),
        operands(&[&[2, 3], &[0, 3], &[0, 2]]),
        operands(&[&[101, 2], &[99, 2], &[99, 3]]).args(causal.clone()),
        operands(&[&[5, 201, 16], &[1, 35, 16], &[5, 35, 131]]).args(causal),
    ]
}

fn rotary() -> Vec<Sample> {
    vec![
        operands(&[&[2, 3, 4, 6], &[2, 4, 3], &[2, 4, 3]]),
        operands(&[&[2, 3, 14], &[5, 2], &[5, 2]])
            .values(integers(&[4, 0, 2]))
            .args(Args::new().i([4, 2]).b([true])),
        operands(&[&[3, 5, 401, 22], &[401, 11], &[401, 11]]),
    ]
}

fn features_first() -> Vec<Sample> {
    vec![
        operands(&[&[2, 4, 3], &[2, 4, 5], &[2, 6, 5]]).args(Args::new().i([1, 0])),
        operands(&[&[2, 3, 4, 1], &[2, 3, 4, 5], &[2, 3, 2, 5]])
            .values(mask([2, 5]))
            .args(Args::new().i([0, 1])),
        operands(&[&[5, 16, 201], &[5, 16, 35], &[5, 131, 35]]).args(Args::new().i([1, 1])),
    ]
}

fn multi_head() -> Vec<Sample> {
    let sample = |[batch, queries, keys]: [usize; 3]| {
        let (q, k, v) = ([batch, 4, queries], [batch, 3, keys], [batch, 5, keys]);
        operands(&[&q, &k, &v, &[2, 3, 4], &[2, 3, 3], &[2, 4, 5], &[8, 6]])
    };
    vec![
        sample([2, 3, 5]).args(Args::new().i([1, 0])),
        sample([3, 1, 4]).values(mask([3, 4])).args(Args::new().i([0, 1])),
        sample([111, 201, 3]).args(Args::new().i([1, 1])),
    ]
}
