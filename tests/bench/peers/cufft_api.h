/* What the peers of cuda share: the driver and cuFFT, which are opened at run time. */
#ifndef EPICYCLE_BENCH_CUFFT_API_H
#define EPICYCLE_BENCH_CUFFT_API_H

#include "looked_up.h"

#include <cuda.h>
#include <cufftXt.h>

/* clang-format off */
#define DRIVER_CALLS(X)                                                                            \
    X(cuDeviceGet) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent)    \
    X(cuCtxPopCurrent) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuMemAlloc)   \
    X(cuMemFree) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuDeviceGetAttribute)                 \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuModuleUnload) X(cuLaunchKernel)                 \
    X(cuModuleGetGlobal) X(cuFuncSetAttribute)
#define CUFFT_CALLS(X)                                                                             \
    X(cufftGetVersion) X(cufftCreate) X(cufftMakePlanMany64) X(cufftSetStream) X(cufftDestroy)     \
    X(cufftExecC2C) X(cufftExecR2C) X(cufftExecC2R) X(cufftXtMakePlanMany) X(cufftXtExec)
/* clang-format on */

static struct {
    DRIVER_CALLS(DECLARE)
    CUFFT_CALLS(DECLARE)
} api;

static CUdevice device;
static CUcontext context;
static CUstream stream;

#define FIND(name) FIND_IN(api, name)

static inline bool find_calls(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    bool found = library;
    DRIVER_CALLS(FIND)
    if (!found) return false;
    /* Those of CUDA 13, 12 and 11. */
    library = dlopen("libcufft.so.12", RTLD_NOW);
    if (!library) library = dlopen("libcufft.so.11", RTLD_NOW);
    if (!library) library = dlopen("libcufft.so.10", RTLD_NOW);
    found = library;
    CUFFT_CALLS(FIND)
    return found;
}

/* Epicycle has already initialized the driver, and shares this primary context. */
static inline const char *open_cufft(int index)
{
    static char missing[ABOUT_BYTES]; /* the next call of the loader frees its own message */
    if (!find_calls()) {
        snprintf(missing, sizeof missing, "%s", dlerror());
        return missing;
    }
    REQUIRE(api.cuDeviceGet(&device, index));
    REQUIRE(api.cuDevicePrimaryCtxRetain(&context, device));
    REQUIRE(api.cuCtxPushCurrent(context));
    REQUIRE(api.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return NULL;
}

static inline void close_cufft(void)
{
    if (stream) api.cuStreamDestroy(stream);
    if (context) {
        api.cuCtxPopCurrent(&context);
        api.cuDevicePrimaryCtxRelease(device);
    }
    stream = NULL;
    context = NULL;
}

/* cuFFT takes device addresses as pointers. */
static inline void *pointer_to(CUdeviceptr address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

#endif
