// Runs the manual's cuFFT and NPP recipes. It calls only the driver API, which the stand-in has.
#include "cuda_recipes.cu"

#include <cstdio>
#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

static_assert(epi::type_of<__half2> == EPI_CF16 && epi::type_of<__nv_bfloat16> == EPI_BF16);

template <class T> static T *mapped(std::initializer_list<T> values)
{
    T *memory;
    if (cuMemHostAlloc((void **)&memory, values.size() * sizeof(T), CU_MEMHOSTALLOC_DEVICEMAP))
        throw std::bad_alloc();
    std::copy(values.begin(), values.end(), memory);
    return memory;
}

int main()
{
    epi::context context("cuda:0");
    CUcontext native;
    CUstream stream;
    epi::check(epi_cuda_context_handle(context, &native));
    if (cuCtxPushCurrent(native) || cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING)) return 1;

    float2 *bins = mapped<float2>({{}, {}, {}, {}, {}, {}});
    transformer two_rows(stream, 4, 2);
    two_rows.forward(mapped<float>({1, 2, 3, 4, 0, 1, 0, 0}), bins);

    short *samples = mapped<short>({1, 3, -5, 300});
    epi::queue queue = epi::cuda_adopt_stream(context, stream);
    square(context, queue, samples, samples, 4, 1);

    if (cuStreamSynchronize(stream)) return 1;
    for (int k = 0; k < 6; k++) printf("%g %g ", bins[k].x, bins[k].y);
    for (int i = 0; i < 4; i++) printf("%d ", samples[i]);
}
