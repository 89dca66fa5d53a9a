// What an expression gives for each element: a VALUE, and a TAG if that is defined.

#ifdef TAG
// The bits of both are in a vector of ITEM_WORD, since some compilers get padded structs wrong.
// VALUE_WORD is the unsigned type that is as large as VALUE, and a tag is unsigned.
typedef PASTE(ITEM_WORD, 2) item_t;
#define MAKE_ITEM(value, tag) \
    ((item_t)((ITEM_WORD)PASTE(as_, VALUE_WORD)((VALUE)(value)), (ITEM_WORD)(tag)))
#define VALUE_OF(item) PASTE(as_, VALUE)((VALUE_WORD)(item).s0)
#define TAG_OF(item) ((TAG)(item).s1)
#else
typedef VALUE item_t;
#define MAKE_ITEM(value, tag) (value)
#define VALUE_OF(item) (item)
#endif

// A quad is four neighbouring elements, from an index that is a multiple of four.
#if SERIAL
#define IS_ALIGNED(pointer) true
#define LOAD4(T, p, i) \
    ((T##4)(LOAD(T, p, i), LOAD(T, p, i + 1), LOAD(T, p, i + 2), LOAD(T, p, i + 3)))
#define STORE4(T, pointer, quad) vstore4(quad, 0, pointer)
#else
#define IS_ALIGNED(pointer) ((size_t)(pointer) % (4 * sizeof(*(pointer))) == 0)
#define LOAD4(T, p, i) (*(global const T##4 *)(READ(T, p) + (i)))
#define STORE4(T, pointer, quad) (*(global PASTE(T, 4) *)(pointer) = (quad))
#endif
#define LOAD(T, p, i) (READ(T, p)[i])
#define QUAD(T, part, q) ((PASTE(T, 4))(part(q[0]), part(q[1]), part(q[2]), part(q[3])))

// Items in memory: an array of values, and one of tags.
#define READ_ITEM(p, i) MAKE_ITEM(READ(VALUE, p)[i], READ(TAG, p##_tags)[i])
#ifdef TAG
typedef struct { global VALUE *values; global TAG *tags; } item_arrays_t;
#define ITEM_INPUT(p) INPUT(p), INPUT(p##_tags)
#define ITEM_OUTPUT(p) OUTPUT(p), OUTPUT(p##_tags)
#define ITEM_ARRAYS(p) ((item_arrays_t){WRITE(VALUE, p), WRITE(TAG, p##_tags)})
#else
typedef struct { global VALUE *values; } item_arrays_t;
#define ITEM_INPUT(p) INPUT(p)
#define ITEM_OUTPUT(p) OUTPUT(p)
#define ITEM_ARRAYS(p) ((item_arrays_t){WRITE(VALUE, p)})
#endif

INLINE void store_item(item_arrays_t to, ulong i, item_t item) {
    to.values[i] = VALUE_OF(item);
#ifdef TAG
    to.tags[i] = TAG_OF(item);
#endif
}

// Tags are always in a buffer of their own, so they are aligned.
INLINE void store_quad(item_arrays_t to, ulong i, const item_t *items) {
    STORE4(VALUE, to.values + i, QUAD(VALUE, VALUE_OF, items));
#ifdef TAG
    STORE4(TAG, to.tags + i, QUAD(TAG, TAG_OF, items));
#endif
}
