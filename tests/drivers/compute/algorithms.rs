//! Each algorithm against the host, on random inputs.

use cl::{compute::*, prelude::*};
use cl_tests::{Driver, queue, rng};
use fastrand::Rng;
use half::f16;

use super::sample::{Padded, Sample, assert_same, for_types, lengths, long_length, vec_of};

/// The inclusive scan.
fn running<T: Copy>(values: &[T], identity: T, combine: impl Fn(T, T) -> T) -> Vec<T> {
    let step = |total: &mut T, &value| {
        *total = combine(*total, value);
        Some(*total)
    };
    values.iter().scan(identity, step).collect()
}

/// The exclusive scan that goes with an inclusive one.
fn shifted<T: Copy>(inclusive: &[T], identity: T) -> Vec<T> {
    [&[identity], inclusive].concat()[..inclusive.len()].into()
}

#[test]
fn eval_assign_and_update_write_each_element_and_no_other() -> cl::Result<()> {
    fn check<T: Sample>(queue: &Queue, rng: &mut Rng) -> cl::Result<()> {
        for len in lengths(rng) {
            let (a, b) = (vec_of(len, rng, T::summand), vec_of(len, rng, T::summand));
            let (x, y) = (Padded::new(queue, rng, &a)?, Padded::new(queue, rng, &b)?);
            let sums: Vec<_> = a.iter().zip(&b).map(|(a, b)| a.plus(*b)).collect();
            assert_same(&queue.download(&queue.eval(x.expr() + &y)?)?, &sums);
            let mut z = Padded::new(queue, rng, &b)?;
            queue.assign(&mut z, &x)?;
            queue.update(&mut z, |z| z + &y)?;
            assert_same(&z.download(queue)?, &sums);
        }
        Ok(())
    }
    for_types!(check: i8)
}

#[test]
fn sums_match_the_host() -> cl::Result<()> {
    fn check<T: Sample>(queue: &Queue, rng: &mut Rng) -> cl::Result<()> {
        for len in lengths(rng) {
            let values = vec_of(len, rng, T::summand);
            let expected = values.iter().copied().fold(T::zeroed(), T::plus);
            assert_eq!(queue.sum(&Padded::new(queue, rng, &values)?)?, expected, "{len}");
        }
        Ok(())
    }
    for_types!(check: u8, f16, f32)
}

/// A CPU may get other kernels for an expression that takes many instructions.
#[test]
fn reductions_of_long_code_match_the_host() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    for len in [lengths(&mut rng), vec![long_length(&mut rng)]].concat() {
        let values = vec_of(len, &mut rng, |rng| rng.u32(..));
        let (x, thirds) = (Padded::new(&queue, &mut rng, &values)?, values.iter().map(|x| x / 3));
        assert_eq!(queue.sum(x.expr() / 3)?, thirds.clone().fold(0, u32::wrapping_add), "{len}");
        let greatest = thirds.clone().max();
        assert_eq!(queue.argmax(x.expr() / 3)?, thirds.map(Some).position(|x| x == greatest));
    }
    Ok(())
}

#[test]
fn a_float_sum_is_accurate_and_always_the_same() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    let len = long_length(&mut rng);
    // Equal terms are the worst case, since their rounding errors do not cancel.
    for values in [vec![0.1f32; len], vec_of(len, &mut rng, Rng::f32)] {
        let exact: f64 = values.iter().map(|&value| f64::from(value)).sum();
        let x = queue.upload(&values)?;
        let sum = queue.sum(&x)?;
        for sum in [sum, queue.sum(x.expr().copysign(1.0))?] {
            assert!((f64::from(sum) / exact - 1.0).abs() < 4.0 * f64::from(f32::EPSILON), "{sum}");
        }
        let moved = queue.upload(&[&[0.0], &values[..]].concat())?;
        assert_eq!(queue.sum(moved.slice(1..)?)?, sum);
    }
    Ok(())
}

