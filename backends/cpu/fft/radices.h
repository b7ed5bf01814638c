/* Cuts a length into the radices of its passes, by a model of what they cost.
 *
 * Costs throughout the backend are in processor cycles, roughly, for data in the nearest cache. */
#ifndef EPICYCLE_CPU_FFT_RADICES_H
#define EPICYCLE_CPU_FFT_RADICES_H

#include "cpu/fft/kernels/kernels.h"

#define MAX_RADICES 32
#define CYCLES_A_NANOSECOND 3.0

typedef struct radices {
    int64_t n;
    int count; /* at least 1 */
    int radix[MAX_RADICES];
    double cost; /* for one tile; infinite where n has a prime factor past MAX_PRIME_RADIX */
} radices;

/* `pinned` is taken as often as it divides n, if there is such a radix; 0 for none. */
radices choose_radices(int64_t n, int pinned);

/* At least two, of which all but the first are 4, 8 or 16. The cost is infinite if n has none. */
radices choose_radices_to_transpose(int64_t n);

/* Writes "8 x 4 x 3". */
void explain_radices(const radices *chosen, epi_text_writer *write, void *user);

#endif
