/* The real NVRTC builds the kernels that are generated for an H100, which the stand-in presents,
 * and ptxas spills no register in those of the benchmark suite. */
#include "cuda/compiler.h"
#include "fixture.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#define H100 90
#define SUITE_BYTES ((int64_t)1 << 30) /* batches grow to this on a GPU */

static const int architectures[] = {H100, 75, 120};

static cuda_compiler compiler;
static struct {
    const char *name;
    int architecture;
    bool may_spill;
    int kernels;
} watched;

static void open_compiler(void)
{
    catch_driver_messages();
    void *library = dlopen("libnvrtc.so", RTLD_NOW | RTLD_LOCAL); /* not the stand-in's name */
    EXPECT(library, "%s", dlerror());
    DRIVER_OK(cuda_compiler_init(&compiler, library));
}

/* The number before `words` in ptxas's report. */
static long reported(const char *report, const char *words)
{
    const char *digits = strstr(report, words);
    EXPECT(digits, "ptxas did not report%s: %.900s", words, report);
    while (digits > report && digits[-1] != ' ') digits--;
    return strtol(digits, NULL, 10);
}

static long spilled_bytes(const char *source, int architecture)
{
    gpu_binary binary = {0};
    char *report = NULL;
    DRIVER_OK(cuda_compiler_run(&compiler, architecture, source, &binary, &report));
    EXPECT(memcmp(binary.data, "\177ELF", 4) == 0, "there is no cubin for sm_%d", architecture);
    long bytes = reported(report, " bytes spill stores") + reported(report, " bytes spill loads");
    free(report);
    free(binary.data);
    return bytes;
}

static void compile_for_real(const char *source)
{
    long bytes = spilled_bytes(source, watched.architecture);
    EXPECT(bytes == 0 || watched.may_spill, "kernel %d of %s spills %ld bytes on sm_%d",
           watched.kernels, watched.name, bytes, watched.architecture);
    watched.kernels++;
}

/* From now on, each kernel that the stand-in loads also goes to the real NVRTC. False if that is
 * too old for the architecture. */
static bool watch(const char *name, int architecture, bool may_spill)
{
    test_context(); /* first, or the module would find the real NVRTC by its soname */
    open_compiler();
    void *standin = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    void (**observer)(const char *) = standin ? dlsym(standin, "standin_source_observer") : NULL;
    EXPECT(observer, "this test needs the CUDA stand-in in LD_LIBRARY_PATH");
    *observer = compile_for_real;
    watched.name = name;
    watched.architecture = architecture;
    watched.may_spill = may_spill;
    int target = 0;
    return cuda_compiler_target(&compiler, architecture, &target) == EPI_OK &&
           target == architecture;
}

#define WATCH(name, architecture, may_spill)                                                       \
    if (!watch(name, architecture, may_spill)) SKIP("this NVRTC lacks sm_%d", architecture)

static void prepare(epi_plan *plan, epi_direction direction)
{
    EXPECT_OK(epi_prepare(plan, epi_context_queue(test_context()), direction, EPI_OUT_OF_PLACE));
    epi_plan_destroy(plan);
    ck_assert_int_gt(watched.kernels, 0);
}

typedef struct named_fft {
    const char *name;
    epi_fft_desc desc;
} named_fft;
#define CASE(kind_, precision_, ...)                                                               \
    {                                                                                              \
#kind_ " " #precision_ " " #__VA_ARGS__,                                                   \
        {                                                                                          \
            .kind = EPI_##kind_, .precision = EPI_##precision_, .n = { __VA_ARGS__ }               \
        }                                                                                          \
    }

static void prepare_fft(epi_fft_desc desc)
{
    int64_t row_bytes = 2 * epi_type_size(desc.precision);
    for (; desc.n[desc.rank]; desc.rank++) row_bytes *= desc.n[desc.rank];
    desc.size = sizeof desc;
    desc.batch = SUITE_BYTES / 4 / row_bytes; /* leaves room for scratch in the stand-in */
    epi_plan *plan = NULL;
    EXPECT_OK(epi_plan_fft(test_context(), &desc, &plan));
    prepare(plan, desc.kind == EPI_C2R ? EPI_INVERSE : EPI_FORWARD);
}

#define QUICK_SUITE 6
static const named_fft suite[] = {
    CASE(C2C, F32, 4096),
    CASE(C2C, F32, 65536),
    CASE(C2C, F32, 1000),
    CASE(C2C, F32, 1009),
    CASE(R2C, F32, 1024),
    CASE(C2C, F64, 1024),

    CASE(C2C, F32, 64),
    CASE(C2C, F32, 256),
    CASE(C2C, F32, 1024),
    CASE(C2C, F32, 1048576),
    CASE(C2C, F32, 1920),
    CASE(C2C, F32, 2187),
    CASE(C2C, F32, 44100),
    CASE(C2C, F32, 1000000),
    CASE(C2C, F32, 127),
    CASE(C2C, F32, 10007),
    CASE(C2C, F32, 65537),
    CASE(C2C, F32, 6298),
    CASE(C2C, F32, 512, 512),
    CASE(C2C, F32, 1080, 1920),
    CASE(C2C, F32, 128, 128, 128),
    CASE(C2C, F32, 100, 100, 100),
    CASE(R2C, F32, 1000),
    CASE(R2C, F32, 65536),
    CASE(R2C, F32, 1024, 1024),
    CASE(C2R, F32, 1024),
    CASE(C2R, F32, 1000),
    CASE(C2R, F32, 65536),
    CASE(C2R, F32, 1024, 1024),
    CASE(C2C, F64, 65536),
    CASE(C2C, F64, 1009),
    CASE(C2C, F64, 64, 64, 64),
    CASE(R2C, F64, 4096),
};

