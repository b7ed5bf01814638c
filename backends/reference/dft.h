/* The forward discrete Fourier transform of any length, in long double and O(n log n). */
#ifndef EPICYCLE_REFERENCE_DFT_H
#define EPICYCLE_REFERENCE_DFT_H

#include <stdbool.h>
#include <stdint.h>

typedef struct wide {
    long double re, im;
} wide;

static inline wide wide_multiply(wide a, wide b)
{
    return (wide){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

static inline wide wide_conjugate(wide a)
{
    return (wide){a.re, -a.im};
}

/* exp(-2 pi i k/n), for k >= 0. */
wide wide_root(int64_t k, int64_t n);

typedef struct dft {
    int64_t n;
    int64_t size;   /* of the mixed-radix transform that does the work: n, or Bluestein's */
    wide *roots;    /* `size` of them */
    wide *chirp;    /* Bluestein's: exp(-pi i k^2/n) */
    wide *spectrum; /* Bluestein's: the transform of the conjugate chirp, over `size` */
} dft;

/* Without its tables, which dft_prepare adds. That returns false when memory runs out. */
dft dft_of_length(int64_t n);
bool dft_prepare(dft *transform);
void dft_free(dft *transform);

/* Transforms the first n values of `data` in place. `data` has room for 2 * size. */
void dft_run(const dft *transform, wide *data);

#endif
