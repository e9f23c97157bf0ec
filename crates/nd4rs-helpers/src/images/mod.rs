//! Resizing, sampling at points, colour spaces, patches and boxes.

mod boxes;
pub mod color;
mod contrast;
mod coordinates;
mod crops;
mod filter;
mod grid;
pub mod hsv_gradients;
mod patches;
mod resize;

pub use boxes::Outlines;
pub use contrast::Contrast;
pub use coordinates::Coordinates;
pub use crops::Crops;
pub use filter::{Edge, Filter, Kernel, Rounding};
pub use grid::{GridOperands, GridSample};
pub use nd4rs_loops::{Interpolant, Outside};
pub use patches::Patches;
pub use resize::{AxisResize, Resize};
