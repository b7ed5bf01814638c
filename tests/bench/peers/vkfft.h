/* What VkFFT's two peers share. Define VKFFT_BACKEND first. */
#ifndef EPICYCLE_BENCH_VKFFT_H
#define EPICYCLE_BENCH_VKFFT_H

#include "library.h"
#include "vkfft_mended.inc" /* in the build folder */

/* VkFFT's two buffers. Real data lies in the one that it calls the input, in either direction. */
enum { VKFFT_INPUT, VKFFT_MAIN };

static inline int source_buffer(const fft_job *job)
{
    return job->shape.kind == EPI_C2R || job->shape.in_place ? VKFFT_MAIN : VKFFT_INPUT;
}

static inline int result_buffer(const fft_job *job)
{
    return job->shape.kind == EPI_C2R ? VKFFT_INPUT : VKFFT_MAIN;
}

static inline int vkfft_direction(const fft_job *job)
{
    return job->shape.kind == EPI_C2R ? 1 : -1;
}

static inline void measure_buffers(const fft_job *job, uint64_t bytes[static 2])
{
    bytes[VKFFT_INPUT] = 16; /* in place it is not used */
    bytes[source_buffer(job)] = (uint64_t)input_bytes(&job->shape);
    bytes[result_buffer(job)] = (uint64_t)output_bytes(&job->shape);
}

/* All but the device and the buffers' handles. VkFFT lists the fastest axis first. */
static inline VkFFTConfiguration vkfft_configuration(const fft_shape *shape,
                                                     uint64_t bytes[static 2])
{
    bool inverse = shape->kind == EPI_C2R;
    VkFFTConfiguration configuration = {
        .FFTdim = (uint64_t)shape->rank,
        .numberBatches = (uint64_t)shape->batch,
        .doublePrecision = shape->precision == EPI_F64,
        .performR2C = shape->kind != EPI_C2C,
        .makeForwardPlanOnly = !inverse,
        .makeInversePlanOnly = inverse,
        .inverseReturnToInputBuffer = inverse,
        .halfPrecision = shape->precision == EPI_F16,
        .isInputFormatted = !shape->in_place,
        .inputBufferSize = &bytes[VKFFT_INPUT],
        .bufferSize = &bytes[VKFFT_MAIN],
    };
    uint64_t stride = 1;
    for (int d = 0; d < COUNT_OF(shape->n); d++) {
        configuration.size[d] = d < shape->rank ? (uint64_t)shape->n[shape->rank - 1 - d] : 1;
        stride *= configuration.size[d];
        configuration.inputBufferStride[d] = stride;
    }
    return configuration;
}

static inline void describe_vkfft(char *about)
{
    int version = VkFFTGetVersion();
    snprintf(about, ABOUT_BYTES, "VkFFT %d.%d.%d on the same device", version / 10000,
             version / 100 % 100, version % 100);
}

#endif
