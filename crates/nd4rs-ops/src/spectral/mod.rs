//! Singular values, eigenvalues, and the square root of a matrix.
//!
//! The last two axes of an operand are a matrix, and the others a batch.

#[cfg(feature = "samples")]
pub(crate) mod samples;

use nd4rs_array::{ArrayError, SpecRef, require_shape};
use nd4rs_declarable::custom_op;
use nd4rs_helpers::linalg::square_shape;
use nd4rs_helpers::spectral::{self, Eigenpairs, SvdFactors};

custom_op! {
    /// The singular value decomposition of each `m × n` matrix: `u·diag(s)·vᵀ` is `x`, the columns of `u`
    /// and `v` are orthonormal, and `s` falls from the largest value.
    ///
    /// `u` and `v` have `min(m, n)` columns, or with `full_matrices` are square. Without `compute_uv`
    /// only `s` is returned. A pair of vectors may have either sign. A matrix that is not finite gives
    /// NaN. `switch_size` has no effect: libnd4j chooses its algorithm by it.
    #[doc(alias("svdvals"))]
    svd {
        inputs: [x: FLOATS], outputs: [s: same_as(x), u?: same_as(x), v?: same_as(x)],
        i_args: [full_matrices: bool = false, compute_uv: bool = true, switch_size = 16],
        shape: spectral::svd_shapes(x, full_matrices, compute_uv)?,
        gradient: svd_bp(x, output(s), upstream(s), output(u), upstream(u), output(v), upstream(v)) -> [x],
    }
    |launch| spectral::svd(launch, x, SvdFactors { s, u, v })
}

custom_op! {
    /// The gradient of `svd`, from each of its results and that result's upstream gradient.
    ///
    /// It refuses where there is none: if `g_u` or `g_v` is not 0 in the extra columns of
    /// `full_matrices`, or moves the vector of a singular value that is repeated or 0.
    svd_bp {
        inputs: [x: FLOATS, s: FLOATS, g_s: FLOATS, u?: FLOATS, g_u?: FLOATS, v?: FLOATS, g_v?: FLOATS],
        outputs: [dx: same_as(g_s)],
        i_args: [full_matrices: bool = false, compute_uv: bool = true, switch_size = 16],
        shape: {
            let (values, left, right) = spectral::svd_shapes(x, full_matrices, compute_uv)?;
            s.require_shape("s", &values).and(g_s.require_shape("g_s", &values))?;
            for (name, given, shape) in [("u", u, &left), ("g_u", g_u, &left), ("v", v, &right), ("g_v", g_v, &right)] {
                require_optional(name, given, shape.as_deref())?;
            }
            x
        },
    }
    |launch| spectral::svd_gradient(launch, x, SvdFactors { s, u, v }, SvdFactors { s: g_s, u: g_u, v: g_v }, dx)
}

fn require_optional(
    name: &str,
    given: Option<SpecRef>,
    shape: Option<&[usize]>,
) -> Result<(), ArrayError> {
    require_shape!(
        given.is_some() == shape.is_some(),
        "{name} must be given with compute_uv, and only then"
    );
    given.zip(shape).map_or(Ok(()), |(given, shape)| given.require_shape(name, shape))
}

custom_op! {
    /// The eigenvalues of each square matrix, and a column of norm 1 in `vectors` for each. A last axis
    /// of 2 has the real and the imaginary part.
    ///
    /// They come in any order, but for a complex one's conjugate, which follows it. A matrix that is not
    /// finite gives NaN. It computes in `f64`.
    #[doc(alias("eigvals"))]
    eig {
        inputs: [x: FLOATS], outputs: [values: same_as(x), vectors: same_as(x)],
        shape: spectral::eig_shapes(x)?,
        gradient: eig_bp(x, output(values), output(vectors), upstream(values), upstream(vectors)) -> [x],
    }
    |launch| spectral::eig(launch, x, Eigenpairs { values, vectors })
}

custom_op! {
    /// The gradient of `eig`, from its results. Only the shape of `x` matters.
    ///
    /// It refuses where there is none: if the vectors are not independent, or if `g_vectors` moves the
    /// vector of a repeated value, or turns the phase of a complex one.
    eig_bp {
        inputs: [x: FLOATS, values: FLOATS, vectors: FLOATS, g_values: FLOATS, g_vectors: FLOATS],
        outputs: [dx: same_as(g_values, g_vectors)],
        shape: {
            let (of_values, of_vectors) = spectral::eig_shapes(x)?;
            values.require_shape("values", &of_values).and(g_values.require_shape("g_values", &of_values))?;
            vectors.require_shape("vectors", &of_vectors).and(g_vectors.require_shape("g_vectors", &of_vectors))?;
            x
        },
        shape_only: [x],
    }
    |launch| {
        let upstream = Eigenpairs { values: g_values, vectors: g_vectors };
        spectral::eig_gradient(launch, Eigenpairs { values, vectors }, upstream, dx)
    }
}

custom_op! {
    /// The principal square root of each square matrix: `z·z` is `x`, and no eigenvalue of `z` has a
    /// negative real part.
    ///
    /// It refuses a matrix with a negative eigenvalue, unless rounding alone can have made it so, and a
    /// singular one that has no such root. One that is not finite gives NaN. It computes in `f64`.
    sqrtm {
        inputs: [x: ANY], outputs: [z: float_of(x)], shape: square_shape("x", x)?,
        gradient: sqrtm_bp(output(z), upstream(z)) -> [x],
    }
    |launch| spectral::sqrtm(launch, x, z)
}

custom_op! {
    /// The gradient of `sqrtm`, from its result `z`. It refuses a singular matrix, and computes in `f64`.
    sqrtm_bp {
        inputs: [z: FLOATS, g: FLOATS], outputs: [dx: same_as(g)],
        shape: g.require_shape("g", square_shape("z", z)?).map(|()| z)?,
    }
    |launch| spectral::sqrtm_gradient(launch, z, g, dx)
}
