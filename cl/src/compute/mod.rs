//! Computing without kernels or `unsafe`: expressions, reductions, scans, filters, sorts and random
//! numbers. It needs the feature `compute`.
//!
//! ```
//! use cl::{compute::*, prelude::*};
//!
//! fn main() -> cl::Result<()> {
//!     let queue = Queue::auto()?;
//!     let x = queue.upload(&[3.0f32, 1.0, 2.0])?;
//!     let mut y = queue.eval(2.0 * x.expr() + 1.0)?; // one kernel
//!     queue.update(&mut y, |y| y - x.expr())?;
//!     assert_eq!(queue.sum(x.expr() * y.expr())?, 20.0);
//!     queue.sort(&mut y)?;
//!     let small = queue.filter(&y, |y| y.lt(4.0))?;
//!     assert_eq!(queue.download(&queue.scan(&small)?)?, [2.0, 5.0]);
//!     Ok(())
//! }
//! ```
//!
//! An [`Expr`] is a formula for each element of an array. The traits here give a [`Queue`] methods
//! that compute such a formula as they go, with no temporary buffer:
//!
//! | To | Call | Waits |
//! |---|---|---|
//! | store an expression | [`eval`], [`assign`], [`update`] | No |
//! | reduce it | [`sum`], [`min`], [`max`], [`argmin`], [`argmax`], [`count`], [`any`], [`all`], [`reduce`] | Yes |
//! | … and use the result in another | The same on [`on_device`], which give a [`Scalar`] | No |
//! | get running totals | [`scan`], [`exclusive_scan`], [`scan_with`], [`exclusive_scan_with`] | No |
//! | … over their input | [`scan_in_place`], [`exclusive_scan_in_place`] | No |
//! | keep some elements | [`filter`], [`unique`], [`sum_by_key`], [`reduce_by_key`] | For the length |
//! | … in a buffer that you have | [`OnDevice::filter_into`] | No |
//! | count in bins | [`histogram`] | No |
//! | sort | [`sort`], [`sort_descending`], [`sort_by_key`], [`sort_by_key_descending`] | No |
//!
//! They are ordered like any command, and the timeline shows their kernels as `compute_sum` and
//! the like. Empty arrays work. More than 2⁴⁰ elements are refused, and by some calls 2³².
//!
//! The first call with an expression of a new shape builds a kernel. Numbers, buffers and lengths
//! are its arguments, so they can change for free. Uses of one buffer share an argument, so `x * x` is
//! another shape than `x * y`. A context keeps the 256 programs that each device used last, until
//! the queues that computed on it are dropped.
//!
//! [`eval`]: Evaluate::eval
//! [`assign`]: Evaluate::assign
//! [`update`]: Evaluate::update
//! [`sum`]: Reduce::sum
//! [`min`]: Reduce::min
//! [`max`]: Reduce::max
//! [`argmin`]: Reduce::argmin
//! [`argmax`]: Reduce::argmax
//! [`count`]: Reduce::count
//! [`any`]: Reduce::any
//! [`all`]: Reduce::all
//! [`reduce`]: Reduce::reduce
//! [`on_device`]: Reduce::on_device
//! [`scan`]: Scan::scan
//! [`exclusive_scan`]: Scan::exclusive_scan
//! [`scan_in_place`]: Scan::scan_in_place
//! [`exclusive_scan_in_place`]: Scan::exclusive_scan_in_place
//! [`scan_with`]: Scan::scan_with
//! [`exclusive_scan_with`]: Scan::exclusive_scan_with
//! [`filter`]: Filter::filter
//! [`unique`]: Filter::unique
//! [`sum_by_key`]: Filter::sum_by_key
//! [`reduce_by_key`]: Filter::reduce_by_key
//! [`histogram`]: Histogram::histogram
//! [`sort`]: Sort::sort
//! [`sort_descending`]: Sort::sort_descending
//! [`sort_by_key`]: Sort::sort_by_key
//! [`sort_by_key_descending`]: Sort::sort_by_key_descending
//! [`Queue`]: crate::Queue

// `expr` makes a graph of terms. `engine` turns one into OpenCL C, joins that with an algorithm's
// files from `kernels`, and keeps what it has built. `algorithms` launches those kernels.
mod algorithms;
mod engine;
mod expr;
mod number;

pub use self::{
    algorithms::{Evaluate, Filter, Histogram, OnDevice, Reduce, Scan, Sort},
    expr::{AsExpr, Expr, Function, IntoExpr, Random, Scalar, index},
    number::{Bits, Element, Float, Integer, Number, Signed},
};
