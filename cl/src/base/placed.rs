//! Where a box of bytes lies in flat memory.

/// A box that is inside its memory and not empty. Everything counts bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placed {
    pub(crate) offset: usize,
    /// Bytes in a row, rows, and slices.
    pub(crate) region: [usize; 3],
    pub(crate) row_pitch: usize,
    pub(crate) slice_pitch: usize,
}

impl Placed {
    /// A box that starts at zero and has no gaps.
    pub(crate) fn packed(region: [usize; 3]) -> Self {
        Self { offset: 0, region, row_pitch: region[0], slice_pitch: region[0] * region[1] }
    }

    pub(crate) fn bytes(self) -> usize {
        self.region[0] * self.region[1] * self.region[2]
    }

    /// From its first byte to its last, gaps included.
    pub(crate) fn extent(self) -> usize {
        self.row(self.region[1] * self.region[2] - 1) - self.offset + self.region[0]
    }

    /// Where a row starts. The rows of all slices are counted together.
    pub(crate) fn row(self, index: usize) -> usize {
        let rows = self.region[1];
        self.offset + index / rows * self.slice_pitch + index % rows * self.row_pitch
    }

    /// Where each row starts.
    #[inline]
    pub(crate) fn rows(self) -> impl Iterator<Item = usize> {
        (0..self.region[1] * self.region[2]).map(move |index| self.row(index))
    }

    /// A box within this one. A pitch that it never steps over shrinks, since drivers check it all
    /// the same.
    pub(crate) fn part(self, [x, y, z]: [usize; 3], region: [usize; 3]) -> Self {
        let row_pitch = if region[1] > 1 || region[2] > 1 { self.row_pitch } else { region[0] };
        Self {
            offset: self.offset + x + y * self.row_pitch + z * self.slice_pitch,
            region,
            row_pitch,
            slice_pitch: if region[2] > 1 { self.slice_pitch } else { row_pitch * region[1] },
        }
    }
}
