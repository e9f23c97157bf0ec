//! What a run measured, and its ratios to the peers.

use super::rows::{Group, Row};

/// Each row is measured on these numbers of threads.
pub(super) const THREADS: [usize; 2] = [1, 2];

/// What a row measured on some number of threads, in seconds a call.
pub(super) struct Measured {
    pub(super) row: Row,
    pub(super) threads: usize,
    pub(super) ours: f64,
    pub(super) peers: Vec<(&'static str, f64)>,
}

impl Measured {
    /// The fastest of the peers that count for the row.
    pub(super) fn rival(&self) -> Option<(&'static str, f64)> {
        let counts =
            |peer: &&(&str, f64)| self.row.group.only_rival.is_none_or(|rival| rival == peer.0);
        self.peers.iter().filter(counts).copied().min_by(|a, b| a.1.total_cmp(&b.1))
    }

    pub(super) fn ratio(&self) -> Option<f64> {
        self.rival().map(|(_, seconds)| seconds / self.ours)
    }
}

/// How many times faster than its rival each row of `group` is.
pub(super) fn ratios(group: &Group, threads: usize, results: &[Measured]) -> Vec<f64> {
    let of_group = results
        .iter()
        .filter(|result| result.row.group.key == group.key && result.threads == threads);
    of_group.filter_map(Measured::ratio).collect()
}

pub(super) fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}
