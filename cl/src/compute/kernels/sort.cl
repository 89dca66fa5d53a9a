// One pass of a radix sort, which orders keys by the 8 bits from `shift` and keeps equal ones in
// order. COUNT counts each run's digits, the host scans the counts, and SCATTER moves the keys.
//
// A run is RUN keys of KEY_SIZE bytes. Unless VALUE_SIZE is 0, each has a value of that many, which
// is aligned to VALUE_ALIGN.

#define DIGITS 256

#define UNSIGNED_1 uchar
#define UNSIGNED_2 ushort
#define UNSIGNED_4 uint
#define UNSIGNED_8 ulong
typedef PASTE(UNSIGNED_, KEY_SIZE) sort_key_t;
#if VALUE_SIZE
#define WORDS (VALUE_SIZE / VALUE_ALIGN)
typedef struct { PASTE(UNSIGNED_, VALUE_ALIGN) words[WORDS]; } sort_value_t;
// Some compilers lose bytes when they copy a whole struct of an odd size.
#define COPY_VALUE(to, from) UNROLL for (uint w = 0; w < WORDS; w++) (to).words[w] = (from).words[w]
#endif

// Both kernels' parameters. `flips` has the bits to flip in a digit so that it sorts as an unsigned
// number: in its first byte for a key whose highest bit is clear, and in its second for the others.
#define PASS INPUT(keys), ulong len, ulong shift, ulong flips
#define DIGIT(key) digit_of(key, shift, flips)

INLINE uint digit_of(sort_key_t key, uint shift, uint flips) {
    const uint flip = key >> (8 * KEY_SIZE - 1) ? flips >> 8 : flips;
    return ((uint)(key >> shift) ^ flip) % DIGITS;
}

// Where `counts` has a `uint` for a digit in a run. A scan in this order gives the place of the
// first such key.
#define COUNT_INDEX(digit, run) ((digit) * get_num_groups(0) + (run))

// Where a run is one tile, the compiler is spared the loop, and needs far fewer registers.
#if RUN == TILE
#define FOR_EACH_TILE(start) const ulong start = run * RUN;
#else
#define FOR_EACH_TILE(start) for (ulong start = run * RUN; start < end; start += TILE)
#endif

KERNEL COUNT(PASS, OUTPUT(counts)) {
    local uint own[DIGITS];
    const ulong run = FIRST_PASS_RUN, end = min((run + 1) * RUN, len);
    for (uint digit = LOCAL_ID; digit < DIGITS; digit += GROUP) own[digit] = 0;
    GROUP_BARRIER();
    FOR_EACH_TILE(start) {
        global const sort_key_t *from = READ(sort_key_t, keys) + start + LOCAL_ID;
#if GROUP == 1
        own[DIGIT(*from)]++;
#else
        if (start + TILE <= end) {
            sort_key_t items[ITEMS];
            UNROLL for (uint k = 0; k < ITEMS; k++) items[k] = from[k * GROUP];
            UNROLL for (uint k = 0; k < ITEMS; k++) atomic_add(own + DIGIT(items[k]), 1u);
        } else {
            for (uint i = 0; start + LOCAL_ID + i < end; i += GROUP) {
                atomic_add(own + DIGIT(from[i]), 1u);
            }
        }
#endif
    }
    GROUP_BARRIER();
    for (uint digit = LOCAL_ID; digit < DIGITS; digit += GROUP) {
        WRITE(uint, counts)[COUNT_INDEX(digit, run)] = own[digit];
    }
}

// SCATTER's parameters. `places` is the exclusive scan of the counts, and no key sorts after
// `last_key`.
#define KEY_PARAMETERS PASS, INPUT(places), ulong last_key, OUTPUT(new_keys)
#if VALUE_SIZE
#define SCATTER_PARAMETERS KEY_PARAMETERS, INPUT(values), OUTPUT(new_values)
#else
#define SCATTER_PARAMETERS KEY_PARAMETERS
#endif