#[test]
fn extremes_and_their_positions_match_the_host() -> cl::Result<()> {
    fn check<T: Sample>(queue: &Queue, rng: &mut Rng) -> cl::Result<()> {
        let mut inputs: Vec<_> = lengths(rng).into_iter().map(|n| vec_of(n, rng, T::any)).collect();
        // The identities themselves, and NaN alone.
        let edges = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        inputs.extend(edges.map(|edge| vec![T::near(edge); 3]));
        inputs.push(vec![T::near(1.0), T::signalling_nan(), T::near(2.0), T::signalling_nan()]);
        // Values that are rare, so that the first one is anywhere.
        let rare = |rng: &mut Rng| T::near(if rng.u16(..700) == 0 { rng.f64() * 4.0 } else { 2.0 });
        inputs.push(vec_of(lengths(rng).pop().unwrap(), rng, rare));

        for values in inputs {
            let x = Padded::new(queue, rng, &values)?;
            let first = |beats: fn(&T, &T) -> bool| {
                (0..values.len()).reduce(|best, i| {
                    let (a, b) = (values[i], values[best]);
                    if beats(&a, &b) || (b.is_nan() && !a.is_nan()) { i } else { best }
                })
            };
            let (least, greatest) = (first(T::lt), first(T::gt));
            assert_eq!((queue.argmin(&x)?, queue.argmax(&x)?), (least, greatest));
            for (actual, position) in [(queue.min(&x)?, least), (queue.max(&x)?, greatest)] {
                let expected = position.map(|i| values[i]);
                let both_nan = actual.is_some_and(T::is_nan) && expected.is_some_and(T::is_nan);
                assert!(actual == expected || both_nan, "{actual:?}, and not {expected:?}");
            }
        }
        Ok(())
    }
    for_types!(check: i16, f32)
}

#[test]
fn count_any_and_all_match_the_host() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    for len in lengths(&mut rng) {
        let values = vec_of(len, &mut rng, |rng| rng.u32(..));
        let x = Padded::new(&queue, &mut rng, &values)?;
        let (least, greatest) = (values.iter().min(), values.iter().max());
        // These hold for none, one, half, and all but one.
        for limit in [0, least.map_or(0, |least| least + 1), 1 << 31, *greatest.unwrap_or(&0)] {
            let count = values.iter().filter(|&&value| value < limit).count();
            assert_eq!(queue.count(x.expr().lt(limit))?, count);
            assert_eq!(queue.any(x.expr().lt(limit))?, count > 0);
            assert_eq!(queue.all(x.expr().lt(limit))?, count == len);
        }
        assert!(queue.all(x.expr().lt(u32::MAX))?);
    }
    Ok(())
}

/// On a CPU, the sum is scanned in several batches, and the other operator's totals by a pass of their own.
#[test]
fn long_scans_match_the_host() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    let len = if Driver::current() == Driver::Oclgrind { 20_003 } else { 5_000_003 };
    let host = vec_of(len, &mut rng, |rng| if rng.u16(..) == 0 { rng.u32(..) } else { 0 });
    let running = |combine: fn(u32, u32) -> u32| -> Vec<u32> {
        let step = |total: &mut u32, &value| {
            *total = combine(*total, value);
            Some(*total)
        };
        host.iter().scan(0, step).collect()
    };
    let mut x = queue.upload(&host)?;
    let latest = queue.scan_with(&x, 0, |a, b| b.eq(0).select(a, &b))?;
    assert!(queue.download(&latest)? == running(|a, b| if b == 0 { a } else { b }));
    let sums = running(u32::wrapping_add);
    assert!(queue.download(&queue.scan(&x)?)? == sums);
    queue.exclusive_scan_in_place(&mut x)?;
    assert!(queue.download(&x)? == [&[0], &sums[..len - 1]].concat());
    Ok(())
}

