/* Ready-made plans for whole arrays: convolution, correlation and the analytic signal.
 *
 * The caller destroys each plan, and runs it with plan.h's calls, out of place, from EPI_SLOT_IN to
 * EPI_SLOT_OUT, in either direction. Both arrays are packed; epi_plan_layout() gives their shapes.
 * Threads can plan on one context at once. */
#ifndef EPICYCLE_CONVOLVE_H
#define EPICYCLE_CONVOLVE_H

#include <epicycle/pipeline.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Which part of the result to keep along each axis, for n values and a filter of m. */
typedef enum epi_convolve_mode {
    EPI_CONVOLVE_FULL = 0,    /* n + m - 1 */
    EPI_CONVOLVE_SAME = 1,    /* the middle n */
    EPI_CONVOLVE_VALID = 2,   /* the |n - m| + 1 that need no padding */
    EPI_CONVOLVE_CIRCULAR = 3 /* n, with indices taken modulo n */
} epi_convolve_mode;

/* Where the filter comes from. A filter that a run binds is a packed array in EPI_SLOT_FILTER. */
typedef enum epi_filter_binding {
    EPI_FILTER_FIXED = 0,  /* epi_convolve_desc.filter */
    EPI_FILTER_SHARED = 1, /* each run binds one filter for all rows */
    EPI_FILTER_PER_ROW = 2 /* each run binds a filter for each row */
} epi_filter_binding;
enum { EPI_SLOT_FILTER = 2 };

/* `batch` arrays to filter. rank, n, filter_n and batch have no default. */
typedef struct epi_convolve_desc {
    uint32_t size;
    epi_type type; /* of arrays, filter and result: f32 (the default), f64, cf32 or cf64 */
    epi_convolve_mode mode;
    int32_t rank;
    int64_t n[EPI_MAX_PIPE_RANK];
    int64_t filter_n[EPI_MAX_PIPE_RANK];
    int64_t batch;
    /* Packed, in host memory. The plan keeps its spectrum. NULL if `binding` is set. */
    const void *filter;
    int64_t binding;              /* an epi_filter_binding */
    const epi_schedule *schedule; /* these two as in epi_fft_desc */
    double tune_seconds;
} epi_convolve_desc;
#define EPI_CONVOLVE(...) (&(epi_convolve_desc){.size = sizeof(epi_convolve_desc), __VA_ARGS__})

/* As scipy.signal.fftconvolve(array, filter, mode). */
EPI_API epi_status epi_plan_convolve(epi_context *context, const epi_convolve_desc *desc,
                                     epi_plan **plan);

/* As scipy.signal.correlate(array, filter, mode). Element k of a circular result is the sum over j
 * of array[j + k] conj(filter[j]). */
EPI_API epi_status epi_plan_correlate(epi_context *context, const epi_convolve_desc *desc,
                                      epi_plan **plan);

/* As scipy.signal.hilbert: from `batch` rows of n reals of `precision`, which is EPI_F32 or
 * EPI_F64, to complex rows whose imaginary part is the Hilbert transform. */
EPI_API epi_status epi_plan_analytic(epi_context *context, epi_type precision, int64_t n,
                                     int64_t batch, epi_plan **plan);

#ifdef __cplusplus
}
#endif
#endif
