//! Cutting a buffer into parts, and working on them side by side.

mod model;
mod overlap;
mod splitting;

use cl::{View, ViewMut, prelude::*};
use cl_tests::{Child, Driver, device, queue, require, sample::noise, supported};

const SOURCE: &str = "kernel void stir(global const uint *from, global uint *to) {
    to[get_global_id(0)] = 3 * to[get_global_id(0)] + from[get_global_id(0)];
}";

/// The alignment of a sub-buffer, in bytes.
fn alignment(queue: &Queue) -> cl::Result<usize> {
    Ok(queue.device().mem_base_addr_align()? as usize / 8)
}

fn stir_kernel(queue: &Queue) -> cl::Result<Kernel> {
    queue.context().build(SOURCE)?.kernel("stir")
}

fn stir<'a>(
    kernel: &'a Kernel,
    from: View<'a, u32>,
    to: ViewMut<'a, u32>,
) -> impl cl::Command<Output = Event> {
    assert_eq!(from.len(), to.len());
    // SAFETY: one work-item for each element of both views.
    unsafe { cmd::launch(kernel, from.len(), (from, to)) }
}

/// The model comes first, since memory no longer settles on a queue after a user event.
fn check_all(queues: &[Queue; 2]) -> cl::Result<()> {
    model::check(queues)?;
    // There, views are copied, and run in turn.
    if Driver::current() == Driver::Remote { Ok(()) } else { overlap::check(queues) }
}

fn check_devices(devices: &[Device]) -> cl::Result<()> {
    require!(devices.len() >= 2, "the device has only one compute unit");
    let context = Context::builder(&devices[..2]).build()?;
    check_all(&[Queue::new(&context, &devices[0])?, Queue::new(&context, &devices[1])?])
}

#[test]
fn two_queues_share_a_buffer() -> cl::Result<()> {
    let first = queue();
    check_all(&[Queue::new(first.context(), first.device())?, first])
}

#[test]
fn an_out_of_order_queue_shares_a_buffer_with_another() -> cl::Result<()> {
    let first = queue();
    let builder = Queue::builder(first.context(), first.device()).out_of_order(true);
    check_all(&[supported!(builder.build()), first])
}

#[test]
fn large_halves_are_transferred_on_two_queues() -> cl::Result<()> {
    require!(Driver::current() != Driver::Oclgrind, "too slow on a simulator");
    let first = queue();
    let (data, half) = (noise((66 << 20) + 3, 1), 33 << 20);
    let second = Queue::new(first.context(), first.device())?;
    let mut x = first.zeros::<u8>(data.len())?;
    let (mut front, mut back) = x.split_at_mut(half)?;
    drop(first.enqueue(cmd::write(&mut front, data[..half].to_vec()))?);
    second.write(&mut back, &data[half..])?;
    let reading = second.enqueue(cmd::download(&front))?;
    assert!(first.download(&back)? == data[half..] && reading.wait()? == data[..half]);
    assert!(first.download(&x)? == data);
    Ok(())
}

#[test]
fn two_sub_devices_share_a_buffer() -> cl::Result<()> {
    check_devices(&supported!(device().split_equally(1)))
}

#[test]
fn two_devices_share_a_buffer() {
    require!(Driver::current().can_have_two_devices(), "only PoCL can offer two devices");
    Child::new().two_devices().run(|| check_devices(&device().platform().devices()?));
}
