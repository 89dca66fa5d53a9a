// The host cannot reach a device's own memory.
fn touch(usm: &mut cl::usm::DeviceUsm<u32>) {
    usm.host();
    usm.host_mut();
}

fn main() {}
