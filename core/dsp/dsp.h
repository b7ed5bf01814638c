/* What the ready-made chains share. They are clients of the builder, with its conventions. */
#ifndef EPICYCLE_CORE_DSP_DSP_H
#define EPICYCLE_CORE_DSP_DSP_H

#include "builder/lines.h"
#include "design/design.h"

/* Applies the default of f32, and refuses a type that transforms do not compute in. */
static inline epi_status check_arithmetic_type(const char *name, epi_type *type)
{
    if (*type == EPI_TYPE_DEFAULT) *type = EPI_F32;
    if (is_arithmetic(*type)) return EPI_OK;
    return FAIL(EPI_ERROR_TYPE, "%s is %s; it must be f32, f64, cf32 or cf64", name,
                epi_type_name(*type));
}

/* How many of a real signal's n frequencies bin k of the half spectrum stands for. */
static inline double one_sided_weight(int64_t k, int64_t n)
{
    return k == 0 || 2 * k == n ? 1 : 2;
}

/* An even length of at least n that transforms very quickly, and at most a third more. */
int64_t block_length(int64_t n);

/* The transform length at which overlap-save with so many taps is fastest. */
int64_t overlap_save_length(int64_t taps);

/* The axes of a convolution, and the lengths of their transforms. */
typedef struct convolution_axes {
    int32_t count;
    int32_t axes[EPI_MAX_PIPE_RANK];
    int64_t last_length; /* of the last axis listed */
    epi_type type;       /* of the samples */
} convolution_axes;

/* The unscaled transform along those axes, which is real on one side if the samples are. */
epi_status add_transform_along(graph *g, const convolution_axes *along, epi_direction direction,
                               int *value);

/* The spectrum of taps that are padded to the transform's lengths, scaled so that the two
 * transforms cancel. That of a table is computed in double precision, and so rounded once. */
epi_status add_spectrum(graph *g, const convolution_axes *along, int *taps);

/* A FIR filter in time, direct or by transforms. `desc->taps` plays no part. */
epi_status add_fir(graph *g, const epi_pipe_fir_desc *desc, int taps, int *value);

/* Makes a stream or a plan of the pipeline, and destroys the pipeline. A refusal loses the number
 * of its step, which the caller of a ready-made chain never saw. */
epi_status finish_ready_made(epi_pipeline *pipeline, epi_stream **stream, epi_plan **plan);

#endif
