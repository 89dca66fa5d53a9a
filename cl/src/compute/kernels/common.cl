// What every kernel uses. The host defines these before it:
//
//   GROUP, WARP, ITEMS      The work-items in a group and in a warp, and the items that each holds.
//   STREAMS                 How many places of an array a work-item works at side by side.
//   SERIAL                  Whether the kernel is shaped for a CPU.
//   PARAMETERS, ARGUMENTS   The expressions' parameters, to declare and to pass on.

#define TILE (GROUP * ITEMS)

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("unroll")
#define PASTE(a, b) PASTE_EXPANDED(a, b)
#define PASTE_EXPANDED(a, b) a##b

// Memory comes as a whole buffer, and the byte at which the array starts.
#define INPUT(p) global const uchar *p, ulong p##_offset
#define OUTPUT(p) global uchar *p, ulong p##_offset
#define READ(T, p) ((global const T *)(p + p##_offset))
#define WRITE(T, p) ((global T *)(p + p##_offset))

#if GROUP == 1
#define LOCAL_ID 0u
#define GROUP_BARRIER()
#else
#define LOCAL_ID ((uint)get_local_id(0))
#define GROUP_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#endif

// The run for this group in a kernel that reads an array before another does. A GPU goes backwards,
// so that its cache still holds the start when the second kernel begins there.
#define FIRST_PASS_RUN (GROUP == 1 ? get_group_id(0) : get_num_groups(0) - 1 - get_group_id(0))
