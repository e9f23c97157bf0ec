//! The options of the commands that compute.

use nd4rs::LaunchContext;

use crate::Result;
use crate::engine::{Device, Engine};

#[derive(clap::Args)]
#[command(next_help_heading = "Resources")]
pub(crate) struct Resources {
    /// Where to compute [default: ND4RS_DEVICE, or cpu]
    #[arg(long, ignore_case = true)]
    device: Option<Device>,

    #[command(flatten)]
    limits: Limits,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Resources")]
pub(crate) struct Limits {
    /// The most threads to use [default: ND4RS_THREADS, or every core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// The most memory for a call's outputs and scratch, such as 1000, 512M or 8GiB
    #[arg(long, value_name = "SIZE", default_value = "8GiB", value_parser = parse_size)]
    memory_limit: usize,
}

impl Resources {
    pub(crate) fn engine(&self) -> Result<Box<dyn Engine>> {
        let launch = self.limits.launch()?;
        self.device.map_or_else(Device::from_env, Ok)?.open(launch)
    }
}

impl Limits {
    pub(crate) fn launch(&self) -> Result<LaunchContext> {
        let launch = LaunchContext::from_env()?.with_memory_limit(self.memory_limit);
        Ok(match self.threads {
            Some(threads) => launch.with_threads(threads.into()),
            None => launch,
        })
    }
}

/// As in `dd`, `K` and `KiB` are 1024 bytes, and `KB` is 1000.
fn parse_size(text: &str) -> std::result::Result<usize, &'static str> {
    const EXPECTED: &str = "expected a size such as 1000, 512M or 8GiB";

    let text = text.to_ascii_lowercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let number: f64 = number.trim().parse().map_err(|_| EXPECTED)?;
    let (power, suffix) = (["k", "m", "g", "t"].into_iter().zip(1..))
        .find_map(|(prefix, power)| Some((power, unit.strip_prefix(prefix)?)))
        .unwrap_or((0, unit));
    let base: f64 = match suffix {
        "" | "i" | "ib" => 1024.0,
        "b" => 1000.0,
        _ => return Err(EXPECTED),
    };
    if number < 0.0 { Err(EXPECTED) } else { Ok((number * base.powi(power)) as usize) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_binary_and_decimal_units() {
        let sizes = ["1000", "7B", "512M", "1GiB", "1.5k", "2 MB"].map(parse_size);
        assert_eq!(sizes, [1000, 7, 512 << 20, 1 << 30, 1536, 2_000_000].map(Ok));
    }

    #[test]
    fn what_is_no_size_is_refused() {
        for text in ["", "M", "-1", "1X", "1e3", "inf", "1é", "1kk"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
