//! Sorting: a stable radix sort, a byte at a time from the lowest.

use std::borrow::Borrow;

use bytemuck::Pod;

use super::{
    MAX_COUNTED_LEN, check_len, kernel_files,
    map::store,
    scan::{Kind, sum_in_place},
};
use crate::{
    base::Result,
    compute::{
        Expr, Number,
        engine::{Arguments, Engine, Lowered, Recipe, Template},
        expr::{Term, common_len},
        index,
        number::{Class, Sealed, Type, bytes_mut},
    },
    objects::{Arg, DeviceSlice, DeviceSliceMut, Queue, ViewMut},
};

const KERNELS: &[(&str, &str)] = &[("COUNT", "_counts"), ("SCATTER", "")];
static SORT: Template = Template {
    files: kernel_files!("warp", "counts", "group", "sort", "scatter"),
    kernels: KERNELS,
};
static SERIAL_SORT: Template =
    Template { files: kernel_files!("sort", "scatter_serial"), kernels: KERNELS };

/// As in `sort.cl`.
const DIGITS: usize = 256;
/// A value of up to this many bytes moves with its key in each pass.
const MAX_CARRIED_SIZE: usize = 8;
/// The size of a value's position, which moves in place of a larger value.
const POSITION_SIZE: usize = size_of::<u32>();

/// The order of keys, as the bits to flip so that they sort as unsigned numbers.
#[derive(Clone, Copy)]
struct Order {
    key: Type,
    /// As [`Type::order_flips`] gives them.
    flips: [u64; 2],
}

/// A value as unsigned words.
#[derive(Clone, Copy)]
struct Layout {
    word: Type,
    words: usize,
}

/// An array to sort, and as much memory for it to move to and fro.
type Pair<'a> = [ViewMut<'a, u8>; 2];

impl Order {
    fn ascending(key: Type) -> Self {
        Self { key, flips: key.order_flips() }
    }

    fn descending(key: Type) -> Self {
        Self { key, flips: key.order_flips().map(|flip| flip ^ key.all_bits()) }
    }

    /// The flips of the digit at `shift`, as `sort.cl` takes them.
    fn digit_flips(self, shift: usize) -> u64 {
        (self.flips[0] >> shift & 0xFF) | (self.flips[1] >> shift & 0xFF) << 8
    }

    /// The key that sorts after all others.
    fn last_key(self) -> u64 {
        let [clear, set] = self.flips.map(|flip| flip ^ self.key.all_bits());
        if clear & self.key.sign_bit() == 0 { clear } else { set }
    }
}

impl Layout {
    /// The widest words that values of `size` bytes can be read in.
    fn of(values: &ViewMut<'_, u8>, size: usize) -> Self {
        let (_, offset) = Arg::reading(values).whole_and_offset();
        let word = 1 << (size | offset | 8).trailing_zeros();
        Self { word: Type::new(Class::Unsigned, word), words: size / word }
    }

    fn size(self) -> usize {
        self.word.size() * self.words
    }
}

