/* Compares NPP's 16 square functions with epi_sqr, and reports how they differ. NPP's manual does
 * not settle how its kernels break ties, so a difference is a finding and not a failure. NPP and
 * the CUDA driver are opened at run time. */
#include "signal_case.h"
#include "signal_values.h"

#include <cuda.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT 65536
#define BYTES ((size_t)COUNT * 16)

/* nppdefs.h's NppStreamContext. */
typedef struct npp_stream {
    CUstream stream;
    int device, processors, threads_on_processor, threads_in_block;
    size_t shared_bytes;
    int major, minor;
    unsigned stream_flags, workspace;
} npp_stream;

typedef int npp_float(CUdeviceptr in, CUdeviceptr out, size_t count, npp_stream stream);
typedef int npp_float_in_place(CUdeviceptr data, size_t count, npp_stream stream);
typedef int npp_scaled(CUdeviceptr in, CUdeviceptr out, size_t count, int scale, npp_stream stream);
typedef int npp_scaled_in_place(CUdeviceptr data, size_t count, int scale, npp_stream stream);

static const struct {
    const char *suffix;
    epi_type type;
} types[] = {{"8u", EPI_U8},   {"16u", EPI_U16}, {"16s", EPI_I16},   {"16sc", EPI_CI16},
             {"32f", EPI_F32}, {"64f", EPI_F64}, {"32fc", EPI_CF32}, {"64fc", EPI_CF64}};

static void *cuda;

static void *find(void *library, const char *name)
{
    void *symbol = dlsym(library, name);
    EXPECT(symbol, "%s", dlerror());
    return symbol;
}

/* The name is expanded before it is quoted, because cuda.h renames some calls. */
#define NAME_OF(call) #call
#define TRY_CUDA(call, ...) ((__typeof__(call) *)find(cuda, NAME_OF(call)))(__VA_ARGS__)
#define CUDA(...) ck_assert_int_eq(TRY_CUDA(__VA_ARGS__), CUDA_SUCCESS)

static int attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    CUDA(cuDeviceGetAttribute, &value, which, device);
    return value;
}

static npp_stream open_default_stream(void)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    CUDA(cuDeviceGet, &device, 0);
    CUDA(cuDevicePrimaryCtxRetain, &context, device);
    CUDA(cuCtxPushCurrent, context);
    return (npp_stream){
        .processors = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        .threads_on_processor =
            attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
        .threads_in_block = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .shared_bytes = (size_t)attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
        .major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
        .minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)};
}

typedef struct variant {
    char name[32];
    void *function;
    epi_type type;
    bool in_place;
    npp_stream stream;
    CUdeviceptr in, out;
    void *input, *theirs, *ours;
} variant;

static void run_npp(const variant *v, int scale)
{
    const size_t bytes = (size_t)COUNT * (size_t)epi_type_size(v->type);
    CUDA(cuMemcpyHtoDAsync, v->in_place ? v->out : v->in, v->input, bytes, NULL);
    int status;
    if (epi_type_is_float(v->type))
        status = v->in_place ? ((npp_float_in_place *)v->function)(v->out, COUNT, v->stream)
                             : ((npp_float *)v->function)(v->in, v->out, COUNT, v->stream);
    else
        status = v->in_place ? ((npp_scaled_in_place *)v->function)(v->out, COUNT, scale, v->stream)
                             : ((npp_scaled *)v->function)(v->in, v->out, COUNT, scale, v->stream);
    EXPECT(status >= 0, "%s failed with status %d at scale %d", v->name, status, scale);
    CUDA(cuMemcpyDtoHAsync, v->theirs, v->out, bytes, NULL);
    CUDA(cuStreamSynchronize, NULL);
}

typedef struct finding {
    long differences;
    char first[200];
} finding;

static void compare(const variant *v, int scale, epi_rounding rounding, finding *found)
{
    const epi_view *in = EPI_ARRAY(v->type, v->input, COUNT),
                   *out = EPI_ARRAY(v->type, v->ours, COUNT);
    if (v->in_place) EXPECT_OK(epi_copy_view(test_queue(), in, out, NULL));
    EXPECT_OK(epi_sqr(test_queue(), v->in_place ? out : in, out,
                      EPI_OP_OPTIONS(.scale = scale, .rounding = rounding)));
    const int parts = parts_of(v->type);
    for (int i = 0; i < COUNT * parts; i++) {
        const long double ours = scalar_at(v->type, v->ours, i),
                          theirs = scalar_at(v->type, v->theirs, i);
        if (ours == theirs || (isnan(ours) && isnan(theirs)) || found->differences++) continue;
        snprintf(found->first, sizeof found->first,
                 "; first for %.17Lg%+.17Lgi at scale %d: NPP %.17Lg, Epicycle %.17Lg",
                 scalar_at(v->type, v->input, i - i % parts),
                 parts == 2 ? scalar_at(v->type, v->input, i | 1) : 0, scale, theirs, ours);
    }
}

/* Real integers take every value at every scale, so every tie is among them. */
static void report_variant(const variant *v)
{
    static const char *const roundings[] = {"ties away", "ties to even", "toward zero"};
    const bool is_float = epi_type_is_float(v->type);
    const type_facts facts = facts_of(v->type);
    random_source source = {1};
    for (int i = 0; i < COUNT * parts_of(v->type); i++)
        set_scalar(v->type, v->input, i,
                   is_float || v->type == EPI_CI16
                       ? any_value(v->type, &source)
                       : facts.least + fmodl(i, facts.greatest - facts.least + 1));

    finding found[COUNT_OF(roundings)] = {{0}};
    const int modes = is_float ? 1 : COUNT_OF(roundings);
    for (int scale = is_float ? 0 : -16; scale <= (is_float ? 0 : 32); scale++) {
        run_npp(v, scale);
        for (int r = 0; r < modes; r++) compare(v, scale, (epi_rounding)r, &found[r]);
    }
    for (int r = 0; r < modes; r++)
        printf("%-22s %-12s %ld values differ%s\n", v->name, is_float ? "" : roundings[r],
               found[r].differences, found[r].first);
}

TEST(npp_squares_are_compared_with_ours)
{
    void *npp = dlopen("libnpps.so.13", RTLD_NOW);
    if (!npp) npp = dlopen("libnpps.so.12", RTLD_NOW);
    if (!npp) SKIP("NPP is not installed: the loader finds no libnpps.so.13 or .12");
    cuda = dlopen("libcuda.so.1", RTLD_NOW);
    if (!cuda || TRY_CUDA(cuInit, 0) != CUDA_SUCCESS)
        SKIP("NPP is installed, but no CUDA device is");

    variant v = {.stream = open_default_stream(),
                 .input = test_alloc(BYTES),
                 .theirs = test_alloc(BYTES),
                 .ours = test_alloc(BYTES)};
    CUDA(cuMemAlloc, &v.in, BYTES);
    CUDA(cuMemAlloc, &v.out, BYTES);
    for (int k = 0; k < 2 * COUNT_OF(types); k++) {
        v.type = types[k / 2].type;
        v.in_place = k % 2;
        const char *form =
            epi_type_is_float(v.type) ? (v.in_place ? "_I" : "") : (v.in_place ? "_ISfs" : "_Sfs");
        snprintf(v.name, sizeof v.name, "nppsSqr_%s%s_Ctx", types[k / 2].suffix, form);
        v.function = find(npp, v.name);
        report_variant(&v);
    }
    fflush(stdout);
    CUDA(cuMemFree, v.in);
    CUDA(cuMemFree, v.out);
    free(v.input);
    free(v.theirs);
    free(v.ours);
}
