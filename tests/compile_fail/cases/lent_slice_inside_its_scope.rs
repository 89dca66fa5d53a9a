// The device may use a lent slice until its scope ends.
use cl::prelude::*;

fn read_early(queue: &Queue, buffer: &Buffer<u8>, output: &mut [u8]) -> cl::Result<u8> {
    cl::scope(|scope| {
        queue.submit(cmd::read(buffer, scope.lend_mut(output)))?;
        Ok(output[0])
    })
}

fn change_early(queue: &Queue, buffer: &mut Buffer<u8>, input: &mut [u8]) -> cl::Result<()> {
    cl::scope(|scope| {
        queue.submit(cmd::write(buffer, scope.lend(input)))?;
        input[0] = 1;
        Ok(())
    })
}

fn drop_early(queue: &Queue, buffer: &mut Buffer<u8>, input: Vec<u8>) -> cl::Result<()> {
    cl::scope(|scope| {
        queue.submit(cmd::write(buffer, scope.lend(&input)))?;
        drop(input);
        Ok(())
    })
}

fn lend_a_local(queue: &Queue, buffer: &mut Buffer<u8>) -> cl::Result<()> {
    cl::scope(|scope| {
        let input = [1, 2];
        queue.submit(cmd::write(buffer, scope.lend(&input)))
    })
}

fn use_after_the_scope(queue: &Queue, buffer: &mut Buffer<u8>, input: &[u8]) -> cl::Result<()> {
    let lent = cl::scope(|scope| Ok(scope.lend(input)))?;
    queue.submit(cmd::write(buffer, lent))
}

fn main() {}
