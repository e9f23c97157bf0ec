//! Prints the name of each registered op, once it has been found by that name and has run.

use embedder as _;
use nd4rs::descriptor::Arity;
use nd4rs::{Args, Array, DType, Error, LaunchContext, SimdLevel};

fn main() -> Result<(), Error> {
    for name in nd4rs::all_ops().map(|op| op.name()) {
        let op = nd4rs::op(name)?;
        let inputs = op.inputs().iter().filter(|input| input.arity() == Arity::One);
        let inputs = inputs.map(|input| {
            Array::zeros(DType::F32, if input.name() == "bias" { &[1][..] } else { &[1, 1] })
        });
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?;
        let inputs: Vec<_> = inputs.iter().map(Array::view).collect();
        let required = op.arguments().iter().filter(|argument| argument.default().is_none());
        let args = required.fold(Args::new(), |args, argument| args.named(argument.name(), 0.5));
        for level in SimdLevel::available() {
            op.run(&LaunchContext::default().with_simd(level), &inputs, &args)?;
        }
        println!("{name}");
    }
    Ok(())
}
