// Unmapped, coarse-grained SVM may be stale or out of the host's reach.
fn touch(svm: &mut cl::CoarseSvm<u32>) {
    svm[0] = 1;
    svm.host();
}

fn main() {}
