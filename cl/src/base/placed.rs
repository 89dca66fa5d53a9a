//! Where a box of bytes lies in flat memory.

/// A box that is inside its memory. Only a mapped image's can be empty. Everything counts bytes.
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
    pub(crate) fn rows(self) -> impl ExactSizeIterator<Item = usize> + DoubleEndedIterator {
        (0..self.region[1] * self.region[2]).map(move |index| self.row(index))
    }

    /// A box within this one.
    pub(crate) fn part(self, [x, y, z]: [usize; 3], region: [usize; 3]) -> Self {
        let offset = self.offset + x + y * self.row_pitch + z * self.slice_pitch;
        Self { offset, region, ..self }.with_small_pitches()
    }

    /// Shrinks the pitch of a box with one row or one slice. It has no effect, yet drivers check it.
    pub(crate) fn with_small_pitches(self) -> Self {
        let [width, rows, slices] = self.region;
        let row_pitch = if rows > 1 || slices > 1 { self.row_pitch } else { width };
        let slice_pitch = if slices > 1 { self.slice_pitch } else { row_pitch * rows };
        Self { row_pitch, slice_pitch, ..self }
    }
}
