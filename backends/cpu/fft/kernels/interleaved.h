/* Products of interleaved values, and the step between a real row's spectrum and that of its pairs.
 */
#ifndef EPICYCLE_CPU_FFT_KERNELS_INTERLEAVED_H
#define EPICYCLE_CPU_FFT_KERNELS_INTERLEAVED_H

#include "cpu/vector.h"

/* Where a value is half a vector, loads and stores can reach it with no shuffle. They are also
 * quicker than a whole vector that is misaligned. */
#if defined(__AVX__) && VECTOR_BYTES == 32 && PRECISION == 64
#define MOVES_HALVES
#include <immintrin.h>
#endif

#define ALTERNATE_SIGN(l) ((l) % 2 ? -1 : 1)
#define CONJUGATING ((vec){EACH_LANE(ALTERNATE_SIGN)})
#define PAIRS_REVERSED(l) (LANES - 2 - (l) + (l) % 2 * 2)

INLINE vec turn_of(bool inverse)
{
    static const vec turns[] = {{EACH_LANE(ALTERNATE_SIGN)}, {EACH_LANE(-ALTERNATE_SIGN)}};
    return turns[inverse];
}

/* A wide factor w is two vectors: (re w, re w) and (-im w, im w) in each pair of lanes. */
INLINE vec times_wide(vec x, const vec factor[2])
{
    return x * factor[0] + swap_parts(x) * factor[1];
}

INLINE vec reverse_pairs(vec x)
{
    return SHUFFLE(x, x, PAIRS_REVERSED);
}

INLINE void store_reversed(real *to, vec x)
{
#ifdef MOVES_HALVES
    _mm256_storeu2_m128d(to, to + 2, x);
#else
    store(to, reverse_pairs(x));
#endif
}

/* The first pair of `upper`, and then those of `lower` from its last down to its second. */
INLINE vec mirrored(vec lower, vec upper)
{
#ifdef MOVES_HALVES
    return _mm256_blend_pd(lower, upper, 3); /* GCC would cross the lanes */
#else
#define FIRST_OF_UPPER(l) ((l) < 2 ? LANES + (l) : (l))
#define MIRRORED(l) ((l) < 2 ? (l) : LANES - (l) + (l) % 2 * 2)
    const vec both = SHUFFLE(lower, upper, FIRST_OF_UPPER);
    return SHUFFLE(both, both, MIRRORED);
#endif
}

/* Takes terms k and n - k of the transform of n pairs to those of the 2n reals, or back, in which
 * case the results are halved. With a = low and b = conj(high), they become b + t and conj(a - t),
 * where t = g (a - b). The wide phase g is (1 - i exp(-pi i k/n)) / 2, or its conjugate to go back.
 */
INLINE void mirror_pairs(vec *low, vec *high, const vec phase[2])
{
    const vec a = *low, b = *high, t = times_wide(a - b * CONJUGATING, phase);
    *low = b * CONJUGATING + t;
    *high = a * CONJUGATING - t * CONJUGATING;
}

#endif