#[test]
fn scans_match_the_host() -> cl::Result<()> {
    fn check<T: Sample>(queue: &Queue, rng: &mut Rng) -> cl::Result<()> {
        for len in lengths(rng) {
            let values = vec_of(len, rng, T::summand);
            let (mut x, sums) =
                (Padded::new(queue, rng, &values)?, running(&values, T::zeroed(), T::plus));
            assert_same(&queue.download(&queue.scan(&x)?)?, &sums);
            assert_same(&queue.download(&queue.exclusive_scan(&x)?)?, &shifted(&sums, T::zeroed()));
            if rng.bool() {
                queue.scan_in_place(&mut x)?;
                assert_same(&x.download(queue)?, &sums);
            } else {
                queue.exclusive_scan_in_place(&mut x)?;
                assert_same(&x.download(queue)?, &shifted(&sums, T::zeroed()));
            }
        }
        Ok(())
    }
    for_types!(check: u32, f64)
}

#[test]
fn an_operator_that_does_not_commute_keeps_its_operands_in_order() -> cl::Result<()> {
    // A number stands for the map x -> high * x + low, and the operator does one after the other.
    let on_host = |a: u64, b: u64| {
        let factor = (a >> 32).wrapping_mul(b >> 32);
        factor << 32 | a.wrapping_mul(b >> 32).wrapping_add(b) & 0xFFFF_FFFF
    };
    fn then<'a>(a: Expr<'a, u64>, b: Expr<'a, u64>) -> Expr<'a, u64> {
        ((&a >> 32) * (&b >> 32)) << 32 | (a * (&b >> 32) + b) & 0xFFFF_FFFF
    }
    let (queue, mut rng, identity) = (queue(), rng(), 1 << 32);
    for len in [lengths(&mut rng), vec![long_length(&mut rng)]].concat() {
        let values = Random::new(rng.u64(..)).bits::<u64>(len) | identity;
        let elements = queue.download(&queue.eval(&values)?)?;
        let totals = running(&elements, identity, on_host);
        assert_eq!(queue.reduce(&values, identity, then)?, *totals.last().unwrap_or(&identity));
        assert_same(&queue.download(&queue.scan_with(&values, identity, then)?)?, &totals);
        let exclusive = queue.exclusive_scan_with(&values, identity, then)?;
        assert_same(&queue.download(&exclusive)?, &shifted(&totals, identity));

        // Some keys change within a tile, and some last for several runs.
        let (mut keys, mut expected) = (vec![], vec![]);
        while keys.len() < len {
            let longest = *rng.choice(&[1, 3, 40, 30_000]).unwrap();
            let (start, end) = (keys.len(), len.min(keys.len() + rng.usize(1..=longest)));
            keys.resize(end, expected.len() as u8);
            expected.push(elements[start..end].iter().copied().fold(identity, on_host));
        }
        let keys = queue.upload(&keys)?;
        let (_, actual) = queue.reduce_by_key(&keys, &values, identity, then)?;
        assert_same(&queue.download(&actual)?, &expected);
    }
    Ok(())
}

fn check_filter<T: Sample>(queue: &Queue, rng: &mut Rng, len: usize, limit: u8) -> cl::Result<()> {
    let (values, draws) = (vec_of(len, rng, T::any), vec_of(len, rng, |rng| rng.u8(..100)));
    let (x, y) = (Padded::new(queue, rng, &values)?, Padded::new(queue, rng, &draws)?);
    let kept: Vec<_> = (0..len).filter(|&i| draws[i] < limit).map(|i| values[i]).collect();
    assert_same(&queue.download(&queue.filter(&x, |_| y.expr().lt(limit))?)?, &kept);

    let mut target = Padded::new(queue, rng, &values)?;
    let count = queue.on_device().filter_into(&mut target, &x, |_| y.expr().lt(limit))?;
    assert_eq!(count.get(queue)?, kept.len());
    assert_same(&target.download(queue)?, &[&kept, &values[kept.len()..]].concat());
    Ok(())
}

