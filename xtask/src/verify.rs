//! `cargo xtask verify` and `gradcheck`: nd4rs-verify's checks over the whole registry.

use anyhow::{Result, ensure};
use nd4rs_declarable::descriptor::{Input, tidy};
use nd4rs_declarable::{DType, Op};
use nd4rs_execution::rayon::prelude::*;
use nd4rs_verify::{Failure, Sample};

type Check = fn(&'static Op, &[Sample]) -> Result<(), Failure>;

pub(crate) fn verify(ops: &[&'static Op]) -> Result<()> {
    for op in ops {
        // A name that two ops share finds neither.
        for name in op.synonyms().iter().chain([&op.name()]) {
            nd4rs_declarable::op(name)?;
        }
        op.gradient().map(|gradient| gradient.op()).transpose()?;
    }
    let silent: Vec<_> =
        ops.iter().filter(|op| is_silent_on_its_gradient(op)).map(|op| op.name()).collect();
    let checked = run(ops.iter().copied(), nd4rs_verify::verify);
    ensure!(
        silent.is_empty(),
        "these ops have a float output, but no `gradient`, `zero_gradient` or `no_gradient`: {}",
        silent.join(", ")
    );
    checked
}

/// Whether a gradient could reach an input of `op`, and the declaration does not say what then.
fn is_silent_on_its_gradient(op: &'static Op) -> bool {
    let is_float = |dtype: DType| dtype.is_float();
    let fixed_type = |rule: &str| {
        let name = rule.strip_prefix("of(")?.strip_suffix(')')?;
        name.to_lowercase().parse().ok()
    };
    let gives_floats = op
        .outputs()
        .iter()
        .any(|output| fixed_type(&tidy(output.type_rule())).is_none_or(is_float));
    let is_open = |(index, input): (usize, &Input)| {
        input.types().iter().any(is_float)
            && !op.zero_gradient_inputs().contains(&index)
            && !op.shape_only_inputs().contains(&index)
    };
    gives_floats
        && op.gradient().is_none()
        && op.why_no_gradient().is_none()
        && op.inputs().iter().enumerate().any(is_open)
}

pub(crate) fn gradcheck(ops: &[&'static Op]) -> Result<()> {
    run(ops.iter().copied().filter(|op| op.gradient().is_some()), nd4rs_verify::gradcheck)
}

fn run(ops: impl Iterator<Item = &'static Op> + Send, check: Check) -> Result<()> {
    let outcomes = ops.par_bridge().map(|op| {
        check(op, &nd4rs_ops::samples(op)).inspect_err(|failure| eprintln!("{failure}\n"))
    });
    let (passed, failed): (Vec<_>, Vec<_>) = outcomes.partition(Result::is_ok);
    ensure!(failed.is_empty(), "{} ops failed, and {} passed", failed.len(), passed.len());
    ensure!(!passed.is_empty(), "there was no op to check");
    println!("{} ops passed", passed.len());
    Ok(())
}

#[cfg(test)]
mod tests {
    use nd4rs_declarable::op;

    use super::*;

    op! {
        /// It says nothing.
        silent { inputs: [x: ANY], outputs: [z: same_as(x)] }
        |_launch| Ok(())
    }

    op! {
        /// It says why.
        excused { inputs: [x: ANY], outputs: [z: same_as(x)], no_gradient: "it is a test" }
        |_launch| Ok(())
    }

    #[test]
    fn an_op_that_says_nothing_of_its_gradient_is_caught() {
        let names = ["silent", "excused", "relu", "relu_bp", "Floor", "argmax"];
        let verdicts = names.map(|name| is_silent_on_its_gradient(op(name).unwrap()));
        assert_eq!(verdicts, [true, false, false, false, false, false]);
    }
}
