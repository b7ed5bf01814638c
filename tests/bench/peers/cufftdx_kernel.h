/* Each fused chain as one kernel, as a user of cuFFTDx writes it. The library's headers are read at
 * run time, from the folders in CUFFTDX_INCLUDE_PATH, which must have the CUDA toolkit's too. */
#ifndef EPICYCLE_BENCH_CUFFTDX_KERNEL_H
#define EPICYCLE_BENCH_CUFFTDX_KERNEL_H

#include "fused.h"
#include "nvrtc_api.h"

/* The module's `launch_shape`, which cuFFTDx chooses. */
typedef struct cufftdx_shape {
    unsigned threads, frames, shared_bytes; /* for a frame; in a block; of a block */
} cufftdx_shape;

/* A real frame is folded into a complex one of half its length, so all of its loads and stores move
 * pairs. Threads past the last frame repeat it, because all must reach the barriers. */
static const char cufftdx_text[] =
    "#include <cufftdx.hpp>\n"
    "using namespace cufftdx;\n"
    "using Common = decltype(Block() + Size<POINTS>() + Precision<float>() + SM<ARCHITECTURE>());\n"
    "#if IS_REAL\n"
    "using Folded = RealFFTOptions<complex_layout::natural, real_mode::folded>;\n"
    "using There = decltype(Common() + Type<fft_type::r2c>() + Folded());\n"
    "using Back = decltype(Common() + Type<fft_type::c2r>() + Folded());\n"
    "#else\n"
    "using Complex = decltype(Common() + Type<fft_type::c2c>());\n"
    "using There = decltype(Complex() + Direction<fft_direction::forward>());\n"
    "using Back = decltype(Complex() + Direction<fft_direction::inverse>());\n"
    "#endif\n"
    "using Held = ElementsPerThread<There::elements_per_thread>;\n"
    "using Frames = FFTsPerBlock<There::suggested_ffts_per_block>;\n"
    "using Forward = decltype(There() + Held() + Frames());\n"
    "using Inverse = decltype(Back() + Held() + Frames());\n"
    "using value = Forward::value_type;\n"
    "constexpr unsigned larger(unsigned a, unsigned b) { return a > b ? a : b; }\n"
    "constexpr unsigned per_value = IS_REAL ? 2 : 1;\n"
    "constexpr unsigned hop = HOP / per_value, lead = (POINTS - HOP) / per_value;\n"
    "static_assert(HOP % per_value == 0 && Forward::stride == Inverse::stride, \"\");\n"
    "extern \"C\" { __device__ unsigned launch_shape[] = {Forward::block_dim.x,\n"
    "  Forward::ffts_per_block, larger(Forward::shared_memory_size, Inverse::shared_memory_size)}; "
    "}\n"
    "extern \"C\" __global__ __launch_bounds__(Forward::max_threads_per_block)\n"
    "void epi_kernel(const void *in, const void *weights, void *out, unsigned frames) {\n"
    "  extern __shared__ __align__(16) value shared[];\n"
    "  value x[larger(Forward::storage_size, Inverse::storage_size)];\n"
    "  const unsigned own = blockIdx.x * Forward::ffts_per_block + threadIdx.y;\n"
    "  const unsigned first = (own < frames ? own : frames - 1) * hop;\n"
    "#define EACH(count, end) _Pragma(\"unroll\") \\\n"
    "  for (unsigned r = 0, i = threadIdx.x; r < count; r++, i += Forward::stride) if (i < end)\n"
    "  EACH(Forward::input_ept, Forward::input_length) {\n"
    "#if IS_POWER\n"
    "    const short2 sample = ((const short2 *)in)[first + i];\n"
    "    const float weight = ((const float *)weights)[i];\n"
    "    x[r] = value{sample.x * weight, sample.y * weight};\n"
    "#else\n"
    "    x[r] = ((const value *)in)[first + i];\n"
    "#endif\n"
    "  }\n"
    "  Forward().execute(x, shared);\n"
    "#if IS_POWER\n"
    "  EACH(Forward::output_ept, POINTS)\n"
    "    if (own < frames) ((float *)out)[first + i] = x[r].x * x[r].x + x[r].y * x[r].y;\n"
    "#else\n"
    "  EACH(Forward::output_ept, Forward::output_length) {\n"
    "    const value a = x[r], b = ((const value *)weights)[i];\n"
    "    x[r] = value{a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};\n"
    "  }\n"
    "  __syncthreads();\n"
    "  Inverse().execute(x, shared);\n"
    "  EACH(Inverse::output_ept, Inverse::output_length)\n"
    "    if (own < frames && i >= lead) ((value *)out)[first + i - lead] = x[r];\n"
    "#endif\n"
    "}\n";

/* The caller frees the cubin. */
static inline const char *compile_cufftdx(const chain *work, int sm, char **cubin)
{
    const char *folders = getenv("CUFFTDX_INCLUDE_PATH");
    if (!folders || !*folders) return "not installed";
    static char text[MAX_NVRTC_OPTIONS][PATH_MAX];
    const char *options[MAX_NVRTC_OPTIONS + 1] = {"--device-as-default-execution-space"};
    int count = 1;
#define ADD_OPTION(...)                                                                            \
    (snprintf(text[count], PATH_MAX, __VA_ARGS__), options[count] = text[count], count++)
    ADD_OPTION("-DPOINTS=%d", (int)work->n);
    ADD_OPTION("-DHOP=%d", (int)work->hop);
    ADD_OPTION("-DARCHITECTURE=%d", 10 * sm);
    ADD_OPTION("-DIS_POWER=%d", work->kind == CHAIN_POWER);
    ADD_OPTION("-DIS_REAL=%d", work->kind == CHAIN_FIR);
    while (*folders && count < MAX_NVRTC_OPTIONS) {
        const int length = (int)strcspn(folders, ":");
        if (length) ADD_OPTION("--include-path=%.*s", length, folders);
        folders += length + (folders[length] == ':');
    }
    return compile_cuda(cufftdx_text, sm, options, cubin);
}

#endif