TEST_EACH(the_suite_spills_nothing_on_an_h100, is_full_run() ? COUNT_OF(suite) : QUICK_SUITE)
{
    WATCH(suite[_i].name, H100, false);
    prepare_fft(suite[_i].desc);
}

static void prepare_power(int64_t n)
{
    float *window = test_alloc(n * (int64_t)sizeof *window);
    epi_pipeline *chain = NULL;
    epi_plan *plan = NULL;
    EXPECT_OK(epi_pipeline_create(test_context(), SUITE_BYTES / 4 / n, &chain));
    epi_value x = epi_pipe_load(chain, EPI_PIPE_ARRAY(.type = EPI_CI16, .rank = 1, .n = {n}));
    epi_value weights =
        epi_pipe_table(chain, EPI_PIPE_ARRAY(.type = EPI_F32, .rank = 1, .n = {n}), window);
    x = epi_pipe_binary(chain, EPI_OP_MUL, epi_pipe_convert(chain, x, EPI_CF32), weights);
    x = epi_pipe_unary(chain, EPI_OP_POWER, epi_pipe_fft(chain, EPI_FORWARD, x, NULL));
    epi_pipe_store(chain, x, EPI_PIPE_ARRAY(.slot = EPI_SLOT_OUT));
    EXPECT_OK(epi_pipeline_plan(chain, 0, &plan));
    epi_pipeline_destroy(chain);
    free(window);
    prepare(plan, EPI_FORWARD);
}

static void prepare_convolution(int64_t n)
{
    void *filter = test_alloc(n * epi_type_size(EPI_CF32));
    epi_plan *plan = NULL;
    EXPECT_OK(epi_plan_convolve(test_context(),
                                EPI_CONVOLVE(.type = EPI_CF32, .mode = EPI_CONVOLVE_CIRCULAR,
                                             .rank = 1, .n = {n}, .filter_n = {n},
                                             .batch = SUITE_BYTES / 8 / n, .filter = filter),
                                &plan));
    free(filter);
    prepare(plan, EPI_FORWARD);
}

static void prepare_fir(void)
{
    static const float taps[255] = {1};
    epi_stream *stream = NULL;
    EXPECT_OK(epi_stream_create_fir(test_context(),
                                    EPI_FIR(.taps = taps, .tap_count = COUNT_OF(taps)), &stream));
    EXPECT_OK(epi_stream_prepare(stream, epi_context_queue(test_context())));
    epi_stream_destroy(stream);
    ck_assert_int_gt(watched.kernels, 0);
}

TEST_EACH(the_fused_class_spills_nothing_on_an_h100, 3)
{
    WATCH(((const char *[]){"power", "convolution", "FIR"})[_i], H100, false);
    if (_i == 0)
        prepare_power(1024);
    else if (_i == 1)
        prepare_convolution(4096);
    else
        prepare_fir();
}

static const named_fft others[] = {
    CASE(C2C, F16, 256), CASE(C2R, F64, 77),  CASE(DCT2, F32, 8, 30),
    CASE(C2C, F32, 47),  CASE(DST1, F64, 20), CASE(R2C, F32, 4999),
};

/* The quick suite gives each case one of the architectures, and the full suite all of them. */
#define SPREAD(count) (is_full_run() ? COUNT_OF(architectures) * (count) : (count))
#define SPREAD_ARCHITECTURE(count) architectures[(_i + _i / (count)) % COUNT_OF(architectures)]

TEST_EACH(other_transforms_compile_for_old_and_new_gpus, SPREAD(COUNT_OF(others)))
{
    const named_fft *other = &others[_i % COUNT_OF(others)];
    WATCH(other->name, SPREAD_ARCHITECTURE(COUNT_OF(others)), true);
    prepare_fft(other->desc);
}

/* 1024 threads have 64 registers each, and here each holds 96 values at once. */
TEST(a_spill_is_seen)
{
    open_compiler();
    ck_assert_int_gt(spilled_bytes("extern \"C\" __global__ void __launch_bounds__(1024)\n"
                                   "epi_kernel(volatile float *x) {\n"
                                   "float held[96];\n"
                                   "x += threadIdx.x;\n"
                                   "#pragma unroll\n"
                                   "for (int i = 0; i < 96; i++) held[i] = x[i];\n"
                                   "#pragma unroll\n"
                                   "for (int i = 0; i < 96; i++) x[i] = held[95 - i];\n"
                                   "}",
                                   H100),
                     0);
}

TEST(a_newer_gpu_gets_ptx_and_an_older_one_or_a_wrong_kernel_a_reason)
{
    const char *source = "extern \"C\" __global__ void epi_kernel() {}";
    gpu_binary ptx = {0}, none = {0};
    open_compiler();
    DRIVER_OK(cuda_compiler_run(&compiler, 990, source, &ptx, NULL));
    ck_assert(strstr(ptx.data, ".entry epi_kernel"));
    free(ptx.data);
    DRIVER_ERROR(cuda_compiler_run(&compiler, 20, source, &none, NULL), EPI_ERROR_NO_DEVICE,
                 "sm_20");
    DRIVER_ERROR(cuda_compiler_run(&compiler, H100, "misspelt x;", &none, NULL), EPI_ERROR_DRIVER,
                 "\"misspelt\" is undefined");
}
