//! The calls that are measured, most of them from the layers of published networks.
//!
//! No call should take more than about 60 ms. So batch 32 is for the smaller layers, and so are
//! the half types, in which PyTorch can be a hundred times slower than in `f32`.

pub(super) mod arrays;
pub(super) mod attention;
mod batch;
pub(super) mod convolution;
pub(super) mod element_wise;
pub(super) mod images;
pub(super) mod indexing;
pub(super) mod layers;
pub(super) mod linalg;
pub(super) mod models;
pub(super) mod normalization;
pub(super) mod pooling;
pub(super) mod products;
pub(super) mod recurrent;
pub(super) mod reductions;

/// The shape of the rows that come from no network.
const SQUARE: &[usize] = &[1024, 1024];
