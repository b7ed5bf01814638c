/* The CUDA stand-in enforces CUDA's rules, and the module keeps its promises to a CUDA program. */
#include "cuda_standin/image.h"
#include "fixture.h"
#include "standin_name.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS 64
#define SHARED_BYTES (THREADS * 4)
#define EXPECT_CUDA(call, result) ck_assert_int_eq(call, result)
#define CUDA_OK(call) EXPECT_CUDA(call, CUDA_SUCCESS)

#define KERNEL(body)                                                                               \
    "extern __shared__ __align__(16) char epi_shared[];\n"                                         \
    "struct alignas(8) pair { int x, y; };\n"                                                      \
    "extern \"C\" __global__ void __launch_bounds__(128) epi_kernel(char *buffer) {\n"             \
    "int *words = (int *)buffer, *shared = (int *)epi_shared, t = threadIdx.x;\n" body "}"
#define MIRROR(barrier) KERNEL("shared[t] = t;" barrier "words[t] = shared[63 - t] + t;")

static CUstream stream;
static CUmodule module;
static int *words; /* pinned */

static CUdeviceptr address_of(const void *pointer)
{
    return (uintptr_t)pointer;
}

static void start_cuda(void)
{
    CUcontext context = NULL;
    CUDA_OK(cuInit(0));
    CUDA_OK(cuDevicePrimaryCtxRetain(&context, 0));
    CUDA_OK(cuCtxPushCurrent(context));
    CUDA_OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CUDA_OK(cuMemHostAlloc((void **)&words, THREADS * sizeof *words, 0));
}

static CUfunction load_kernel(const char *source)
{
    char image[1024];
    CUfunction function = NULL;
    snprintf(image, sizeof image, STANDIN_IMAGE_PREFIX "sm_90\n%s", source);
    start_cuda();
    CUDA_OK(cuModuleLoadData(&module, image));
    CUDA_OK(cuModuleGetFunction(&function, module, "epi_kernel"));
    return function;
}

static CUresult launch(CUfunction function, unsigned grid_y, unsigned threads, unsigned shared)
{
    return cuLaunchKernel(function, 1, grid_y, 1, threads, 1, 1, shared, stream, (void *[]){&words},
                          NULL);
}

static CUresult run_kernel(const char *source)
{
    CUDA_OK(launch(load_kernel(source), 1, THREADS, SHARED_BYTES));
    return cuStreamSynchronize(stream);
}

TEST(calls_need_a_current_context)
{
    CUcontext context = NULL;
    CUdeviceptr memory = 0;
    EXPECT_CUDA(cuMemAlloc(&memory, 16), CUDA_ERROR_NOT_INITIALIZED);
    start_cuda();
    CUDA_OK(cuMemAlloc(&memory, 16));
    CUDA_OK(cuCtxPopCurrent(&context));
    EXPECT_CUDA(cuMemFree(memory), CUDA_ERROR_INVALID_CONTEXT);
}

