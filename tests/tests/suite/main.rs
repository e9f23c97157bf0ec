//! The tests that share one registry and one allocator, built as one program to save link time.

mod activations;
mod calls;
mod corners;
mod dense;
mod elementary;
mod helpers;
mod loops;
mod losses;
mod products;
mod requests;
