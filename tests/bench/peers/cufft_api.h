/* What cuFFT's two peers share. It and the driver are opened at run time, and called through the
 * types that their own headers declare. */
#ifndef EPICYCLE_BENCH_CUFFT_API_H
#define EPICYCLE_BENCH_CUFFT_API_H

#include "library.h"

#include <cuda.h>
#include <cufft.h>
#include <dlfcn.h>

/* clang-format off */
#define DRIVER_CALLS(X)                                                                            \
    X(cuDeviceGet) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent)    \
    X(cuCtxPopCurrent) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuMemAlloc)   \
    X(cuMemFree) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuDeviceGetAttribute)                 \
    X(cuModuleLoadData) X(cuModuleGetFunction) X(cuModuleUnload) X(cuLaunchKernel)
#define CUFFT_CALLS(X)                                                                             \
    X(cufftGetVersion) X(cufftCreate) X(cufftMakePlanMany64) X(cufftSetStream) X(cufftDestroy)     \
    X(cufftExecC2C) X(cufftExecR2C) X(cufftExecC2R) X(cufftExecZ2Z) X(cufftExecD2Z) X(cufftExecZ2D)
/* clang-format on */

#define DECLARE(name) __typeof__(name) *(name);
static struct {
    DRIVER_CALLS(DECLARE)
    CUFFT_CALLS(DECLARE)
} api;

static CUdevice device;
static CUcontext context;
static CUstream stream;

/* The name is expanded before it is quoted, because cuda.h renames some calls to NAME_v2. */
#define QUOTE(name) #name
#define FIND_IN(table, name)                                                                       \
    found = found && (*(void **)&(table).name = dlsym(library, QUOTE(name)));
#define FIND(name) FIND_IN(api, name)

static inline bool find_calls(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    bool found = library;
    DRIVER_CALLS(FIND)
    if (!found) return false;
    /* CUDA 13's, then that of CUDA 12. */
    library = dlopen("libcufft.so.12", RTLD_NOW);
    if (!library) library = dlopen("libcufft.so.11", RTLD_NOW);
    found = library;
    CUFFT_CALLS(FIND)
    return found;
}

/* Epicycle has already initialized the driver, and shares this primary context. */
static inline const char *open_cufft(int index)
{
    if (!find_calls()) return dlerror();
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
