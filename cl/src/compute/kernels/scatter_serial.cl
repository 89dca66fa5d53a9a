// The scatter of `sort.cl` for a lone work-item. It sorts its run in local memory, which stays in a
// CPU's cache, and then copies out the keys of each digit. Writing each key straight to its place
// takes twice as long.
KERNEL SCATTER(SCATTER_PARAMETERS) {
    local sort_key_t sorted_keys[RUN];
#if VALUE_SIZE
    local sort_value_t sorted_values[RUN];
#endif
    const ulong run = get_group_id(0), end = min((run + 1) * RUN, len);
    global const uint *first_places = READ(uint, places);

    // A count is the distance from one place to the next.
    uint next[DIGITS], total = 0;
    for (uint digit = 0; digit < DIGITS; digit++) {
        const ulong at = COUNT_INDEX(digit, run);
        next[digit] = total;
        total += (at + 1 < COUNT_INDEX(DIGITS, 0) ? first_places[at + 1] : len) - first_places[at];
    }

    for (ulong i = run * RUN; i < end; i++) {
        const sort_key_t key = READ(sort_key_t, keys)[i];
        const uint place = next[DIGIT(key)]++;
        sorted_keys[place] = key;
#if VALUE_SIZE
        COPY_VALUE(sorted_values[place], READ(sort_value_t, values)[i]);
#endif
    }

    ulong first = 0;
    for (uint digit = 0; digit < DIGITS; first = next[digit++]) {
        const ulong place = first_places[COUNT_INDEX(digit, run)], count = next[digit] - first;
        for (ulong i = 0; i < count; i++) {
            WRITE(sort_key_t, new_keys)[place + i] = sorted_keys[first + i];
#if VALUE_SIZE
            COPY_VALUE(WRITE(sort_value_t, new_values)[place + i], sorted_values[first + i]);
#endif
        }
    }
}
