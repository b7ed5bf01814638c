/* An IIR filter's tables: its coefficients, and what carries its state over a chunk. */
#ifndef EPICYCLE_CPU_FILTERS_IIR_TABLES_H
#define EPICYCLE_CPU_FILTERS_IIR_TABLES_H

#include "cpu/filters/iir_kernels.h"

/* The samples in a chunk, which is a power of two; 0 if the filter must run in order. */
int64_t iir_chunk_length(const epi_iir_step *iir);

/* Fills in the cascade, for chunks unless `chunk` is 0. *scales gets, for each section, the power
 * of two by which its results and its state are greater than the step's. */
epi_status iir_make_tables(iir_cascade *cascade, const double **scales, arena *owner,
                           const epi_iir_step *iir, int64_t scalar_size, int64_t chunk);

#endif
