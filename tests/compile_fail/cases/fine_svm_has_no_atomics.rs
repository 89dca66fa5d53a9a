// Without the atomics flag, the host may not use memory beside a kernel.
fn touch(svm: &cl::svm::FineSvm<u32>) {
    svm.atomics();
}

fn main() {}
