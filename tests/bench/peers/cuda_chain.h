/* What the two peers of fused chains on cuda share: a chain's arrays, and loading a kernel. */
#ifndef EPICYCLE_BENCH_CUDA_CHAIN_H
#define EPICYCLE_BENCH_CUDA_CHAIN_H

#include "cufft_api.h"
#include "fused.h"
#include "nvrtc_api.h"

typedef struct kernel {
    CUmodule module;
    CUfunction function;
} kernel;

/* Only separate kernels need the last two. */
enum { IN, WEIGHTS, OUT, SPECTRA, FRAMES, ARRAYS };
static CUdeviceptr array[ARRAYS];
static int architecture;

static inline int64_t bins_of(const chain *work)
{
    return work->kind == CHAIN_FIR ? work->n / 2 + 1 : work->n;
}

static inline size_t bytes_of(const chain *work, int which)
{
    int64_t results = work->frames * work->hop;
    switch (which) {
    case IN: return (results + work->n - work->hop) * epi_type_size(work->in_type);
    case WEIGHTS: return bins_of(work) * (work->kind == CHAIN_POWER ? 4 : 8);
    case SPECTRA: return work->kind == CHAIN_CONVOLVE ? 0 : work->frames * bins_of(work) * 8;
    case FRAMES: return work->kind == CHAIN_FIR ? work->frames * work->n * 4 : 0;
    default: return results * epi_type_size(work->out_type);
    }
}

/* Allocates the first `array_count` arrays, and uploads the input and the weights. */
static inline const char *open_chain(const chain *work, int array_count)
{
    const char *problem = open_cufft(work->device);
    if (problem) return problem;
    if (!find_nvrtc()) return "NVRTC is not open";
    if (work->frames * work->n > INT32_MAX) return "its kernels take up to 2^31 values";
    int major = 0, minor = 0;
    REQUIRE(api.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    REQUIRE(api.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    architecture = 10 * major + minor;
    for (int i = 0; i < array_count; i++)
        if (bytes_of(work, i)) REQUIRE(api.cuMemAlloc(&array[i], bytes_of(work, i)));
    REQUIRE(api.cuMemcpyHtoDAsync(array[IN], work->in, bytes_of(work, IN), stream));
    REQUIRE(api.cuMemcpyHtoDAsync(array[WEIGHTS], work->weights, bytes_of(work, WEIGHTS), stream));
    return NULL;
}

static inline const char *load_kernel(const char *cubin, kernel *made)
{
    REQUIRE(api.cuModuleLoadData(&made->module, cubin));
    REQUIRE(api.cuModuleGetFunction(&made->function, made->module, "epi_kernel"));
    return NULL;
}

static inline const char *fetch_chain(const chain *work)
{
    REQUIRE(api.cuMemcpyDtoHAsync(work->out, array[OUT], bytes_of(work, OUT), stream));
    REQUIRE(api.cuStreamSynchronize(stream));
    return NULL;
}

static inline void close_chain(void)
{
    for (int i = 0; i < ARRAYS; i++)
        if (array[i]) api.cuMemFree(array[i]);
    memset(array, 0, sizeof array);
    close_cufft();
}

#endif
