use nd4rs_array::{Array, DType};
use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

use crate::sampling::{integers, unary};

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let by = |args: Args| Sample::new().args(args);
    let scalar = |value: i64| Array::from_vec(vec![value], []).expect("a scalar has one value");
    let scalars = |sample: Sample, values: &[i64]| {
        values.iter().fold(sample, |sample, &value| sample.values(scalar(value)))
    };
    let (small, large) =
        (Sample::new().values(integers(&[2, 3])), Sample::new().values(integers(&[401, 401])));
    let half = || Args::new().d([DType::F16]);
    let float = |value: f64| Array::from_vec(vec![value], []).expect("a scalar has one value");
    let double = || Args::new().d([DType::F64]);
    match op.name() {
        "fill" => vec![
            small.input([]),
            Sample::new().input([1]).args(double().named("shape", [401, 401]).without("shape")),
            large.args(half().i([3])),
            by(Args::new().t([0.5]).named("shape", [5])),
        ],
        "fill_as" => vec![
            Sample::new().input([2, 3]).input([]),
            Sample::new().input([401, 401]).args(Args::new().t([0.5])),
        ],
        "zeros_as" | "ones_as" => {
            [unary(-8.0..8.0), vec![Sample::new().input([3]).args(half())]].concat()
        }
        "create" => vec![small.args(half()), by(Args::new().i([102, 9, 401, 401]).b([false]))],
        "range" => vec![
            scalars(Sample::new(), &[9, -3, -2]),
            Sample::new().values(float(0.5)).values(float(4.1)).values(float(0.25)),
            Sample::new().values(float(4.5)),
            // A step's rounding would swamp the probes of so many values.
            by(double().named("limit", 160_801.0).named("delta", 1.0))
                .values(float(0.5))
                .unprobed([0]),
            by(half().t([0.5, 4.0, 0.25])),
            by(Args::new().i([160_801])),
        ],
        "lin_space" => vec![
            scalars(Sample::new(), &[9, -3, 5]),
            scalars(Sample::new().input([]).input([1]), &[5]),
            scalars(Sample::new().input([]).input([]), &[1]),
            by(double().named("end", 1.0).i([160_801])).input([]),
            by(half().t([0.0, 1.0]).i([160_801])),
        ],
        "onehot" => vec![
            scalars(Sample::new().input_in([2, 3], -1.0..5.0), &[4, 7, -7]),
            scalars(by(double()).input_in([2, 3], -1.0..5.0), &[4]).input([]).input([1]),
            by(double().named("off_value", 0.5).i([0, 401]).without("depth"))
                .input_in([401], 0.0..401.0)
                .input([]),
            Sample::new().input_in([401], 0.0..401.0).args(half().t([0.9, 0.1]).i([0, 401])),
        ],
        "sequence_mask" => vec![
            scalars(Sample::new().input_in([2, 3], 0.0..5.0), &[7]),
            Sample::new().input_in([401], 0.0..401.0).args(half().i([401])),
        ],
        _ => vec![
            Sample::new().input([]),
            Sample::new().input([2, 2]).input([3]).input([5]).args(Args::new().i([0])),
            Sample::new().input([401]).input([403]),
        ],
    }
}
