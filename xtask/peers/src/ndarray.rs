//! What an ndarray user writes: a closure that the compiler vectorises where it can.

use anyhow::Result;
use bytemuck::Pod;
use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, ArrayViewMut2, NdFloat, Zip, aview_mut1, aview1, s};
use rayon::prelude::*;

use crate::work::{CHUNK, Call, Work, by_rows, in_chunks, in_place, into_buffer};

pub fn prepare(work: &Work) -> Result<Option<Box<dyn Call>>> {
    match &*work.dtype {
        "f32" if work.op == "adam_updater" => adam(work),
        "f32" if work.op == "cast" && work.outputs[0].dtype == "i32" => {
            by_rows(work, |_, x: &[f32], z| {
                Zip::from(z).and(x).for_each(|z, &x| *z = x as i32);
            })
        }
        "f32" => prepare_in(work, 6_f32),
        "f64" => prepare_in(work, 6_f64),
        _ => Ok(None),
    }
}

fn prepare_in<T: NdFloat + Pod>(work: &Work, six: T) -> Result<Option<Box<dyn Call>>> {
    let (zero, one) = (T::zero(), T::one());
    let sigmoid = move |x: T| one / (one + (-x).exp());
    match &*work.op {
        // One call this small would show only that a closure has no checks.
        _ if work.output_len() == 16 => Ok(None),
        "relu6" => zip(work, move |x: T, _| x.max(zero).min(six)),
        "hardtanh" => zip(work, move |x: T, _| x.max(-one).min(one)),
        "tanh" => zip(work, |x: T, _| x.tanh()),
        "sigmoid" => zip(work, move |x, _| sigmoid(x)),
        "elu" => zip(work, move |x: T, _| if x < zero { x.exp_m1() } else { x }),
        "softplus" => zip(work, move |x: T, _| x.max(zero) + (-x.abs()).exp().ln_1p()),
        "relu6_bp" => zip(work, move |x, g| if zero < x && x < six { g } else { zero }),
        "elu_bp" => zip(work, move |x: T, g| g * x.min(zero).exp()),
        "tanh_bp" => zip(work, move |x: T, g| g * (one - x.tanh().powi(2))),
        "sigmoid_bp" => zip(work, move |x, g| g * sigmoid(x) * (one - sigmoid(x))),
        "relu_layer" => relu_layer::<T>(work),
        "transpose" => assign(work, |x: &Array2<T>| x.t()),
        "strided_slice" => assign(work, |x: &Array2<T>| x.slice(s![..;2, 1..;2])),
        "concat" => {
            let y = work.values::<T>(1)?;
            by_rows(work, move |row, x: &[T], z| {
                z[..x.len()].copy_from_slice(x);
                z[x.len()..].copy_from_slice(&y[row * x.len()..][..x.len()]);
            })
        }
        "cumsum" => by_rows(work, move |_, x: &[T], z| {
            Zip::from(z).and(x).fold(zero, |sum, z, &x| {
                *z = sum + x;
                *z
            });
        }),
        "add" if work.inputs[1].shape.len() <= 2 => broadcast(work, |x: T, y| x + y),
        "multiply" if work.inputs[1].shape.len() <= 2 => broadcast(work, |x: T, y| x * y),
        "reduce_sum" if work.is_along_columns() => down_columns(work, zero, |x, y| x + y),
        "reduce_max" if work.is_along_columns() => down_columns(work, T::neg_infinity(), T::max),
        "reduce_sum" if work.is_along_rows() => {
            by_rows(work, |_, x: &[T], z| z[0] = aview1(x).sum())
        }
        "reduce_max" if work.is_along_rows() => {
            by_rows(work, |_, x: &[T], z| z[0] = aview1(x).fold(x[0], |a, &b| a.max(b)))
        }
        _ => Ok(None),
    }
}

