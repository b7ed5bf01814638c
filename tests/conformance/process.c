/* The library among the rest of a process: threads, fork, the locale and memory. */
#include "transform_case.h"

#include <locale.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 5

static float *random_floats(int64_t count)
{
    float *data = test_alloc(count * (int64_t)sizeof *data);
    random_source random = {1};
    for (int64_t i = 0; i < count; i++) data[i] = (float)random_unit(&random);
    return data;
}

static bool same_bits(const void *a, const void *b, int64_t floats)
{
    return !memcmp(a, b, (size_t)floats * sizeof(float));
}

enum { N = 240, ROWS = 32, FLOATS = 2 * N * ROWS };

typedef struct worker {
    pthread_t thread;
    epi_context *context;
    const epi_plan *shared;
    const float *in;
    float own[FLOATS], through_shared[FLOATS];
    epi_status status;
} worker;

static epi_status plan_rows(epi_context *context, epi_plan **plan)
{
    return epi_plan_fft(context, &EPI_FFT(.rank = 1, .n = {N}, .batch = ROWS), plan);
}

static void *plan_and_run(void *argument)
{
    worker *self = argument;
    epi_plan *plan;
    epi_status status = plan_rows(self->context, &plan);
    for (int i = 0; i < 10 && status == EPI_OK; i++) {
        status = epi_exec_host(plan, EPI_FORWARD, self->in, self->own);
        if (status == EPI_OK)
            status = epi_exec_host(self->shared, EPI_FORWARD, self->in, self->through_shared);
    }
    epi_plan_destroy(plan);
    self->status = status;
    return NULL;
}

/* clMathLibraries/clFFT#250. The second round's threads take over the first's scratch. */
TEST(threads_plan_and_run_at_once)
{
    static worker workers[THREADS];
    static float expected[FLOATS];
    float *in = random_floats(FLOATS);
    epi_plan *shared;
    EXPECT_OK(plan_rows(test_context(), &shared));
    for (int round = 0; round < 2; round++) {
        for (worker *w = workers; w < workers + THREADS; w++) {
            *w = (worker){.context = test_context(), .shared = shared, .in = in};
            ck_assert_int_eq(pthread_create(&w->thread, NULL, plan_and_run, w), 0);
        }
        for (worker *w = workers; w < workers + THREADS; w++) pthread_join(w->thread, NULL);
        EXPECT_OK(epi_exec_host(shared, EPI_FORWARD, in, expected));
        for (worker *w = workers; w < workers + THREADS; w++) {
            ck_assert_int_eq(w->status, EPI_OK);
            ck_assert(same_bits(w->own, expected, FLOATS) &&
                      same_bits(w->through_shared, expected, FLOATS));
        }
    }
    epi_plan_destroy(shared);
    free(in);
}

static epi_plan *plan_on_cpu(int threads, epi_fft_desc desc)
{
    epi_context *context;
    epi_plan *plan;
    desc.size = sizeof desc;
    EXPECT_OK(
        epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "cpu", .threads = threads), &context));
    EXPECT_OK(epi_plan_fft(context, &desc, &plan));
    epi_context_destroy(context);
    return plan;
}

enum { LARGE_FLOATS = 1 << 20 };

static const epi_fft_desc large[] = {
    {.rank = 1, .n = {1 << 19}, .batch = 1},
    {.rank = 1, .n = {1000}, .batch = 501},
    {.rank = 1, .n = {12}, .batch = 43001},
    {.rank = 1, .n = {100}, .batch = 5241},
    {.rank = 1, .n = {100003}, .batch = 3},
    {.kind = EPI_R2C, .rank = 3, .n = {60, 67, 126}, .batch = 2},
};

TEST_EACH(cpu_gives_the_same_bits_at_any_thread_count, COUNT_OF(large))
{
    float *in = random_floats(LARGE_FLOATS), *alone = test_alloc(8 * LARGE_FLOATS),
          *together = test_alloc(8 * LARGE_FLOATS);
    for (int threads = 1; threads <= 3; threads++) {
        epi_plan *plan = plan_on_cpu(threads, large[_i]);
        EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, threads == 1 ? alone : together));
        ck_assert(threads == 1 || same_bits(alone, together, 2 * LARGE_FLOATS));
        epi_plan_destroy(plan);
    }
    free(in);
    free(alone);
    free(together);
}

static void expect_the_same_in_a_child(const epi_plan *plan, const float *in, const float *before,
                                       float *after)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(epi_exec_host(plan, EPI_FORWARD, in, after) != EPI_OK ||
              !same_bits(before, after, LARGE_FLOATS));
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