#[test]
fn filters_match_the_host() -> cl::Result<()> {
    fn check<T: Sample>(queue: &Queue, rng: &mut Rng) -> cl::Result<()> {
        for len in lengths(rng) {
            for limit in [50, *rng.choice(&[0, 1, 100]).unwrap()] {
                check_filter::<T>(queue, rng, len, limit)?;
            }
        }
        Ok(())
    }
    for_types!(check: u32, u64)
}

#[test]
fn runs_of_equal_keys_match_the_host() -> cl::Result<()> {
    fn check<T: Sample>(queue: &Queue, rng: &mut Rng) -> cl::Result<()> {
        for len in lengths(rng) {
            let (longest, mut keys) = (*rng.choice(&[1, 5, 20_000]).unwrap(), vec![]);
            while keys.len() < len {
                // Of 0.0 and -0.0, either could stand for a run.
                let key = T::any(rng).plus(T::zeroed());
                keys.resize(len.min(keys.len() + rng.usize(1..=longest)), key);
            }
            let values = vec_of(len, rng, T::summand);
            let pairs: Vec<_> = keys.iter().copied().zip(values.iter().copied()).collect();
            let runs = || pairs.chunk_by(|a, b| a.0 == b.0);
            let sum = |run: &[(T, T)]| run.iter().fold(T::zeroed(), |sum, pair| sum.plus(pair.1));
            let unique: Vec<_> = runs().map(|run| run[0].0).collect();

            let (x, y) = (Padded::new(queue, rng, &keys)?, Padded::new(queue, rng, &values)?);
            assert_same(&queue.download(&queue.unique(&x)?)?, &unique);
            let (keys, sums) = queue.sum_by_key(&x, &y)?;
            assert_same(&queue.download(&keys)?, &unique);
            assert_same(&queue.download(&sums)?, &runs().map(sum).collect::<Vec<_>>());
        }
        Ok(())
    }
    for_types!(check: f32)
}

#[test]
fn histograms_match_the_host() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    for len in lengths(&mut rng) {
        for bins in [0, 1, 4096, rng.usize(2..300), 4097] {
            let indices = vec_of(len, &mut rng, |rng| rng.i16(-3..bins as i16 + 3));
            let mut counts = vec![0; bins];
            let in_range = indices.iter().filter(|&&bin| (bin as usize) < bins);
            in_range.for_each(|&bin| counts[bin as usize] += 1);
            let actual = queue.histogram(&Padded::new(&queue, &mut rng, &indices)?, bins)?;
            assert_same(&queue.download(&actual)?, &counts);
        }
    }
    Ok(())
}

#[test]
fn sorts_match_the_host() -> cl::Result<()> {
    fn check<T: Sample>(queue: &Queue, rng: &mut Rng) -> cl::Result<()> {
        // Subnormals and every kind of NaN have their place too.
        let key = |rng: &mut Rng| if rng.bool() { T::any(rng) } else { T::with_bits(rng.u64(..)) };
        for len in lengths(rng) {
            let mut keys = vec_of(len, rng, key);
            let mut x = Padded::new(queue, rng, &keys)?;
            keys.sort_unstable_by(T::order);
            queue.sort(&mut x)?;
            assert_same(&x.download(queue)?, &keys);
            if len < 100 || Driver::current() != Driver::Oclgrind {
                keys.reverse();
                queue.sort_descending(&mut x)?;
                assert_same(&x.download(queue)?, &keys);
            }
        }
        Ok(())
    }
    for_types!(check: u32, i32, f32, f64, i8)
}

fn check_sort_by_key<K: Sample, V: cl::Pod + std::fmt::Debug>(
    queue: &Queue,
    rng: &mut Rng,
    len: usize,
) -> cl::Result<()> {
    // Few keys, so that many are equal.
    let choices = vec_of(*rng.choice(&[1, 10, 1000]).unwrap(), rng, K::any);
    let keys = vec_of(len, rng, |rng| *rng.choice(&choices).unwrap());
    let mut values = vec![V::zeroed(); len];
    rng.fill(bytemuck::cast_slice_mut(&mut values));
    let (mut x, mut y) = (Padded::new(queue, rng, &keys)?, Padded::new(queue, rng, &values)?);

    let mut pairs: Vec<_> = keys.into_iter().zip(values).collect();
    if rng.bool() {
        pairs.sort_by(|a, b| a.0.order(&b.0));
        queue.sort_by_key(&mut x, &mut y)?;
    } else {
        pairs.sort_by(|a, b| b.0.order(&a.0));
        queue.sort_by_key_descending(&mut x, &mut y)?;
    }
    let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    assert_same(&x.download(queue)?, &keys);
    assert_same(&y.download(queue)?, &values);
    Ok(())
}

