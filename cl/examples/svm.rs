//! A binary search tree in shared virtual memory: the host links it, and a kernel searches it.

use cl::{Pod, Zeroable, memory::DevicePtr, prelude::*, svm::CoarseSvm};

const SOURCE: &str = "
typedef struct node { global struct node *children[2]; int key, value; } node;

kernel void find(global const node *root, global const int *keys, global int *values) {
    size_t i = get_global_id(0);
    global const node *at = root;
    while (at && at->key != keys[i]) at = at->children[keys[i] > at->key];
    values[i] = at ? at->value : -1;
}";

#[derive(Clone, Copy)]
#[repr(C)]
struct Node {
    children: [DevicePtr<Node>; 2],
    key: i32,
    value: i32,
}

// SAFETY: it is made of numbers, with no padding.
unsafe impl Zeroable for Node {}
// SAFETY: as above.
unsafe impl Pod for Node {}

/// Links `nodes[new]` into the tree whose root is `nodes[0]`, at the address `first`.
fn link(nodes: &mut [Node], first: DevicePtr<Node>, new: usize) {
    let (key, mut at) = (nodes[new].key, 0);
    loop {
        let side = usize::from(key > nodes[at].key);
        match nodes[at].children[side].index_from(first) {
            Some(child) => at = child,
            None => return nodes[at].children[side] = first.wrapping_add(new),
        }
    }
}

fn main() -> cl::Result<()> {
    let queue = Queue::auto()?;
    println!("device: {}", queue.device().name()?);

    // The squares of 0 to 100, in a scattered order.
    let mut tree = CoarseSvm::<Node>::zeros(&queue, 101)?;
    let first = tree.device_ptr();
    let mut nodes = queue.map_mut(&mut tree)?;
    for (index, key) in (0..101).map(|step| (50 + step * 37) % 101).enumerate() {
        (nodes[index].key, nodes[index].value) = (key, key * key);
        if index > 0 {
            link(&mut nodes, first, index);
        }
    }
    nodes.unmap()?;

    let find = queue.context().build(SOURCE)?.kernel("find")?;
    let keys = queue.upload(&[0, 7, 50, 100, 101])?;
    let mut values = queue.zeros::<i32>(keys.len())?;
    // SAFETY: one work-item for each key, and every link stays inside `tree`.
    unsafe { queue.launch(&find, keys.len(), (&tree, &keys, &mut values))? };

    let values = queue.download(&values)?;
    assert_eq!(values, [0, 49, 2500, 10_000, -1]);
    println!("found {values:?} in a tree of {} nodes", tree.len());
    Ok(())
}
