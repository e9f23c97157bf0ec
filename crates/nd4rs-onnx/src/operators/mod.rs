//! The operators, each as the ordinary nodes that it amounts to.
//!
//! An operator asks for a rank or a length only where it must, since a subgraph or a shape that is an input
//! can hide those. Otherwise it computes on shapes, which costs a run nothing: planning does that arithmetic.

mod attention;
mod control;
mod convolution;
mod creation;
mod detection;
mod elementwise;
mod images;
mod indexing;
mod linear_attention;
mod losses;
mod microsoft;
mod normalization;
mod pooling;
mod products;
mod quantization;
mod recurrent;
mod reductions;
mod sequences;
mod shape_math;
mod shapes;
mod signal;
