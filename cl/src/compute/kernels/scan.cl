// Scans each run of an expression. With EXCLUSIVE, an element does not count itself.
// If the operator adds, SUMMAND is the type to do that in.

// `scan_piece` stores the scan of the PIECE elements from `start` that are before `end`, if
// `carry` comes before them. It gives the carry for the next piece.
#if GROUP == 1
#define PIECE (16 * ITEMS)

#if defined(SUMMAND) && ITEMS == 16
#define SCANS_VECTORS
typedef PASTE(SUMMAND, 16) vector_t;

// `scan_item` for the 16 elements from `start`, which it also stores.
INLINE void scan_vector(item_arrays_t out, ulong start, item_t *total, item_t carry PARAMETERS) {
    item_t items[16];
    // Intel's compiler makes one load of this loop, but not of four quads.
    UNROLL for (uint k = 0; k < 16; k++) items[k] = evaluate_item(start + k ARGUMENTS);
    const vector_t none = (SUMMAND)IDENTITY;
    vector_t sums = vload16(0, (const SUMMAND *)items);
    sums += (vector_t)(none.s0, sums.lo, sums.s89ab, sums.scde);
    sums += (vector_t)(none.s01, sums.lo, sums.s89ab, sums.scd);
    sums += (vector_t)(none.s0123, sums.lo, sums.s89ab);
    sums += (vector_t)(none.lo, sums.lo);
    const SUMMAND before = *total;
    *total = COMBINE(*total, (item_t)sums.sf);
    if (EXCLUSIVE) sums = (vector_t)(none.s0, sums.lo, sums.s89ab, sums.scde);
    vstore16(sums + before + (SUMMAND)carry, 0, (global SUMMAND *)out.values + start);
}
#endif

// Adds `item` to `*total`, and gives the scan's element there.
INLINE item_t scan_item(item_t item, item_t *total, item_t carry PARAMETERS) {
    const item_t before = *total;
    *total = COMBINE(before, item);
    return COMBINE(carry, EXCLUSIVE ? before : *total);
}

// The elements are added up apart from `carry`, so that a large float does not round each one away.
INLINE item_t scan_piece(item_arrays_t out, ulong start, ulong end, item_t carry,
                         local item_t *unused PARAMETERS) {
    item_t total = IDENTITY, items[4];
    end = min(start + PIECE, end);
#ifdef SCANS_VECTORS
    for (; start + 16 <= end; start += 16) scan_vector(out, start, &total, carry ARGUMENTS);
#else
    for (; start + 4 <= end; start += 4) {
        evaluate_quad(items, start ARGUMENTS);
        // A loop would count towards the rounds that llvmpipe allows a work-item.
        items[0] = scan_item(items[0], &total, carry ARGUMENTS);
        items[1] = scan_item(items[1], &total, carry ARGUMENTS);
        items[2] = scan_item(items[2], &total, carry ARGUMENTS);
        items[3] = scan_item(items[3], &total, carry ARGUMENTS);
        store_quad(out, start, items);
    }
#endif
    for (; start < end; start++) {
        store_item(out, start, scan_item(evaluate_item(start ARGUMENTS), &total, carry ARGUMENTS));
    }
    return COMBINE(carry, total);
}
#else
#define PIECE TILE

INLINE item_t scan_piece(item_arrays_t out, ulong start, ulong end, item_t carry,
                         local item_t *scratch PARAMETERS) {
    item_t items[ITEMS], quads[ROWS];
    load_tile(items, start, end, IDENTITY ARGUMENTS);
    UNROLL for (uint k = 0; k < ITEMS; k++) {
        if (k % 4 > 0) items[k] = COMBINE(items[k - 1], items[k]);
        quads[k / 4] = items[k];
    }
    const item_t of_tile = scan_quads(quads, carry, scratch ARGUMENTS);
    UNROLL for (int k = ITEMS - 1; k >= 0; k--) {
        const bool is_first = EXCLUSIVE && k % 4 == 0;
        items[k] = is_first ? quads[k / 4] : COMBINE(quads[k / 4], items[k - EXCLUSIVE]);
    }
    store_tile(out, items, start, end);
    return COMBINE(carry, of_tile);
}
#endif

// `out` may be what the expression reads at the same index.
//
// `totals` has an item for each run: its total, or if `totals_are_scanned` the same kind of scan of
// those. A run reads only those of the runs before it.
KERNEL SCAN(ITEM_OUTPUT(out), ITEM_INPUT(totals), ulong totals_are_scanned, ulong len,
            ulong run_len, ulong first_run PARAMETERS) {
    local item_t scratch[WARPS];
    const ulong run = first_run + get_group_id(0), end = min((run + 1) * run_len, len);

    item_t carry = IDENTITY;
    if (run > 0) {
        const ulong first = totals_are_scanned ? run - 1 + EXCLUSIVE : 0;
        const ulong last = totals_are_scanned ? first : run - 1;
        REDUCE_RANGE(carry, i, first, last + 1, READ_ITEM(totals, i), scratch)
    }
    for (ulong start = run * run_len; start < end; start += PIECE) {
        carry = scan_piece(ITEM_ARRAYS(out), start, end, carry, scratch ARGUMENTS);
    }
}
