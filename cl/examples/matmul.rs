//! A matrix product in tiles of local memory, checked against the host.

use cl::{Local, prelude::*};

const SOURCE: &str = "
// c (m by n) = a (m by k) times b (k by n), all row after row.
kernel void matmul(uint m, uint n, uint k, global const float *a, global const float *b,
                   global float *c, local float *a_tile, local float *b_tile) {
    size_t tile = get_local_size(0), x = get_local_id(0), y = get_local_id(1);
    size_t column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (size_t start = 0; start < k; start += tile) {
        a_tile[y * tile + x] = row < m && start + x < k ? a[row * k + start + x] : 0;
        b_tile[y * tile + x] = column < n && start + y < k ? b[(start + y) * n + column] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (size_t i = 0; i < tile; i++) sum += a_tile[y * tile + i] * b_tile[i * tile + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (row < m && column < n) c[row * n + column] = sum;
}";

fn main() -> cl::Result<()> {
    let queue = Queue::auto()?;
    println!("device: {}", queue.device().name()?);
    let matmul = queue.context().build(SOURCE)?.kernel("matmul")?;

    // Small whole numbers add up exactly, in any order.
    let (m, n, k) = (45, 38, 50);
    let host_a: Vec<f32> = (0..m * k).map(|i| (i % 7) as f32 - 3.0).collect();
    let host_b: Vec<f32> = (0..k * n).map(|i| (i % 11) as f32 - 5.0).collect();
    let (a, b, mut c) =
        (queue.upload(&host_a)?, queue.upload(&host_b)?, queue.zeros::<f32>(m * n)?);

    let tile = matmul.work_group_size(queue.device())?.isqrt().min(16);
    let range = NdRange::new([n, m]).local([tile, tile]).round_up();
    let room = Local::<f32>::new(tile * tile);
    let args = (m as u32, n as u32, k as u32, &a, &b, &mut c, room, room);
    // SAFETY: the kernel checks its indices against the sizes, and each tile fits a work-group.
    unsafe { queue.launch(&matmul, range, args)? };

    let dot = |row: usize, column: usize| -> f32 {
        (0..k).map(|i| host_a[row * k + i] * host_b[i * n + column]).sum()
    };
    let expected: Vec<f32> = (0..m * n).map(|index| dot(index / n, index % n)).collect();
    assert_eq!(queue.download(&c)?, expected);
    println!("the {m} by {n} product, in tiles of {tile} by {tile}, matches the host's");
    Ok(())
}
