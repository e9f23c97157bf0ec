//! The batches of square images that a layer is given.

use nd4rs_array::DType;

use crate::bench::row::Row;

#[derive(Clone, Copy)]
pub(super) struct Batch {
    size: usize,
    pub(super) is_channels_last: bool,
    dtype: DType,
}

pub(super) const NCHW_1: Batch = Batch { size: 1, is_channels_last: false, dtype: DType::F32 };
pub(super) const NHWC_1: Batch = Batch { is_channels_last: true, ..NCHW_1 };
pub(super) const NCHW_32: Batch = Batch { size: 32, ..NCHW_1 };
pub(super) const NHWC_32: Batch = Batch { size: 32, ..NHWC_1 };

impl Batch {
    pub(super) const fn of(self, dtype: DType) -> Batch {
        Batch { dtype, ..self }
    }

    pub(super) fn shape(self, channels: usize, side: usize) -> [usize; 4] {
        match self.is_channels_last {
            true => [self.size, side, side, channels],
            false => [self.size, channels, side, side],
        }
    }

    /// Gives `row` the type, and says the size and the layout in its detail.
    pub(super) fn mark(self, row: Row) -> Row {
        let layout = if self.is_channels_last { "nhwc" } else { "nchw" };
        row.of(self.dtype).note(format!("b{} {layout}", self.size))
    }

    /// [`mark`](Self::mark), for an op that slides a window.
    pub(super) fn slide(self, row: Row, stride: usize, padding: usize) -> Row {
        let layout = if self.is_channels_last { "channels_last" } else { "channels_first" };
        let row = row.arg("stride", [stride; 2]).arg("padding", [padding; 2]);
        self.mark(row.arg("data_layout", layout))
    }
}
