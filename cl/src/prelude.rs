//! What most programs need: `use cl::prelude::*;`.

pub use crate::{
    Buffer, Command as _, Context, Device, DeviceSlice, DeviceSliceMut, Event, Kernel, NdRange,
    Program, Queue, cmd,
};
