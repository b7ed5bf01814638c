/* The fused chains as a user of cuFFT writes them: a kernel of their own before, between or after
 * its transforms, each over the whole batch. */
#include "cuda_chain.h"

#define BLOCK 256
#define ROUNDS 4 /* elements that a thread loads at once, which memory's bandwidth needs */

static struct {
    kernel weigh, finish;
    cufftHandle plan[2];
    int plan_count;
} held;

/* Element i of the result is a formula of the arrays x and w. `types` declares X, W and Y, of those
 * and the result. */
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
    char *cubin = NULL;
    const char *problem = compile_cuda(text, architecture, (const char *[]){NULL}, &cubin);
    if (!problem) problem = load_kernel(cubin, made);
    free(cubin);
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
    const char *problem = open_chain(work, ARRAYS);
    if (!problem) problem = build_kernels(work);
    if (problem) return problem;
    if (work->kind != CHAIN_FIR) return add_plan(work, CUFFT_C2C, work->n, work->n);
    problem = add_plan(work, CUFFT_R2C, work->hop, bins_of(work));
    return problem ? problem : add_plan(work, CUFFT_C2R, bins_of(work), work->n);
}

static CUresult launch(const kernel *which, int from, int to, int64_t count)
{
    unsigned end = (unsigned)count, blocks = (end - 1) / (BLOCK * ROUNDS) + 1;
    void *arguments[] = {&array[from], &array[WEIGHTS], &array[to], &end};
    return api.cuLaunchKernel(which->function, blocks, 1, 1, BLOCK, 1, 1, 0, stream, arguments,
                              NULL);
}

static const char *run_once(const chain *work)
{
    void *in = pointer_to(array[IN]), *out = pointer_to(array[OUT]);
    void *spectra = pointer_to(array[SPECTRA]);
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
        REQUIRE(api.cufftExecC2R(held.plan[1], spectra, pointer_to(array[FRAMES])));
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

static void close_peer(void)
{
    if (stream) api.cuStreamSynchronize(stream);
    for (int i = 0; i < held.plan_count; i++) api.cufftDestroy(held.plan[i]);
    if (held.weigh.module) api.cuModuleUnload(held.weigh.module);
    if (held.finish.module) api.cuModuleUnload(held.finish.module);
    memset(&held, 0, sizeof held);
    close_chain();
}

const chain_peer bench_chain_peer = {"cuFFT, separate kernels", open_peer, run, close_peer,
                                     fetch_chain};
