// Scans each run of an expression. With EXCLUSIVE, an element does not count itself.

// `scan_piece` stores the scan of the elements from `start` to `end`, which are at most PIECE, if
// `carry` comes before them. It gives the carry for the next piece.
#if GROUP == 1
#define PIECE 64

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
    for (; start + 4 <= end; start += 4) {
        evaluate_quad(items, start ARGUMENTS);
        // A loop would count towards the rounds that llvmpipe allows a work-item.
        items[0] = scan_item(items[0], &total, carry ARGUMENTS);
        items[1] = scan_item(items[1], &total, carry ARGUMENTS);
        items[2] = scan_item(items[2], &total, carry ARGUMENTS);
        items[3] = scan_item(items[3], &total, carry ARGUMENTS);
        store_quad(out, start, items);
    }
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

// A group has STREAMS runs, and takes a piece of each in turn. `out` may be what the expression
// reads at the same index.
//
// `totals` has an item for each run: its total, or if `totals_are_scanned` the same kind of scan of
// those. It is not read if there is one run.
KERNEL SCAN(ITEM_OUTPUT(out), ITEM_INPUT(totals), ulong totals_are_scanned, ulong len,
            ulong run_len PARAMETERS) {
    local item_t scratch[WARPS];
    const ulong first_run = get_group_id(0) * STREAMS;

    item_t carries[STREAMS];
    for (uint stream = 0; stream < STREAMS; stream++) {
        const ulong run = first_run + stream;
        carries[stream] = IDENTITY;
        if (run > 0 && run * run_len < len) {
            const ulong first = totals_are_scanned ? run - 1 + EXCLUSIVE : 0;
            const ulong last = totals_are_scanned ? first : run - 1;
            REDUCE_RANGE(carries[stream], i, first, last + 1, READ_ITEM(totals, i), scratch)
        }
    }

    for (ulong done = 0; done < min(run_len, len - first_run * run_len); done += PIECE) {
        for (uint stream = 0; stream < STREAMS; stream++) {
            const ulong run = first_run + stream, start = run * run_len + done;
            const ulong end = min(min(start + PIECE, (run + 1) * run_len), len);
            carries[stream] =
                scan_piece(ITEM_ARRAYS(out), start, end, carries[stream], scratch ARGUMENTS);
        }
    }
}
