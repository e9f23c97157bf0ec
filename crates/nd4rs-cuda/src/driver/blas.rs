//! cuBLASLt. Its matrices are column-major, so a row-major `a·b` is asked of it as `bᵀ·aᵀ`.

use std::ffi::{c_int, c_void};
use std::sync::Arc;

use cudarc::cublaslt::result::{self, CublasError};
use cudarc::cublaslt::sys::{
    self, cublasComputeType_t as Compute, cublasLtMatmulDescAttributes_t as Attribute,
    cublasLtMatmulPreferenceAttributes_t as Preference, cublasStatus_t as Status, cudaDataType,
};
use nd4rs_array::DType;

use super::library::{absent, is_present};
use super::{Memory, Stream};
use crate::operand::Operand;
use crate::{CudaError, Result};

/// What NVIDIA advises for Hopper, and more than older cards use.
const MAX_WORKSPACE: u64 = 32 << 20;

type BlasResult<T> = std::result::Result<T, CublasError>;

/// An object of the library, with the function that destroys it.
struct Owned<T: Copy>(T, unsafe fn(T) -> BlasResult<()>);

impl<T: Copy> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: it is live, and destroyed only here.
        let _ = unsafe { self.1(self.0) };
    }
}

/// The library's handle on one device.
pub(super) struct Blas(Owned<sys::cublasLtHandle_t>);

// SAFETY: the handle holds no state of a call, and NVIDIA documents the library as thread-safe.
unsafe impl Send for Blas {}
// SAFETY: as above.
unsafe impl Sync for Blas {}

impl Blas {
    /// The device must be current.
    pub(super) fn load(driver_version: c_int) -> Result<Blas> {
        if !is_present("cublasLt") {
            return Err(absent("cuBLASLt", "nvidia-cublas", driver_version));
        }
        let handle = result::create_handle().map_err(|CublasError(status)| {
            let major = driver_version / 1000;
            let reason =
                format!("it did not start ({status:?}); is it for CUDA {major}, as the driver is?");
            CudaError::NoLibrary { library: "cuBLASLt", reason }
        })?;
        Ok(Blas(Owned(handle, result::destroy_handle)))
    }
}

/// A matrix of floats, not empty, whose rows or columns are dense and do not overlap.
#[derive(Clone, Copy)]
pub(crate) struct Matrix {
    pub(crate) dtype: DType,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    address: u64,
    is_column_major: bool,
    /// The leading dimension, in elements.
    leading_dim: i32,
}

impl Matrix {
    pub(crate) fn of(matrix: &Operand) -> Option<Matrix> {
        Matrix::row_major(matrix).or_else(|| {
            let flipped = Matrix::row_major(&matrix.transpose())?;
            let (rows, columns) = (flipped.columns, flipped.rows);
            Some(Matrix { rows, columns, is_column_major: true, ..flipped })
        })
    }

    pub(crate) fn row_major(matrix: &Operand) -> Option<Matrix> {
        let (&[rows, columns], &[leading_dim, step]) = (matrix.shape(), matrix.layout.strides())
        else {
            return None;
        };
        // The stride along an axis of length 1 may be anything.
        let leading_dim = if rows == 1 { columns as isize } else { leading_dim };
        let leading_dim =
            i32::try_from(leading_dim).ok().filter(|_| leading_dim >= columns as isize)?;
        let Operand { dtype, address, .. } = *matrix;
        let matrix = Matrix { dtype, rows, columns, address, is_column_major: false, leading_dim };
        (columns == 1 || step == 1).then_some(matrix)
    }

    /// The matrix that the library sees in the same memory.
    fn layout(self) -> BlasResult<Owned<sys::cublasLtMatrixLayout_t>> {
        let Matrix { rows, columns, .. } = self;
        let (dense, lines) = if self.is_column_major { (rows, columns) } else { (columns, rows) };
        let dtype = data_type(self.dtype);
        let layout = result::create_matrix_layout(
            dtype,
            dense as u64,
            lines as u64,
            self.leading_dim.into(),
        );
        Ok(Owned(layout?, result::destroy_matrix_layout))
    }

