/* Products of interleaved values, and the step between a real row's spectrum and that of its pairs.
 */
#ifndef EPICYCLE_CPU_FFT_KERNELS_INTERLEAVED_H
#define EPICYCLE_CPU_FFT_KERNELS_INTERLEAVED_H

#include "cpu/vector.h"

#define ALTERNATE_SIGN(l) ((l) % 2 ? -1 : 1)
#define CONJUGATING ((vec){EACH_LANE(ALTERNATE_SIGN)})
#define PAIRS_REVERSED(l) (LANES - 2 - (l) + (l) % 2 * 2)

/* A wide factor w is two vectors: (re w, re w) and (-im w, im w) in each pair of lanes. */
INLINE vec times_wide(vec x, const vec factor[2])
{
    return x * factor[0] + swap_parts(x) * factor[1];
}

INLINE vec reverse_pairs(vec x)
{
    return SHUFFLE(x, x, PAIRS_REVERSED);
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
