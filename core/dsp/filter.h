/* What convolutions and streamed filters share: transform lengths, and a filter's spectrum. */
#ifndef EPICYCLE_CORE_DSP_FILTER_H
#define EPICYCLE_CORE_DSP_FILTER_H

#include "dsp/dsp.h"

#include <complex.h>

/* An even length of at least n that transforms quickly, and at most a third more. */
int64_t fast_length(int64_t n);

/* The transform length at which overlap-save with so many taps is fastest. */
int64_t overlap_save_length(int64_t taps);

double complex tap_at(epi_type type, const void *taps, int64_t index);

/* A filter, padded to the shape of the values that it will meet. */
typedef struct padded_filter {
    epi_type type; /* of those values */
    int32_t rank, axis_count;
    int64_t n[EPI_MAX_PIPE_RANK];
    int32_t axes[EPI_MAX_PIPE_RANK];
    double complex *taps;
} padded_filter;

/* Allocates `taps`, as zeros, once the other fields are set. The caller frees them. */
epi_status allocate_taps(padded_filter *filter);

/* The transform along the filter's axes, unscaled, and real on one side if its type is. */
epi_value transform_as(const padded_filter *filter, epi_pipeline *pipeline, epi_direction direction,
                       epi_value value);

/* Adds the filter's spectrum as a table, scaled so that the two transforms cancel. */
epi_status add_spectrum(const padded_filter *filter, epi_pipeline *pipeline, epi_value *spectrum);

#endif
