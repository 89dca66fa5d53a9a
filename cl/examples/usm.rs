//! The three kinds of unified shared memory in one kernel, and what the driver knows of each.

use cl::{
    enums::UnifiedSharedMemoryTypeIntel as Type,
    prelude::*,
    usm::{DeviceUsm, HostUsm, SharedUsm, UsmPointer},
};

const SOURCE: &str = "
kernel void add(global const int *a, global const int *b, global int *sum) {
    size_t i = get_global_id(0);
    sum[i] = a[i] + b[i];
}";

fn main() -> cl::Result<()> {
    let queue = Queue::auto()?;
    println!("device: {}", queue.device().name()?);

    let mut host = HostUsm::<i32>::zeros(&queue, 4)?;
    host.host_mut()?.copy_from_slice(&[1, 2, 3, 4]);
    let device = DeviceUsm::upload(&queue, &[10, 20, 30, 40])?;
    let mut shared = SharedUsm::<i32>::zeros(&queue, 4)?;

    let add = queue.context().build(SOURCE)?.kernel("add")?;
    // SAFETY: one work-item for each element of all three.
    unsafe { queue.launch(&add, shared.len(), (&host, &device, &mut shared))? };
    assert_eq!(*shared.host()?, [11, 22, 33, 44]);
    println!("sums: {:?}", shared.host()?);

    for (kind, first) in [
        (Type::HOST, host.as_raw()),
        (Type::DEVICE, device.as_raw()),
        (Type::SHARED, shared.as_raw()),
    ] {
        // A pointer into the middle finds the whole allocation.
        let pointer = UsmPointer::new(queue.context(), first.wrapping_add(2));
        let (found, base, size) =
            (pointer.allocation_type()?, pointer.base_ptr()?, pointer.size()?);
        assert_eq!((found, base, size), (kind, first.cast(), 16));
        let owner = pointer.device()?.map(|device| device.name()).transpose()?;
        println!("{found}: {size} bytes at {base:?}, {:?}, device {owner:?}", pointer.flags()?);
    }
    assert_eq!(UsmPointer::new(queue.context(), &0).allocation_type()?, Type::UNKNOWN);
    Ok(())
}
