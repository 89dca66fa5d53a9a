// Stores an expression's `len` elements in `out`. Each group has TILE of them.
//
// A CPU's compiler puts neighbouring work-items in the lanes of a vector. It does that best if they
// have no vectors and no conditions of their own, so there the last groups take another way.
KERNEL MAP(ITEM_OUTPUT(out), ulong len PARAMETERS) {
    const item_arrays_t to = ITEM_ARRAYS(out);
#if ITEMS == 1
    const size_t i = get_global_id(0);
    if (i < len) store_item(to, i, evaluate_item(i ARGUMENTS));
#elif STREAMS == 2
    const size_t i = get_global_id(0), step = get_global_size(0);
    if ((ulong)(get_group_id(0) + 1) * GROUP + step <= len) {
        const item_t first = evaluate_item(i ARGUMENTS), second = evaluate_item(i + step ARGUMENTS);
        store_item(to, i, first);
        store_item(to, i + step, second);
    } else {
        for (ulong j = i; j < len; j += step) store_item(to, j, evaluate_item(j ARGUMENTS));
    }
#elif SERIAL
    const ulong i = (ulong)get_global_id(0) * 4;
    if ((ulong)(get_group_id(0) + 1) * TILE <= len) {
        item_t items[4];
        evaluate_quad(items, i ARGUMENTS);
        UNROLL for (uint k = 0; k < 4; k++) store_item(to, i + k, items[k]);
    } else {
        for (ulong j = i; j < min(i + 4, len); j++) store_item(to, j, evaluate_item(j ARGUMENTS));
    }
#else
    const ulong start = (ulong)get_group_id(0) * TILE;
    item_t items[ITEMS];
    if (start + TILE <= len && INPUTS_ARE_ALIGNED && IS_ALIGNED(to.values)) {
        UNROLL for (uint k = 0; k < ITEMS; k += 4) {
            evaluate_quad(items + k, start + k * GROUP + LOCAL_ID * 4 ARGUMENTS);
        }
        UNROLL for (uint k = 0; k < ITEMS; k += 4) {
            store_quad(to, start + k * GROUP + LOCAL_ID * 4, items + k);
        }
    } else {
        // All loads come first, so that they overlap.
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            const ulong i = start + k * GROUP + LOCAL_ID;
            if (i < len) items[k] = evaluate_item(i ARGUMENTS);
        }
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            const ulong i = start + k * GROUP + LOCAL_ID;
            if (i < len) store_item(to, i, items[k]);
        }
    }
#endif
}
