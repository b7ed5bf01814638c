/* Describing and planning Fourier, cosine and sine transforms. plan.h runs them. */
#ifndef EPICYCLE_FFT_H
#define EPICYCLE_FFT_H

#include <epicycle/plan.h>
#include <epicycle/tuning.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum epi_kind {
    EPI_C2C = 0,
    EPI_R2C = 1, /* forward only; keeps n/2+1 values on the last transformed axis */
    EPI_C2R = 2, /* inverse only; treats input that is not Hermitian as numpy.fft.irfftn does */
    /* Real to real, as scipy.fft's dctn and dstn when forward, and idctn and idstn when inverse. */
    EPI_DCT1 = 3,
    EPI_DCT2 = 4,
    EPI_DCT3 = 5,
    EPI_DCT4 = 6,
    EPI_DST1 = 7,
    EPI_DST2 = 8,
    EPI_DST3 = 9,
    EPI_DST4 = 10
} epi_kind;

/* N is the product of the transformed lengths. A cosine or sine transform's axis of n counts as
 * 2n; as 2(n-1) in DCT-I, and 2(n+1) in DST-I. */
typedef enum epi_scaling {
    EPI_SCALE_NONE = 0,    /* as cuFFT and FFTW */
    EPI_SCALE_INVERSE = 1, /* 1/N on the inverse, as NumPy */
    EPI_SCALE_FORWARD = 2, /* 1/N on the forward */
    EPI_SCALE_ORTHO = 3    /* 1/sqrt(N) on both; cosine and sine transforms become orthogonal */
} epi_scaling;

/* The layout of the input or the output in memory. Offsets and strides count elements, which are
 * complex values if the parts are interleaved, and otherwise scalars. */
typedef struct epi_layout {
    uint32_t size;
    epi_type storage; /* the scalar: EPI_F16, EPI_BF16, EPI_F32 or EPI_F64. Default: precision */
    int64_t split;    /* non-zero: imaginary parts have their own slot, with the same layout */
    int64_t offset;   /* from the run's pointer to the first stored element */
    int64_t distance; /* from one array of the batch to the next. Default: no gap */
    /* One for each dimension, of either sign. All zero: packed, except that the rows of real
     * data are padded to 2(n/2+1) for a real transform in place. */
    int64_t stride[EPI_MAX_RANK];
    /* Along a transformed axis, only `extent` elements from index `first` are stored. The rest
     * read as zero on input and are dropped on output. Default: all from `first` on. */
    int64_t first[EPI_MAX_RANK];
    int64_t extent[EPI_MAX_RANK];
    /* Non-zero: this side is an image that opencl.h or vulkan.h has adopted. The stored elements
     * are a rectangle of texels, so the rank is 2, or 1 for a row, and only `storage`, `first` and
     * `extent` may be set. The batch runs over a texel's channels: one for each real value, and two
     * for each complex one.
     * - An input takes the first channels, as a shader samples them. Its storage is EPI_U32 or
     *   EPI_I32 for an integer format, and otherwise EPI_F32 (the default).
     * - An output fills all of 1, 2 or 4 channels, of EPI_F16 or EPI_F32 (the default). */
    int64_t image;
    int64_t repeats; /* non-zero, for an input: a stride or distance of zero is not a default */
} epi_layout;
#define EPI_LAYOUT(...) (&(epi_layout){.size = sizeof(epi_layout), __VA_ARGS__})

/* `batch` arrays of `rank` dimensions. rank, n and batch have no default. */
typedef struct epi_fft_desc {
    uint32_t size;
    epi_kind kind;
    /* Of the arithmetic: EPI_F32 (the default), EPI_F64 or EPI_F16. A device without
     * EPI_FEATURE_F16 computes the last in single precision. */
    epi_type precision;
    int32_t rank;
    int64_t n[EPI_MAX_RANK]; /* row-major; of the real side, for a real transform */
    int64_t batch;
    epi_scaling scaling;
    /* The dimensions to transform; the others are further batch axes. Negative ones count from
     * the end. A real transform halves the last one listed. The default is all axes, in order,
     * whereas epi_pipe_fft() defaults to the last axis alone. */
    int32_t axis_count;
    int32_t axes[EPI_MAX_RANK];
    double factor;        /* an extra scale factor, in either direction. Default: 1 */
    const epi_layout *in; /* NULL: packed */
    const epi_layout *out;
    /* If NULL, the plan uses the context's wisdom, or else the planner's choice. With a schedule,
     * even an empty one, wisdom is neither used nor changed. */
    const epi_schedule *schedule;
    /* If positive, and wisdom has no entry, the planner times schedules for up to about this long
     * and takes the fastest. It uses its own memory, and keeps the parameters in `schedule`. */
    double tune_seconds;
} epi_fft_desc;
#define EPI_FFT(...) ((epi_fft_desc){.size = sizeof(epi_fft_desc), __VA_ARGS__})

/* Plans a transform. The caller destroys the plan. Threads can plan on one context at once.
 * A run out of place never changes its input. */
EPI_API epi_status epi_plan_fft(epi_context *context, const epi_fft_desc *desc, epi_plan **plan);

/* Fills layout->stride and ->distance from the embed, stride and distance arguments of cuFFT's
 * and FFTW's "many" planners. `embed` has `rank` lengths; set layout->size first. */
EPI_API epi_status epi_layout_embed(int rank, const int64_t *embed, int64_t stride,
                                    int64_t distance, epi_layout *layout);

#ifdef __cplusplus
}
#endif
#endif
