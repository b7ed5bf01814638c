/* Estimates how much an IIR filter amplifies the rounding of its coefficients and its state. */
#include "builder/lines.h"

#include "design/design.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

#define GRID 32 /* evenly spaced frequencies; a low order adds those of its poles */

/* `side` is 0 for b and 1 for a. */
static double complex coefficient(const epi_iir_step *iir, int section, int side, int k)
{
    const int64_t at = (2 * (int64_t)section + side) * (iir->order + 1) + k;
    return number_at(iir->coefficients, iir->is_complex, at);
}

static double magnitude(const epi_iir_step *iir, int section, int side, double complex delay)
{
    double complex sum = 0;
    for (int k = iir->order; k >= 0; k--) sum = sum * delay + coefficient(iir, section, side, k);
    return cabs(sum);
}

static int frequency_count(const epi_iir_step *iir)
{
    return GRID + (iir->order <= 2 ? 2 * iir->section_count : 0);
}

/* 1/z at one of those frequencies. */
static double complex delay_at(const epi_iir_step *iir, int index)
{
    if (index < GRID) return cexp(-2 * M_PI * I * index / GRID);
    const int section = (index - GRID) / 2;
    const double complex a1 = coefficient(iir, section, 1, 1);
    const double complex a2 = iir->order == 2 ? coefficient(iir, section, 1, 2) : 0;
    const double complex root = csqrt(a1 * a1 - 4 * a2);
    return cexp(-I * carg((index % 2 ? root : -root) - a1));
}

/* A section rounds values as large as its peak output, and as its peak input times each b. Those
 * errors pass through its own poles, and then through the sections after it. */
epi_status iir_amplifies_rounding(const epi_iir_step *iir, double limit, bool *exceeds)
{
    const int count = iir->section_count;
    double *peak = calloc(2 * (size_t)count + 1, sizeof *peak);
    if (!peak) return FAIL(EPI_ERROR_MEMORY, "out of host memory");
    double *reach = peak + count + 1, error = 0;
    peak[0] = 1;
    for (int f = 0; f < frequency_count(iir); f++) {
        const double complex delay = delay_at(iir, f);
        double before = 1, after = 1;
        for (int s = 0, last = count - 1; s < count; s++, last--) {
            before *= magnitude(iir, s, 0, delay) / magnitude(iir, s, 1, delay);
            peak[s + 1] = fmax(peak[s + 1], before);
            after /= magnitude(iir, last, 1, delay);
            reach[last] = fmax(reach[last], after);
            after *= magnitude(iir, last, 0, delay);
        }
    }
    for (int s = 0; s < count; s++) {
        double largest = peak[s + 1];
        for (int k = 0; k <= iir->order; k++)
            largest = fmax(largest, peak[s] * cabs(coefficient(iir, s, 0, k)));
        error += largest * reach[s];
    }
    *exceeds = !isfinite(error) || error > limit * peak[count];
    free(peak);
    return EPI_OK;
}
