//! `cargo xtask bench`: nd4rs beside its peers, in one run.

mod chart;
mod host;
mod limits;
mod ours;
mod report;
mod rows;
mod setup;
mod timing;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use nd4rs_array::{Array, DType, Element};
use nd4rs_execution::LaunchContext;

use host::Host;
use ours::Ours;
use rows::Row;
use setup::Peers;
use timing::{Contender, race};

const THREADS: [usize; 2] = [1, 2];

/// What a row measured on some number of threads, in seconds a call.
struct Measured {
    row: Row,
    threads: usize,
    ours: f64,
    peers: Vec<(&'static str, f64)>,
}

impl Measured {
    /// The fastest of the peers that count for the row.
    fn rival(&self) -> Option<(&'static str, f64)> {
        let counts =
            |peer: &&(&str, f64)| self.row.group.only_rival.is_none_or(|rival| rival == peer.0);
        self.peers.iter().filter(counts).copied().min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn ratio(&self) -> Option<f64> {
        self.rival().map(|(_, seconds)| seconds / self.ours)
    }
}

/// Measures the rows that have every one of `words`. A whole run with peers is published.
pub(crate) fn run(root: &Path, with_peers: bool, words: &[String]) -> Result<()> {
    let peers = with_peers.then(|| Peers::install(root)).transpose()?;
    let mut results = Vec::new();
    for threads in THREADS {
        let mut hosts = peers.as_ref().map_or(Ok(Vec::new()), |peers| peers.start(threads))?;
        let launch = LaunchContext::default().with_threads(threads);
        for row in rows::all() {
            let title = format!("{} {} {} t{threads}", row.group.key, row.label, row.dtype);
            if words
                .iter()
                .all(|word| title.split(' ').any(|own| word.split(',').any(|word| word == own)))
            {
                let measured = measure(row, &launch, &mut hosts).with_context(|| title.clone())?;
                println!("{title:48}{}", report::line(&measured));
                results.push(measured);
            }
        }
    }
    let Some(peers) = peers else { return Ok(()) };
    println!("\n{}", report::targets(&results));
    if words.is_empty() {
        report::publish(root, &results, &peers.versions()?)?;
    }
    Ok(())
}

fn measure(row: Row, launch: &LaunchContext, hosts: &mut [Host]) -> Result<Measured> {
    let mut ours = Ours::prepare(&row, launch)?;
    let folder = tempfile::tempdir()?;
    let (work, output) = (ours.describe(&row, folder.path())?, folder.path().join("output"));
    let mut peers = Vec::new();
    for host in hosts.iter() {
        for &name in host.peers {
            if let Some(peer) = host.prepare(name, &work)? {
                require_same_answer(ours.output(), &fs::read(&output)?)
                    .with_context(|| format!("{name} differs"))?;
                peers.push(peer);
            }
        }
    }
    let mut contenders: Vec<&mut dyn Contender> = vec![&mut ours];
    contenders.extend(peers.iter_mut().map(|peer| peer as &mut dyn Contender));
    let seconds = race(&mut contenders)?;
    let peers = peers.iter().map(|peer| peer.name).zip(seconds[1..].iter().copied()).collect();
    Ok(Measured { row, threads: launch.threads(), ours: seconds[0], peers })
}

/// The tolerance allows for peers that round a half type at every step.
fn require_same_answer(ours: &Array, theirs: &[u8]) -> Result<()> {
    ensure!(
        theirs.len() == ours.spec().byte_size()?,
        "it gives {} bytes for {}",
        theirs.len(),
        ours.spec()
    );
    let copy = |bytes: &mut [u8]| {
        bytes.copy_from_slice(theirs);
        anyhow::Ok(())
    };
    let theirs = Array::from_bytes_with(ours.dtype(), ours.shape(), copy)?;
    let [ours_wide, theirs] = [ours, &theirs]
        .map(|array| array.view().scalars().map(f64::from_scalar).collect::<Vec<_>>());
    let share = match ours.dtype() {
        DType::F64 => 1e-9,
        DType::F32 => 1e-5,
        DType::F16 => 1e-2,
        DType::BF16 => 3e-2,
        _ => 0.0,
    };
    let tolerance = share * ours_wide.iter().fold(0.0, |scale, value| value.abs().max(scale));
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
            require_same_answer(&ours, [1.0, second].map(f32::to_ne_bytes).as_flattened())
        };
        assert!(answer(2.000001).is_ok() && answer(2.001).is_err() && answer(f32::NAN).is_err());
    }
}
