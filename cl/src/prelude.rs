//! What most programs need: `use cl::prelude::*;`.

pub use crate::{
    Buffer, Command as _, Context, Device, DeviceSlice, DeviceSliceMut, Event, Image, Kernel,
    Local, NdRange, Program, Queue, Sampler, cmd,
};
