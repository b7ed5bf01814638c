/* Cuts a length into the radices of its passes, by a model of what they cost.
 *
 * Costs throughout the backend are in processor cycles, roughly, for data in the nearest cache. */
#ifndef EPICYCLE_CPU_FFT_RADICES_H
#define EPICYCLE_CPU_FFT_RADICES_H

#include "cpu/fft/kernels/kernels.h"

#define MAX_RADICES 32
#define CYCLES_A_NANOSECOND 3.0
#define CALL_COST 15
#define LEAF_BYTES (16 << 10) /* half of the nearest cache */

/* Each has kernels and costs of its own. */
typedef enum radix_use {
    ACROSS_TILES,
    ALONG_ROWS,
    ALONG_PLANAR_ROWS,
    ALONG_FILTERED_ROWS,
    RADIX_USES
} radix_use;

typedef struct radices {
    int64_t n;
    int count; /* at least 1 */
    int radix[MAX_RADICES];
    /* For a whole tile, or for one element of a row. Infinite where a prime factor has no kernel.
     */
    double cost;
} radices;

/* `pinned` is taken as often as it divides n, if there is such a radix; 0 for none. */
radices choose_radices(radix_use use, int64_t n, int pinned);

/* Writes "8 x 4 x 3". */
void explain_radices(const radices *chosen, epi_text_writer *write, void *user);

#endif
