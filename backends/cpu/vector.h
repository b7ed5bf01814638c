/* Vectors of the variant's width and precision: complex arithmetic, shuffles, loads and stores. */
#ifndef EPICYCLE_CPU_VECTOR_H
#define EPICYCLE_CPU_VECTOR_H

#include "cpu/fft/kernels/kernels.h"
#include "cpu/variant.h"

#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* Hides that a pointer is a loop's counter. The compiler would otherwise keep one for each leg,
 * and update most of them in memory. */
#define OPAQUE(pointer) __asm__("" : "+r"(pointer))

typedef real vec __attribute__((vector_size(VECTOR_BYTES)));
typedef real unaligned_vec __attribute__((vector_size(VECTOR_BYTES), aligned(1)));

typedef struct cvec {
    vec re, im;
} cvec;

#if LANES == 2
#define EACH_LANE(F) F(0), F(1)
#elif LANES == 4
#define EACH_LANE(F) F(0), F(1), F(2), F(3)
#elif LANES == 8
#define EACH_LANE(F) F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7)
#else
#define EACH_LANE(F)                                                                               \
    F(0), F(1), F(2), F(3), F(4), F(5), F(6), F(7), F(8), F(9), F(10), F(11), F(12), F(13), F(14), \
        F(15)
#endif

/* Lane l of the result is lane F(l) of a and b laid end to end. */
#ifdef __clang__
#define SHUFFLE(a, b, F) __builtin_shufflevector(a, b, EACH_LANE(F))
#else
typedef JOIN(JOIN(int, PRECISION), _t) lane_indices __attribute__((vector_size(VECTOR_BYTES)));
#define SHUFFLE(a, b, F) __builtin_shuffle(a, b, (lane_indices){EACH_LANE(F)})
#endif

/* Shuffles that stay inside 16-byte groups, or move whole groups, are single instructions. */
#define GROUP (128 / PRECISION)
#define GROUPS (LANES / GROUP)
#define PAIRS (LANES / 2) /* interleaved values in a vector */
#define OTHER_OF_PAIR(l) ((l) ^ 1)
#define GROUP_START(l) ((l) / GROUP * GROUP)
#define EVEN_IN_GROUP(l) (GROUP_START(l) + 2 * (l) % GROUP + ((l) % GROUP >= GROUP / 2) * LANES)
#define ODD_IN_GROUP(l) (EVEN_IN_GROUP(l) + 1)
#define ZIP_LOW(l) (GROUP_START(l) + (l) % GROUP / 2 + (l) % 2 * LANES)
#define ZIP_HIGH(l) (ZIP_LOW(l) + GROUP / 2)
#define EVEN_GROUPS(l) (GROUP_START(l) + (l))
#define ODD_GROUPS(l) (EVEN_GROUPS(l) + GROUP)

INLINE vec broadcast(real value)
{
#define VALUE(l) value
    return (vec){EACH_LANE(VALUE)};
#undef VALUE
}

INLINE vec load(const void *from)
{
    vec value = *(const unaligned_vec *)from;
#if defined(__x86_64__)
    /* GCC would read it again for each use, and loads are scarcer than registers. */
    __asm__("" : "+v"(value));
#endif
    return value;
}

INLINE void store(void *to, vec value)
{
    *(unaligned_vec *)to = value;
}

INLINE cvec load_element(const void *from)
{
    return (cvec){load(from), load((const real *)from + LANES)};
}

INLINE void store_element(void *to, cvec value)
{
    store(to, value.re);
    store((real *)to + LANES, value.im);
}

/* One interleaved value in every lane. */
INLINE cvec load_broadcast(const void *from)
{
    const real *parts = from;
    return (cvec){broadcast(parts[0]), broadcast(parts[1])};
}

/* These four keep the order of value_in_lane(). */
INLINE cvec deinterleave(vec low, vec high)
{
    return (cvec){SHUFFLE(low, high, EVEN_IN_GROUP), SHUFFLE(low, high, ODD_IN_GROUP)};
}

INLINE cvec interleave(cvec value)
{
    return (cvec){SHUFFLE(value.re, value.im, ZIP_LOW), SHUFFLE(value.re, value.im, ZIP_HIGH)};
}

INLINE cvec load_interleaved(const void *from)
{
    return deinterleave(load(from), load((const real *)from + LANES));
}

INLINE void store_interleaved(void *to, cvec value)
{
    store_element(to, interleave(value));
}

INLINE int value_in(int lane)
{
    return value_in_lane(lane, LANES, sizeof(real));
}

/* Transposes the 16-byte groups of each set of vectors that are `apart` places apart. Dealing out
 * evens and odds, log2(n) times over, transposes n by n. */
INLINE void transpose_groups(vec *v, int apart)
{
    int half = GROUPS * apart / 2;
    vec dealt[LANES];
    UNROLLED for (int round = 0; round < GROUPS / 2; round++)
    {
        UNROLLED for (int i = 0; i < half; i++)
        {
            int from = i / apart * apart + i;
            dealt[i] = SHUFFLE(v[from], v[from + apart], EVEN_GROUPS);
            dealt[i + half] = SHUFFLE(v[from], v[from + apart], ODD_GROUPS);
        }
        UNROLLED for (int i = 0; i < 2 * half; i++) v[i] = dealt[i];
    }
}

INLINE void transpose(vec v[LANES])
{
    vec dealt[LANES];
    UNROLLED for (int round = 0; round < GROUP / 2; round++)
    {
        UNROLLED for (int i = 0; i < LANES; i += 2)
        {
            int to = GROUP_START(i) + i % GROUP / 2;
            dealt[to] = SHUFFLE(v[i], v[i + 1], EVEN_IN_GROUP);
            dealt[to + GROUP / 2] = SHUFFLE(v[i], v[i + 1], ODD_IN_GROUP);
        }
        UNROLLED for (int i = 0; i < LANES; i++) v[i] = dealt[i];
    }
    transpose_groups(v, GROUP);
}

/* Moves whole interleaved values. */
INLINE void transpose_pairs(vec v[PAIRS])
{
#if PRECISION == 32
#define LOW_PAIRS(l) (GROUP_START(l) + (l) % 2 + (l) % 4 / 2 * LANES)
#define HIGH_PAIRS(l) (LOW_PAIRS(l) + 2)
    UNROLLED for (int i = 0; i < PAIRS; i += 2)
    {
        vec low = SHUFFLE(v[i], v[i + 1], LOW_PAIRS);
        v[i + 1] = SHUFFLE(v[i], v[i + 1], HIGH_PAIRS);
        v[i] = low;
    }
#endif
    transpose_groups(v, GROUP / 2);
}

INLINE vec swap_parts(vec pairs)
{
    return SHUFFLE(pairs, pairs, OTHER_OF_PAIR);
}

INLINE cvec add(cvec a, cvec b)
{
    return (cvec){a.re + b.re, a.im + b.im};
}

INLINE cvec subtract(cvec a, cvec b)
{
    return (cvec){a.re - b.re, a.im - b.im};
}

INLINE cvec multiply(cvec a, cvec b)
{
    return (cvec){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* a * (1 + small), which rounds little more than once. */
INLINE cvec nudge(cvec a, cvec small)
{
    return add(a, multiply(a, small));
}

INLINE cvec times(cvec a, real factor)
{
    return (cvec){a.re * factor, a.im * factor};
}

INLINE cvec exchanged(cvec a)
{
    return (cvec){a.im, a.re};
}

INLINE cvec conjugate(cvec a)
{
    return (cvec){a.re, -a.im};
}

#endif
