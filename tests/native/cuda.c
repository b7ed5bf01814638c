/* A CUDA program and the library share a context, streams, memory and graphs. */
#include "shared.h"
#include "standin_name.h"

#include <cuda.h>
#include <dlfcn.h>
#include <epicycle/cuda.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define CUDA_OK(call) ck_assert_int_eq(call, CUDA_SUCCESS)
#define LONG_POINTS 2048 /* takes two launches, and scratch, where shared memory is 4096 bytes */

static CUcontext native;
static CUstream stream;

/* ---- Counting allocations ---- */

static _Thread_local int allocations = -1; /* by the library; -1 while they are not counted */

#ifndef SANITIZED /* a sanitizer replaces malloc itself */
/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
/* NOLINTEND(bugprone-reserved-identifier) */

static void count_if_ours(void *caller)
{
    Dl_info from;
    if (allocations >= 0 && dladdr(caller, &from) && strstr(from.dli_fname, "libepicycle"))
        allocations++;
}

void *malloc(size_t size)
{
    count_if_ours(__builtin_return_address(0));
    return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    count_if_ours(__builtin_return_address(0));
    return __libc_calloc(nmemb, size);
}
#endif

/* On a real GPU, CUDA itself and other processes change what is free. */
static bool is_emulated(const epi_context *context)
{
    epi_device_info info = EPI_DEVICE_INFO();
    EXPECT_OK(epi_context_device(context, &info));
    return is_standin(&info);
}

static size_t free_memory(void)
{
    size_t available = 0, total = 0;
    CUDA_OK(cuMemGetInfo(&available, &total));
    return available;
}

/* ---- The program ---- */

/* Makes a context that is not the primary one current, and has the library adopt it. */
static epi_context *adopt_program(epi_context_options options)
{
    epi_context *context;
    CUDA_OK(cuInit(0));
#if CUDA_VERSION >= 13000
    CUDA_OK(cuCtxCreate(&native, NULL, 0, 0));
#else
    CUDA_OK(cuCtxCreate(&native, 0, 0));
#endif
    CUDA_OK(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    options.shared_bytes = 4096;
    EXPECT_OK(epi_cuda_adopt_context(NULL, &options, &context));
    return context;
}

/* Mapped, so that both the host and kernels reach it. */
static float *allocate(int64_t bytes)
{
    void *memory = NULL;
    CUDA_OK(cuMemHostAlloc(&memory, (size_t)bytes, CU_MEMHOSTALLOC_DEVICEMAP));
    memset(memory, 0, (size_t)bytes);
    return memory;
}

static epi_queue *adopt_stream(epi_context *context)
{
    epi_queue *queue;
    EXPECT_OK(epi_cuda_adopt_stream(context, stream, &queue));
    return queue;
}

static epi_plan *plan_long(epi_context *context, int rows)
{
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(context, &EPI_FFT(.rank = 1, .n = {LONG_POINTS}, .batch = rows), &plan));
    return plan;
}

static epi_status run_in_place(const epi_plan *plan, epi_queue *queue, epi_context *context,
                               float *values)
{
    const epi_view *data = EPI_CUDA_ARRAY(context, EPI_CF32, values, LONG_POINTS);
    return epi_run(plan, queue, EPI_ALL_ROWS, EPI_RUN(.slot = {data, data}));
}

