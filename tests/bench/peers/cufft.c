/* cuFFT as the peer of cuda. It and the driver are opened at run time, and called through the types
 * that their own headers declare. */
#include "library.h"

#include <cuda.h>
#include <cufft.h>
#include <dlfcn.h>

/* clang-format off */
#define DRIVER_CALLS(X)                                                                            \
    X(cuDeviceGet) X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) X(cuCtxPushCurrent)    \
    X(cuCtxPopCurrent) X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuMemAlloc)   \
    X(cuMemFree) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync)
#define CUFFT_CALLS(X)                                                                             \
    X(cufftGetVersion) X(cufftCreate) X(cufftMakePlanMany64) X(cufftSetStream) X(cufftDestroy)     \
    X(cufftExecC2C) X(cufftExecR2C) X(cufftExecC2R) X(cufftExecZ2Z) X(cufftExecD2Z) X(cufftExecZ2D)
/* clang-format on */

#define DECLARE(name) __typeof__(name) *(name);
static struct {
    DRIVER_CALLS(DECLARE)
    CUFFT_CALLS(DECLARE)
} api;

typedef struct state {
    CUdeviceptr in, out;
    cufftHandle plan;
    bool created;
} state;

static CUdevice device;
static CUcontext context;
static CUstream stream;

/* The name is expanded before it is quoted, because cuda.h renames some calls to NAME_v2. */
#define QUOTE(name) #name
#define FIND(name) found = found && (*(void **)&api.name = dlsym(library, QUOTE(name)));

static bool find_calls(void)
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
static const char *open_peer(const epi_device_info *ours, const char *folder, char *about)
{
    (void)folder;
    if (!find_calls()) return dlerror();
    int version = 0;
    REQUIRE(api.cufftGetVersion(&version));
    REQUIRE(api.cuDeviceGet(&device, ours->index));
    REQUIRE(api.cuDevicePrimaryCtxRetain(&context, device));
    REQUIRE(api.cuCtxPushCurrent(context));
    REQUIRE(api.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    snprintf(about, ABOUT_BYTES, "cuFFT %d.%d.%d on the same device", version / 1000,
             version / 100 % 10, version % 100);
    return NULL;
}

static void close_peer(void)
{
    if (stream) api.cuStreamDestroy(stream);
    if (context) {
        api.cuCtxPopCurrent(&context);
        api.cuDevicePrimaryCtxRelease(device);
    }
    stream = NULL;
    context = NULL;
}

static const char *allocate(fft_job *job)
{
    state *s = job->state;
    REQUIRE(api.cuMemAlloc(&s->in, (size_t)input_bytes(&job->shape)));
    REQUIRE(api.cuMemAlloc(&s->out, (size_t)output_bytes(&job->shape)));
    return NULL;
}

static cufftType type_of(const fft_shape *shape)
{
    static const cufftType types[][2] = {[EPI_C2C] = {CUFFT_C2C, CUFFT_Z2Z},
                                         [EPI_R2C] = {CUFFT_R2C, CUFFT_D2Z},
                                         [EPI_C2R] = {CUFFT_C2R, CUFFT_Z2D}};
    return types[shape->kind][shape->precision == EPI_F64];
}

static const char *plan(fft_job *job)
{
    state *s = job->state;
    const fft_shape *shape = &job->shape;
    long long n[] = {shape->n[0], shape->n[1], shape->n[2]};
    size_t scratch_bytes = 0;
    REQUIRE(api.cufftCreate(&s->plan));
    s->created = true;
    /* With no embedding the data is packed, and the strides and distances are ignored. */
    REQUIRE(api.cufftMakePlanMany64(s->plan, shape->rank, n, NULL, 1, 0, NULL, 1, 0, type_of(shape),
                                    shape->batch, &scratch_bytes));
    REQUIRE(api.cufftSetStream(s->plan, stream));
    return NULL;
}

static const char *write_input(fft_job *job, int64_t offset, const void *input, int64_t bytes)
{
    const state *s = job->state;
    REQUIRE(api.cuMemcpyHtoDAsync(s->in + (CUdeviceptr)offset, input, (size_t)bytes, stream));
    REQUIRE(api.cuStreamSynchronize(stream));
    return NULL;
}

static cufftResult cufft_exec(const fft_job *job)
{
    const state *s = job->state;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): cuFFT takes device addresses as pointers. */
    void *in = (void *)s->in, *out = (void *)s->out;
    switch (type_of(&job->shape)) {
    case CUFFT_C2C: return api.cufftExecC2C(s->plan, in, out, CUFFT_FORWARD);
    case CUFFT_R2C: return api.cufftExecR2C(s->plan, in, out);
    case CUFFT_C2R: return api.cufftExecC2R(s->plan, in, out);
    case CUFFT_Z2Z: return api.cufftExecZ2Z(s->plan, in, out, CUFFT_FORWARD);
    case CUFFT_D2Z: return api.cufftExecD2Z(s->plan, in, out);
    default: return api.cufftExecZ2D(s->plan, in, out);
    }
}

static const char *run(void *job, int64_t repeats)
{
    for (int64_t i = 0; i < repeats; i++) REQUIRE(cufft_exec(job));
    REQUIRE(api.cuStreamSynchronize(stream));
    return NULL;
}

static const char *read_output(fft_job *job, int64_t offset, void *output, int64_t bytes)
{
    const state *s = job->state;
    REQUIRE(api.cuMemcpyDtoHAsync(output, s->out + (CUdeviceptr)offset, (size_t)bytes, stream));
    REQUIRE(api.cuStreamSynchronize(stream));
    return NULL;
}

static void release(fft_job *job)
{
    const state *s = job->state;
    if (s->created) api.cufftDestroy(s->plan);
    if (s->in) api.cuMemFree(s->in);
    if (s->out) api.cuMemFree(s->out);
}

DEFINE_PEER("cuFFT");
