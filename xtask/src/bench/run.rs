//! Measures the chosen rows.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use nd4rs_array::{DType, SpecRef};
use nd4rs_execution::LaunchContext;
use serde_json::Value;

use super::answers::{self, Answer};
use super::host::Host;
use super::kinds::{KINDS, Kind};
use super::ours::Ours;
use super::results::{Measured, THREADS};
use super::row::Row;
use super::setup::Peers;
use super::timing::{Contender, race};
use super::{inputs, pages, report};

/// Our seconds a call, and each peer's.
type Times = (f64, Vec<(&'static str, f64)>);

/// Measures the rows that have every one of `words`. A whole run with peers is published.
pub(crate) fn run(root: &Path, with_peers: bool, words: &[String]) -> Result<()> {
    let chosen = THREADS.map(|threads| (threads, choose(words, threads)));
    ensure!(chosen.iter().any(|(_, rows)| !rows.is_empty()), "no row has all of {words:?}");
    let peers = with_peers.then(|| Peers::install(root)).transpose()?;
    let (mut results, mut failures) = (Vec::new(), 0);
    for (threads, rows) in chosen.into_iter().filter(|(_, rows)| !rows.is_empty()) {
        let has_models = rows.iter().any(|(_, row)| row.model_output().is_some());
        let models = peers.as_ref().filter(|_| has_models);
        let models = models.map(|peers| peers.start_models(root, threads)).transpose()?;
        let hosts = peers.as_ref().map_or(Ok(Vec::new()), |peers| peers.start(threads))?;
        let launch = LaunchContext::default().with_threads(threads);
        for (kind, row) in rows {
            let times = match (row.model_output(), &models) {
                (None, _) => measure_op(&row, &launch, &hosts),
                (Some(shape), Some(models)) => measure_model(&row, shape, models, threads, &hosts),
                (Some(_), None) => continue,
            };
            match times {
                Ok((ours, peers)) => {
                    let measured = Measured { kind, row, threads, ours, peers };
                    eprintln!("{}", report::line(&measured));
                    results.push(measured);
                }
                Err(error) => {
                    eprintln!("error: {} t{threads}: {error:#}", kind.name(&row));
                    failures += 1;
                }
            }
        }
    }
    if with_peers {
        print!("\n{}\n{}", report::targets(&results), report::ranking(&results));
    }
    ensure!(failures == 0, "{failures} rows failed");
    match peers {
        Some(peers) if words.is_empty() => pages::publish(root, &results, &peers.versions()?),
        _ => Ok(()),
    }
}

/// A word may list several choices, with commas between them.
fn choose(words: &[String], threads: usize) -> Vec<(&'static Kind, Row)> {
    let rows = KINDS.iter().flat_map(|kind| (kind.rows)().into_iter().map(move |row| (kind, row)));
    let is_chosen = |(kind, row): &(&Kind, Row)| {
        let name = format!("{} t{threads}", kind.name(row));
        let has = |choice: &str| name.split(' ').any(|own| own == choice);
        words.iter().all(|word| word.split(',').any(has))
    };
    rows.filter(is_chosen).collect()
}

fn measure_op(row: &Row, launch: &LaunchContext, hosts: &[Host]) -> Result<Times> {
    let (mut ours, folder) = (Ours::prepare(row, launch)?, tempfile::tempdir()?);
    let (work, answer) = (ours.describe(folder.path())?, ours.answer());
    measure(launch.threads(), &mut ours, hosts, &work, &answer)
}

/// The models are outside the workspace, so they too run in a host.
fn measure_model(
    row: &Row,
    shape: &[usize],
    models: &Host,
    threads: usize,
    hosts: &[Host],
) -> Result<Times> {
    let (spec, folder) = (SpecRef::new(DType::F32, shape), tempfile::tempdir()?);
    let work = inputs::describe(row, &inputs::draw(row)?, &[("z", spec)], folder.path())?;
    let mut ours = models.prepare("nd4rs", &work)?.context("there is no such model")?;
    let answer = Answer { outputs: answers::read(&work, &[spec])?, is_random: false, compared: 1 };
    measure(threads, &mut ours, hosts, &work, &answer)
}

fn measure(
    threads: usize,
    ours: &mut dyn Contender,
    hosts: &[Host],
    work: &Value,
    answer: &Answer,
) -> Result<Times> {
    let mut peers = Vec::new();
    for host in hosts {
        for &name in host.peers {
            if let Some(mut peer) = host.prepare(name, work)? {
                answer.check(work).with_context(|| format!("{name} differs"))?;
                peer.rest();
                peers.push(peer);
            }
        }
    }
    let mut contenders: Vec<&mut dyn Contender> = vec![&mut *ours];
    contenders.extend(peers.iter_mut().map(|peer| peer as &mut dyn Contender));
    let seconds = race(&mut contenders, threads)?;
    Ok((seconds[0], peers.iter().map(|peer| peer.name).zip(seconds[1..].iter().copied()).collect()))
}