static void begin_capture(void)
{
    CUDA_OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraphExec end_capture(size_t expected_nodes)
{
    CUgraph graph;
    CUgraphExec runnable;
    size_t nodes = 0;
    CUDA_OK(cuStreamEndCapture(stream, &graph));
    CUDA_OK(cuGraphGetNodes(graph, NULL, &nodes));
    ck_assert_uint_eq(nodes, expected_nodes);
    CUDA_OK(cuGraphInstantiateWithFlags(&runnable, graph, 0));
    CUDA_OK(cuGraphDestroy(graph));
    return runnable;
}

static void launch_and_wait(CUgraphExec graph)
{
    CUDA_OK(cuGraphLaunch(graph, stream));
    CUDA_OK(cuStreamSynchronize(stream));
}

/* ---- Adopting and handing out ---- */

TEST(the_programs_context_stream_and_memory_stay_its_own)
{
    epi_context *context = adopt_program(EPI_CONTEXT_OPTIONS(.validate = EPI_ON));
    epi_queue *queue = adopt_stream(context);
    float *block = allocate(4 + BYTES), *values = block + 1; /* with only a scalar's alignment */
    epi_buffer *in, *out;
    EXPECT_OK(epi_cuda_adopt_memory(context, values, BYTES, &in));
    EXPECT_OK(epi_cuda_adopt_memory(context, values, BYTES, &out)); /* so the run is in place */
    CUcontext same_context;
    CUstream same_stream;
    void *same_pointer;
    EXPECT_OK(epi_cuda_context_handle(context, &same_context));
    EXPECT_OK(epi_cuda_queue_handle(queue, &same_stream));
    EXPECT_OK(epi_cuda_buffer_handle(in, &same_pointer));
    ck_assert(same_context == native && same_stream == stream && same_pointer == values);

    fill_tone(values, POINTS, ROWS, 3);
    epi_plan *plan = plan_rows(context);
    EXPECT_OK(epi_exec(plan, queue, EPI_FORWARD, in, out));
    epi_plan_destroy(plan);
    epi_buffer_destroy(in);
    epi_buffer_destroy(out);
    epi_queue_destroy(queue);
    epi_context_destroy(context);
    CUDA_OK(cuStreamSynchronize(stream));
    expect_peak(values, POINTS, ROWS, 3);
    CUDA_OK(cuMemFreeHost(block));
    CUDA_OK(cuStreamDestroy(stream));
    CUDA_OK(cuCtxDestroy(native));
}

TEST(the_program_works_on_the_librarys_stream_and_memory)
{
    epi_queue *queue;
    epi_buffer *buffer;
    void *pointer;
    EXPECT_OK(epi_queue_create(test_context(), &queue));
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 4, &buffer));
    EXPECT_OK(epi_cuda_context_handle(test_context(), &native));
    EXPECT_OK(epi_cuda_queue_handle(queue, &stream));
    EXPECT_OK(epi_cuda_buffer_handle(buffer, &pointer));
    CUDA_OK(cuCtxPushCurrent(native));
    float *value = allocate(4), found = 0;
    *value = 42;
    begin_capture();
    CUDA_OK(cuMemcpyAsync((uintptr_t)pointer, (uintptr_t)value, 4, stream));
    EXPECT_ERROR(epi_queue_finish(queue), EPI_ERROR_ARGUMENT, "recorded");
    CUgraphExec graph = end_capture(1);
    CUDA_OK(cuGraphLaunch(graph, stream));
    EXPECT_OK(epi_download(queue, &found, buffer, 0, 4));
    ck_assert(found == 42);
    CUDA_OK(cuGraphExecDestroy(graph));
    epi_buffer_destroy(buffer);
    epi_queue_destroy(queue);
}

