// Reduces each segment of an expression to one value. A segment ends at a marked element.
//
// An item stands for a stretch of elements. Its tag is how many segments end there, and its value is
// the total of the elements after the last end. The expression's own tags are not used.

#define NO_VALUE VALUE_OF(IDENTITY)
#define COMBINE_VALUES(a, b) VALUE_OF(COMBINE(MAKE_ITEM(a, 0), MAKE_ITEM(b, 0)))

// Stores in `totals` the total of each segment that ends in a tile, the first one with `carry` before
// it. `ends` has a bit for each of `items`. Gives the tile as an item.
INLINE item_t reduce_segments(local VALUE *totals, const item_t *items, uint ends, VALUE carry,
                              local item_t *scratch PARAMETERS) {
#if GROUP == 1
    // By way of memory, a CPU needs no branch that depends on the ends.
    UNROLL for (uint k = 0; k <= ITEMS; k++) totals[k] = NO_VALUE;
    uint count = 0;
    UNROLL for (uint k = 0; k < ITEMS; k++) {
        totals[count] = COMBINE_VALUES(totals[count], VALUE_OF(items[k]));
        count += ends >> k & 1;
    }
    const item_t of_tile = MAKE_ITEM(totals[count], count);
    totals[0] = COMBINE_VALUES(carry, totals[0]);
    return of_tile;
#else
    item_t quads[ROWS];
    UNROLL for (uint k = 0; k < ITEMS; k++) {
        const uint is_end = ends >> k & 1;
        const item_t item = MAKE_ITEM(is_end ? NO_VALUE : VALUE_OF(items[k]), is_end);
        quads[k / 4] = k % 4 > 0 ? COMBINE(quads[k / 4], item) : item;
    }
    const item_t of_tile = scan_quads(quads, MAKE_ITEM(carry, 0), scratch ARGUMENTS);
    UNROLL for (uint k = 0; k < ITEMS; k++) {
        const uint is_end = ends >> k & 1, place = TAG_OF(quads[k / 4]);
        const VALUE total = COMBINE_VALUES(VALUE_OF(quads[k / 4]), VALUE_OF(items[k]));
        if (is_end) totals[place] = total;
        quads[k / 4] = MAKE_ITEM(is_end ? NO_VALUE : total, place + is_end);
    }
    return of_tile;
#endif
}

// Stores each segment's total in `out`, but leaves out what lies in runs before the one where it
// ends. `runs` gets each run as an item. The other arrays are as for `compact.cl`.
KERNEL SEGMENTS(ITEM_OUTPUT(runs), OUTPUT(out), INPUT(marks), INPUT(counts),
                ulong counts_are_scanned, ulong len, ulong run_len PARAMETERS) {
    local item_t scratch[WARPS];
    local VALUE totals[TILE + 1];
    const ulong run = get_group_id(0), end = min((run + 1) * run_len, len);

    item_t before, so_far = IDENTITY;
    REDUCE_RANGE(before, i, counts_are_scanned && run > 0 ? run - 1 : 0, run,
                 MAKE_ITEM(NO_VALUE, READ(uint, counts)[i]), scratch)

    for (ulong start = run * run_len; start < end; start += TILE) {
        const uint ends = READ(ushort, marks)[start / ITEMS + LOCAL_ID];
        item_t items[ITEMS];
        load_tile(items, start, end, IDENTITY ARGUMENTS);
        const item_t of_tile = reduce_segments(totals, items, ends, VALUE_OF(so_far), scratch ARGUMENTS);
        global VALUE *to = WRITE(VALUE, out) + TAG_OF(before) + TAG_OF(so_far);
        GROUP_BARRIER();
        for (uint i = LOCAL_ID; i < TAG_OF(of_tile); i += GROUP) to[i] = totals[i];
        GROUP_BARRIER();
        so_far = COMBINE(so_far, of_tile);
    }
    if (LOCAL_ID == 0) store_item(ITEM_ARRAYS(runs), run, so_far);
}

// Adds what SEGMENTS left out. `runs` is the inclusive scan of its `count` items.
KERNEL JOIN(OUTPUT(out), ITEM_INPUT(runs), ulong count PARAMETERS) {
    const ulong run = get_global_id(0) + 1;
    if (run >= count) return;
    const item_t before = READ_ITEM(runs, run - 1);
    if (TAG_OF(READ_ITEM(runs, run)) > TAG_OF(before)) {
        global VALUE *total = WRITE(VALUE, out) + TAG_OF(before);
        *total = COMBINE_VALUES(VALUE_OF(before), *total);
    }
}
