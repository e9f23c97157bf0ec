//! Checks that a peer gives our answer.

use std::fs;

use anyhow::{Context, Result, ensure};
use nd4rs_array::{Array, DType, SpecRef};
use serde_json::Value;

use super::inputs::cast;

/// Our outputs, which a peer's must match.
pub(super) struct Answer {
    pub(super) outputs: Vec<Array>,
    /// Random values match if their mean and their deviation do.
    pub(super) is_random: bool,
    /// How many of the outputs are compared.
    pub(super) compared: usize,
}

impl Answer {
    /// Checks what a host wrote last.
    pub(super) fn check(&self, work: &Value) -> Result<()> {
        let theirs = read(work, &self.outputs.iter().map(Array::spec).collect::<Vec<_>>())?;
        let compare = if self.is_random { require_same_moments } else { require_same_values };
        for (index, (ours, theirs)) in
            self.outputs.iter().zip(&theirs).enumerate().take(self.compared)
        {
            compare(ours, theirs).with_context(|| format!("in output {index}"))?;
        }
        Ok(())
    }
}

/// The outputs that a host wrote last.
pub(super) fn read(work: &Value, specs: &[SpecRef]) -> Result<Vec<Array>> {
    let written = fs::read(work["answer"]["path"].as_str().context("the work has no answer")?)?;
    let (mut rest, mut outputs) = (&written[..], Vec::new());
    for spec in specs {
        outputs.push(Array::from_bytes_with(spec.dtype(), spec.shape(), |bytes| {
            let own = rest.split_off(..bytes.len());
            bytes.copy_from_slice(own.with_context(|| format!("too few bytes for {spec}"))?);
            anyhow::Ok(())
        })?);
    }
    ensure!(rest.is_empty(), "it gives {} bytes too many", rest.len());
    Ok(outputs)
}

/// The tolerance allows for peers that round a half type at every step.
fn require_same_values(ours: &Array, theirs: &Array) -> Result<()> {
    let relative = match ours.dtype() {
        DType::F64 => 1e-9,
        DType::F32 => 1e-5,
        DType::F16 => 1e-2,
        DType::BF16 => 3e-2,
        // A pixel may be one level off, where a peer truncates it or rounds it twice.
        DType::U8 => 1.5 / 255.0,
        _ => 0.0,
    };
    let (ours, theirs) = (cast(&ours.view(), DType::F64)?, cast(&theirs.view(), DType::F64)?);
    let (ours, theirs) = (ours.as_slice::<f64>()?, theirs.as_slice::<f64>()?);
    let tolerance = relative * ours.iter().fold(0.0, |scale, value| value.abs().max(scale));
    for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        ensure!(
            (ours - theirs).abs() <= tolerance,
            "value {index} is {theirs}, and ours is {ours}"
        );
    }
    Ok(())
}

/// To within about six standard errors.
fn require_same_moments(ours: &Array, theirs: &Array) -> Result<()> {
    let count = ours.len() as f64;
    let moments = |array: &Array| {
        let values = cast(&array.view(), DType::F64)?.view().to_vec::<f64>()?;
        let mean = values.iter().sum::<f64>() / count;
        let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
        anyhow::Ok([mean, (squares / count).sqrt()])
    };
    let (ours, theirs) = (moments(ours)?, moments(theirs)?);
    let tolerance = 8.0 * ours[1] / count.sqrt();
    ensure!(
        ours.iter().zip(theirs).all(|(ours, theirs)| (ours - theirs).abs() <= tolerance),
        "the mean and the deviation are {theirs:?}, and ours are {ours:?}"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peer_with_another_answer_is_caught() {
        let ours = Array::from_vec(vec![1.0_f32, 2.0], [2]).unwrap();
        let answer = |second: f32| {
            require_same_values(&ours, &Array::from_vec(vec![1.0, second], [2]).unwrap())
        };
        assert!(answer(2.000001).is_ok() && answer(2.001).is_err() && answer(f32::NAN).is_err());
    }

    #[test]
    fn a_peer_with_another_distribution_is_caught() {
        let repeated = |pair: [f32; 2]| Array::from_vec(pair.repeat(5000), [10_000]).unwrap();
        let answer = |pair| require_same_moments(&repeated([-1.0, 1.0]), &repeated(pair));
        assert!(answer([1.0, -1.0]).is_ok());
        assert!(answer([0.0, 2.0]).is_err() && answer([-2.0, 2.0]).is_err());
    }
}
