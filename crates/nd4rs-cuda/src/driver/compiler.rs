//! NVRTC.

use std::ffi::{CString, c_char, c_int};
use std::sync::LazyLock;

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;

use super::library::{absent, is_present};
use crate::{CudaError, Result};

static IS_PRESENT: LazyLock<bool> = LazyLock::new(|| is_present("nvrtc"));

/// The source of a kernel.
pub(crate) struct Source {
    pub(crate) name: String,
    /// What all kernels begin with.
    pub(crate) shared: &'static str,
    /// It tells kernels apart.
    pub(crate) own: String,
}

/// What a kernel must run on.
#[derive(Clone, Copy)]
pub(super) struct Target {
    /// As in `sm_90`.
    pub(super) architecture: c_int,
    /// As in 12040, for CUDA 12.4.
    pub(super) driver_version: c_int,
}

/// Gives machine code, which any driver of NVRTC's major version loads. For a card that is newer
/// than NVRTC it gives PTX, ended by a zero, which the driver compiles.
pub(super) fn compile(source: &Source, target: Target) -> Result<Vec<u8>> {
    let architecture = best_architecture(target)?;
    let is_exact = architecture == target.architecture;
    let kind = if is_exact { "sm" } else { "compute" };
    let options = ["--std=c++17".to_owned(), format!("--gpu-architecture={kind}_{architecture}")];

    let source = CString::new([source.shared, &source.own].concat());
    let source = source.map_err(|error| refused(error.to_string()))?;
    let program = Program(result::create_program(&source, Some(c"nd4rs.cu")).map_err(failed)?);
    // SAFETY: the program is live, and its code is read only once it has compiled.
    unsafe {
        if let Err(NvrtcError(status)) = result::compile_program(program.0, &options) {
            let log = text(&result::get_program_log(program.0).unwrap_or_default());
            return Err(refused(format!("{status:?}\n{log}")));
        }
        if !is_exact {
            return Ok((text(&result::get_ptx(program.0).map_err(failed)?) + "\0").into_bytes());
        }
        let mut size = 0;
        sys::nvrtcGetCUBINSize(program.0, &mut size).result().map_err(failed)?;
        let mut image = vec![0_u8; size];
        sys::nvrtcGetCUBIN(program.0, image.as_mut_ptr().cast()).result().map_err(failed)?;
        Ok(image)
    }
}

/// The newest that NVRTC knows and the card runs.
fn best_architecture(target: Target) -> Result<c_int> {
    if !*IS_PRESENT {
        return Err(absent("NVRTC", "nvidia-cuda-nvrtc", target.driver_version));
    }
    let unusable = |reason| CudaError::NoLibrary { library: "NVRTC", reason };
    let (mut major, mut minor, mut count) = (0, 0, 0);
    // SAFETY: the library is present, and writes two integers.
    unsafe { sys::nvrtcVersion(&mut major, &mut minor) }.result().map_err(failed)?;
    let newest = target.driver_version / 1000;
    if !(12..=newest).contains(&major) {
        return Err(unusable(format!(
            "version {major}.{minor} was found first, but the driver is for CUDA {newest}; \
             a link named libnvrtc.so, first on the library path, picks another"
        )));
    }
    // SAFETY: it writes one integer.
    unsafe { sys::nvrtcGetNumSupportedArchs(&mut count) }.result().map_err(failed)?;
    let mut known = vec![0; usize::try_from(count).unwrap_or(0)];
    // SAFETY: it writes that many.
    unsafe { sys::nvrtcGetSupportedArchs(known.as_mut_ptr()) }.result().map_err(failed)?;
    let card = target.architecture;
    let best = known.into_iter().filter(|&architecture| architecture <= card).max();
    best.ok_or_else(|| {
        unusable(format!("version {major}.{minor} no longer compiles for sm_{card}"))
    })
}

struct Program(sys::nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: it is live, and destroyed only here.
        let _ = unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn text(characters: &[c_char]) -> String {
    let bytes = characters.iter().map(|character| character.to_ne_bytes()[0]);
    String::from_utf8_lossy(&bytes.take_while(|&byte| byte != 0).collect::<Vec<_>>()).into_owned()
}

fn refused(reason: String) -> CudaError {
    CudaError::Failed { action: "compile a kernel", reason }
}

fn failed(NvrtcError(status): NvrtcError) -> CudaError {
    refused(format!("{status:?}"))
}