    /// The low bits that the address of any row, or column if it is column-major, may have.
    fn alignment_bits(self) -> u64 {
        self.address | (self.leading_dim as u64 * self.dtype.size() as u64)
    }
}

/// A product with its algorithm chosen and its workspace reserved.
pub(crate) struct Gemm {
    problem: Problem,
    algorithm: sys::cublasLtMatmulAlgo_t,
    workspace: Memory,
}

impl Gemm {
    /// `target = a·b + bias`, or `None` if the library refuses it.
    ///
    /// The factors have one type. `target` is row-major, and has that type or is `f32` for halves.
    /// `bias` is the address of a dense row of `target`'s type.
    pub(crate) fn new(
        stream: &Arc<Stream>,
        a: Matrix,
        b: Matrix,
        bias: Option<u64>,
        target: Matrix,
        allows_tf32: bool,
    ) -> Result<Option<Gemm>> {
        let chosen = stream.with_blas(|blas, _| {
            let problem = Problem::new(Operands { a: b, b: a, c: target }, bias, allows_tf32)?;
            Ok((problem.choose_algorithm(blas, bias)?, problem))
        })?;
        let Some((choice, problem)) = unless_refused(chosen)? else { return Ok(None) };
        let workspace = Memory::new(stream, choice.workspaceSize)?;
        Ok(Some(Gemm { problem, algorithm: choice.algo, workspace }))
    }

    /// Whether it was queued: the library may still refuse the algorithm that it chose.
    pub(crate) fn queue(&self) -> Result<bool> {
        let Problem { description, matrices, layouts } = &self.problem;
        let address = |matrix: Matrix| matrix.address as *mut c_void;
        let (one, zero): (*const c_void, *const c_void) = match matrices.a.dtype {
            DType::F64 => (pointer(&1.0_f64), pointer(&0.0_f64)),
            _ => (pointer(&1.0_f32), pointer(&0.0_f32)),
        };
        // SAFETY: the objects are live, the scales have the description's type, and the algorithm was
        // chosen for these matrices. With a scale of 0, the target's old values are not read.
        let outcome = self.workspace.stream().with_blas(|blas, queue| unsafe {
            result::matmul(
                blas.0.0,
                description.0,
                one,
                zero,
                address(matrices.a),
                layouts.a.0,
                address(matrices.b),
                layouts.b.0,
                address(matrices.c),
                layouts.c.0,
                address(matrices.c),
                layouts.c.0,
                &self.algorithm,
                self.workspace.address() as *mut c_void,
                self.workspace.len(),
                queue.cast(),
            )
        })?;
        Ok(unless_refused(outcome)?.is_some())
    }
}

/// One `T` for each matrix of the library's column-major `c = a·b`.
struct Operands<T> {
    a: T,
    b: T,
    c: T,
}

/// A product in the library's terms.
struct Problem {
    description: Owned<sys::cublasLtMatmulDesc_t>,
    matrices: Operands<Matrix>,
    layouts: Operands<Owned<sys::cublasLtMatrixLayout_t>>,
}

