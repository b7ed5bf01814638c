/* The fused chains as a user of cuFFT writes them: a kernel of their own before, between or after
 * its transforms, each over the whole batch. */
#include "cufft_api.h"
#include "fused.h"

#include <nvrtc.h>
#include <stdlib.h>

#define BLOCK 256
#define ROUNDS 4 /* elements that a thread loads at once, which memory's bandwidth needs */

/* clang-format off */
#define NVRTC_CALLS(X)                                                                             \
    X(nvrtcCreateProgram) X(nvrtcCompileProgram) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)             \
    X(nvrtcDestroyProgram)
/* clang-format on */

static struct {
    NVRTC_CALLS(DECLARE)
} nvrtc;

/* Element i of its result is a formula of the arrays x and w. */
typedef struct kernel {
    CUmodule module;
    CUfunction function;
} kernel;

enum { IN, WEIGHTS, SPECTRA, FRAMES, OUT, ARRAYS };

static struct {
    CUdeviceptr array[ARRAYS];
    kernel weigh, finish;
    cufftHandle plan[2];
    int plan_count;
} held;

static int64_t bins_of(const chain *work)
{
    return work->kind == CHAIN_FIR ? work->n / 2 + 1 : work->n;
}

static int64_t bytes_of(const chain *work, int array)
{
    int64_t results = work->frames * work->hop;
    switch (array) {
    case IN: return (results + work->n - work->hop) * epi_type_size(work->in_type);
    case WEIGHTS: return bins_of(work) * (work->kind == CHAIN_POWER ? 4 : 8);
    case SPECTRA: return work->kind == CHAIN_CONVOLVE ? 0 : work->frames * bins_of(work) * 8;
    case FRAMES: return work->kind == CHAIN_FIR ? work->frames * work->n * 4 : 0;
    default: return results * epi_type_size(work->out_type);
    }
}

/* The one that Epicycle has opened, which suits the driver. */
static bool find_nvrtc(void)
{
    static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"};
    void *library = NULL;
    for (int i = 0; i < COUNT_OF(names) && !library; i++)
        library = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
    bool found = library;
#define FIND_NVRTC(name) FIND_IN(nvrtc, name)
    NVRTC_CALLS(FIND_NVRTC)
    return found;
}

