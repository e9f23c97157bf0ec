//! The tests that share one registry and one allocator, built as one program to save link time.

mod activations;
mod arithmetic;
mod calls;
mod clipping;
mod conversions;
mod corners;
mod creation;
mod dense;
mod elementary;
mod helpers;
mod logic;
mod loops;
mod losses;
mod normalization;
mod pooling;
mod products;
mod quantization;
mod random;
mod reductions;
mod requests;
mod updaters;
