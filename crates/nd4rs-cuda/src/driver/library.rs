//! Finding NVIDIA's libraries. cudarc panics on the first call into one that is absent.

use std::ffi::c_int;

use cudarc::driver::sys::CUDA_VERSION;

use crate::CudaError;

/// Whether the library loads under a name that cudarc tries. cudarc's own check is compiled out
/// when another crate of the build has it link the libraries.
pub(super) fn is_present(name: &str) -> bool {
    let major = CUDA_VERSION / 1000;
    let endings = if cfg!(windows) {
        [".dll", &format!("64_{major}.dll"), &format!("64_{major}0_0.dll"), "64_12.dll"]
    } else {
        [".so", &format!(".so.{major}"), ".so.12", ".so.1"]
    };
    endings.iter().any(|ending| {
        let file = [std::env::consts::DLL_PREFIX, name, ending].concat();
        // SAFETY: NVIDIA's libraries do nothing to the process but set themselves up.
        let library = unsafe { libloading::Library::new(file) };
        // It stays loaded, or cudarc would map its hundreds of megabytes again.
        library.map(std::mem::forget).is_ok()
    })
}

pub(super) fn absent(library: &'static str, package: &str, driver_version: c_int) -> CudaError {
    let suffix = if driver_version < 13_000 { "-cu12" } else { "" };
    let reason = format!(
        "it is not on the library path; it comes with the CUDA toolkit, and in {package}{suffix} on PyPI"
    );
    CudaError::NoLibrary { library, reason }
}
