// The scatter of `sort.cl` for a work-group. It sorts each tile in local memory, so that the keys
// with one digit are written as one piece. It does not read `places` if there is only one tile.
//
// The work-items form teams of 32, which are warps where there are any. Each team has a contiguous
// part of the tile, and places 32 neighbouring keys at a time.

#define TEAM 32
#define TEAMS (GROUP / TEAM)
#define MEMBER (LOCAL_ID % TEAM)
// Each work-item keeps the books for this many neighbouring digits.
#define OWN_DIGITS (DIGITS / GROUP)

// Each member takes a place for its digit, in order: `next[digit]`, which then grows by one.
#if WARP == TEAM
INLINE uint take_place(uint digit, local uint *next, local uint *unused) {
    uint peers = UINT_MAX;
    UNROLL for (uint bit = 1; bit < DIGITS; bit *= 2) {
        uint agreeing;
        __asm__ volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0;"
                         "  vote.sync.ballot.b32 %0, p, 0xffffffff; @!p not.b32 %0, %0; }"
                         : "=r"(agreeing) : "r"(digit & bit));
        peers &= agreeing;
    }
    const uint last = 31 - clz(peers), rank = popcount(peers << (31 - MEMBER));
    uint first = 0;
    if (MEMBER == last) first = atomic_add(next + digit, rank);
    return shuffle_word(first, last) + rank - 1;
}
#else
// `members` has a word for each digit, which is zero before and after.
INLINE uint take_place(uint digit, local uint *next, local uint *members) {
    atomic_or(members + digit, 1u << MEMBER);
    GROUP_BARRIER();
    const uint peers = members[digit], first = next[digit];
    const uint rank = popcount(peers << (31 - MEMBER));
    GROUP_BARRIER();
    if (peers >> MEMBER == 1) {
        members[digit] = 0;
        next[digit] = first + rank;
    }
    GROUP_BARRIER();
    return first + rank - 1;
}
#endif

typedef union {
    sort_key_t keys[TILE];
#if VALUE_SIZE
    sort_value_t values[TILE];
#endif
} sorted_tile_t;

KERNEL SCATTER(SCATTER_PARAMETERS) {
    local sorted_tile_t sorted;
    // For each team and digit: first how many keys there are, and then the next one's place.
    local uint next[TEAMS][DIGITS];
    local uint members[WARP == TEAM ? 1 : TEAMS * DIGITS];
    // For each digit, a key's place in the output less its place in `sorted`.
    local uint distances[DIGITS];
    local uint scratch[WARPS];

    const ulong run = get_group_id(0), end = min((run + 1) * RUN, len);
    const uint team = LOCAL_ID / TEAM, first_item = team * TEAM * ITEMS + MEMBER;
    const uint first_digit = LOCAL_ID * OWN_DIGITS;
    local uint *team_members = members + (WARP == TEAM ? 0 : team * DIGITS);

    uint output_places[OWN_DIGITS];
    UNROLL for (uint d = 0; d < OWN_DIGITS; d++) {
        output_places[d] = len > TILE ? READ(uint, places)[COUNT_INDEX(first_digit + d, run)] : 0;
    }
#if WARP != TEAM
    for (uint i = LOCAL_ID; i < TEAMS * DIGITS; i += GROUP) members[i] = 0;
#endif

    FOR_EACH_TILE(start) {
        const uint tile_len = min(end - start, (ulong)TILE);
        global const sort_key_t *from = READ(sort_key_t, keys) + start + first_item;
        // What fills up the last tile has the greatest digit, and so stays at its end.
        sort_key_t items[ITEMS];
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            items[k] = first_item + k * TEAM < tile_len ? from[k * TEAM] : (sort_key_t)last_key;
        }

        UNROLL for (uint d = 0; d < DIGITS; d += TEAM) next[team][d + MEMBER] = 0;
        GROUP_BARRIER();
        UNROLL for (uint k = 0; k < ITEMS; k++) atomic_add(&next[team][DIGIT(items[k])], 1u);
        GROUP_BARRIER();

        uint own = 0, all;
        UNROLL for (uint i = 0; i < OWN_DIGITS * TEAMS; i++) {
            own += next[i % TEAMS][first_digit + i / TEAMS];
        }
        uint place = scan_group(own, &all, scratch);
        UNROLL for (uint d = 0; d < OWN_DIGITS; d++) {
            const uint distance = len > TILE ? output_places[d] - place : 0;
            UNROLL for (uint t = 0; t < TEAMS; t++) {
                const uint count = next[t][first_digit + d];
                next[t][first_digit + d] = place;
                place += count;
            }
            distances[first_digit + d] = distance;
            output_places[d] = place + distance;
        }
        GROUP_BARRIER();

        uint tile_places[ITEMS];
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            tile_places[k] = take_place(DIGIT(items[k]), next[team], team_members);
            sorted.keys[tile_places[k]] = items[k];
        }
#if VALUE_SIZE
        global const sort_value_t *values_from = READ(sort_value_t, values) + start + first_item;
        sort_value_t own_values[ITEMS];
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            if (first_item + k * TEAM < tile_len) {
                COPY_VALUE(own_values[k], values_from[k * TEAM]);
            }
        }
#endif
        GROUP_BARRIER();

        uint new_places[ITEMS];
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            const uint i = k * GROUP + LOCAL_ID;
            const sort_key_t key = sorted.keys[i];
            new_places[k] = i + distances[DIGIT(key)];
            if (i < tile_len) WRITE(sort_key_t, new_keys)[new_places[k]] = key;
        }
#if VALUE_SIZE
        GROUP_BARRIER();
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            if (first_item + k * TEAM < tile_len) {
                COPY_VALUE(sorted.values[tile_places[k]], own_values[k]);
            }
        }
        GROUP_BARRIER();
        UNROLL for (uint k = 0; k < ITEMS; k++) {
            const uint i = k * GROUP + LOCAL_ID;
            if (i < tile_len) {
                COPY_VALUE(WRITE(sort_value_t, new_values)[new_places[k]], sorted.values[i]);
            }
        }
#endif
    }
}
