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
    pub packed: bool,
    pub output: PathBuf,
}

#[derive(Deserialize)]
pub struct Input {
    pub path: PathBuf,
    pub shape: Vec<usize>,
    pub view: String,
}

impl Work {
    pub fn values<T: Pod>(&self, input: usize) -> Result<Vec<T>> {
        let bytes = std::fs::read(&self.inputs[input].path)?;
        Ok(bytes.chunks(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect())
    }

    /// The m, k and n of a dense layer.
    pub fn sizes(&self) -> [usize; 3] {
        [self.inputs[0].shape[0], self.inputs[1].shape[0], self.inputs[1].shape[1]]
    }
}

pub trait Call {
    fn run(&mut self);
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
    Some(Box::new(IntoBuffer(vec![T::zeroed(); len], run)))
}

/// Gives each chunk of `output` and its start to `run`, on the pool if that has several threads.
pub fn in_chunks<T: Send>(output: &mut [T], run: impl Fn(usize, &mut [T]) + Sync) {
    /// What rten's operators use.
    const CHUNK: usize = 32 << 10;
    if rayon::current_num_threads() == 1 || output.len() <= CHUNK {
        run(0, output);
    } else {
        output
            .par_chunks_mut(CHUNK)
            .enumerate()
            .for_each(|(index, chunk)| run(index * CHUNK, chunk));
    }
}