fn zip<T: NdFloat + Pod>(
    work: &Work,
    formula: impl Fn(T, T) -> T + Copy + Sync + 'static,
) -> Result<Option<Box<dyn Call>>> {
    let (x, g) = (work.values::<T>(0)?, work.values::<T>(work.inputs.len() - 1)?);
    Ok(into_buffer(x.len(), move |z| {
        in_chunks(z, |start, z| {
            let (part, formula) = (start..start + z.len(), formula);
            Zip::from(z)
                .and(&x[part.clone()])
                .and(&g[part])
                .for_each(move |z, &x, &g| *z = formula(x, g));
        });
    }))
}

fn relu_layer<T: NdFloat + Pod>(work: &Work) -> Result<Option<Box<dyn Call>>> {
    let [m, k, n] = work.sizes();
    let (x, w) = (
        Array2::from_shape_vec((m, k), work.values(0)?)?,
        Array2::from_shape_vec((k, n), work.values(1)?)?,
    );
    let b = Array1::from_vec(work.values::<T>(2)?);
    Ok(into_buffer(m * n, move |z| {
        let mut z = ArrayViewMut2::from_shape((m, n), z).expect("the buffer has this size");
        general_mat_mul(T::one(), &x, &w, T::zero(), &mut z);
        z.zip_mut_with(&b, |z, &b| *z = (*z + b).max(T::zero()));
    }))
}

fn broadcast<T: NdFloat + Pod>(
    work: &Work,
    formula: impl Fn(T, T) -> T + Copy + Sync + 'static,
) -> Result<Option<Box<dyn Call>>> {
    let (y, [rows, columns]) = (work.values::<T>(1)?, work.matrix(1));
    by_rows(work, move |row, x: &[T], z| {
        let (pairs, y) = (Zip::from(z).and(x), &y[row % rows * columns..][..columns]);
        match *y {
            [y] => pairs.for_each(|z, &x| *z = formula(x, y)),
            _ => pairs.and(y).for_each(|z, &x, &y| *z = formula(x, y)),
        }
    })
}

fn assign<T: NdFloat + Pod>(
    work: &Work,
    look: fn(&Array2<T>) -> ArrayView2<T>,
) -> Result<Option<Box<dyn Call>>> {
    let x = Array2::from_shape_vec(work.matrix(0), work.values::<T>(0)?)?;
    Ok(into_buffer(work.output_len(), move |z| {
        let view = look(&x);
        ArrayViewMut2::from_shape(view.raw_dim(), z)
            .expect("the buffer has this size")
            .assign(&view);
    }))
}

/// As `sum_axis` and `fold_axis` do it, but into the output.
fn down_columns<T: NdFloat + Pod>(
    work: &Work,
    start: T,
    combine: impl Fn(T, T) -> T + 'static,
) -> Result<Option<Box<dyn Call>>> {
    let x = Array2::from_shape_vec(work.matrix(0), work.values::<T>(0)?)?;
    Ok(into_buffer(x.ncols(), move |z| {
        z.fill(start);
        for row in x.rows() {
            aview_mut1(z).zip_mut_with(&row, |z, &x| *z = combine(*z, x));
        }
    }))
}

/// The first step, in place. The outputs take the places of the inputs.
fn adam(work: &Work) -> Result<Option<Box<dyn Call>>> {
    let step = 1e-3 * 0.001_f32.sqrt() / 0.1;
    let update = move |((g, v), m): ((&mut [f32], &mut [f32]), &mut [f32])| {
        Zip::from(g).and(v).and(m).for_each(|g, v, m| {
            (*v, *m) = (0.999 * *v + 0.001 * *g * *g, 0.9 * *m + 0.1 * *g);
            *g = step * *m / (v.sqrt() + 1e-8);
        });
    };
    let values = [work.values(0)?, work.values(1)?, work.values(2)?].concat();
    Ok(in_place(values, move |values| {
        let (g, moments) = values.split_at_mut(values.len() / 3);
        let (v, m) = moments.split_at_mut(g.len());
        let (g, v, m) = (g.par_chunks_mut(CHUNK), v.par_chunks_mut(CHUNK), m.par_chunks_mut(CHUNK));
        g.zip(v).zip(m).for_each(update);
    }))
}
