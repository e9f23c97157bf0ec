//! The results as tables in Markdown, and as lines for the terminal.

use nd4rs_array::DType;

use super::kinds::{DENSE, HALF_DENSE, KINDS, PYTORCH, Target};
use super::results::{Measured, THREADS, by_row, geometric_mean, lowest_ratio, ratios};

/// A line for each target that some of `results` count towards.
pub(super) fn targets(results: &[Measured]) -> String {
    let mut table =
        "| Work | Against | Target: lowest, mean | 1 thread | 2 threads |\n|---|---|---|---|---|\n"
            .to_owned();
    let each = |ratio: &dyn Fn(&Measured) -> Option<f64>| {
        THREADS.map(|threads| {
            results.iter().filter(|result| result.threads == threads).filter_map(ratio).collect()
        })
    };
    for kind in KINDS {
        let rival = kind.only_rival.unwrap_or("the fastest peer");
        let ratios = THREADS.map(|threads| ratios(kind, threads, results));
        table += &target_line(kind.title, rival, kind.target, ratios);
        if kind.title == HALF_DENSE.title {
            let target = Target { min_ratio: 0.9, min_mean: 0.9 };
            let ratios = each(&|half| ratio_to_our_f32(half, results));
            table += &target_line(kind.title, "our own f32", target, ratios);
        }
    }
    let target = Target { min_ratio: 0.8, min_mean: 1.6 };
    table += &target_line("All rows", PYTORCH, target, each(&|result| result.ratio_to(PYTORCH)));
    let in_f32 =
        each(&|result| result.ratio_to(PYTORCH).filter(|_| result.row.dtype == DType::F32));
    table + &target_line("All rows in f32", PYTORCH, target, in_f32)
}

fn target_line(
    title: &str,
    rival: &str,
    Target { min_ratio, min_mean }: Target,
    ratios: [Vec<f64>; THREADS.len()],
) -> String {
    if ratios.iter().all(Vec::is_empty) {
        return String::new();
    }
    let cells = ratios.map(|ratios| {
        let Some(lowest) = ratios.iter().copied().reduce(f64::min) else { return String::new() };
        let mean = geometric_mean(&ratios);
        let verdict = if lowest >= min_ratio && mean >= min_mean { "" } else { " **short**" };
        format!("{lowest:.2}×, {mean:.2}×{verdict}")
    });
    format!("| {title} | {rival} | {min_ratio}×, {min_mean}× | {} |\n", cells.join(" | "))
}

fn ratio_to_our_f32(half: &Measured, results: &[Measured]) -> Option<f64> {
    let is_twin = |single: &&Measured| {
        half.is_of(&HALF_DENSE)
            && single.is_of(&DENSE)
            && (single.threads, &single.row.detail) == (half.threads, &half.row.detail)
    };
    Some(results.iter().find(is_twin)?.ours / half.ours)
}

/// A table of the rows that are under 1× on some number of threads, worst first.
pub(super) fn trailing(results: &[Measured]) -> String {
    let mut rows = by_row(results);
    rows.retain(|row| lowest_ratio(row) < 1.0);
    rows.sort_by(|a, b| lowest_ratio(a).total_cmp(&lowest_ratio(b)));
    table(&rows)
}

/// A section for each kind, with all its rows.
pub(super) fn every_row(results: &[Measured]) -> String {
    let rows = by_row(results);
    let kinds = rows.chunk_by(|a, b| a[0].is_of(b[0].kind));
    kinds.map(|rows| format!("\n## {}\n\n{}", rows[0][0].kind.title, table(rows))).collect()
}

fn table(rows: &[Vec<&Measured>]) -> String {
    let mut table =
        "| Call | From | Type | 1 thread | 2 threads |\n|---|---|---|---|---|\n".to_owned();
    for results in rows {
        let (row, cells) = (&results[0].row, results.iter().map(|result| cell(result)));
        let (packed, cells) = (if row.is_packed { " packed" } else { "" }, Vec::from_iter(cells));
        let (label, network, dtype) = (row.label(), row.network, row.dtype);
        table += &format!("| {label}{packed} | {network} | {dtype} | {} |\n", cells.join(" | "));
    }
    table
}

/// Our time and the ratio to the rival, or for a whole model to every peer.
fn cell(result: &Measured) -> String {
    let rivals = match result.row.model_output() {
        Some(_) => result.peers.clone(),
        None => Vec::from_iter(result.rival()),
    };
    let ratio = |(name, seconds): &(&str, f64)| format!(", {:.2}× {name}", seconds / result.ours);
    duration(result.ours) + &rivals.iter().map(ratio).collect::<String>()
}

/// A row's result with every peer's time, for the terminal.
pub(super) fn line(result: &Measured) -> String {
    let ratio = result.ratio().map(|ratio| format!("{ratio:.2}×")).unwrap_or_default();
    let name = format!("{} t{}", result.kind.name(&result.row), result.threads);
    let time = |(name, seconds): &(&str, f64)| format!("{name} {}", duration(*seconds));
    let peers: Vec<_> = result.peers.iter().map(time).collect();
    format!("{ratio:>7} {name:76} {:>8}  {}", duration(result.ours), peers.join(", "))
}

/// The [`line()`] of each result, worst first.
pub(super) fn ranking(results: &[Measured]) -> String {
    let mut ranked: Vec<_> = results.iter().collect();
    ranked.sort_by(|a, b| lowest_ratio(&[a]).total_cmp(&lowest_ratio(&[b])));
    ranked.into_iter().map(|result| line(result) + "\n").collect()
}

pub(super) fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..1e-6 => (seconds * 1e9, "ns"),
        ..1e-3 => (seconds * 1e6, "µs"),
        _ => (seconds * 1e3, "ms"),
    };
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}
