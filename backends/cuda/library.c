/* Opens libcuda and libnvrtc, and gives CUDA's errors their meaning. */
#include "cuda/module.h"
#include "gpu/runtime/vendor.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>

#define OLDEST_VERSION 11020

cuda_libraries cuda;

/* Errors that older headers lack. The driver that runs the module may still return them. */
enum {
    ERROR_DEVICE_UNAVAILABLE = 46,
    ERROR_CONTAINED = 226,
    ERROR_TENSOR_MEMORY_LEAK = 721,
    ERROR_MPS_CLIENT_TERMINATED = 810,
    ERROR_EXTERNAL_DEVICE = 911
};

static epi_status status_of(CUresult result)
{
    switch ((int)result) {
    case CUDA_ERROR_OUT_OF_MEMORY: return EPI_ERROR_MEMORY;
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return EPI_ERROR_LIMIT;
    case CUDA_ERROR_NO_DEVICE:
    case CUDA_ERROR_STUB_LIBRARY:
    case ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_SYSTEM_NOT_READY:
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE: return EPI_ERROR_NO_DEVICE;
    /* After any of these, CUDA fails all further work in the context. */
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case ERROR_MPS_CLIENT_TERMINATED:
    case ERROR_EXTERNAL_DEVICE:
    case ERROR_CONTAINED:
    case ERROR_TENSOR_MEMORY_LEAK:
    case CUDA_ERROR_DEINITIALIZED: return EPI_ERROR_DEVICE_LOST;
    default: return EPI_ERROR_DRIVER;
    }
}

epi_status cuda_check(CUresult result, const char *call)
{
    if (result == CUDA_SUCCESS) return EPI_OK;
    const char *name = NULL, *meaning = NULL;
    if (cuda.cuGetErrorName(result, &name) != CUDA_SUCCESS ||
        cuda.cuGetErrorString(result, &meaning) != CUDA_SUCCESS)
        return FAIL(status_of(result), "%s failed with CUDA error %d", call, (int)result);
    return FAIL(status_of(result), "%s failed with %s: %s", call, name, meaning);
}

CUresult cuda_enter(const cuda_device *device, CUstreamCaptureMode *earlier)
{
    CUcontext popped;
    *earlier = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUresult result = cuda.cuCtxPushCurrent(device->context);
    if (result != CUDA_SUCCESS) return result;
    result = cuda.cuThreadExchangeStreamCaptureMode(earlier);
    if (result != CUDA_SUCCESS) cuda.cuCtxPopCurrent(&popped);
    return result;
}

void cuda_leave(CUstreamCaptureMode earlier)
{
    CUcontext popped;
    cuda.cuThreadExchangeStreamCaptureMode(&earlier);
    cuda.cuCtxPopCurrent(&popped);
}

static epi_status load_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FAIL(EPI_ERROR_NO_DEVICE, "NVIDIA's driver is not installed (%s)", dlerror());
    const char *missing = NULL;
#define LOOK_UP_CUDA(name) LOOK_UP(cuda, name)
    CUDA_FUNCTIONS(LOOK_UP_CUDA)
    if (missing)
        return FAIL(EPI_ERROR_NO_DEVICE, "libcuda.so.1 lacks %s: update NVIDIA's driver", missing);

    if (CUDA_CALL(cuInit, 0) != EPI_OK) return EPI_ERROR_NO_DEVICE;
    TRY(CUDA_CALL(cuDriverGetVersion, &cuda.version));
    if (cuda.version < OLDEST_VERSION)
        return FAIL(EPI_ERROR_NO_DEVICE,
                    "NVIDIA's driver runs CUDA %d.%d, and 11.2 is needed: update the driver",
                    cuda.version / 1000, cuda.version % 1000 / 10);
    return EPI_OK;
}

static epi_status find_oldest_architecture(int *oldest)
{
    int count = 0;
    TRY(CUDA_CALL(cuDeviceGetCount, &count));
    *oldest = INT_MAX;
    for (int i = 0; i < count; i++) {
        CUdevice id = 0;
        int major = 0, minor = 0;
        TRY(CUDA_CALL(cuDeviceGet, &id, i));
        TRY(CUDA_CALL(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                      id));
        TRY(CUDA_CALL(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                      id));
        *oldest = (int)min_i64(*oldest, 10 * major + minor);
    }
    return EPI_OK;
}

/* A driver loads the cubins of its own major version and of older ones. It also runs GPUs that the
 * NVRTC of its version has dropped, so an older one is taken where only that serves them all. */
static epi_status load_compiler(void)
{
    int newest = cuda.version / 1000, oldest_gpu = 0;
    bool found = false;
    TRY(find_oldest_architecture(&oldest_gpu));
    for (int major = newest; major >= OLDEST_VERSION / 1000; major--) {
        void *library = cuda_open_nvrtc(major);
        if (!library) continue;
        cuda_compiler compiler = {0};
        TRY(cuda_compiler_init(&compiler, library));
        bool serves_all = compiler.architectures[0] <= oldest_gpu;
        if (!found || serves_all) cuda.compiler = compiler;
        if (serves_all) return EPI_OK;
        found = true;
    }
    if (found) return EPI_OK;
    return FAIL(EPI_ERROR_NO_DEVICE,
                "NVRTC was not found: install it from CUDA %d or older, as the driver needs, and "
                "set CUDA_HOME, or name the folder of its libnvrtc.so in EPICYCLE_NVRTC_PATH",
                newest);
}

static epi_status load_both(void *unused)
{
    (void)unused;
    TRY(load_driver());
    return load_compiler();
}

/* A failure is tried afresh each time, which gives each caller the reason. */
epi_status cuda_load(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static bool loaded;
    pthread_mutex_lock(&lock);
    epi_status status = EPI_OK;
    if (!loaded) {
        status = gpu_call_vendor(load_both, NULL);
        loaded = status == EPI_OK;
    }
    pthread_mutex_unlock(&lock);
    return status;
}
