// Reduces each run of an expression to one item. COMMUTES tells whether the order is free.

// Within a block, at most 16 items are added in turn. Blocks are added in pairs, pairs in pairs and
// so on, so that a float sum's error grows with the logarithm of the length. This many levels are
// enough for the most blocks that a run has.
#define LEVELS 7

// `reduce_block` gives the combination of the block from `start` to `end`. If the order is free,
// each work-item gets only that of its own items.
#if COMMUTES && GROUP == 1
#define SUMS (256 * STREAMS)
#define BLOCK (16 * SUMS * STREAMS)

// The block is read as STREAMS parts side by side.
//
// These are loops that a CPU's compiler turns into vector instructions. For that, the values and the
// tags of the sums are in arrays of their own.
INLINE item_t reduce_block(ulong start, ulong end, local item_t *unused PARAMETERS) {
    VALUE values[SUMS];
#ifdef TAG
    TAG tags[SUMS];
#define SET_SUM(k, item) { const item_t sum = item; values[k] = VALUE_OF(sum); tags[k] = TAG_OF(sum); }
#else
#define SET_SUM(k, item) values[k] = item;
#endif
#define SUM(k) MAKE_ITEM(values[k], tags[k])
#define OF_PART(part) evaluate_item(start + part * part_len + done + k ARGUMENTS)

    for (uint k = 0; k < SUMS; k++) SET_SUM(k, IDENTITY)
    const ulong part_len = (end - start) / STREAMS;
    for (ulong done = 0; done < part_len; done += SUMS) {
        const ulong count = min(part_len - done, (ulong)SUMS);
        for (ulong k = 0; k < count; k++) {
            item_t item = OF_PART(0);
#if STREAMS == 4
            item = COMBINE(COMBINE(item, OF_PART(1)), COMBINE(OF_PART(2), OF_PART(3)));
#endif
            SET_SUM(k, COMBINE(SUM(k), item))
        }
    }
    for (ulong k = 0; k < (end - start) % STREAMS; k++) {
        SET_SUM(k, COMBINE(SUM(k), evaluate_item(end - 1 - k ARGUMENTS)))
    }
    for (ulong width = SUMS / 2; width > 0; width /= 2) {
        for (ulong k = 0; k < width; k++) SET_SUM(k, COMBINE(SUM(k), SUM(k + width)))
    }
    return SUM(0);
}
#elif COMMUTES && SERIAL
#define BLOCK TILE

// The work-items are the lanes of a CPU's vector, which loads at once only without a condition.
INLINE item_t reduce_block(ulong start, ulong end, local item_t *unused PARAMETERS) {
    const ulong first = start + get_local_id(0);
    item_t sum = IDENTITY;
    if (start + BLOCK <= end) {
        for (ulong k = 0; k < ITEMS; k++) sum = COMBINE(sum, evaluate_item(first + k * GROUP ARGUMENTS));
    } else {
        for (ulong i = first; i < end; i += GROUP) sum = COMBINE(sum, evaluate_item(i ARGUMENTS));
    }
    return sum;
}
#elif COMMUTES
#define BLOCK (16 * TILE)

INLINE item_t reduce_block(ulong start, ulong end, local item_t *unused PARAMETERS) {
    item_t sums[ITEMS], items[ITEMS];
    UNROLL for (uint k = 0; k < ITEMS; k++) sums[k] = IDENTITY;
    for (; start < end; start += TILE) {
        load_tile(items, start, end, IDENTITY ARGUMENTS);
        UNROLL for (uint k = 0; k < ITEMS; k++) sums[k] = COMBINE(sums[k], items[k]);
    }
    UNROLL for (uint width = ITEMS / 2; width > 0; width /= 2) {
        UNROLL for (uint k = 0; k < ITEMS / 2; k++) {
            if (k < width) sums[k] = COMBINE(sums[k], sums[k + width]);
        }
    }
    return sums[0];
}
#else
#define BLOCK (16 * TILE)

INLINE item_t reduce_block(ulong start, ulong end, local item_t *scratch PARAMETERS) {
    item_t sum = IDENTITY, items[ITEMS], quads[ROWS];
    for (; start < end; start += TILE) {
        load_tile(items, start, end, IDENTITY ARGUMENTS);
        UNROLL for (uint row = 0; row < ROWS; row++) quads[row] = COMBINE_QUAD(items + 4 * row);
        const item_t of_tile = scan_quads(quads, sum, scratch ARGUMENTS);
        sum = COMBINE(sum, of_tile);
    }
    return sum;
}
#endif

// `totals` has room for an item for each group, or with SERIAL for each work-item.
KERNEL REDUCE(ITEM_OUTPUT(totals), ulong len, ulong run_len, ulong first_run PARAMETERS) {
    local item_t scratch[WARPS];
    const ulong run = first_run + FIRST_PASS_RUN, end = min((run + 1) * run_len, len);

    // `pending[level]` is the total of 2^level blocks, if that bit of `blocks` is set.
    item_t pending[LEVELS];
    uint blocks = 0;
    for (ulong start = run * run_len; start < end; start += BLOCK, blocks++) {
        item_t sum = reduce_block(start, min(start + BLOCK, end), scratch ARGUMENTS);
        uint level = 0;
        for (; blocks >> level & 1; level++) sum = COMBINE(pending[level], sum);
        pending[level] = sum;
    }
    item_t total = IDENTITY;
    for (uint level = 0; blocks >> level; level++) {
        if (blocks >> level & 1) total = COMBINE(pending[level], total);
    }
#if SERIAL
    store_item(ITEM_ARRAYS(totals), run * GROUP + LOCAL_ID, total);
#else
    if (COMMUTES) total = reduce_group(total, scratch ARGUMENTS);
    if (LOCAL_ID == 0) store_item(ITEM_ARRAYS(totals), run, total);
#endif
}
