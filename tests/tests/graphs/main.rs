//! Graphs, from outside. Each rewrite has its own test, beside it.

mod control;
mod corners;
mod errors;
mod every_op;
mod files;
mod quantized;
mod random;
mod running;
mod support;
mod training;