TEST(a_launch_keeps_to_the_limits_of_grid_block_and_shared_memory)
{
    CUfunction function = load_kernel(KERNEL(""));
    CUfunction_attribute shared = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    CUDA_OK(launch(function, 65535, 128, 48 * 1024));
    EXPECT_CUDA(launch(function, 65536, 1, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_CUDA(launch(function, 0, 1, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_CUDA(launch(function, 1, 129, 0), CUDA_ERROR_INVALID_VALUE);
    EXPECT_CUDA(launch(function, 1, 1, 48 * 1024 + 1), CUDA_ERROR_INVALID_VALUE);
    EXPECT_CUDA(cuFuncSetAttribute(function, shared, 227 * 1024 + 1), CUDA_ERROR_INVALID_VALUE);
    CUDA_OK(cuFuncSetAttribute(function, shared, 227 * 1024));
    CUDA_OK(launch(function, 1, 1, 227 * 1024));
}

TEST(a_copy_stays_inside_live_allocations)
{
    CUdeviceptr memory = 0;
    start_cuda();
    CUDA_OK(cuMemAlloc(&memory, 100));
    EXPECT_CUDA(cuMemcpyAsync(memory + 1, address_of(words), 100, stream),
                CUDA_ERROR_INVALID_VALUE);
    CUDA_OK(cuMemcpyAsync(memory, address_of(words), 100, stream));
    CUDA_OK(cuMemFree(memory));
    EXPECT_CUDA(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
}

TEST(captured_work_runs_at_each_launch_of_its_graph_and_needs_its_module)
{
    CUgraph graph = NULL;
    CUgraphExec runnable = NULL;
    CUfunction function = load_kernel(KERNEL("words[t]++;"));
    CUDA_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUDA_OK(launch(function, 1, THREADS, 0));
    CUDA_OK(cuStreamEndCapture(stream, &graph));
    CUDA_OK(cuGraphInstantiateWithFlags(&runnable, graph, 0));
    for (int launches = 0; launches < 3; launches++) {
        CUDA_OK(cuStreamSynchronize(stream));
        ck_assert_int_eq(words[0], launches);
        CUDA_OK(cuGraphLaunch(runnable, stream));
    }
    CUDA_OK(cuModuleUnload(module));
    EXPECT_CUDA(cuStreamSynchronize(stream), CUDA_ERROR_ILLEGAL_ADDRESS);
}

/* Each call in each mode of the capturing thread. Only the first is allowed, and only if relaxed.
 */
TEST_EACH(allocating_or_waiting_invalidates_a_capture, 6)
{
    CUgraph graph = NULL;
    CUdeviceptr memory = 0;
    CUstreamCaptureMode mode =
        _i % 2 ? CU_STREAM_CAPTURE_MODE_GLOBAL : CU_STREAM_CAPTURE_MODE_RELAXED;
    start_cuda();
    CUDA_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUDA_OK(cuThreadExchangeStreamCaptureMode(&mode));
    CUresult result = _i < 2   ? cuMemAlloc(&memory, 16)
                      : _i < 4 ? cuStreamSynchronize(stream)
                               : cuCtxSynchronize();
    EXPECT_CUDA(result, _i ? CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED : CUDA_SUCCESS);
    EXPECT_CUDA(cuStreamEndCapture(stream, &graph),
                _i ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS);
}

TEST(the_legacy_stream_is_never_captured_nor_used_beside_a_blocking_capture)
{
    CUgraph graph = NULL;
    start_cuda();
    EXPECT_CUDA(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL),
                CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CUDA_OK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    CUDA_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    EXPECT_CUDA(cuMemcpyAsync(address_of(words), address_of(words + 1), 4, NULL),
                CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    EXPECT_CUDA(cuStreamEndCapture(stream, &graph), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

TEST(work_is_not_done_until_it_is_waited_for)
{
    CUstream other = NULL;
    CUevent event = NULL;
    CUDA_OK(launch(load_kernel(MIRROR("__syncthreads();")), 1, THREADS, SHARED_BYTES));
    CUDA_OK(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    CUDA_OK(cuEventCreate(&event, 0));
    CUDA_OK(cuEventRecord(event, stream));
    CUDA_OK(cuStreamSynchronize(other));
    EXPECT_CUDA(cuEventQuery(event), CUDA_ERROR_NOT_READY);
    ck_assert_int_eq(words[0], 0);
    CUDA_OK(cuStreamWaitEvent(other, event, 0));
    CUDA_OK(cuStreamSynchronize(other));
    for (int t = 0; t < THREADS; t++) ck_assert_int_eq(words[t], THREADS - 1);
}

TEST(a_missing_barrier_spoils_the_result)
{
    CUDA_OK(run_kernel(MIRROR("")));
    ck_assert_int_ne(words[0], THREADS - 1);
}

static const char *const divergent[] = {
    KERNEL("if (t == 5) return; __syncthreads();"),
    KERNEL("if (t == 0) return; __syncthreads();"),
    KERNEL("if (t < 32) __syncthreads();\n else __syncthreads();"),
};

TEST_EACH(a_divergent_barrier_is_a_fault, COUNT_OF(divergent))
{
    EXPECT_CUDA(run_kernel(divergent[_i]), CUDA_ERROR_LAUNCH_FAILED);
}

static const char *const misaligned[] = {
    KERNEL("*(pair *)(words + 1) = pair{1, 2};"),
    KERNEL("pair loaded = *(pair *)(words + 1); words[0] = loaded.x;"),
    KERNEL("int *array = (int *)(epi_shared + 2); words[0] = array[t];"),
};

TEST_EACH(a_misaligned_access_is_a_lasting_fault, COUNT_OF(misaligned))
{
    CUdeviceptr memory = 0;
    EXPECT_CUDA(run_kernel(misaligned[_i]), CUDA_ERROR_MISALIGNED_ADDRESS);
    EXPECT_CUDA(cuMemAlloc(&memory, 16), CUDA_ERROR_MISALIGNED_ADDRESS);
}

static const char *const undefined[] = {
    KERNEL("words[t] = t + 0x7fffffe0;"),
    KERNEL("words[t] = 1u << t;"),
    KERNEL("words[t] = (int)(1e8f * t);"),
};

TEST_EACH(undefined_behaviour_is_a_fault_under_ubsan, COUNT_OF(undefined))
{
    setenv("CUDA_STANDIN_UBSAN", "1", 1);
    EXPECT_CUDA(run_kernel(undefined[_i]), CUDA_ERROR_LAUNCH_FAILED);
}

static void transform_a_row(epi_context *context)
{
    float row[2 * 64] = {1}, spectrum[2 * 64];
    epi_plan *plan = NULL;
    EXPECT_OK(epi_plan_fft(context, &EPI_FFT(.rank = 1, .n = {64}, .batch = 1), &plan));
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, row, spectrum));
    ck_assert_float_eq_tol(spectrum[2 * 63], 1, 1e-6f);
    epi_plan_destroy(plan);
}

/* With no context current, and with one of the caller's own. */
TEST_EACH(the_module_leaves_the_callers_context_current, 2)
{
    CUcontext own = _i ? (CUcontext)&own : NULL, current = NULL;
    if (own) CUDA_OK(cuCtxPushCurrent(own));
    epi_context *context = NULL;
    EXPECT_OK(epi_context_create(NULL, &context));
    transform_a_row(context);
    CUDA_OK(cuCtxGetCurrent(&current));
    ck_assert_ptr_eq(current, own);

    unsigned flags = 0;
    int is_active = 1;
    epi_context_destroy(context);
    CUDA_OK(cuCtxGetCurrent(&current));
    CUDA_OK(cuDevicePrimaryCtxGetState(0, &flags, &is_active));
    ck_assert(current == own && !is_active);
}

TEST(the_module_shares_the_primary_context_and_gives_back_its_memory)
{
    size_t free_bytes = 0, total = 0;
    epi_context *context = NULL;
    start_cuda();
    EXPECT_OK(epi_context_create(NULL, &context));
    transform_a_row(context);
    CUDA_OK(cuMemGetInfo(&free_bytes, &total));
    ck_assert_uint_lt(free_bytes, total);
    epi_context_destroy(context);
    CUDA_OK(cuMemGetInfo(&free_bytes, &total));
    ck_assert_uint_eq(free_bytes, total);
    CUDA_OK(cuStreamSynchronize(stream));
}

TEST(the_module_names_a_lack_of_memory_and_a_lost_device)
{
    epi_buffer *large = NULL, *refused = NULL;
    int64_t most = (int64_t)test_device()->memory_bytes;
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, most / 2, &large));
    EXPECT_ERROR(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, most, &refused),
                 EPI_ERROR_MEMORY, "cuMemAlloc");
    transform_a_row(test_context());

    run_kernel(misaligned[0]);
    EXPECT_ERROR(epi_upload(epi_context_queue(test_context()), large, 0, &most, sizeof most),
                 EPI_ERROR_DEVICE_LOST, "CUDA_ERROR_MISALIGNED_ADDRESS");
    epi_buffer_destroy(large);
}

TEST(the_device_is_never_mistaken_for_a_gpu_in_a_report)
{
    ck_assert(is_standin(test_device()) && !is_real_gpu(test_device()));
}
