//! `cargo xtask verify` and `gradcheck`: nd4rs-verify's checks over the whole registry.

use anyhow::{Result, ensure};
use nd4rs_declarable::Op;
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
    run(ops.iter().copied(), nd4rs_verify::verify)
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
