//! Earlier names.

/// Which values go into each result of a scan.
#[deprecated(note = "use `ScanMode`")]
pub type Sweep = super::ScanMode;
