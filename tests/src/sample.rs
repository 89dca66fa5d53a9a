//! Kernels that many tests share. They are one program, so that drivers' caches serve it.

use cl::{Kernel, Pod, Queue, Zeroable, types::Float3};

/// Each work-item touches only the elements at its own id, unless a comment says otherwise.
pub const SOURCE: &str = "
#define ID get_global_id(0)
typedef struct { float x, y; } Point;
typedef Point point;
typedef struct { float mass; float3 at; } Body;

kernel void saxpy(float a, global const float *x, global float *y) { y[ID] += a * x[ID]; }
kernel void add(global int *x, int by) { x[ID] += by; }
kernel void sum(global const int *a, constant int *b, global int *out) { out[ID] = a[ID] + b[ID]; }
kernel void scale4(global float4 *x, float4 by) { x[ID] *= by; }
kernel void first_byte(global const void *any, global int *out) {
    out[ID] = any ? *(global const uchar *)any : -1;
}
kernel void shift(global Point *a, global point *b, Point by) { a[ID].x += by.x; b[ID].y += by.y; }
kernel void lift(global Body *bodies, float3 by) { bodies[ID].at += by * bodies[ID].mass; }

// `tile` has an element for each work-item of the group.
kernel void reverse(global int *x, local int *tile) {
    tile[get_local_id(0)] = x[ID];
    barrier(CLK_LOCAL_MEM_FENCE);
    x[ID] = tile[get_local_size(0) - 1 - get_local_id(0)];
}

// `out` has two elements for each work-item.
kernel void ids(global uint *out) {
    size_t at = 0, id = 0, group = 0;
    for (int axis = 2; axis >= 0; axis--) {
        at = at * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
        id = id * 100 + get_global_id(axis);
        group = group * 100 + get_local_size(axis);
    }
    out[2 * at] = id;
    out[2 * at + 1] = group;
}

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fours(global int *x) {
    x[ID] = get_local_size(0);
}

// `out` has 17 elements.
kernel void many(global long *out, char a, uchar b, short c, ushort d, int e, uint f, long g,
                 ulong h, float i, int j, int k, int l, int m, int n, int o, int p, int2 q) {
    long all[17] = { a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q.y };
    for (int at = 0; at < 17; at++) out[at] = all[at];
}
";

/// One of the kernels of [`SOURCE`], in a program of its own.
#[must_use]
#[track_caller]
pub fn kernel(queue: &Queue, name: &str) -> Kernel {
    queue.context().build(SOURCE).unwrap().kernel(name).unwrap()
}

/// The source's `Point`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Point(pub f32, pub f32);

/// The source's `Body`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C)]
pub struct Body {
    /// Its mass.
    pub mass: f32,
    /// `Pod` allows no hidden padding.
    pub unused: [f32; 3],
    /// Its place.
    pub at: Float3,
}

// SAFETY: it is floats, without padding.
unsafe impl Zeroable for Point {}
// SAFETY: as above.
unsafe impl Pod for Point {}
// SAFETY: as above.
unsafe impl Zeroable for Body {}
// SAFETY: as above.
unsafe impl Pod for Body {}

/// Bytes with no short period, so that a misplaced piece shows.
#[must_use]
pub fn noise(len: usize, seed: u64) -> Vec<u8> {
    // A prime, so that no chunk of a transfer is a multiple of it.
    let mut block = vec![0; len.min(65_521)];
    fastrand::Rng::with_seed(seed).fill(&mut block);
    let mut bytes = block.repeat(len.div_ceil(block.len().max(1)));
    bytes.truncate(len);
    bytes
}

/// Sends `len` bytes to an odd offset of a buffer and back, by each blocking route.
pub fn round_trip(queue: &Queue, len: usize, seed: u64) -> cl::Result<()> {
    use cl::{DeviceSlice, DeviceSliceMut};
    let (data, range) = (noise(len, seed), 3..len + 3);
    let mut buffer = queue.filled(0xEE_u8, len + 8)?;
    queue.write(&mut buffer.slice_mut(range.clone())?, &data)?;
    let whole = queue.download(&buffer)?;
    assert!(whole[range.clone()] == data, "writing {len} bytes");
    assert_eq!([&whole[..3], &whole[len + 3..]].concat(), [0xEE; 8], "around {len} bytes");
    // A map shares no code with the transfers, so two faults cannot cancel out.
    assert!(*queue.map(&buffer)? == whole, "downloading {len} bytes");

    let mut back = vec![0x11; len + 2];
    queue.read(&buffer.slice(range)?, &mut back[1..=len])?;
    assert!(back[1..=len] == data, "reading {len} bytes");
    assert_eq!((back[0], back[len + 1]), (0x11, 0x11), "around {len} bytes");
    Ok(())
}

/// Sizes on each side of every point at which transfers change their method.
#[must_use]
pub fn transfer_sizes() -> Vec<usize> {
    let edges = [1, 4 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20].into_iter();
    let beside = edges.flat_map(|edge| [edge - 1, edge, edge + 1]);
    beside.chain([700_001, (64 << 20) + 12_345]).collect()
}
