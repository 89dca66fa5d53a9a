// Both traits have a hidden method, whose parameters no other crate can name.
struct Mine;

impl cl::Command for Mine {
    type Output = cl::Event;
}

impl cl::cmd::Recordable for &Mine {}

impl cl::transfer::HostSource<u8> for Mine {
    type Output = cl::Event;
}

fn hidden(_: cl::Submission<'_>, _: cl::cmd::Sink<'_, '_>) {}

fn main() {}
