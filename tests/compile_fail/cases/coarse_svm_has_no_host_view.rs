// Unmapped, coarse-grained SVM may be stale or out of the host's reach.
fn touch(svm: &mut cl::svm::CoarseSvm<u32>) {
    svm[0] = 1;
    svm.host();
}

fn main() {}
