//! The results as Markdown, for docs/performance.md.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use nd4rs_execution::LaunchContext;

use super::results::{Measured, THREADS, geometric_mean, ratios};
use super::rows::{DENSE, GROUPS, Group, HALF_DENSE, MODELS, Target};
use super::{chart, limits};

const MARKER: &str = "<!-- `cargo xtask bench --peers` writes the rest of this page. -->\n";

pub(super) fn publish(root: &Path, results: &[Measured], versions: &str) -> Result<()> {
    let path = root.join("docs/performance.md");
    let page = fs::read_to_string(&path)?;
    let (introduction, _) =
        page.split_once(MARKER).context("docs/performance.md has lost its marker")?;
    let tables: String = GROUPS.iter().map(|group| table(group, results)).collect();
    let (machine, targets) = (machine(versions)?, targets(results));
    let chart = "![Each row's speed as a ratio to its peer](performance.svg)";
    fs::write(
        path,
        format!("{introduction}{MARKER}\n## Results\n\n{machine}\n\n{chart}\n\n{targets}{tables}"),
    )?;
    Ok(fs::write(root.join("docs/performance.svg"), chart::draw(results))?)
}

fn machine(versions: &str) -> Result<String> {
    let cpu_info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = |name: &str| {
        cpu_info.lines().find_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix(": "))
    };
    let [cpu, family, model] =
        ["model name", "cpu family", "model"].map(|name| field(name).unwrap_or("unknown"));
    Ok(format!(
        "- CPU: {cpu} (family {family}, model {model}), at the level `{}`.\n- Peers: {versions}.\n\
         - Limits of one core: a plain copy of 65,536 f32 values takes {} and one of 1,048,576 takes {}; \
         the FMA peak in f32 is {:.0} GFLOP/s.",
        LaunchContext::global().simd(),
        duration(limits::copy(1 << 16)?),
        duration(limits::copy(1 << 20)?),
        limits::fma_peak()? / 1e9
    ))
}

pub(super) fn targets(results: &[Measured]) -> String {
    let mut table =
        "| Work | Against | Target: lowest, mean | 1 thread | 2 threads |\n|---|---|---|---|---|\n"
            .to_owned();
    let mut add = |title: &str,
                   rival: &str,
                   Target { min_ratio, min_mean },
                   ratios: [Vec<f64>; THREADS.len()]| {
        let cells = ratios.map(|ratios| {
            let (lowest, mean) =
                (ratios.iter().copied().fold(f64::NAN, f64::min), geometric_mean(&ratios));
            let verdict = if lowest >= min_ratio && mean >= min_mean { "" } else { " **short**" };
            if ratios.is_empty() {
                String::new()
            } else {
                format!("{lowest:.2}×, {mean:.2}×{verdict}")
            }
        });
        table +=
            &format!("| {title} | {rival} | {min_ratio}×, {min_mean}× | {} |\n", cells.join(" | "));
    };
    for group in GROUPS {
        let rival = group.only_rival.unwrap_or("the fastest peer");
        add(
            group.title,
            rival,
            group.target,
            THREADS.map(|threads| ratios(group, threads, results)),
        );
        if group.key == HALF_DENSE.key {
            add(
                group.title,
                "our own f32",
                Target { min_ratio: 0.9, min_mean: 0.9 },
                THREADS.map(|threads| against_our_f32(threads, results)),
            );
        }
    }
    table
}

fn against_our_f32(threads: usize, results: &[Measured]) -> Vec<f64> {
    let of = |group: &'static Group| {
        results
            .iter()
            .filter(move |result| result.row.group.key == group.key && result.threads == threads)
    };
    let ratio = |half: &Measured| {
        let single = of(&DENSE)
            .find(|single| single.row.label == half.row.label && single.row.dtype.size() == 4)?;
        Some(single.ours / half.ours)
    };
    of(&HALF_DENSE).filter_map(ratio).collect()
}

/// A line for each label and number of threads, and a column for each type.
fn table(group: &Group, results: &[Measured]) -> String {
    let results: Vec<_> =
        results.iter().filter(|result| result.row.group.key == group.key).collect();
    let lines: Vec<_> =
        results.chunk_by(|a, b| a.row.label == b.row.label && a.threads == b.threads).collect();
    let dtypes: Vec<_> = lines[0].iter().map(|result| result.row.dtype.name()).collect();
    let mut table = format!(
        "\n### {}\n\n| Work | Threads | {} |\n|---|--:|{}\n",
        group.title,
        dtypes.join(" | "),
        "---|".repeat(dtypes.len())
    );
    for line in lines {
        let cells: Vec<_> = line.iter().map(|result| cell(result)).collect();
        table +=
            &format!("| {} | {} | {} |\n", line[0].row.label, line[0].threads, cells.join(" | "));
    }
    table
}

fn cell(result: &Measured) -> String {
    let against =
        result.rival().map(|(name, seconds)| format!(", {:.2}× {name}", seconds / result.ours));
    let others = result
        .peers
        .iter()
        .filter(|peer| result.row.group.key == MODELS.key && Some(**peer) != result.rival());
    let others: String =
        others.map(|(name, seconds)| format!(", {:.2}× {name}", seconds / result.ours)).collect();
    duration(result.ours) + &against.unwrap_or_default() + &others
}

/// A row's result with every peer's time, for the terminal.
pub(super) fn line(result: &Measured) -> String {
    let peers: Vec<_> = result
        .peers
        .iter()
        .map(|(name, seconds)| format!("{name} {}", duration(*seconds)))
        .collect();
    format!("{:31} {}", cell(result), peers.join(", "))
}

fn duration(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..1e-6 => (seconds * 1e9, "ns"),
        ..1e-3 => (seconds * 1e6, "µs"),
        _ => (seconds * 1e3, "ms"),
    };
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}