/* pyFFTW/pyFFTW#135 */
TEST(cpu_runs_threaded_after_fork)
{
    float *in = random_floats(LARGE_FLOATS), *before = test_alloc(4 * LARGE_FLOATS),
          *after = test_alloc(4 * LARGE_FLOATS);
    epi_plan *plan = plan_on_cpu(2, large[1]);
    EXPECT_OK(epi_exec_host(plan, EPI_FORWARD, in, before));
    expect_the_same_in_a_child(plan, in, before, after);
    epi_plan_destroy(plan);
    free(in);
    free(before);
    free(after);
}

typedef struct busy_thread {
    epi_plan *plan;
    float *in, *out;
    atomic_bool may_stop;
} busy_thread;

static void *keep_running(void *argument)
{
    busy_thread *self = argument;
    while (!self->may_stop) EXPECT_OK(epi_exec_host(self->plan, EPI_FORWARD, self->in, self->out));
    return NULL;
}

/* The child then finds the pool held, and its locks in any state. */
TEST(cpu_runs_threaded_after_a_fork_in_mid_run)
{
    busy_thread busy = {plan_on_cpu(2, large[1]), random_floats(LARGE_FLOATS),
                        test_alloc(4 * LARGE_FLOATS), false};
    float *before = test_alloc(4 * LARGE_FLOATS), *after = test_alloc(4 * LARGE_FLOATS);
    EXPECT_OK(epi_exec_host(busy.plan, EPI_FORWARD, busy.in, before));
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_running, &busy), 0);
    for (int i = 0; i < 5; i++) expect_the_same_in_a_child(busy.plan, busy.in, before, after);
    busy.may_stop = true;
    pthread_join(thread, NULL);
    epi_plan_destroy(busy.plan);
    free(busy.in);
    free(busy.out);
    free(before);
    free(after);
}

/* DTolm/VkFFT#73 */
TEST(a_locale_with_a_decimal_comma)
{
    if (!setlocale(LC_ALL, "de_DE.UTF-8")) SKIP("the locale de_DE.UTF-8 is not installed");
    transform_case spec = line_case(EPI_C2C, EPI_F64, 35);
    spec.desc.factor = 0.1;
    check_transform(spec);
    ck_assert_str_eq(setlocale(LC_ALL, NULL), "de_DE.UTF-8");
    ck_assert_str_eq(localeconv()->decimal_point, ",");
    setlocale(LC_ALL, "C");
}

static size_t bytes_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

/* DTolm/VkFFT#194. Every hundredth plan is prepared, since tables and kernels come only then.
 * The first 50 of those let the tables of a vendor's driver and of its layers reach their size. */
TEST(memory_stays_level_over_many_plans)
{
    size_t settled = 0;
    for (int i = -5000; i < 10000; i++) {
        epi_plan *plan;
        EXPECT_OK(
            epi_plan_fft(test_context(), &EPI_FFT(.rank = 1, .n = {9200}, .batch = 1), &plan));
        if (i % 100 == 0)
            EXPECT_OK(
                epi_prepare(plan, epi_context_queue(test_context()), EPI_FORWARD, EPI_IN_PLACE));
        epi_plan_destroy(plan);
        if (i == -1) settled = bytes_in_use();
    }
    ck_assert_uint_lt(bytes_in_use(), settled + (64 << 10));
}

typedef struct context_list {
    epi_context *context[2];
    int count;
} context_list;

static void open_device(void *user, const epi_device_info *info, const char *problem)
{
    context_list *list = user;
    if (problem || list->count == COUNT_OF(list->context)) return;
    char name[64];
    snprintf(name, sizeof name, "%s:%d", info->backend, info->index);
    EXPECT_OK(
        epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = name), &list->context[list->count++]));
}

/* pytorch/pytorch#19224. PoCL is asked for two devices; a backend with one opens it twice. A kernel
 * or table that the second context took from the first would be gone with that. */
TEST(one_shape_on_two_devices_in_turn)
{
    setenv("POCL_DEVICES", "pthread pthread", 1);
    context_list list = {0};
    for (int i = 0; i < 2; i++)
        EXPECT_OK(epi_list_devices(&EPI_CONTEXT_OPTIONS(.backend = test_device()->backend),
                                   open_device, &list));
    ck_assert_int_eq(list.count, 2);
    for (int turn = 0; turn < 4; turn++) {
        transform_case spec = line_case(EPI_C2C, EPI_F32, N);
        spec.context = list.context[turn % 2];
        check_transform(spec);
        if (turn >= 2) epi_context_destroy(spec.context);
    }
}
