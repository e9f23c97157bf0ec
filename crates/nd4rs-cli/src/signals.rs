//! Removing temporary files when a signal ends the process, which runs no destructors.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use nd4rs::io::Temporaries;

pub(crate) static TEMPORARIES: Temporaries = Mutex::new(Vec::new());

/// Makes a signal wait until the guard is dropped.
pub(crate) fn defer() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARIES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, SIGINT and SIGTERM remove [`TEMPORARIES`] before they end the process. SIGHUP is left
/// alone, because a handler would undo `nohup`.
#[cfg(unix)]
pub(crate) fn watch() -> std::io::Result<()> {
    use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
    use signal_hook::iterator::Signals;
    use signal_hook::low_level::emulate_default_handler;

    let mut signals = Signals::new([SIGINT, SIGTERM, SIGXFSZ])?;
    let watcher = move || {
        // With SIGXFSZ caught, a write past `ulimit -f` fails like any other.
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            let temporaries = defer();
            for path in temporaries.iter() {
                // It may be renamed or removed already.
                let _ = std::fs::remove_file(path);
            }
            // Dying by the signal tells a shell to stop its script too.
            let _ = emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(watcher).map(drop)
}

#[cfg(not(unix))]
pub(crate) fn watch() -> std::io::Result<()> {
    Ok(())
}
