//! Prints the name of each registered op, once it has been found by that name and has run.

use embedder as _;
use nd4rs::{Args, Array, DType, Error, LaunchContext, SimdLevel};

fn main() -> Result<(), Error> {
    for name in nd4rs::all_ops().map(|op| op.name()) {
        let op = nd4rs::op(name)?;
        let shape_of = |input| if name == "crelu_bp" && input == "g" { [1, 2] } else { [1, 1] };
        let inputs =
            op.inputs().iter().map(|input| Array::zeros(DType::F32, shape_of(input.name())));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
        let args = Args::new().t((name == "relu6").then_some(0.0));
        for level in SimdLevel::available() {
            op.run(&LaunchContext::default().with_simd(level), &inputs, &args)?;
        }
        println!("{name}");
    }
    Ok(())
}
