use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use nd4rs::Array;
use serde::Serialize;

use super::inputs::{Backward, ModelCall, views};
use crate::Result;
use crate::commands::bench::operands::randomized;
use crate::input::Input;
use crate::reply::write_line;
use crate::resources::Limits;
use crate::timing::Timing;

const MEASUREMENT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub(crate) struct Bench {
    #[command(flatten)]
    call: ModelCall,

    /// Time the backward pass for the sum of this output too
    #[arg(long, value_name = "OUTPUT")]
    of: Option<String>,

    /// A weight or an input to take the gradient for [default: every weight]
    #[arg(long, value_name = "NAME", requires = "of")]
    wrt: Vec<String>,

    /// Give each node's time too
    #[arg(long)]
    profile: bool,

    /// Print the times, in nanoseconds, as a line of JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    limits: Limits,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    timing: Timing,
    /// Loading and compiling.
    load_ns: f64,
    arena_bytes: usize,
    simd: &'static str,
    threads: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    profile: Option<Vec<NodeTime>>,
}

#[derive(Serialize)]
struct NodeTime {
    node: String,
    op: &'static str,
    mean_ns: f64,
}

impl Bench {
    pub(super) fn execute(self, out: &mut impl Write) -> Result {
        let (launch, start) = (self.limits.launch()?, Instant::now());
        let backward = self.of.as_deref().map(|of| Backward {
            of,
            with_respect_to: &self.wrt,
            keeps_output: true,
        });
        let program = self.call.compile(&launch, backward)?;
        let load_ns = start.elapsed().as_nanos() as f64;

        let (mut inputs, mut charges) = (self.call.read_inputs(&program)?, Vec::new());
        for (seed, (_, input)) in (0..).zip(&mut inputs) {
            if let Input::Spec(spec) = input {
                let mut make = || {
                    charges.push(launch.charge(spec.byte_size()?)?);
                    randomized(Array::zeros(spec.dtype(), spec.shape())?, seed)
                };
                *input = Input::Values(make().map_err(nd4rs::Error::from)?.into());
            }
        }
        let (inputs, mut runner) = (views(&inputs)?, program.runner());
        runner.run(&inputs)?;
        let timing = Timing::over(MEASUREMENT, Timing::CLOCK, |runs| {
            (0..runs).try_for_each(|_| runner.run(&inputs).map(drop))
        })?;

        let runs = (MEASUREMENT.as_nanos() as f64 / timing.median_ns).clamp(1.0, 1000.0) as u32;
        let times = self.profile.then(|| runner.profile(&inputs, runs)).transpose()?;
        let node_time = |(node, op, time): (_, _, Duration)| NodeTime {
            node,
            op,
            mean_ns: time.as_nanos() as f64,
        };
        let profile = times.map(|times| times.into_iter().map(node_time).collect());
        let (simd, threads) = (launch.simd().name(), launch.threads());
        let report =
            Report { timing, load_ns, arena_bytes: runner.arena_size(), simd, threads, profile };
        Ok(if self.json { write_line(out, &report) } else { report.print(out) }?)
    }
}

impl Report {
    fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let Report { timing, simd, threads, .. } = self;
        let time = |ns: f64| Duration::from_nanos(ns as u64);
        writeln!(out, "{timing} (simd {simd}, threads {threads})")?;
        writeln!(
            out,
            "loaded in {:.1?}; the arena has {}",
            time(self.load_ns),
            super::show::Bytes(self.arena_bytes)
        )?;
        let Some(nodes) = &self.profile else { return Ok(()) };

        let total = nodes.iter().map(|node| node.mean_ns).sum::<f64>().max(1.0);
        let mut row = |ns: f64, op: &str, rest: &str| {
            writeln!(out, "{:>10.1?} {:>5.1}%  {op:<24} {rest}", time(ns), 100.0 * ns / total)
        };
        let mut by_op = BTreeMap::<_, (f64, usize)>::new();
        for node in nodes {
            row(node.mean_ns, node.op, &node.node)?;
            let (ns, count) = by_op.entry(node.op).or_default();
            (*ns, *count) = (*ns + node.mean_ns, *count + 1);
        }
        let mut by_op: Vec<_> = by_op.into_iter().collect();
        by_op.sort_by(|a, b| b.1.0.total_cmp(&a.1.0));
        row(total, "all", "and by op:")?;
        by_op.into_iter().try_for_each(|(op, (ns, count))| row(ns, op, &format!("× {count}")))
    }
}
