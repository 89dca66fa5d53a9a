// The operations that C lacks, or leaves undefined for some operands. `T` is the result's type, and
// the operands are plain variables.

#define IS_SIGNED(T) ((T)-1 < 0)
#define BITS(T) (8 * sizeof(T))
#define GREATEST(T) ((T)(ULONG_MAX >> (64 - BITS(T) + IS_SIGNED(T))))
#define LEAST(T) ((T)~GREATEST(T))

// Signed overflow is undefined, and short types are promoted to `int`. So these are done in `ulong`,
// which the compiler narrows again.
#define WRAPPING_ADD(T, a, b) ((T)((ulong)a + (ulong)b))
#define WRAPPING_SUB(T, a, b) ((T)((ulong)a - (ulong)b))
#define WRAPPING_MUL(T, a, b) ((T)((ulong)a * (ulong)b))
#define WRAPPING_NEG(T, a) ((T)(0 - (ulong)a))
// A choice would become an `abs` instruction, which some drivers get wrong for the least number.
#define WRAPPING_ABS(T, a) WRAPPING_MUL(T, a, clamp(a, (T)-1, (T)1))
#define WRAPPING_SHL(T, a, b) ((T)((ulong)a << (b & (BITS(T) - 1))))
#define WRAPPING_SHR(T, a, b) ((T)(a >> (b & (BITS(T) - 1))))

// A CPU traps on a division by 0, and on the least number divided by -1.
#define IS_MINUS_ONE(T, b) (IS_SIGNED(T) && b == (T)-1)
#define DIVISOR(T, b) (b == 0 || IS_MINUS_ONE(T, b) ? (T)1 : b)
#define QUOTIENT(T, a, b) (b == 0 ? 0 : IS_MINUS_ONE(T, b) ? WRAPPING_NEG(T, a) : a / DIVISOR(T, b))
// llvmpipe crashes on `%` for `char`.
#define REMAINDER(T, a, b) WRAPPING_SUB(T, a, WRAPPING_MUL(T, QUOTIENT(T, a, b), b))

#define NEG(T, a) (-a)
#define NOT(T, a) (!a)
#define COMPLEMENT(T, a) ((T)~a)
#define TRAILING_MASK(T, a) ((T)(~(ulong)a & ((ulong)a - 1)))
#define SELECT(T, condition, a, b) (condition ? a : b)
#define OR_ZERO(T, condition, a) (condition ? a : 0)
// `fmin` and `fmax` may give NaN if an operand is a signalling one.
#define LESSER(T, a, b) (b < a || a != a ? b : a)
#define GREATER(T, a, b) (b > a || a != a ? b : a)
#define IS_FINITE(T, a) (fabs(a) < INFINITY)

#define CAST(T, a) ((T)a)
// From a float. If GREATEST(T) is rounded for the comparison, it is rounded up.
#define SATURATE(T, a) (a != a ? 0 : a <= LEAST(T) ? LEAST(T) : a >= GREATEST(T) ? GREATEST(T) : (T)a)

// A half is held as its bits. Loading and storing one needs no extension.
#define FROM_HALF(T, a) vload_half(0, (const half *)&a)
#define COPYSIGN_HALF(T, a, b) ((T)((a & 0x7FFF) | (b & 0x8000)))
#define TO_HALF(T, a) (sizeof(a) == 4 ? float_to_half(a) : double_to_half(a))

INLINE ushort float_to_half(float x) {
    ushort bits;
    vstore_half_rte(x, 0, (half *)&bits);
    return bits;
}

#ifdef cl_khr_fp64
INLINE ushort double_to_half(double x) {
    ushort bits;
    vstore_half_rte(x, 0, (half *)&bits);
    return bits;
}
#else
#define double_to_half float_to_half
#endif
