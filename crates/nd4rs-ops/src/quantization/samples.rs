use nd4rs_declarable::{Args, Op};
use nd4rs_verify::Sample;

pub(crate) fn of(op: &Op) -> Vec<Sample> {
    let x = |shape: [usize; 2]| Sample::new().input(shape);
    let ranged =
        |shape, ends: &[usize]| x(shape).input_in(ends, -4.0..0.0).input_in(ends, 1.0..4.0);
    let coarse = || Args::new().i([4]).b([true]);
    match op.name() {
        "compare_and_bitpack" => vec![x([3, 16]).input([]), x([401, 408]).input([1])],
        "fake_quant_with_min_max_vars" => {
            vec![ranged([3, 19], &[]), x([401, 401]).args(coarse().t([-1.0, 3.0]))]
        }
        _ => vec![ranged([3, 19], &[19]), ranged([401, 401], &[401]).args(coarse())],
    }
}
