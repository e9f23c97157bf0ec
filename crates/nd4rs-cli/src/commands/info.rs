use std::io::Write;

use nd4rs::{LaunchContext, SimdLevel};

use crate::Result;

pub(super) fn execute(out: &mut impl Write) -> Result {
    let launch = LaunchContext::from_env()?;
    let available: Vec<_> = SimdLevel::available().map(SimdLevel::name).collect();
    writeln!(out, "version:   {}", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "simd:      {}", launch.simd())?;
    writeln!(out, "available: {}", available.join(", "))?;
    writeln!(out, "threads:   {}", launch.threads())?;
    writeln!(out, "ops:       {}", nd4rs::all_ops().len())?;
    Ok(())
}
