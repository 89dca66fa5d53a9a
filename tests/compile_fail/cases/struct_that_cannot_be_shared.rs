use cl::{ClType, types::Float3};

// says: `Tail` has a gap after `mass`
#[derive(Clone, Copy, ClType)]
#[repr(C)]
struct Tail {
    position: Float3,
    mass: f32,
}

// says: `Middle` has a gap after `small`
#[derive(Clone, Copy, ClType)]
#[repr(C)]
struct Middle {
    small: u8,
    large: u32,
}

// says: needs `#[repr(C)]`
#[derive(Clone, Copy, ClType)]
struct Reordered {
    x: f32,
}

// says: `bool` cannot be a field
#[derive(Clone, Copy, ClType)]
#[repr(C)]
struct Flag {
    is_set: bool,
}

// says: only a struct with named fields and no generics
#[derive(Clone, Copy, ClType)]
#[repr(C)]
struct Generic<T> {
    x: T,
}

// says: write `Renamed as NAME` here
#[derive(Clone, Copy, ClType)]
#[repr(C)]
#[cl(name = "struct not_Renamed")]
struct Renamed {
    x: f32,
}
cl::kernels!(Bodies, "../../../../tests/drivers/methods/kernels/bodies.cl", declare(Renamed));

fn main() {}