TEST(wrong_objects_and_pointers_are_refused)
{
    static float plain[4];
    epi_context *context;
    EXPECT_ERROR(epi_cuda_adopt_context(NULL, NULL, &context), EPI_ERROR_NULL, "no current");
    context = adopt_program(EPI_CONTEXT_OPTIONS());
    float *values = allocate(2 * BYTES);
    epi_queue *queue;
    epi_buffer *buffer;
    EXPECT_ERROR(epi_cuda_adopt_stream(test_context(), stream, &queue), EPI_ERROR_CONTEXT,
                 "another CUDA context");
    EXPECT_ERROR(epi_cuda_adopt_stream(reference_context(), stream, &queue), EPI_ERROR_CONTEXT,
                 "need one on cuda");
    ck_assert_ptr_null(epi_cuda_address_space(reference_context()));
    EXPECT_ERROR(epi_cuda_adopt_memory(context, plain, sizeof plain, &buffer), EPI_ERROR_ARGUMENT,
                 "epi_buffer_wrap");
    EXPECT_ERROR(epi_cuda_adopt_memory(context, values, (int64_t)1 << 50, &buffer), EPI_ERROR_RANGE,
                 "last byte");
    EXPECT_ERROR(epi_sqr(epi_context_queue(context), EPI_CUDA_ARRAY(context, EPI_F32, NULL, 4),
                         EPI_CUDA_ARRAY(context, EPI_F32, values, 4), NULL),
                 EPI_ERROR_NULL, "NULL device pointer");

    epi_plan *plan = plan_rows(context), *long_plan = plan_long(context, 1), *cropping;
    EXPECT_OK(epi_plan_fft(
        context, &EPI_FFT(.rank = 1, .n = {POINTS}, .batch = 2, .out = EPI_LAYOUT(.extent = {4})),
        &cropping));
#define EXEC(plan, in, out) epi_cuda_exec(plan, stream, EPI_FORWARD, in, out, NULL)
    EXPECT_ERROR(EXEC(plan, values, values + 2), EPI_ERROR_OVERLAP, "overlaps");
    EXPECT_ERROR(EXEC(plan, (char *)values + 2, (char *)values + 2), EPI_ERROR_ALIGNMENT, "align");
    EXPECT_ERROR(EXEC(long_plan, values, values), EPI_ERROR_NULL, "scratch is NULL");
    EXPECT_ERROR(EXEC(cropping, values, values), EPI_ERROR_ARGUMENT, "copies its input");
    epi_plan_destroy(plan);
    epi_plan_destroy(long_plan);
    epi_plan_destroy(cropping);
    epi_context_destroy(context);
}

/* ---- Bare pointers and graphs ---- */

TEST(a_prepared_run_on_bare_pointers_allocates_nothing_on_any_stream)
{
    epi_context *context = adopt_program(EPI_CONTEXT_OPTIONS());
    epi_plan *plan = plan_long(context, 1);
    int64_t scratch_bytes;
    allocations = 0;
    EXPECT_OK(epi_cuda_prepare(plan, EPI_FORWARD, EPI_IN_PLACE, &scratch_bytes));
#ifndef SANITIZED
    ck_assert_int_gt(allocations, 0); /* so the count does see the library */
#endif
    ck_assert_int_gt(scratch_bytes, 0);
    float *values = allocate(8 * LONG_POINTS), *scratch = allocate(scratch_bytes);
    size_t available = free_memory();
    allocations = 0;
    const CUstream streams[] = {stream, NULL};
    for (int i = 0; i < COUNT_OF(streams); i++) {
        fill_tone(values, LONG_POINTS, 1, 9);
        EXPECT_OK(epi_cuda_exec(plan, streams[i], EPI_FORWARD, values, values, scratch));
        CUDA_OK(cuStreamSynchronize(streams[i]));
        expect_peak(values, LONG_POINTS, 1, 9);
    }
    if (is_emulated(context)) ck_assert_uint_eq(free_memory(), available);
    begin_capture();
    EXPECT_OK(epi_cuda_exec(plan, stream, EPI_FORWARD, values, values, scratch));
    CUgraphExec graph = end_capture(2);
    ck_assert_int_eq(allocations, 0);
    for (int cycles = 1; cycles < 3; cycles++) {
        fill_tone(values, LONG_POINTS, 1, cycles);
        launch_and_wait(graph);
        expect_peak(values, LONG_POINTS, 1, cycles);
    }
    CUDA_OK(cuGraphExecDestroy(graph));
    epi_plan_destroy(plan);
    epi_context_destroy(context);
}

