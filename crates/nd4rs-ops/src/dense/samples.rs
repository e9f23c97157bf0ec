use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    if op.name() == "biasadd" { biases() } else { layers(op) }
}

fn biases() -> Vec<Sample> {
    let bias = |x: &[usize], bias: &[usize], channels_first: bool| {
        Sample::new().input(x).input(bias).args(Args::new().b([channels_first]))
    };
    vec![
        Sample::new().input([3, 19]).input([19]),
        bias(&[5], &[5], false),
        bias(&[2, 3, 4, 6], &[2, 3], false),
        bias(&[2, 3, 4, 5], &[3], true),
        bias(&[0, 3], &[1, 3], true),
        bias(&[21, 81, 81], &[81], false),
        bias(&[21, 81, 81], &[81], true),
    ]
}

fn layers(op: &Op) -> Vec<Sample> {
    let layer = |x: &[usize], w: &[usize], b: &[usize]| {
        Sample::new().input(x).input_in(w, -1.0..1.0).input(b)
    };
    let mut samples = vec![
        layer(&[1, 1], &[1, 1], &[1]),
        layer(&[2, 0], &[0, 3], &[3]),
        layer(&[7, 5], &[5, 19], &[1, 19]),
        layer(&[3, 40], &[40, 80], &[80]),
        layer(&[451, 301], &[301, 131], &[131]),
    ];
    if op.name() == "relu_layer" {
        samples.push(layer(&[4, 3], &[3, 5], &[5]).args(Args::new().t([0.5])));
    } else {
        samples.push(layer(&[2, 3, 4], &[6, 4], &[2, 3]).args(Args::new().i([1])));
        samples.push(layer(&[4], &[4, 2], &[2]));
    }
    samples
}
