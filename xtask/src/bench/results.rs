//! What a run measured, and its ratios to the peers.

use super::kinds::Kind;
use super::row::Row;

/// Each row is measured on these numbers of threads.
pub(super) const THREADS: [usize; 2] = [1, 2];

/// What a row measured on some number of threads, in seconds a call.
pub(super) struct Measured {
    pub(super) kind: &'static Kind,
    pub(super) row: Row,
    pub(super) threads: usize,
    pub(super) ours: f64,
    pub(super) peers: Vec<(&'static str, f64)>,
}

impl Measured {
    pub(super) fn is_of(&self, kind: &Kind) -> bool {
        self.kind.title == kind.title
    }

    /// The fastest of the peers that count for the row.
    pub(super) fn rival(&self) -> Option<(&'static str, f64)> {
        let counts = |peer: &&(&str, f64)| self.kind.only_rival.is_none_or(|rival| rival == peer.0);
        self.peers.iter().filter(counts).copied().min_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// How many times faster than its rival it is.
    pub(super) fn ratio(&self) -> Option<f64> {
        self.rival().map(|(_, seconds)| seconds / self.ours)
    }

    pub(super) fn ratio_to(&self, peer: &str) -> Option<f64> {
        self.peers.iter().find(|(name, _)| *name == peer).map(|(_, seconds)| seconds / self.ours)
    }
}

/// The ratio of each row of `kind`.
pub(super) fn ratios(kind: &Kind, threads: usize, results: &[Measured]) -> Vec<f64> {
    let of_kind = results.iter().filter(|result| result.is_of(kind) && result.threads == threads);
    of_kind.filter_map(Measured::ratio).collect()
}

/// The results of each row together, in the order of the run.
pub(super) fn by_row(results: &[Measured]) -> Vec<Vec<&Measured>> {
    let (mut names, mut rows) = (Vec::new(), Vec::<Vec<_>>::new());
    for result in results {
        let name = result.kind.name(&result.row);
        match names.iter().position(|known| *known == name) {
            Some(index) => rows[index].push(result),
            None => {
                names.push(name);
                rows.push(vec![result]);
            }
        }
    }
    rows
}

/// It is infinite if none of `results` has a rival.
pub(super) fn lowest_ratio(results: &[&Measured]) -> f64 {
    results.iter().filter_map(|result| result.ratio()).fold(f64::INFINITY, f64::min)
}

pub(super) fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
