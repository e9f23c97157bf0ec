//! Measures the chosen rows, and checks that every peer gives our answer.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nd4rs_array::{Array, DType, Element, SpecRef};
use nd4rs_execution::LaunchContext;
use serde_json::Value;

use super::host::Host;
use super::ours::Ours;
use super::results::{Measured, THREADS};
use super::rows::{self, Row};
use super::setup::Peers;
use super::timing::{Contender, race};
use super::{inputs, report};

/// Measures the rows that have every one of `words`. A whole run with peers is published.
pub(crate) fn run(root: &Path, with_peers: bool, words: &[String]) -> Result<()> {
    let peers = with_peers.then(|| Peers::install(root)).transpose()?;
    let mut results = Vec::new();
    for threads in THREADS {
        let title = |row: &Row| format!("{} {} {} t{threads}", row.group.key, row.label, row.dtype);
        let rows: Vec<_> =
            rows::all().into_iter().filter(|row| has_words(&title(row), words)).collect();
        let has_models = rows.iter().any(|row| row.model_output().is_some());
        let models = peers.as_ref().filter(|_| has_models);
        let models = models.map(|peers| peers.start_models(root, threads)).transpose()?;
        let hosts = peers.as_ref().map_or(Ok(Vec::new()), |peers| peers.start(threads))?;
        let launch = LaunchContext::default().with_threads(threads);
        for row in rows {
            let title = title(&row);
            let measured = match (row.model_output(), &models) {
                (None, _) => measure_op(row, &launch, &hosts),
                (Some(shape), Some(models)) => measure_model(row, shape, models, threads, &hosts),
                (Some(_), None) => continue,
            };
            let measured = measured.with_context(|| title.clone())?;
            println!("{title:48}{}", report::line(&measured));
            results.push(measured);
        }
    }
    let Some(peers) = peers else { return Ok(()) };
    println!("\n{}", report::targets(&results));
    if words.is_empty() {
        report::publish(root, &results, &peers.versions()?)?;
    }
    Ok(())
}

/// A word may list several choices, with commas between them.
fn has_words(title: &str, words: &[String]) -> bool {
    words.iter().all(|word| title.split(' ').any(|own| word.split(',').any(|word| word == own)))
}

fn measure_op(row: Row, launch: &LaunchContext, hosts: &[Host]) -> Result<Measured> {
    let (mut ours, folder) = (Ours::prepare(&row, launch)?, tempfile::tempdir()?);
    let (work, answer) = (ours.describe(&row, folder.path())?, ours.output().clone());
    measure(row, launch.threads(), &mut ours, hosts, &work, &answer)
}

/// The models are outside the workspace, so they too run in a host.
fn measure_model(
    row: Row,
    shape: &[usize],
    models: &Host,
    threads: usize,
    hosts: &[Host],
) -> Result<Measured> {
    let (spec, folder) = (SpecRef::new(DType::F32, shape), tempfile::tempdir()?);
    let work = inputs::describe(&row, &inputs::draw(&row)?, spec, folder.path())?;
    let mut ours = models.prepare("nd4rs", &work)?.context("there is no such model")?;
    measure(row, threads, &mut ours, hosts, &work, &read_output(&work, spec)?)
}

fn measure(
    row: Row,
    threads: usize,
    ours: &mut dyn Contender,
    hosts: &[Host],
    work: &Value,
    answer: &Array,
) -> Result<Measured> {
    let mut peers = Vec::new();
    for host in hosts {
        for &name in host.peers {
            if let Some(peer) = host.prepare(name, work)? {
                read_output(work, answer.spec())
                    .and_then(|theirs| require_same_answer(answer, &theirs))
                    .with_context(|| format!("{name} differs"))?;
                peers.push(peer);
            }
        }
    }
    let mut contenders: Vec<&mut dyn Contender> = vec![&mut *ours];
    contenders.extend(peers.iter_mut().map(|peer| peer as &mut dyn Contender));
    let seconds = race(&mut contenders)?;
    let peers = peers.iter().map(|peer| peer.name).zip(seconds[1..].iter().copied()).collect();
    Ok(Measured { row, threads, ours: seconds[0], peers })
}

/// What a host wrote last.
fn read_output(work: &Value, spec: SpecRef) -> Result<Array> {
    let written = fs::read(work["output"]["path"].as_str().context("the work has no output")?)?;
    Array::from_bytes_with(spec.dtype(), spec.shape(), |bytes| {
        ensure!(written.len() == bytes.len(), "it gives {} bytes for {spec}", written.len());
        bytes.copy_from_slice(&written);
        Ok(())
    })
}

/// The tolerance allows for peers that round a half type at every step.
fn require_same_answer(ours: &Array, theirs: &Array) -> Result<()> {
    let [ours_wide, theirs] = [ours, theirs]
        .map(|array| array.view().scalars().map(f64::from_scalar).collect::<Vec<_>>());
    let relative = match ours.dtype() {
        DType::F64 => 1e-9,
        DType::F32 => 1e-5,
        DType::F16 => 1e-2,
        DType::BF16 => 3e-2,
        _ => 0.0,
    };
    let tolerance = relative * ours_wide.iter().fold(0.0, |scale, value| value.abs().max(scale));
    for (index, (ours, theirs)) in ours_wide.iter().zip(theirs).enumerate() {
        ensure!(
            (ours - theirs).abs() <= tolerance,
            "value {index} is {theirs}, and ours is {ours}"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peer_with_another_answer_is_caught() {
        let ours = Array::from_vec(vec![1.0_f32, 2.0], [2]).unwrap();
        let answer = |second: f32| {
            require_same_answer(&ours, &Array::from_vec(vec![1.0, second], [2]).unwrap())
        };
        assert!(answer(2.000001).is_ok() && answer(2.001).is_err() && answer(f32::NAN).is_err());
    }
}
