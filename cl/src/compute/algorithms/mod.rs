//! The algorithms, as traits for `Queue`. Each file drives its kernels in `kernels/`.

mod filter;
mod histogram;
mod map;
mod marks;
mod reduce;
mod scan;
mod sort;

pub use self::{
    filter::Filter,
    histogram::Histogram,
    map::Evaluate,
    reduce::{OnDevice, Reduce},
    scan::Scan,
    sort::Sort,
};
use super::{
    Expr,
    engine::Operator,
    expr::Term,
    number::{Element, Number},
};
use crate::base::{Error, ErrorKind, Result};

/// The text of these files in `kernels/`.
macro_rules! kernel_files {
    ($($name:literal),*) => {
        &[$(include_str!(concat!("../kernels/", $name, ".cl"))),*]
    };
}
use kernel_files;

/// The most elements that any algorithm takes. An expression needs no memory, so without a limit
/// a wrong length could keep a device busy for years.
const MAX_LEN: u64 = 1 << 40;
/// The most elements for an algorithm that counts them in 32 bits.
const MAX_COUNTED_LEN: u64 = u32::MAX as u64;

fn check_len(algorithm: &str, len: usize, most: u64) -> Result<usize> {
    if len as u64 <= most {
        return Ok(len);
    }
    let message = format!("`{algorithm}` takes at most {most} elements, but got {len}");
    Err(Error::new(ErrorKind::InvalidInput, message))
}

/// The operator that `combine` builds on single values. Its operands keep their order.
fn operator<'a, T: Element>(
    identity: Term<'a>,
    combine: impl FnOnce(Expr<'a, T>, Expr<'a, T>) -> Expr<'a, T>,
) -> Operator<'a> {
    Operator::new(identity.into(), |a, b| {
        combine(Expr::new(a.value), Expr::new(b.value)).term.into()
    })
}

fn addition<'a, T: Number>() -> Operator<'a> {
    operator::<T>(Term::from_bits(T::TYPE, 0), |a, b| a + b).commutative()
}
