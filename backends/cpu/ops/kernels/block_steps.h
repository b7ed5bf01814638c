/* For block kernels that are written with the intrinsics of AVX2 and AVX-512: vectors of the
 * variant's width, and the loop round a kernel's step. */
#ifndef EPICYCLE_CPU_OPS_KERNELS_BLOCK_STEPS_H
#define EPICYCLE_CPU_OPS_KERNELS_BLOCK_STEPS_H

#include "cpu/ops/kernels/blocks.h"
#include "cpu/variant.h"

#include <immintrin.h>
#include <string.h>

#if VECTOR_BYTES == 64
#define WIDE(name) _mm512_##name
typedef __m512 float_vector;
typedef __m512i bit_vector;
#else
#define WIDE(name) _mm256_##name
typedef __m256 float_vector;
typedef __m256i bit_vector;
#endif
#define WORDS (VECTOR_BYTES / 4)

INLINE bit_vector integers(const void *from)
{
    bit_vector value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store_integers(void *to, bit_vector value)
{
    memcpy(to, &value, sizeof value);
}

/* NULL where the type or the scale has no kernel. */
block_kernel *ISA_VARIANT(integer_product_find)(bool is_square, epi_type type, int32_t scale);

/* What a kernel works out from its options before its loop. The including file defines it. */
typedef struct setting setting;

/* Does `width` elements, whose inputs and result each take at most two vectors. */
typedef void step_function(void *out, const void *a, const void *b, const setting *with);

/* The last few elements go through the same step, so that no result depends on its place. */
INLINE void run_steps(step_function *step, int width, int a_size, int b_size, int out_size,
                      char *out, const char *a, const char *b, int64_t count, const setting *with)
{
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i + width <= count; i += width)
        step(out + i * out_size, a + i * a_size, b + i * b_size, with);
    if (i == count) return;
    if (i > 0 && out != a && out != b) { /* It may then overlap the one before. */
        i = count - width;
        step(out + i * out_size, a + i * a_size, b + i * b_size, with);
        return;
    }
    char padded[3][2 * VECTOR_BYTES] = {{0}};
    memcpy(padded[0], a + i * a_size, (size_t)((count - i) * a_size));
    memcpy(padded[1], b + i * b_size, (size_t)((count - i) * b_size));
    step(padded[2], padded[0], padded[1], with);
    memcpy(out + i * out_size, padded[2], (size_t)((count - i) * out_size));
}

/* A kernel whose step takes in[0] and in[second], with a setting from the file's settle(). */
#define KERNEL(name, step, second, width, a_size, b_size, out_size)                                \
    static void name(void *out, const void *const in[EPI_MAX_OPERANDS], int64_t count,             \
                     const void *options)                                                          \
    {                                                                                              \
        const setting with = settle(options, a_size);                                              \
        run_steps(step, width, a_size, b_size, out_size, out, in[0], in[second], count, &with);    \
    }
#define STEP(name)                                                                                 \
    INLINE void name(void *out, const void *a, __attribute__((unused)) const void *b,              \
                     __attribute__((unused)) const setting *with)

#endif