static const char *compile(nvrtcProgram program, char **cubin)
{
    int major = 0, minor = 0;
    REQUIRE(api.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    REQUIRE(api.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    char option[48];
    snprintf(option, sizeof option, "--gpu-architecture=sm_%d%d", major, minor);
    REQUIRE(nvrtc.nvrtcCompileProgram(program, 1, (const char *[]){option}));
    size_t bytes = 0;
    REQUIRE(nvrtc.nvrtcGetCUBINSize(program, &bytes));
    if (!(*cubin = malloc(bytes))) return "out of memory";
    REQUIRE(nvrtc.nvrtcGetCUBIN(program, *cubin));
    return NULL;
}

static const char *load(const char *cubin, kernel *made)
{
    REQUIRE(api.cuModuleLoadData(&made->module, cubin));
    REQUIRE(api.cuModuleGetFunction(&made->function, made->module, "epi_kernel"));
    return NULL;
}

/* `types` declares X, W and Y, of the two arrays and the result. */
static const char *build(const chain *work, const char *types, const char *formula, kernel *made)
{
    char text[2048];
    snprintf(
        text, sizeof text,
        "struct alignas(4) ci16 { short re, im; };\n"
        "struct alignas(8) cf32 { float re, im; };\n"
        "__device__ cf32 times(ci16 a, float b) { return {a.re * b, a.im * b}; }\n"
        "__device__ cf32 times(cf32 a, cf32 b) {\n"
        "  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }\n"
        "__device__ float power(cf32 a) { return a.re * a.re + a.im * a.im; }\n"
        "%s\n"
        "extern \"C\" __global__ void epi_kernel(const X *x, const W *w, Y *y, unsigned end) {\n"
        "  const unsigned n = %d, hop = %d, bins = %d, block = %d, rounds = %d;\n"
        "  unsigned first = blockIdx.x * block * rounds + threadIdx.x;\n"
        "  Y result[rounds];\n"
        "  for (unsigned r = 0; r < rounds; r++) {\n"
        "    unsigned i = first + r * block < end ? first + r * block : end - 1;\n"
        "    result[r] = %s;\n"
        "  }\n"
        "  for (unsigned r = 0; r < rounds; r++)\n"
        "    if (first + r * block < end) y[first + r * block] = result[r];\n"
        "}\n",
        types, (int)work->n, (int)work->hop, (int)bins_of(work), BLOCK, ROUNDS, formula);
    nvrtcProgram program = NULL;
    char *cubin = NULL;
    REQUIRE(nvrtc.nvrtcCreateProgram(&program, text, "chain.cu", 0, NULL, NULL));
    const char *problem = compile(program, &cubin);
    if (!problem) problem = load(cubin, made);
    free(cubin);
    nvrtc.nvrtcDestroyProgram(&program);
    return problem;
}

static const char *build_kernels(const chain *work)
{
    bool is_power = work->kind == CHAIN_POWER;
    const char *problem = build(work,
                                is_power ? "typedef ci16 X; typedef float W; typedef cf32 Y;"
                                         : "typedef cf32 X, W, Y;",
                                "times(x[i], w[i % bins])", &held.weigh);
    if (problem || work->kind == CHAIN_CONVOLVE) return problem;
    return is_power
               ? build(work, "typedef cf32 X; typedef float W, Y;", "power(x[i])", &held.finish)
               : build(work, "typedef float X, W, Y;", "x[i + (i / hop + 1) * (n - hop)]",
                       &held.finish);
}

/* Rows are contiguous, and start at these distances. */
static const char *add_plan(const chain *work, cufftType type, long long in_distance,
                            long long out_distance)
{
    long long n = work->n, bins = bins_of(work);
    size_t scratch_bytes = 0;
    REQUIRE(api.cufftCreate(&held.plan[held.plan_count]));
    cufftHandle plan = held.plan[held.plan_count++];
    REQUIRE(api.cufftMakePlanMany64(plan, 1, &n, type == CUFFT_C2R ? &bins : &n, 1, in_distance,
                                    type == CUFFT_R2C ? &bins : &n, 1, out_distance, type,
                                    work->frames, &scratch_bytes));
    REQUIRE(api.cufftSetStream(plan, stream));
    return NULL;
}

static const char *open_peer(const chain *work)
{
    const char *problem = open_cufft(work->device);
    if (problem) return problem;
    if (!find_nvrtc()) return "NVRTC is not open";
    if (work->frames * work->n > INT32_MAX) return "its kernels take up to 2^31 values";
    for (int i = 0; i < ARRAYS; i++)
        if (bytes_of(work, i)) REQUIRE(api.cuMemAlloc(&held.array[i], (size_t)bytes_of(work, i)));
    REQUIRE(api.cuMemcpyHtoDAsync(held.array[IN], work->in, (size_t)bytes_of(work, IN), stream));
    REQUIRE(api.cuMemcpyHtoDAsync(held.array[WEIGHTS], work->weights,
                                  (size_t)bytes_of(work, WEIGHTS), stream));
    problem = build_kernels(work);
    if (problem) return problem;
    if (work->kind != CHAIN_FIR) return add_plan(work, CUFFT_C2C, work->n, work->n);
    problem = add_plan(work, CUFFT_R2C, work->hop, bins_of(work));
    return problem ? problem : add_plan(work, CUFFT_C2R, bins_of(work), work->n);
}

static CUresult launch(const kernel *which, int from, int to, int64_t count)
{
    unsigned end = (unsigned)count, blocks = (end - 1) / (BLOCK * ROUNDS) + 1;
    void *arguments[] = {&held.array[from], &held.array[WEIGHTS], &held.array[to], &end};
    return api.cuLaunchKernel(which->function, blocks, 1, 1, BLOCK, 1, 1, 0, stream, arguments,
                              NULL);
}

static const char *run_once(const chain *work)
{
    void *in = pointer_to(held.array[IN]), *out = pointer_to(held.array[OUT]);
    void *spectra = pointer_to(held.array[SPECTRA]);
    int64_t bins = work->frames * bins_of(work);
    switch (work->kind) {
    case CHAIN_POWER:
        REQUIRE(launch(&held.weigh, IN, SPECTRA, bins));
        REQUIRE(api.cufftExecC2C(held.plan[0], spectra, spectra, CUFFT_FORWARD));
        REQUIRE(launch(&held.finish, SPECTRA, OUT, bins));
        break;
    case CHAIN_CONVOLVE:
        REQUIRE(api.cufftExecC2C(held.plan[0], in, out, CUFFT_FORWARD));
        REQUIRE(launch(&held.weigh, OUT, OUT, bins));
        REQUIRE(api.cufftExecC2C(held.plan[0], out, out, CUFFT_INVERSE));
        break;
    case CHAIN_FIR:
        REQUIRE(api.cufftExecR2C(held.plan[0], in, spectra));
        REQUIRE(launch(&held.weigh, SPECTRA, SPECTRA, bins));
        REQUIRE(api.cufftExecC2R(held.plan[1], spectra, pointer_to(held.array[FRAMES])));
        REQUIRE(launch(&held.finish, FRAMES, OUT, work->frames * work->hop));
        break;
    }
    return NULL;
}

static const char *run(void *work, int64_t repeats)
{
    const char *problem = NULL;
    for (int64_t i = 0; i < repeats && !problem; i++) problem = run_once(work);
    REQUIRE(api.cuStreamSynchronize(stream));
    return problem;
}

static const char *fetch(const chain *work)
{
    REQUIRE(api.cuMemcpyDtoHAsync(work->out, held.array[OUT], (size_t)bytes_of(work, OUT), stream));
    REQUIRE(api.cuStreamSynchronize(stream));
    return NULL;
}

static void close_peer(void)
{
    if (stream) api.cuStreamSynchronize(stream);
    for (int i = 0; i < held.plan_count; i++) api.cufftDestroy(held.plan[i]);
    for (int i = 0; i < ARRAYS; i++)
        if (held.array[i]) api.cuMemFree(held.array[i]);
    if (held.weigh.module) api.cuModuleUnload(held.weigh.module);
    if (held.finish.module) api.cuModuleUnload(held.finish.module);
    memset(&held, 0, sizeof held);
    close_cufft();
}

const chain_peer bench_chain_peer = {"cuFFT, separate kernels", open_peer, run, close_peer, fetch};
