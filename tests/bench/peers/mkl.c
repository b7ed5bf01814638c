/* Intel's MKL as a peer of cpu. It is opened at run time, and this file declares the little that
 * it uses of mkl_dfti.h and mkl_service.h. */
#include "library.h"

#include <dlfcn.h>

enum {
    DFTI_NUMBER_OF_TRANSFORMS = 7,
    DFTI_CONJUGATE_EVEN_STORAGE = 10,
    DFTI_PLACEMENT = 11,
    DFTI_INPUT_STRIDES = 12,
    DFTI_OUTPUT_STRIDES = 13,
    DFTI_INPUT_DISTANCE = 14,
    DFTI_OUTPUT_DISTANCE = 15,
    DFTI_THREAD_LIMIT = 27,
    DFTI_COMPLEX = 32,
    DFTI_REAL = 33,
    DFTI_SINGLE = 35,
    DFTI_DOUBLE = 36,
    DFTI_COMPLEX_COMPLEX = 39,
    DFTI_NOT_INPLACE = 44,
    MKL_ENABLE_SSE4_2 = 0,
    MKL_ENABLE_AVX2 = 2
};

static struct {
    int (*MKL_Enable_Instructions)(int isa);
    void (*MKL_Set_Num_Threads)(int threads);
    void (*MKL_Get_Version_String)(char *text, int size);
    long (*DftiCreateDescriptor)(void **descriptor, int precision, int domain, long rank, ...);
    long (*DftiSetValue)(void *descriptor, int parameter, ...);
    long (*DftiCommitDescriptor)(void *descriptor);
    long (*DftiComputeForward)(void *descriptor, void *in, ...);
    long (*DftiComputeBackward)(void *descriptor, void *in, ...);
    long (*DftiFreeDescriptor)(void **descriptor);
} api;

typedef struct state {
    void *descriptor;
} state;

#define FIND(name) (*(void **)&api.name = dlsym(library, #name))

static const char *open_peer(const epi_device_info *device, const char *folder, char *about)
{
    (void)device, (void)folder;
    /* By default its threads would spin for 200 ms, through the other contenders' turns. */
    setenv("KMP_BLOCKTIME", "1", 0);
    void *library = dlopen("libmkl_rt.so", RTLD_NOW);
    if (!library || !FIND(MKL_Enable_Instructions) || !FIND(MKL_Set_Num_Threads) ||
        !FIND(MKL_Get_Version_String) || !FIND(DftiCreateDescriptor) || !FIND(DftiSetValue) ||
        !FIND(DftiCommitDescriptor) || !FIND(DftiComputeForward) || !FIND(DftiComputeBackward) ||
        !FIND(DftiFreeDescriptor))
        return dlerror();
    if (is_capped_at("avx2")) api.MKL_Enable_Instructions(MKL_ENABLE_AVX2);
    if (is_capped_at("baseline")) api.MKL_Enable_Instructions(MKL_ENABLE_SSE4_2);
    api.MKL_Set_Num_Threads(1);
    char version[200] = "";
    api.MKL_Get_Version_String(version, sizeof version - 1);
    const char *number = version + strcspn(version, "0123456789");
    snprintf(about, ABOUT_BYTES, "MKL %.*s", (int)strspn(number, "0123456789."), number);
    return NULL;
}

static void close_peer(void)
{
}

static const char *allocate(fft_job *job)
{
    (void)job;
    return NULL;
}

/* Element 0 of MKL's strides is an offset. Returns the distance between transforms. */
static long pack(const fft_shape *shape, bool is_halved, long strides[static 4])
{
    long stride = 1;
    for (int d = shape->rank - 1; d >= 0; d--) {
        strides[d + 1] = stride;
        stride *= is_halved && d == shape->rank - 1 ? shape->n[d] / 2 + 1 : shape->n[d];
    }
    return stride;
}

static const char *plan(fft_job *job)
{
    state *s = job->state;
    const fft_shape *shape = &job->shape;
    int precision = shape->precision == EPI_F64 ? DFTI_DOUBLE : DFTI_SINGLE;
    int domain = shape->kind == EPI_C2C ? DFTI_COMPLEX : DFTI_REAL;
    long n[] = {shape->n[0], shape->n[1], shape->n[2]}, in[4] = {0}, out[4] = {0};
    if (shape->rank == 1)
        REQUIRE(api.DftiCreateDescriptor(&s->descriptor, precision, domain, 1, n[0]));
    else
        REQUIRE(api.DftiCreateDescriptor(&s->descriptor, precision, domain, shape->rank, n));
    void *handle = s->descriptor;
    api.MKL_Set_Num_Threads(job->threads);
    REQUIRE(api.DftiSetValue(handle, DFTI_THREAD_LIMIT, (long)job->threads));
    REQUIRE(api.DftiSetValue(handle, DFTI_PLACEMENT, DFTI_NOT_INPLACE));
    REQUIRE(api.DftiSetValue(handle, DFTI_CONJUGATE_EVEN_STORAGE, DFTI_COMPLEX_COMPLEX));
    REQUIRE(api.DftiSetValue(handle, DFTI_NUMBER_OF_TRANSFORMS, (long)shape->batch));
    REQUIRE(api.DftiSetValue(handle, DFTI_INPUT_DISTANCE, pack(shape, shape->kind == EPI_C2R, in)));
    REQUIRE(
        api.DftiSetValue(handle, DFTI_OUTPUT_DISTANCE, pack(shape, shape->kind == EPI_R2C, out)));
    REQUIRE(api.DftiSetValue(handle, DFTI_INPUT_STRIDES, in));
    REQUIRE(api.DftiSetValue(handle, DFTI_OUTPUT_STRIDES, out));
    REQUIRE(api.DftiCommitDescriptor(handle));
    return NULL;
}

static const char *write_input(fft_job *job, int64_t offset, const void *input, int64_t bytes)
{
    memcpy((char *)job->in + offset, input, (size_t)bytes);
    return NULL;
}

static const char *run(void *argument, int64_t repeats)
{
    const fft_job *job = argument;
    void *handle = ((const state *)job->state)->descriptor;
    for (int64_t i = 0; i < repeats; i++) {
        if (job->shape.kind == EPI_C2R)
            REQUIRE(api.DftiComputeBackward(handle, job->in, job->out));
        else
            REQUIRE(api.DftiComputeForward(handle, job->in, job->out));
    }
    return NULL;
}

static const char *read_output(fft_job *job, int64_t offset, void *output, int64_t bytes)
{
    memcpy(output, (const char *)job->out + offset, (size_t)bytes);
    return NULL;
}

static void release(fft_job *job)
{
    state *s = job->state;
    if (s->descriptor) api.DftiFreeDescriptor(&s->descriptor);
}

DEFINE_PEER("MKL");
