//! The tests that share one registry and one allocator, built as one program to save link time.

mod activations;
mod arithmetic;
mod calls;
mod conversions;
mod corners;
mod counting;
mod dense;
mod detection;
mod elementary;
mod helpers;
mod logic;
mod loops;
mod losses;
mod normalization;
mod ordering;
mod products;
mod random;
mod reductions;
mod requests;
mod scans;
mod updaters;
