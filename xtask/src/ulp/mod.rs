//! `cargo xtask ulp`: the worst error of each element-wise op, in units in the last place.

mod real;
mod reference;
mod sweep;

use anyhow::{Context, Result, ensure};
use nd4rs_array::{DType, Spec, bf16, f16};
use nd4rs_declarable::{Args, Op};

use reference::Reference;
use sweep::{Subject, Worst};

const FAMILIES: [&str; 2] = ["activations", "elementary"];

/// The published bounds.
const BOUNDS: [(DType, f64); 4] =
    [(DType::F16, 1.0), (DType::BF16, 1.0), (DType::F32, 4.0), (DType::F64, 4.0)];

pub(crate) fn run(ops: &[&'static Op], full: bool) -> Result<()> {
    println!("| Op | f16 | bf16 | f32 | f64 |\n|---|--:|--:|--:|--:|");
    let mut faults = Vec::new();
    let is_measured = |op: &&&'static Op| FAMILIES.contains(&op.family()) && is_elementwise(op);
    for &op in ops.iter().filter(is_measured) {
        for (name, args) in forms(op) {
            let reference =
                Reference::of(&name).with_context(|| format!("{name} has no reference"))?;
            let errors = measure(&Subject { op, args, reference }, full)?;
            println!(
                "| {name} | {} |",
                errors.map(|worst| format!("{:.2}", worst.ulps)).join(" | ")
            );
            faults.extend(beyond_bounds(&name, errors));
        }
    }
    ensure!(faults.is_empty(), "these are beyond their bounds:\n{}", faults.join("\n"));
    Ok(())
}

/// The name and arguments of each function that `op` can compute.
fn forms(op: &Op) -> Vec<(String, Args)> {
    let in_form = |form| (format!("{} {form}", op.name()), Args::new().named("form", form));
    match op.name() {
        "gelu" | "gelu_bp" => ["erf", "tanh", "sigmoid"].map(in_form).into(),
        name => vec![(name.into(), arguments(op))],
    }
}

/// The defaults, with 0 for a cutoff that has none.
fn arguments(op: &Op) -> Args {
    let required = op.arguments().iter().filter(|argument| argument.default().is_none());
    required.fold(Args::new(), |args, argument| args.named(argument.name(), 0.0))
}

/// Whether it is a function of one value, or the gradient of one.
fn is_elementwise(op: &'static Op) -> bool {
    let (vector, inputs) =
        (Spec::new(DType::F32, [3]), 1 + usize::from(op.name().ends_with("_bp")));
    op.output_specs(&vec![vector.clone(); inputs], &arguments(op)) == Ok(vec![vector])
}

fn measure(subject: &Subject, full: bool) -> Result<[Worst; 4]> {
    // An odd stride visits every pattern of the low bits.
    let (f32_stride, f64_samples) = if full { (1, 1 << 17) } else { (1021, 1 << 13) };
    Ok([
        subject.sweep(1 << 16, 1, |bits| f16::from_bits(bits as u16))?,
        subject.sweep(1 << 16, 1, |bits| bf16::from_bits(bits as u16))?,
        subject.sweep(1 << 32, f32_stride, |bits| f32::from_bits(bits as u32))?,
        subject.sample_f64(f64_samples)?,
    ])
}

fn beyond_bounds(name: &str, errors: [Worst; 4]) -> Vec<String> {
    let beyond = BOUNDS.into_iter().zip(errors).filter(|((_, bound), worst)| worst.ulps > *bound);
    let describe = |((dtype, _), Worst { ulps, x, level })| {
        format!("{name} in {dtype}: {ulps:.2} ULP at x = {x:e}, at the level {level}")
    };
    beyond.map(describe).collect()
}

#[cfg(test)]
mod tests {
    use nd4rs_array::Element;
    use nd4rs_declarable::op;

    use super::*;

    op! {
        /// A sigmoid by way of tanh, which loses its small results.
        cancelling_sigmoid { inputs: [x: FLOATS], outputs: [z: same_as(x)] }
        |_launch| nd4rs_dispatch::match_dtype!(x.dtype(), T => {
            let results = x.values::<T>()?.map(|x| (x.cast::<f64>() / 2.0).tanh() / 2.0 + 0.5);
            z.as_slice_mut::<T>()?.iter_mut().zip(results).for_each(|(z, result)| *z = result.cast());
            Ok(())
        })
    }

    #[test]
    fn a_formula_that_cancels_is_caught() {
        let reference = Reference::of("sigmoid").unwrap();
        let subject = Subject { op: &CANCELLING_SIGMOID, args: Args::new(), reference };
        let faults = beyond_bounds("cancelling_sigmoid", measure(&subject, false).unwrap());
        // f16 has no results small enough to show it.
        assert_eq!(faults.len(), 3, "{faults:?}");
        assert!(faults[0].starts_with("cancelling_sigmoid in bf16"), "{faults:?}");
    }
}