impl Problem {
    fn new(
        matrices: Operands<Matrix>,
        bias: Option<u64>,
        allows_tf32: bool,
    ) -> BlasResult<Problem> {
        let Operands { a, b, c } = matrices;
        let (compute, scales) = match a.dtype {
            DType::F64 => (Compute::CUBLAS_COMPUTE_64F, DType::F64),
            DType::F32 if allows_tf32 => (Compute::CUBLAS_COMPUTE_32F_FAST_TF32, DType::F32),
            _ => (Compute::CUBLAS_COMPUTE_32F, DType::F32),
        };
        let description = result::create_matmul_desc(compute, data_type(scales))?;
        let description = Owned(description, result::destroy_matmul_desc);
        let set = |attribute, value: &[u8]| {
            // SAFETY: the description is live, and the library reads no more than `value`.
            unsafe {
                result::set_matmul_desc_attribute(
                    description.0,
                    attribute,
                    pointer(value),
                    value.len(),
                )
            }
        };
        // 1 is CUBLAS_OP_T.
        let transposes = |matrix: Matrix| i32::from(matrix.is_column_major).to_ne_bytes();
        set(Attribute::CUBLASLT_MATMUL_DESC_TRANSA, &transposes(a))?;
        set(Attribute::CUBLASLT_MATMUL_DESC_TRANSB, &transposes(b))?;
        if let Some(address) = bias {
            let epilogue = sys::cublasLtEpilogue_t::CUBLASLT_EPILOGUE_BIAS as u32;
            set(Attribute::CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue.to_ne_bytes())?;
            set(Attribute::CUBLASLT_MATMUL_DESC_BIAS_POINTER, &address.to_ne_bytes())?;
        }
        let layouts = Operands { a: a.layout()?, b: b.layout()?, c: c.layout()? };
        Ok(Problem { description, matrices, layouts })
    }

    fn choose_algorithm(
        &self,
        blas: &Blas,
        bias: Option<u64>,
    ) -> BlasResult<sys::cublasLtMatmulHeuristicResult_t> {
        let preference = Owned(result::create_matmul_pref()?, result::destroy_matmul_pref);
        let set = |attribute, value: &[u8]| {
            // SAFETY: the preference is live, and the library reads no more than `value`.
            unsafe {
                result::set_matmul_pref_attribute(
                    preference.0,
                    attribute,
                    pointer(value),
                    value.len(),
                )
            }
        };
        set(Preference::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &MAX_WORKSPACE.to_ne_bytes())?;
        // A split-K algorithm must not round its partial sums to halves.
        let scheme = sys::cublasLtReductionScheme_t::CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE as u32;
        set(Preference::CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, &scheme.to_ne_bytes())?;

        // Unless told, the library takes every address for a multiple of 256.
        let Operands { a, b, c } = self.matrices;
        let c_bits = c.alignment_bits() | bias.unwrap_or(0);
        for (attribute, bits) in [
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, a.alignment_bits()),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, b.alignment_bits()),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, c_bits),
            (Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, c_bits),
        ] {
            set(attribute, &(1_u32 << (bits | 256).trailing_zeros()).to_ne_bytes())?;
        }

        let (Operands { a, b, c }, description) = (&self.layouts, self.description.0);
        // SAFETY: the objects are live.
        unsafe {
            result::get_matmul_algo_heuristic(
                blas.0.0,
                description,
                a.0,
                b.0,
                c.0,
                c.0,
                preference.0,
            )
        }
    }
}

fn data_type(float: DType) -> cudaDataType {
    match float {
        DType::F16 => cudaDataType::CUDA_R_16F,
        DType::BF16 => cudaDataType::CUDA_R_16BF,
        DType::F64 => cudaDataType::CUDA_R_64F,
        _ => cudaDataType::CUDA_R_32F,
    }
}

fn pointer<T: ?Sized>(value: &T) -> *const c_void {
    std::ptr::from_ref(value).cast()
}

/// A refusal is of the problem alone: nothing was queued, and the device is sound.
fn unless_refused<T>(outcome: BlasResult<T>) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(CublasError(
            Status::CUBLAS_STATUS_NOT_SUPPORTED
            | Status::CUBLAS_STATUS_INVALID_VALUE
            | Status::CUBLAS_STATUS_ARCH_MISMATCH,
        )) => Ok(None),
        Err(CublasError(status)) => {
            Err(CudaError::Failed { action: "multiply matrices", reason: format!("{status:?}") })
        }
    }
}
