/* cuFFTDx as the fused peer of cuda. */
#include "cuda_chain.h"
#include "cufftdx_kernel.h"

static kernel fused;
static cufftdx_shape shape;

static const char *open_peer(const chain *work)
{
    char *cubin = NULL;
    const char *problem = open_chain(work, OUT + 1);
    if (!problem) problem = compile_cufftdx(work, architecture, &cubin);
    if (!problem) problem = load_kernel(cubin, &fused);
    free(cubin);
    if (problem) return problem;

    CUdeviceptr address = 0;
    REQUIRE(api.cuModuleGetGlobal(&address, NULL, fused.module, "launch_shape"));
    REQUIRE(api.cuMemcpyDtoHAsync(&shape, address, sizeof shape, stream));
    REQUIRE(api.cuStreamSynchronize(stream));
    REQUIRE(api.cuFuncSetAttribute(fused.function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                   (int)shape.shared_bytes));
    return NULL;
}

static const char *run(void *work, int64_t repeats)
{
    unsigned frames = (unsigned)((const chain *)work)->frames;
    void *arguments[] = {&array[IN], &array[WEIGHTS], &array[OUT], &frames};
    for (int64_t i = 0; i < repeats; i++)
        REQUIRE(api.cuLaunchKernel(fused.function, (frames - 1) / shape.frames + 1, 1, 1,
                                   shape.threads, shape.frames, 1, shape.shared_bytes, stream,
                                   arguments, NULL));
    REQUIRE(api.cuStreamSynchronize(stream));
    return NULL;
}

static void close_peer(void)
{
    if (stream) api.cuStreamSynchronize(stream);
    if (fused.module) api.cuModuleUnload(fused.module);
    fused = (kernel){0};
    close_chain();
}

const chain_peer bench_chain_peer = {"cuFFTDx", open_peer, run, close_peer, fetch_chain};