/// Sorts the first of `keys`, and with them the first of `values`.
///
/// # Safety
/// Each array has `len` elements, and the values have their layout.
unsafe fn radix_sort(
    engine: &Engine<'_>,
    order: Order,
    len: usize,
    keys: &Pair<'_>,
    values: Option<(&Pair<'_>, Layout)>,
) -> Result<()> {
    let (values, layout) = values.unzip();
    let (value_size, value_align) = layout.map_or((0, 0), |it| (it.size(), it.word.size()));
    let key_size = order.key.size();
    let tiling = engine.shape.for_sort(key_size, value_size);
    let template = if engine.shape.is_serial() { &SERIAL_SORT } else { &SORT };
    let runs = tiling.longest_runs(len);
    let defines = &[
        ("RUN", runs.len),
        ("KEY_SIZE", key_size),
        ("VALUE_SIZE", value_size),
        ("VALUE_ALIGN", value_align),
    ];
    let no_expression = Lowered::default();
    let built =
        engine.build(&Recipe { name: "sort", template, tiling, defines }, &no_expression)?;

    // A lone pass starts from a copy, so that it too ends in the user's memory.
    let first = key_size % 2;
    if first == 1 {
        for [array, copy] in values.into_iter().chain([keys]) {
            store(engine, "assign", &Term::load(u8::TYPE, array.as_view()), copy)?;
        }
    }
    // SAFETY: the counting kernel writes each count before the scan reads it.
    let mut counts = unsafe { engine.allocate(DIGITS * runs.count, size_of::<u32>())? };
    let mut counts = counts.as_view_mut();
    for pass in 0..key_size {
        let (from, to, shift) = ((first + pass) % 2, (first + pass + 1) % 2, 8 * pass);
        let start_arguments = || {
            let mut arguments = Arguments::default();
            arguments.input(&keys[from]).len(len).len(shift).long(order.digit_flips(shift));
            arguments
        };
        // The scatter of a single tile finds the places by itself.
        if len > tiling.tile() {
            let mut arguments = start_arguments();
            arguments.output(&counts);
            // SAFETY: there are `len` keys, and a count for each digit and run.
            unsafe { engine.launch((&built, 0), runs.count, &arguments, &no_expression)? };
            sum_in_place::<u32>(engine, Kind::Exclusive, &mut counts)?;
        }
        let mut arguments = start_arguments();
        arguments.input(&counts).long(order.last_key()).output(&keys[to]);
        if let Some(values) = values {
            arguments.input(&values[from]).output(&values[to]);
        }
        // SAFETY: each array has `len` elements, and the places are those of these keys.
        unsafe { engine.launch((&built, 1), runs.count, &arguments, &no_expression)? };
    }
    Ok(())
}

/// Replaces each of the first `len` values with the one at its position. Those positions are the last
/// bytes of `spare`, which has at least `len` + 4 bytes more than the values.
///
/// The values go by way of the start of `spare`. That takes a few rounds, each of which overwrites
/// only the positions that earlier ones have used.
fn move_values(
    engine: &Engine<'_>,
    (values, layout): (&mut ViewMut<'_, u8>, Layout),
    spare: &mut ViewMut<'_, u8>,
    len: usize,
) -> Result<()> {
    let (size, words, mut done) = (layout.size(), layout.words, 0);
    loop {
        let (free, positions) = spare.split_at_mut(spare.len() - (len - done) * POSITION_SIZE)?;
        let end = len.min(free.len() / size);
        let positions = Expr::<u32>::new(Term::load(u32::TYPE, positions.as_view()));
        let word = index((end - done) * words);
        let source = positions.gather(&word / words, 0).cast::<usize>() * words + word % words;
        let zero = Term::from_bits(layout.word, 0);
        let moved = Term::load(layout.word, values.as_view()).gather(source.term, zero);
        store(engine, "sort_values", &moved, &free.into_slice(done * size..end * size)?)?;
        done = end;
        if done == len {
            break;
        }
    }
    let moved = Term::load(layout.word, spare.slice(..len * size)?);
    store(engine, "assign", &moved, &values.slice_mut(..len * size)?)
}

/// Sorts `keys` with each value's position, and then moves each value once.
///
/// # Safety
/// There are `len` keys and `len` values.
unsafe fn sort_by_way_of_positions(
    engine: &Engine<'_>,
    order: Order,
    len: usize,
    keys: &mut ViewMut<'_, u8>,
    (values, layout): (&mut ViewMut<'_, u8>, Layout),
) -> Result<()> {
    let (key_bytes, position_bytes) = (keys.len(), len * POSITION_SIZE);
    let spare_bytes = (key_bytes + 2 * position_bytes).max(values.len() + len + POSITION_SIZE);
    let spare_bytes = spare_bytes.next_multiple_of(POSITION_SIZE);
    // SAFETY: each use of it below writes first.
    let mut spare = unsafe { engine.allocate(spare_bytes, 1)? };
    let mut spare = spare.as_view_mut();
    // Moving no values finds whatever would fail, while the keys are still beside theirs.
    move_values(engine, (values, layout), &mut spare, 0)?;

    let (spare_keys, positions) = spare.split_at_mut(spare_bytes - 2 * position_bytes)?;
    let (spare_positions, positions) = positions.into_halves(position_bytes)?;
    store(engine, "assign", &index(len).cast::<u32>().term, &positions)?;
    let keys = [keys.as_view_mut(), spare_keys.into_slice(..key_bytes)?];
    let carried = (&[positions, spare_positions], Layout { word: u32::TYPE, words: 1 });
    // SAFETY: each array has `len` elements.
    unsafe { radix_sort(engine, order, len, &keys, Some(carried))? };
    move_values(engine, (values, layout), &mut spare, len)
}

/// Sorts `keys`, and with them values of the given size.
fn sort(
    queue: &Queue,
    order: Order,
    mut keys: ViewMut<'_, u8>,
    values: Option<(ViewMut<'_, u8>, usize)>,
) -> Result<()> {
    let mut values = values.map(|(values, size)| {
        let layout = Layout::of(&values, size);
        (values, layout)
    });
    let len = check_len("sort", keys.len() / order.key.size(), MAX_COUNTED_LEN)?;
    common_len(Some(len), values.as_ref().map(|(values, layout)| values.len() / layout.size()))?;
    if len < 2 {
        return Ok(());
    }
    // SAFETY: keys and values are as many, and a pass writes all of the spare memory first.
    Engine::run(queue, |engine| unsafe {
        if let Some((values, layout)) = values.as_mut().filter(|it| it.1.size() > MAX_CARRIED_SIZE)
        {
            return sort_by_way_of_positions(engine, order, len, &mut keys, (values, *layout));
        }
        let mut spare_keys = engine.allocate(keys.len(), 1)?;
        let keys = [keys.as_view_mut(), spare_keys.as_view_mut()];
        let Some((values, layout)) = &mut values else {
            return radix_sort(engine, order, len, &keys, None);
        };
        let mut spare_values = engine.allocate(values.len(), 1)?;
        let values = [values.as_view_mut(), spare_values.as_view_mut()];
        radix_sort(engine, order, len, &keys, Some((&values, *layout)))
    })
}

/// Sorting on a [`Queue`]. These calls do not wait.
///
/// Each takes fewer than 2³² elements, and as much memory again while it runs. Floats are ordered
/// as by `total_cmp`.
pub trait Sort: Borrow<Queue> {
    /// Sorts `keys` from the least to the greatest.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let mut x = queue.upload(&[2.5f32, f32::INFINITY, -1.0, 0.0])?;
    /// queue.sort(&mut x)?;
    /// assert_eq!(queue.download(&x)?, [-1.0, 0.0, 2.5, f32::INFINITY]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    fn sort<K: Number>(&self, keys: &mut impl DeviceSliceMut<Element = K>) -> Result<()> {
        sort(self.borrow(), Order::ascending(K::TYPE), bytes_mut(keys)?, None)
    }

    /// Sorts `keys` from the greatest to the least.
    fn sort_descending<K: Number>(
        &self,
        keys: &mut impl DeviceSliceMut<Element = K>,
    ) -> Result<()> {
        sort(self.borrow(), Order::descending(K::TYPE), bytes_mut(keys)?, None)
    }

    /// Sorts `keys` from the least to the greatest, and moves each of `values` with its key. Values
    /// with equal keys keep their order.
    ///
    /// ```
    /// # use cl::{compute::*, prelude::*};
    /// # let queue = Queue::auto()?;
    /// let mut keys = queue.upload(&[30, 10, 30, 20])?;
    /// let mut positions = queue.eval(index(keys.len()))?;
    /// queue.sort_by_key(&mut keys, &mut positions)?;
    /// assert_eq!(queue.download(&positions)?, [1, 3, 0, 2]);
    /// # Ok::<(), cl::Error>(())
    /// ```
    #[doc(alias = "argsort", alias = "sort_pairs")]
    fn sort_by_key<K: Number, V: Pod>(
        &self,
        keys: &mut impl DeviceSliceMut<Element = K>,
        values: &mut impl DeviceSliceMut<Element = V>,
    ) -> Result<()> {
        let values = (values.as_view_mut().cast()?, size_of::<V>());
        sort(self.borrow(), Order::ascending(K::TYPE), bytes_mut(keys)?, Some(values))
    }

    /// [`sort_by_key`](Self::sort_by_key), from the greatest key to the least. Here too, values with
    /// equal keys keep their order.
    fn sort_by_key_descending<K: Number, V: Pod>(
        &self,
        keys: &mut impl DeviceSliceMut<Element = K>,
        values: &mut impl DeviceSliceMut<Element = V>,
    ) -> Result<()> {
        let values = (values.as_view_mut().cast()?, size_of::<V>());
        sort(self.borrow(), Order::descending(K::TYPE), bytes_mut(keys)?, Some(values))
    }
}

impl Sort for Queue {}
