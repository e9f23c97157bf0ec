use nd4rs_array::Array;
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

/// Matrices whose diagonal rises far above the rest. Their values are positive and well apart, so
/// rounding hardly moves their vectors.
fn graded(shape: &[usize]) -> Sample {
    let (rows, columns) = (shape[shape.len() - 2], shape[shape.len() - 1]);
    let value = |at: usize| match (at / columns % rows, at % columns) {
        (row, column) if row == column => 4.0 * (row + 1) as f32,
        _ => (at * at % 7) as f32 / 8.0 - 0.25,
    };
    let values = Array::from_vec((0..shape.iter().product()).map(value).collect(), shape);
    Sample::new().values(values.expect("there is a value for each place"))
}

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let mut samples = vec![graded(&[3, 3]), graded(&[2, 1, 4, 4]), graded(&[14_565, 3, 3])];
    if op.name() == "svd" {
        samples.extend([
            // The extra columns of full matrices have no gradient, so these are square.
            graded(&[2, 3, 3]).args(Args::new().i([1, 1, 16])),
            graded(&[2, 5, 3]),
            graded(&[3, 5]),
            graded(&[40, 30]).args(Args::new().i([0, 0])),
            graded(&[131, 101]),
        ]);
    }
    samples
}