#[test]
fn a_sort_by_key_is_stable() -> cl::Result<()> {
    fn check<K: Sample>(queue: &Queue, rng: &mut Rng) -> cl::Result<()> {
        lengths(rng).into_iter().try_for_each(|len| check_sort_by_key::<K, u32>(queue, rng, len))
    }
    for_types!(check: f32, i16)
}

#[test]
fn a_sort_moves_values_of_any_size() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    for len in lengths(&mut rng) {
        check_sort_by_key::<i16, [u8; 3]>(&queue, &mut rng, len)?;
        check_sort_by_key::<u8, [u32; 2]>(&queue, &mut rng, len)?;
        check_sort_by_key::<i16, [u32; 3]>(&queue, &mut rng, len)?;
        check_sort_by_key::<u8, [u8; 9]>(&queue, &mut rng, len)?;
    }
    Ok(())
}

#[test]
fn long_arrays_match_the_host() -> cl::Result<()> {
    let (queue, mut rng) = (queue(), rng());
    let len = long_length(&mut rng);
    let values = vec_of(len, &mut rng, u32::summand);
    let (x, sums) = (queue.upload(&values)?, running(&values, 0, u32::wrapping_add));
    assert_same(&queue.download(&queue.scan(&x)?)?, &sums);
    assert_same(&queue.download(&queue.exclusive_scan(&x)?)?, &shifted(&sums, 0));
    check_filter::<u32>(&queue, &mut rng, len, 50)?;
    check_sort_by_key::<i16, u32>(&queue, &mut rng, len)
}

/// A CPU's runs grow with the array, and llvmpipe would cut short one with too many rounds.
#[test]
fn the_longest_runs_are_computed_to_their_ends() -> cl::Result<()> {
    let queue = queue();
    let len = match Driver::current() {
        Driver::Oclgrind => 5000,
        _ => (queue.device().max_compute_units()? as usize).clamp(2, 16) << 20 | 77,
    };
    let values = index(len).cast::<u32>();
    let sum = |count: usize| (count as u64 * (count as u64 - 1) / 2) as u32;
    assert_eq!((queue.sum(&values)?, queue.argmax(&values)?), (sum(len), Some(len - 1)));
    // This is about the longest expression that gets the longest runs.
    let disguised = (0..5).fold(values.clone(), |x, _| x ^ 0);
    for sums in [queue.scan(disguised)?, queue.scan_with(&values, 0, |a, b| a + b + 0)?] {
        assert!(queue.download(&sums)?.into_iter().eq((1..=len).map(sum)));
    }
    let (keys, sums) = queue.sum_by_key(&values, &values)?;
    assert_eq!(
        (keys.len(), queue.all(sums.expr().eq(&values) & keys.expr().eq(&values))?),
        (len, true)
    );
    Ok(())
}

#[test]
fn memory_that_the_host_can_change_at_any_time_is_refused() -> cl::Result<()> {
    let queue = queue();
    let falling: Vec<u32> = (0..10_000).rev().collect();
    let mut keys = cl_tests::supported!(cl::svm::AtomicSvm::upload(&queue, &falling));
    cl_tests::assert_error(queue.sort(&mut keys), cl::ErrorKind::Access, &["AtomicSvm"]);
    cl_tests::assert_error(queue.sum(&keys), cl::ErrorKind::Access, &["AtomicSvm"]);
    assert!(queue.download(&keys)? == falling);
    Ok(())
}
