use nd4rs_array::{Array, DType};
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::integers;

/// Square matrices that are well conditioned, and have whole values for the sake of the integer types.
/// If `is_symmetric`, they are positive definite, and otherwise their rows need exchanging.
fn regular(shape: &[usize], is_symmetric: bool) -> Array {
    let order = shape[shape.len() - 1];
    let value = |at: usize| {
        let (item, row, column) = (at / (order * order), at / order % order, at % order);
        let (peak, skew) = if is_symmetric { (row, 0) } else { ((row + 1) % order, row * row) };
        let small = (item + row * column + row + column + skew) % 3;
        (small + usize::from(column == peak) * 3 * order) as f32
    };
    Array::from_vec((0..shape.iter().product()).map(value).collect(), shape)
        .expect("there is a value for each place")
}

/// One matrix past a panel, a few small ones, one for threads, and a batch for threads.
const SQUARES: [&[usize]; 5] = [&[3, 3], &[2, 1, 4, 4], &[19, 19], &[131, 131], &[14_565, 3, 3]];

fn squares(is_symmetric: bool) -> Vec<Sample> {
    SQUARES.iter().map(|shape| Sample::new().values(regular(shape, is_symmetric))).collect()
}

/// With one or more right-hand sides, and each setting of two flags.
fn systems(is_symmetric: bool) -> Vec<Sample> {
    let system = |(at, shape): (usize, &&[usize])| {
        let sides = [&shape[..shape.len() - 1], &[[1, 2, 17][at % 3]]].concat();
        let flags = Args::new().b([at % 2 == 0, at % 4 < 2]);
        Sample::new().values(regular(shape, is_symmetric)).input(sides).args(flags)
    };
    SQUARES.iter().enumerate().map(system).collect()
}

fn of_shapes(shapes: &[&[usize]]) -> Vec<Sample> {
    shapes.iter().map(|shape| Sample::new().input(shape)).collect()
}

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let pair = |first: &[usize], second: &[usize]| Sample::new().input(first).input(second);
    let matrices = || of_shapes(&[&[2, 3, 5], &[4, 2], &[401, 401]]);
    let with = |mut samples: Vec<Sample>, args: Args| {
        samples[1] = samples[1].clone().args(args);
        samples
    };
    match op.name() {
        "lu" => with(squares(false), Args::new().i([10])),
        "cholesky" | "logdet" => squares(true),
        "matrix_inverse" | "log_matrix_determinant" => squares(false),
        "matrix_determinant" => of_shapes(&[&[3, 3], &[2, 1, 4, 4], &[14_565, 3, 3]]),
        // The extra columns of a full `q` have no gradient, so that matrix is wide.
        "qr" => with(
            of_shapes(&[&[2, 5, 3], &[3, 5], &[40, 19], &[150, 70], &[14_565, 3, 3]]),
            Args::new().b([true]),
        ),
        "solve" => systems(false),
        "triangular_solve" => systems(true),
        "lstsq" | "solve_ls" => vec![
            pair(&[2, 7, 3], &[2, 7, 2]),
            pair(&[3, 5], &[3, 1]).args(Args::new().t([0.5]).b([false])),
            pair(&[5, 3], &[5, 2]).args(Args::new().t([0.5])),
            pair(&[19, 60], &[19, 3]),
            pair(&[8741, 5, 3], &[8741, 5, 1]).args(Args::new().t([2.0])),
        ],
        "cross" => {
            vec![pair(&[3], &[3]), pair(&[2, 5, 3], &[2, 5, 3]), pair(&[43_691, 3], &[43_691, 3])]
        }
        "diag" => of_shapes(&[&[], &[3, 1], &[2, 3], &[401]]),
        "diag_part" => of_shapes(&[&[3, 3], &[2, 3, 2, 3], &[401, 401]]),
        "matrix_diag" => of_shapes(&[&[3], &[2, 4], &[401]]),
        "matrix_set_diag" => {
            vec![pair(&[2, 3, 5], &[2, 3]), pair(&[4, 2], &[2]), pair(&[401, 401], &[401])]
        }
        "triu" | "tril" => {
            let mut samples = with(matrices(), Args::new().i([-1]));
            samples.push(Sample::new().input([3, 4]).values(integers(&[1])));
            samples.extend((op.name() == "triu").then(|| Sample::new().input([5])));
            samples
        }
        // No op declares it, so its samples do not follow from a forward op's.
        "triu_bp" => vec![
            pair(&[5], &[5, 5]).values(integers(&[1])),
            pair(&[401, 401], &[401, 401]).args(Args::new().i([-1])),
        ],
        "matrix_band_part" => vec![
            Sample::new().input([2, 4, 5]).values(integers(&[1])).values(integers(&[2])),
            Sample::new().input([401, 401]).args(Args::new().i([-1, 3])),
        ],
        "eye" => vec![
            Sample::new().values(integers(&[2])).values(integers(&[3])).values(integers(&[2, 1])),
            Sample::new().args(Args::new().t([9.0]).i([-99, 401])),
        ],
        "tri" => vec![
            Sample::new().args(Args::new().i([3, 5, -1]).d([DType::I8])),
            Sample::new().args(Args::new().i([401])),
        ],
        _ => matrices(),
    }
}
