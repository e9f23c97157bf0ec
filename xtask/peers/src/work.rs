//! What a peer is asked to compute, and what the peers share.

use std::path::PathBuf;

use anyhow::Result;
use bytemuck::Pod;
use rayon::prelude::*;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Work {
    pub op: String,
    pub dtype: String,
    pub inputs: Vec<Input>,
    pub args: Args,
    pub packed: bool,
    pub outputs: Vec<Output>,
    pub answer: Answer,
}

/// The op's arguments that some peer reads, under their own names.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Args {
    pub axes: Vec<isize>,
    pub axis: Option<isize>,
    pub data_layout: String,
    pub epsilon: f32,
    pub form: Option<String>,
    pub k: usize,
    pub kernel: Vec<usize>,
    pub padding: Vec<usize>,
    pub stride: Vec<usize>,
    pub transpose_y: bool,
}

/// The file that takes the outputs, end to end.
#[derive(Deserialize)]
pub struct Answer {
    pub path: PathBuf,
}

#[derive(Deserialize)]
pub struct Output {
    pub dtype: String,
    pub shape: Vec<usize>,
}

/// The values in a task of rten's operators.
pub const CHUNK: usize = 32 << 10;

#[derive(Deserialize)]
pub struct Input {
    pub path: PathBuf,
    pub dtype: String,
    pub shape: Vec<usize>,
    pub view: String,
}

impl Work {
    pub fn values<T: Pod>(&self, input: usize) -> Result<Vec<T>> {
        let bytes = std::fs::read(&self.inputs[input].path)?;
        Ok(bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }

    /// The m, k and n of a product, or of each in a batch.
    pub fn sizes(&self) -> [usize; 3] {
        let [[m, k], [_, n]] = [0, 1].map(|input| self.matrix(input));
        [m, k, n]
    }

    /// The last two lengths of an input. A vector is a row.
    pub fn matrix(&self, input: usize) -> [usize; 2] {
        let shape = &self.inputs[input].shape;
        shape.last_chunk().copied().unwrap_or([1, shape[0]])
    }

    pub fn output_len(&self) -> usize {
        self.outputs[0].shape.iter().product()
    }

    /// Whether the op works along the last axis of its first input, and no other.
    pub fn is_along_rows(&self) -> bool {
        let last = self.inputs[0].shape.len() as isize - 1;
        let axes: Vec<_> = self.args.axes.iter().copied().chain(self.args.axis).collect();
        axes == [-1] || axes == [last]
    }

    /// Whether the op works along the first axis of a matrix.
    pub fn is_along_columns(&self) -> bool {
        self.inputs[0].shape.len() == 2 && self.args.axes == [0]
    }
}

pub trait Call {
    fn run(&mut self);
    /// The outputs, end to end.
    fn output(&self) -> Vec<u8>;
}

struct IntoBuffer<T, F>(Vec<T>, F);

impl<T: Pod, F: FnMut(&mut [T])> Call for IntoBuffer<T, F> {
    fn run(&mut self) {
        self.1(std::hint::black_box(&mut self.0));
    }

    fn output(&self) -> Vec<u8> {
        bytemuck::cast_slice(&self.0).to_vec()
    }
}

/// A call that fills an output of `len` values, which is allocated now.
pub fn into_buffer<T: Pod>(
    len: usize,
    run: impl FnMut(&mut [T]) + 'static,
) -> Option<Box<dyn Call>> {
    in_place(vec![T::zeroed(); len], run)
}

/// A call that overwrites `values`.
pub fn in_place<T: Pod>(
    values: Vec<T>,
    run: impl FnMut(&mut [T]) + 'static,
) -> Option<Box<dyn Call>> {
    Some(Box::new(IntoBuffer(values, run)))
}

/// Gives each chunk of `output` and its start to `run`, on the pool if that has several threads.
pub fn in_chunks<T: Send>(output: &mut [T], run: impl Fn(usize, &mut [T]) + Sync) {
    if rayon::current_num_threads() == 1 || output.len() <= CHUNK {
        run(0, output);
    } else {
        output
            .par_chunks_mut(CHUNK)
            .enumerate()
            .for_each(|(index, chunk)| run(index * CHUNK, chunk));
    }
}

/// A call that works out each row of the output from that of the first input, and its index.
pub fn by_rows<T: Pod + Sync, Z: Pod + Send>(
    work: &Work,
    run: impl Fn(usize, &[T], &mut [Z]) + Sync + 'static,
) -> Result<Option<Box<dyn Call>>> {
    let (x, [_, columns]) = (work.values::<T>(0)?, work.matrix(0));
    let width = work.output_len() / (x.len() / columns);
    Ok(into_buffer(work.output_len(), move |z| {
        let row = |(index, (x, z))| run(index, x, z);
        if rayon::current_num_threads() == 1 {
            x.chunks(columns).zip(z.chunks_mut(width)).enumerate().for_each(row);
        } else {
            let rows = x.par_chunks(columns).zip(z.par_chunks_mut(width));
            rows.with_min_len(CHUNK / columns).enumerate().for_each(row);
        }
    }))
}
