/* Adding the steps that work along a line: filters, matrices and oscillators. The conventions are
 * those of builder.h. */
#ifndef EPICYCLE_CORE_BUILDER_LINES_H
#define EPICYCLE_CORE_BUILDER_LINES_H

#include "builder/builder.h"

#define MAX_FACTOR ((int64_t)1 << 31) /* of resampling */

/* Converts the value to floats of `precision`, and to complex ones if `is_complex`. */
epi_status add_promotion(graph *g, epi_type precision, bool is_complex, int *value);

/* Converts samples and taps to the types in which they meet. */
epi_status promote_for_filter(graph *g, int *value, int *taps);

/* How many taps the filter has, once they are interpolated. */
int64_t filter_length(const epi_fir_step *fir, int64_t tap_count);

/* What to add to n * up, and then divide by down, for the length of a filter's result. */
int64_t length_addend(const epi_fir_step *fir, int64_t tap_count, bool keeps_duration);

/* A direct FIR filter in time, of samples and taps that have been promoted. */
epi_status add_direct_fir(graph *g, const epi_fir_step *fir, bool keeps_duration, int taps,
                          int *value);

/* exp(2 pi i frequency j) as `type`, where j counts time in the value: its instants if it is a
 * signal, and otherwise its indices along `dim`. */
epi_status add_oscillator_like(graph *g, epi_type type, double frequency, int dim, int *value);

/* The product with a matrix of `rows` rows, along the last axis. */
epi_status add_matrix(graph *g, int64_t rows, epi_type type, const void *values, int *value);

/* Whether rounding errors, as a share of the filter's peak output, can grow by more than `limit`.
 */
epi_status iir_amplifies_rounding(const epi_iir_step *iir, double limit, bool *exceeds);

#endif