TEST(a_queue_keeps_the_tables_and_scratch_of_its_graph_until_it_is_destroyed)
{
    epi_context *context =
        adopt_program(EPI_CONTEXT_OPTIONS(.validate = EPI_ON, .log = EPI_LOG_INFO));
    size_t available = free_memory();
    epi_queue *queue = adopt_stream(context);
    epi_plan *plan = plan_long(context, 1), *larger = plan_long(context, 2);
    float *values = allocate(8 * LONG_POINTS);
    EXPECT_OK(epi_prepare(plan, queue, EPI_FORWARD, EPI_IN_PLACE));
    begin_capture();
    start_log();
    EXPECT_OK(run_in_place(plan, queue, context, values));
    ck_assert_ptr_nonnull(strstr(end_log(), "unchecked: it is recorded"));
    CUgraphExec graph = end_capture(2);

    epi_plan_destroy(plan);
    EXPECT_OK(epi_prepare(larger, queue, EPI_FORWARD, EPI_IN_PLACE));
    epi_plan_destroy(larger);
    fill_tone(values, LONG_POINTS, 1, 5);
    launch_and_wait(graph);
    expect_peak(values, LONG_POINTS, 1, 5);
    CUDA_OK(cuGraphExecDestroy(graph));
    epi_queue_destroy(queue);
    if (is_emulated(context)) ck_assert_uint_eq(free_memory(), available);
    epi_context_destroy(context);
}

TEST(calls_that_cannot_be_captured_are_refused_and_leave_the_capture_whole)
{
    static float plain[4];
    epi_context *context = adopt_program(EPI_CONTEXT_OPTIONS());
    epi_queue *queue = adopt_stream(context);
    epi_buffer *buffer;
    epi_event *event;
    EXPECT_OK(epi_buffer_create(context, EPI_MEMORY_DEVICE, 32, &buffer));
    EXPECT_OK(epi_event_create(context, &event));
    begin_capture();
    EXPECT_ERROR(epi_queue_finish(queue), EPI_ERROR_ARGUMENT, "recorded");
    EXPECT_ERROR(epi_event_record(event, queue), EPI_ERROR_ARGUMENT, "recorded");
    EXPECT_ERROR(epi_upload(queue, buffer, 0, plain, 4), EPI_ERROR_ARGUMENT, "recorded");
    EXPECT_ERROR(epi_download(queue, plain, buffer, 0, 4), EPI_ERROR_ARGUMENT, "recorded");
    EXPECT_ERROR(
        epi_sqr(queue, EPI_ARRAY(EPI_F32, plain, 4), EPI_RANGE(EPI_F32, buffer, 0, 4), NULL),
        EPI_ERROR_ARGUMENT, "plain or wrapped memory");
    EXPECT_OK(epi_copy(queue, buffer, 16, buffer, 0, 16));
    CUDA_OK(cuGraphExecDestroy(end_capture(1)));
    epi_event_destroy(event);
    epi_buffer_destroy(buffer);
    epi_queue_destroy(queue);
    epi_context_destroy(context);
}

static void *plan_run_and_destroy(void *context)
{
    float values[2 * POINTS * ROWS];
    epi_plan *plan = plan_rows(context);
    fill_tone(values, POINTS, ROWS, 1);
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, values, values));
    expect_peak(values, POINTS, ROWS, 1);
    epi_plan_destroy(plan);
    epi_buffer *buffer;
    EXPECT_OK(epi_buffer_create(context, EPI_MEMORY_DEVICE, 4, &buffer));
    epi_buffer_destroy(buffer);
    return NULL;
}

TEST(other_work_in_any_thread_leaves_a_capture_whole)
{
    epi_context *context = adopt_program(EPI_CONTEXT_OPTIONS());
    epi_queue *queue = adopt_stream(context);
    pthread_t other;
    begin_capture();
    plan_run_and_destroy(context);
    ck_assert(!pthread_create(&other, NULL, plan_run_and_destroy, context));
    ck_assert(!pthread_join(other, NULL));
    CUDA_OK(cuGraphExecDestroy(end_capture(0)));
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUDA_OK(cuThreadExchangeStreamCaptureMode(&mode));
    ck_assert_int_eq(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
    epi_queue_destroy(queue);
    epi_context_destroy(context);
}
