/* Ranks share their machine out, and each may be on a backend of its own. */
#include "distributed_case.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXPLANATION_BYTES = 4096 };

static void append(void *explanation, const char *text)
{
    strncat(explanation, text, EXPLANATION_BYTES - 1 - strlen(explanation));
}

/* Of work large enough for every thread, so it says how many there are. */
static void explain_large_plan(epi_context *context, char explanation[EXPLANATION_BYTES])
{
    epi_plan *plan;
    EXPECT_OK(epi_plan_fft(context, &EPI_FFT(.rank = 1, .n = {1024}, .batch = 1 << 16), &plan));
    *explanation = '\0';
    EXPECT_OK(epi_plan_explain(plan, EPI_FORWARD, EPI_IN_PLACE, 0, append, explanation));
    epi_plan_destroy(plan);
}

static void expect_threads(int asked, int expected)
{
    epi_context *shared, *own;
    char got[EXPLANATION_BYTES], wanted[EXPLANATION_BYTES];
    EXPECT_OK(epi_mpi_context_create(
        MPI_COMM_WORLD, &EPI_CONTEXT_OPTIONS(.backend = "cpu", .threads = asked), &shared));
    EXPECT_OK(
        epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "cpu", .threads = expected), &own));
    explain_large_plan(shared, got);
    explain_large_plan(own, wanted);
    EXPECT(strcmp(got, wanted) == 0, "it plans\n%sand with %d threads\n%s", got, expected, wanted);
    epi_context_destroy(shared);
    epi_context_destroy(own);
}

TEST(ranks_share_the_cores_unless_told_how_many_threads_to_use)
{
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    unsetenv("EPICYCLE_THREADS");
    expect_threads(0, CPU_COUNT(&cores) > rank_count ? CPU_COUNT(&cores) / rank_count : 1);
    expect_threads(3, 3);
    setenv("EPICYCLE_THREADS", "4", 1);
    expect_threads(0, 4);
    unsetenv("EPICYCLE_THREADS");
}

TEST(a_plan_outlives_its_context)
{
    epi_context *context;
    epi_queue *queue;
    epi_buffer *values;
    epi_mpi_plan *plan;
    epi_mpi_fft_desc desc = EPI_MPI_FFT(.rank = 2, .n = {6, 6}, .scaling = EPI_SCALE_FORWARD);
    set_boxes(&desc, epi_mpi_slab, 0, 0);
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "cpu"), &context));
    EXPECT_OK(epi_mpi_plan_fft(context, MPI_COMM_WORLD, &desc, &plan));
    EXPECT_OK(epi_queue_create(context, &queue));
    EXPECT_OK(epi_buffer_create(context, EPI_MEMORY_DEVICE, 36 * 8, &values));
    epi_context_destroy(context);

    float first;
    EXPECT_OK(epi_fill(queue, EPI_CONSTANT(2), EPI_RANGE(EPI_CF32, values, 0, 36), NULL));
    EXPECT_OK(epi_mpi_exec(plan, queue, EPI_FORWARD, values, values));
    EXPECT_OK(epi_download(queue, &first, values, 0, sizeof first));
    EXPECT(abs((int)(first * 1000) - (my_rank ? 0 : 2000)) <= 1, "the first value is %g", first);
    epi_buffer_destroy(values);
    epi_queue_destroy(queue);
    epi_mpi_plan_destroy(plan);
}

/* ---- Tests for the run that has backends for its ranks in EPICYCLE_TEST_BACKENDS ---- */

static const char *rank_backends(void)
{
    return getenv("EPICYCLE_TEST_BACKENDS");
}

static epi_context *open_on(const char *backend, epi_device_info *device)
{
    epi_context *context;
    *device = EPI_DEVICE_INFO();
    EXPECT_OK(
        epi_mpi_context_create(MPI_COMM_WORLD, &EPI_CONTEXT_OPTIONS(.backend = backend), &context));
    EXPECT_OK(epi_context_device(context, device));
    return context;
}

TEST_IF(rank_backends(), ranks_on_different_backends)
{
    const char *list = rank_backends();
    char backend[32];
    for (int i = 0; i < my_rank; i++) list = strchr(list, ' ') ? strchr(list, ' ') + 1 : "cpu";
    snprintf(backend, sizeof backend, "%.*s", (int)strcspn(list, " "), list);
    epi_device_info device;
    epi_context *context = open_on(backend, &device);
    EXPECT(strcmp(device.backend, backend) == 0, "it opened %s", device.backend);

    /* The quick run has one kind, since each new kernel is slow to build. */
    for (int i = 0; i < (is_full_run() ? 6 : 1); i++) {
        distributed_case test = {.desc = EPI_MPI_FFT(.kind = (epi_kind)((i + EPI_R2C) % 3),
                                                     .precision = i % 2 ? EPI_F64 : EPI_F32,
                                                     .rank = 3, .n = {15, 20, 27})};
        set_boxes(&test.desc, i < 3 ? epi_mpi_slab : epi_mpi_pencil, i / 2, 0);
        for (test.memory = IN_POINTERS; test.memory <= IN_PINNED_BUFFERS; test.memory++) {
            test.in_place = i > 0 && my_rank % 2;
            check_case(context, MPI_COMM_WORLD, &test);
        }
    }
    epi_context_destroy(context);
}

static void count_device(void *count, const epi_device_info *info, const char *problem)
{
    *(int *)count += !problem && info->kind == EPI_DEVICE_SOFTWARE;
}

/* PoCL stands for a machine with two GPUs: the run sets POCL_DEVICES. */
TEST_IF(rank_backends(), ranks_take_a_backend_s_devices_in_turn)
{
    int devices = 0;
    epi_list_devices(&EPI_CONTEXT_OPTIONS(.backend = "opencl"), count_device, &devices);
    epi_device_info device = EPI_DEVICE_INFO();
    if (devices == 2) epi_context_destroy(open_on("opencl", &device));
    if (device.kind != EPI_DEVICE_SOFTWARE) {
        skip("it needs OpenCL to have PoCL's two devices and no other");
        return;
    }
    EXPECT(device.index == my_rank % 2, "it opened device %d", device.index);

    /* Ranks on the host take no turn, and a rank that names its device gets it. */
    epi_context_destroy(open_on(my_rank % 2 ? "cpu" : "opencl,cpu", &device));
    EXPECT(device.index == (my_rank % 2 ? 0 : my_rank / 2 % 2), "it opened %d", device.index);
    epi_context_destroy(open_on("opencl:1", &device));
    EXPECT(device.index == 1, "it opened device %d", device.index);
}
