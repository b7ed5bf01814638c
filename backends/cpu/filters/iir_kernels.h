/* The recurrences of an IIR filter, for each precision and instruction set. Independent signals lie
 * side by side in a vector's lanes, and a lane's bits do not depend on its place. */
#ifndef EPICYCLE_CPU_FILTERS_IIR_KERNELS_H
#define EPICYCLE_CPU_FILTERS_IIR_KERNELS_H

#include "cpu/device.h"

#define MOST_CHUNKED_SECTIONS 16

/* Rows of scalars. */
typedef struct iir_rows {
    void *start;
    int64_t pitch;
} iir_rows;

/* A section's state in the basis that is carried between chunks: z0, and z1 + centre * z0, where
 * the centre is the mean of its poles. Near 1 or -1, z1 all but cancels z0, and what is left of it
 * would be lost in rounding. */
typedef struct carried_state {
    _Alignas(16) double value[2];
    double drift[2]; /* in f64: what the rounding of the transition has taken from the value */
} carried_state;

/* How one section's carried state reaches another's in a chunk: a matrix of 2 by 2, by columns. */
typedef struct transition {
    _Alignas(16) double column[2][2];
} transition;

typedef struct iir_cascade {
    int sections, order; /* a real first-order filter has order 2 here */
    bool is_complex;
    const void *coefficients; /* as in epi_iir_step, in the kernels' precision */

    /* The rest is for chunks. For each section, and each sample of a chunk, the two weights with
     * which that sample enters the carried state at the chunk's end. */
    int64_t chunk;
    const void *weights;
    const double *centres;
    const transition *transitions; /* to each section, from each one up to itself */
    const transition *remainders;  /* what rounding took from a section's own transition */
} iir_cascade;

typedef struct iir_kernels {
    int lanes;
    /* Filters `count` rows of `width` scalars, which are whole vectors. `in` has the pitch of
     * `out`, and may be the same rows. The state has a row for each of its values. */
    void (*filter)(const iir_cascade *cascade, iir_rows state, iir_rows out, const void *in,
                   int64_t width, int64_t count);
    /* Adds to `sums` what samples [first, first + count) of a chunk give its carried state. For
     * part of a chunk `sums` has twice the rows, which all start the chunk as zeros. */
    void (*weigh)(const iir_cascade *cascade, iir_rows sums, iir_rows in, int64_t width,
                  int64_t first, int64_t count);
    /* Carries the state of `width` signals over `chunks` chunks. Column c * width + w of `rows` has
     * the sums of chunk c and signal w, and they are replaced by its state at the chunk's start. */
    void (*carry)(const iir_cascade *cascade, carried_state *carried, iir_rows rows, int64_t width,
                  int64_t chunks);
} iir_kernels;

#define DECLARE(isa) extern const iir_kernels iir_kernels_f32_##isa, iir_kernels_f64_##isa;
FOR_EACH_ISA(DECLARE)
#undef DECLARE

static inline const iir_kernels *iir_kernels_for(cpu_isa isa, epi_type type)
{
#define ENTRY(name) {&iir_kernels_f32_##name, &iir_kernels_f64_##name},
    static const iir_kernels *const tables[][2] = {FOR_EACH_ISA(ENTRY)};
#undef ENTRY
    return tables[isa][epi_type_scalar(type) == EPI_F64];
}

#endif
