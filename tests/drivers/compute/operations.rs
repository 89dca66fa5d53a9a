//! Each operation on expressions against Rust's own.
//!
//! A kernel takes long to build, so one kernel does all operations of a type.

use cl::{compute::*, prelude::*};
use cl_tests::{Driver, queue, rng};
use fastrand::Rng;
use half::f16;

use super::sample::{Sample, assert_same, has_f64, vec_of};

/// An operation's text, its results on the device as bits, and the same from the host.
type Case<'a, T> = (&'static str, Expr<'a, u64>, fn(T, T) -> u64);

/// A result as 64 bits, which are the same for every NaN.
trait Outcome: Element {
    fn on_device(result: Expr<'_, Self>) -> Expr<'_, u64> {
        result.cast()
    }

    fn on_host(self) -> u64;
}

macro_rules! integer_outcomes {
    ($($type:ty),*) => {$(
        impl Outcome for $type {
            fn on_host(self) -> u64 { self as u64 }
        }
    )*};
}
integer_outcomes!(bool, u8, i8, u16, i16, u32, i32, u64, i64, usize);

macro_rules! float_outcomes {
    ($($type:ty as $wide:ty),*) => {$(
        impl Outcome for $type {
            fn on_device(result: Expr<'_, Self>) -> Expr<'_, u64> {
                result.is_nan().select(1, result.cast::<$wide>().to_bits().cast::<u64>())
            }

            fn on_host(self) -> u64 {
                if self.is_nan() { 1 } else { <$wide>::from(self).to_bits().into() }
            }
        }
    )*};
}
float_outcomes!(f16 as f32, f32 as f32, f64 as f64);

/// Lists cases as `on the device => on the host`, or as one formula for both.
macro_rules! cases {
    ($type:ty, $a:ident, $b:ident: $($device:expr $(=> $host:expr)?;)*) => {
        vec![$((
            stringify!($device),
            Outcome::on_device($device),
            (|$a: $type, $b: $type| {
                let _both_used = (&$a, &$b);
                cases!(@last $device $(, $host)?).on_host()
            }) as fn($type, $type) -> u64,
        )),*]
    };
    (@last $only:expr) => { $only };
    (@last $first:expr, $second:expr) => { $second };
}

/// Runs `cases` on pairs of random operands. `agree` compares the device's bits with the host's.
fn check<T: Sample>(
    queue: &Queue,
    operand: impl Fn(&mut Rng) -> T,
    cases: impl for<'a> FnOnce(&Expr<'a, T>, &Expr<'a, T>) -> Vec<Case<'a, T>>,
    agree: impl Fn(u64, u64) -> bool,
) -> cl::Result<()> {
    const MOST_CASES: usize = 64;
    let each = if Driver::current() == Driver::Oclgrind { 12 } else { 1500 };
    let (mut rng, len) = (rng(), each * MOST_CASES);
    let (a, b) = (vec_of(len, &mut rng, &operand), vec_of(len, &mut rng, &operand));
    let (x, y) = (queue.upload(&a)?, queue.upload(&b)?);
    let cases = cases(&x.expr(), &y.expr());
    assert!(cases.len() <= MOST_CASES);

    // A tree of choices on the bits of the index picks the case for each element.
    let (mut results, mut bit): (Vec<_>, _) =
        (cases.iter().map(|case| case.1.clone()).collect(), 1);
    results.resize(MOST_CASES, 0.into_expr());
    while results.len() > 1 {
        let is_even = (index(len) & bit).eq(0);
        results = results.chunks(2).map(|pair| is_even.select(&pair[0], &pair[1])).collect();
        bit *= 2;
    }
    let results = queue.download(&queue.eval(&results[0])?)?;
    for (i, actual) in results.into_iter().enumerate() {
        if let Some((text, _, on_host)) = cases.get(i % MOST_CASES) {
            let (a, b, expected) = (a[i], b[i], on_host(a[i], b[i]));
            let name = std::any::type_name::<T>();
            assert!(
                agree(actual, expected),
                "{name}: `{text}` of {a:?}, {b:?} gave {actual:#x}, not {expected:#x}"
            );
        }
    }
    Ok(())
}

/// The cases that all types have. `$wide` is `$a` as a type that `as` takes.
macro_rules! common_cases {
    ($queue:expr, $type:ty, $a:ident, $b:ident, $wide:expr) => {{
        let mut cases = cases! { $type, $a, $b:
            $a.eq($b) => $a == $b;
            $a.ne($b) => $a != $b;
            $a.lt($b) => $a < $b;
            $a.le($b) => $a <= $b;
            $a.gt($b) => $a > $b;
            $a.ge($b) => $a >= $b;
            !$a.lt($b) ^ $a.eq($b) => ($a < $b) == ($a == $b);
            $a.lt($b).select($a, $b) => if $a < $b { $a } else { $b };
            $a.cast::<u8>() => $wide as u8;
            $a.cast::<i8>() => $wide as i8;
            $a.cast::<u16>() => $wide as u16;
            $a.cast::<i16>() => $wide as i16;
            $a.cast::<u32>() => $wide as u32;
            $a.cast::<i32>() => $wide as i32;
            $a.cast::<u64>() => $wide as u64;
            $a.cast::<i64>() => $wide as i64;
            $a.cast::<usize>() => $wide as usize;
            $a.cast::<f16>() => f16::from_f64_const($wide as f64);
            $a.cast::<f32>() => $wide as f32;
        };
        if has_f64($queue) {
            cases.extend(cases! { $type, $a, $b: $a.cast::<f64>() => $wide as f64; });
        }
        cases
    }};
}

macro_rules! integer_tests {
    ($($test:ident: $type:ty { $($more:tt)* } with $a:ident, $b:ident;)*) => {$(
        #[test]
        #[allow(clippy::unnecessary_cast)]
        fn $test() -> cl::Result<()> {
            let queue = queue();
            check::<$type>(&queue, Sample::any, |$a, $b| {
                let mut cases = cases! { $type, $a, $b:
                    $a + $b => $a.wrapping_add($b);
                    $a - $b => $a.wrapping_sub($b);
                    $a * $b => $a.wrapping_mul($b);
                    100 - $a => <$type>::wrapping_sub(100, $a);
                    $a / $b => if $b == 0 { 0 } else { $a.wrapping_div($b) };
                    $a % $b => if $b == 0 { $a } else { $a.wrapping_rem($b) };
                    $a << $b => $a.wrapping_shl($b as u32);
                    $a >> $b => $a.wrapping_shr($b as u32);
                    $a & $b;
                    $a | $b;
                    $a ^ $b;
                    !$a;
                    $a.min($b);
                    $a.max($b);
                    $a.clamp(3, 50);
                    $a.count_ones();
                    $a.leading_zeros();
                    $a.trailing_zeros();
                    $a.rotate_left($b) => $a.rotate_left($b as u32);
                    $a.rotate_right($b) => $a.rotate_right($b as u32);
                    $($more)*
                };
                cases.extend(common_cases!(&queue, $type, $a, $b, $a));
                cases
            }, |actual, expected| actual == expected)
        }
    )*};
}

integer_tests! {
    operations_on_u8: u8 {} with a, b;
    operations_on_u16: u16 {} with a, b;
    operations_on_u32: u32 {} with a, b;
    operations_on_u64: u64 {} with a, b;
    operations_on_i8: i8 { -a => a.wrapping_neg(); a.abs() => a.wrapping_abs(); } with a, b;
    operations_on_i16: i16 { -a => a.wrapping_neg(); a.abs() => a.wrapping_abs(); } with a, b;
    operations_on_i32: i32 { -a => a.wrapping_neg(); a.abs() => a.wrapping_abs(); } with a, b;
    operations_on_i64: i64 { -a => a.wrapping_neg(); a.abs() => a.wrapping_abs(); } with a, b;
}

/// The operations on floats whose results are exact. `$wide` converts to a type that has them all.
macro_rules! float_tests {
    ($($test:ident: $type:ty as $wide:ty;)*) => {$(
        #[test]
        #[allow(clippy::unnecessary_cast)]
        fn $test() -> cl::Result<()> {
            fn wide(x: $type) -> $wide { x.into() }
            /// Rust's own `min` and `max` may give NaN for a signalling one.
            fn quiet(x: $type) -> $wide { if x.is_nan() { <$wide>::NAN } else { wide(x) } }
            fn narrow(x: $wide) -> $type { Sample::near(x.into()) }
            let queue = queue();
            if size_of::<$type>() == 8 && !has_f64(&queue) {
                let lacking = queue.eval(index(1).cast::<f64>());
                cl_tests::assert_error(lacking, cl::ErrorKind::Unsupported, &["`f64`", "cl_khr_fp64"]);
                return Ok(());
            }
            check::<$type>(&queue, Sample::any, |a, b| {
                let mut cases = cases! { $type, a, b:
                    a + b;
                    a - b;
                    a * b;
                    a * b - a;
                    -a;
                    a.abs() => narrow(wide(a).abs());
                    // Of 0.0 and -0.0, either is the lesser.
                    a.min(b).abs() => narrow(quiet(a).min(quiet(b)).abs());
                    a.max(b).abs() => narrow(quiet(a).max(quiet(b)).abs());
                    a.clamp(narrow(-3.0), narrow(50.0));
                    a.floor() => narrow(wide(a).floor());
                    a.ceil() => narrow(wide(a).ceil());
                    a.round() => narrow(wide(a).round());
                    a.round_ties_even() => narrow(wide(a).round_ties_even());
                    a.trunc() => narrow(wide(a).trunc());
                    a.copysign(b);
                    a.is_nan();
                    a.is_finite();
                };
                cases.extend(common_cases!(&queue, $type, a, b, wide(a)));
                cases
            }, |actual, expected| actual == expected)
        }
    )*};
}

float_tests! {
    exact_operations_on_f16: f16 as f32;
    exact_operations_on_f32: f32 as f32;
    exact_operations_on_f64: f64 as f64;
}

macro_rules! function_tests {
    ($($test:ident: $type:ident;)*) => {$(
        #[test]
        fn $test() -> cl::Result<()> {
            let queue = queue();
            if size_of::<$type>() == 8 && !has_f64(&queue) {
                return Ok(());
            }
            let operand = |rng: &mut Rng| (rng.f64() * 3.0 - 1.0) as $type;
            // OpenCL allows up to 16 units in the last place.
            check::<$type>(&queue, operand, |a, b| cases! { $type, a, b:
                a / b;
                a % b;
                a.mul_add(b, a);
                a.sqrt();
                a.cbrt();
                a.hypot(b);
                a.powf(b);
                a.powi(-3);
                a.exp();
                a.exp2();
                a.exp_m1();
                a.ln();
                a.ln_1p();
                a.log2();
                a.log10();
                a.sin();
                a.cos();
                a.tan();
                a.asin();
                a.acos();
                a.atan();
                a.atan2(b);
                a.sinh();
                a.cosh();
                a.tanh();
                a.erf() => erf(a.into()) as $type;
                Expr::<$type>::from_bits(a.to_bits() ^ 1 << 20) => $type::from_bits(a.to_bits() ^ 1 << 20);
            }, |actual, expected| actual.abs_diff(expected) <= 32)
        }
    )*};
}

function_tests! {
    functions_of_f32: f32;
    functions_of_f64: f64;
}

/// By a series whose terms all have one sign.
fn erf(x: f64) -> f64 {
    let terms = (1..60).scan(x, |term, n| {
        *term *= 2.0 * x * x / f64::from(2 * n + 1);
        Some(*term)
    });
    (x + terms.sum::<f64>()) * (-x * x).exp() * std::f64::consts::FRAC_2_SQRT_PI
}

#[test]
fn a_gather_gives_the_default_for_any_index_out_of_range() -> cl::Result<()> {
    let queue = queue();
    let table = queue.upload(&[0u16, 10, 20, 30, 40])?;
    let indices = queue.upload(&[2, 0, -1, 3, i64::MAX, i64::MIN, 1 << 32, 1])?;
    let gather = |table: cl::View<'_, u16>| {
        // The source is an expression, which has an index of its own.
        let source = table.expr() + index(table.len()).cast::<u16>();
        queue.download(&queue.eval(source.gather(&indices, 7))?)
    };
    assert_same(&gather(table.slice(1..4)?)?, &[32, 10, 7, 7, 7, 7, 7, 21]);
    assert_same(&gather(table.slice(5..)?)?, &[7; 8]);
    Ok(())
}

#[test]
fn an_expression_calls_the_users_functions() -> cl::Result<()> {
    const SOURCE: &str = "\u{feff}#define T 3\r\nint scaled(int x, uchar by) { return T * x * by; }\r\n\
                          int has_high_bit(int x) { return x & 256; } // no line end";
    let queue = queue();
    // SAFETY: the products of the numbers below are small, and the other two are always defined.
    let (scaled, has_high_bit, mul_hi) = unsafe {
        (
            Function::<fn(i32, u8) -> i32>::new("scaled", SOURCE)?,
            Function::<fn(i32) -> bool>::new("has_high_bit", SOURCE)?,
            Function::<fn(i32, i32) -> i32>::new("mul_hi", "")?,
        )
    };
    let x = queue.upload(&[1, 256, -2])?;
    let result = has_high_bit.call(&x).select(scaled.call(&x, 2), mul_hi.call(&x, -1));
    assert_eq!(queue.download(&queue.eval(result)?)?, [-1, 1536, -12]);
    Ok(())
}

#[test]
fn the_macros_of_a_users_source_hold_only_within_it() -> cl::Result<()> {
    // Kernels use each of these names, and the second source uses `x` and `min`.
    const FIRST: &str = "#define len 1\n#define x 2\n# define \\\n  carry 3\n#undef min\n\
                         #define min(a, b) 4\n#define CAST(y) (y + len + x + carry + min(0, 0))\n\
                         #pragma OPENCL FP_CONTRACT ON";
    const SECOND: &str = "uint i(uint x) { return min(x, 12u); }";
    // SAFETY: both are always defined.
    let (plus_ten, capped) = unsafe {
        (
            Function::<fn(u32) -> u32>::new("CAST", FIRST)?,
            Function::<fn(u32) -> u32>::new("i", SECOND)?,
        )
    };
    let queue = queue();
    let values = capped.call(plus_ten.call(index(4).cast::<u32>()));
    assert_eq!(queue.download(&queue.scan(values)?)?, [10, 21, 33, 45]);

    // Fused, this would leave the product's rounding error.
    let x = queue.upload(&[0.1f32])?;
    let rest = x.expr() * &x - 0.1 * 0.1 + plus_ten.call(0).cast::<f32>() * 0.0;
    assert_eq!(queue.download(&queue.eval(rest)?)?, [0.0]);
    Ok(())
}

/// Oclgrind's optimizer makes an instruction of this that it cannot run, and says so on stderr.
#[test]
fn a_kernel_that_a_simulator_cannot_run_optimized_still_works() {
    let child = cl_tests::Child::new().spawn(|| {
        let queue = queue();
        let x = queue.upload(&[-3, 4])?;
        // SAFETY: the numbers are small.
        let size = unsafe {
            Function::<fn(i32) -> i32>::new("f", "int f(int x) { return x < 0 ? -x : x; }")?
        };
        assert_eq!(queue.download(&queue.eval(size.call(&x))?)?, [3, 4]);
        Ok(())
    });
    let ended = child.wait().unwrap();
    assert!(ended.status.success(), "{}: {}", ended.status, ended.output);
}
