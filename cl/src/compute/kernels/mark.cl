// The first half of a filter: marks some elements of an expression, and counts them.
//
// MARKED tells which: those that are true, or the firsts or lasts of each stretch of equal ones.
#define TRUE_ONES 0
#define FIRSTS 1
#define LASTS 2

// Whether this work-item's item `k` of the tile at `start` is marked, if that is before `len`.
INLINE bool is_marked(const item_t *items, uint k, ulong start, ulong len PARAMETERS) {
#if MARKED == TRUE_ONES
    return items[k];
#else
    // A work-item's items are neighbours in the array in pieces of this many.
    const uint piece = WARP > 1 ? 4 : ITEMS;
    const int step = MARKED == FIRSTS ? -1 : 1;
    if ((k + step) / piece == k / piece) return items[k] != items[k + step];
    const ulong neighbour = start + place_in_tile(k) + step;
    // A branch would keep a CPU from comparing the others as vectors.
    return (neighbour >= len) | (items[k] != evaluate_item(min(neighbour, len - 1) ARGUMENTS));
#endif
}

// `marks` gets a `ushort` for each work-item of each tile, with a bit for each of its items.
// `counts` gets a `uint` for each group.
KERNEL MARK(OUTPUT(marks), OUTPUT(counts), ulong len, ulong run_len PARAMETERS) {
    local uint scratch[WARPS];
    const ulong run = FIRST_PASS_RUN, end = min((run + 1) * run_len, len);
    uint count = 0;
    for (ulong start = run * run_len; start < end; start += TILE) {
        item_t items[ITEMS];
        load_tile(items, start, end, 0 ARGUMENTS);
        uint bits = 0;
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            bits |= (uint)is_marked(items, k, start, len ARGUMENTS) << k;
        }
#if MARKED != TRUE_ONES
        // In the last tile, some items were compared with the padding.
        for (uint k = 0; start + TILE > len && k < ITEMS; k++) {
            const ulong i = start + place_in_tile(k);
            if (i >= len) bits &= ~(1u << k);
            if (MARKED == LASTS && i == len - 1) bits |= 1u << k;
        }
#endif
        WRITE(ushort, marks)[start / ITEMS + LOCAL_ID] = bits;
        count += popcount(bits);
    }
    count = reduce_group(count, scratch ARGUMENTS);
    if (LOCAL_ID == 0) WRITE(uint, counts)[run] = count;
}
