/* Puts a transform and a signal operation into a CUDA program's own graph, on its own stream and
 * pointers, and launches the graph for one frame after another. */
#include <cuda.h>
#include <epicycle/cuda.h>
#include <epicycle/epicycle.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1024, BINS = N / 2 + 1 };

static void check(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    exit(EXIT_FAILURE);
}

static void check_cuda(CUresult result)
{
    if (result == CUDA_SUCCESS) return;
    fprintf(stderr, "CUDA error %d\n", (int)result);
    exit(EXIT_FAILURE);
}

/* As cudaMalloc does. */
static void *allocate(size_t bytes)
{
    CUdeviceptr address = 0;
    if (bytes) check_cuda(cuMemAlloc(&address, bytes));
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

int main(void)
{
    CUdevice device;
    CUcontext native;
    CUstream stream;
    float *frame; /* pinned: a signal on the way in, and its power on the way out */
    check_cuda(cuInit(0));
    check_cuda(cuDeviceGet(&device, 0));
    check_cuda(cuDevicePrimaryCtxRetain(&native, device));
    check_cuda(cuCtxPushCurrent(native));
    check_cuda(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    check_cuda(cuMemHostAlloc((void **)&frame, N * sizeof(float), 0));
    void *signal = allocate(N * sizeof(float)), *spectrum = allocate(2 * sizeof(float) * BINS);

    epi_context *context;
    epi_queue *queue;
    epi_plan *plan;
    int64_t scratch_bytes;
    check(epi_cuda_adopt_context(native, NULL, &context));
    check(epi_cuda_adopt_stream(context, stream, &queue));
    check(epi_plan_fft(
        context, &EPI_FFT(.kind = EPI_R2C, .rank = 1, .n = {N}, .batch = 1, .factor = 2.0 / N),
        &plan));
    const epi_view *bins = EPI_CUDA_ARRAY(context, EPI_CF32, spectrum, BINS);
    const epi_view *power = EPI_CUDA_ARRAY(context, EPI_F32, signal, BINS);

    /* A plan is prepared by a call, and a signal operation by running it once. */
    check(epi_cuda_prepare(plan, EPI_FORWARD, EPI_OUT_OF_PLACE, &scratch_bytes));
    void *scratch = allocate((size_t)scratch_bytes);
    check(epi_power(queue, bins, power, NULL));

    CUgraph graph;
    CUgraphExec runnable;
    check_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    check_cuda(cuMemcpyAsync((uintptr_t)signal, (uintptr_t)frame, N * sizeof(float), stream));
    check(epi_cuda_exec(plan, stream, EPI_FORWARD, signal, spectrum, scratch));
    check(epi_power(queue, bins, power, NULL));
    check_cuda(cuMemcpyAsync((uintptr_t)frame, (uintptr_t)signal, BINS * sizeof(float), stream));
    check_cuda(cuStreamEndCapture(stream, &graph));
    check_cuda(cuGraphInstantiateWithFlags(&runnable, graph, 0));

    /* A tone of amplitude 1 has all of its power in one bin. */
    int wrong = 0;
    for (int cycles = 100; cycles <= 300; cycles += 100) {
        for (int j = 0; j < N; j++) frame[j] = (float)cos(2 * acos(-1) * cycles * j / N);
        check_cuda(cuGraphLaunch(runnable, stream));
        check_cuda(cuStreamSynchronize(stream));
        printf("power in bin %d: %.6f\n", cycles, frame[cycles]);
        for (int k = 0; k < BINS; k++) wrong += !(fabsf(frame[k] - (float)(k == cycles)) < 1e-5f);
    }

    check_cuda(cuGraphExecDestroy(runnable));
    check_cuda(cuGraphDestroy(graph));
    epi_plan_destroy(plan);
    epi_queue_destroy(queue);
    epi_context_destroy(context);
    check_cuda(cuMemFree((uintptr_t)signal));
    check_cuda(cuMemFree((uintptr_t)spectrum));
    if (scratch) check_cuda(cuMemFree((uintptr_t)scratch));
    check_cuda(cuMemFreeHost(frame));
    check_cuda(cuStreamDestroy(stream));
    check_cuda(cuDevicePrimaryCtxRelease(device));
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
