/* A new process with a warm kernel cache runs no compiler. The full run also prints how long such a
 * process plans, in the library and in the vendor's driver.
 *
 * The test starts this program again for each process, since a forked one would share addresses
 * with its parent, and a kernel's text that depended on them would go unseen. */
#include "core/device/context.h"
#include "folder.h"
#include "harness.h"

#undef COUNT_OF
#undef FAIL
#undef TRY
#include "gpu/runtime/target.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define WORK_VARIABLE "WARM_CACHE_WORK"
#define IS_WARM_VARIABLE "WARM_CACHE_IS_WARM"
#define MOST_COUNTED 100

static const struct {
    const char *name;
    epi_kind kind;
    epi_type precision;
    int rank;
    int64_t n[3];
} transforms[] = {
    {"r2c:74", EPI_R2C, EPI_F32, 1, {74}},
    {"1024", EPI_C2C, EPI_F32, 1, {1024}},
    {"1000", EPI_C2C, EPI_F32, 1, {1000}},
    {"1009", EPI_C2C, EPI_F32, 1, {1009}},
    {"f64:65536", EPI_C2C, EPI_F64, 1, {65536}},
    {"1048576", EPI_C2C, EPI_F32, 1, {1048576}},
    {"1000000", EPI_C2C, EPI_F32, 1, {1000000}},
    {"r2c:1080.1920", EPI_R2C, EPI_F32, 2, {1080, 1920}},
    {"128.128.128", EPI_C2C, EPI_F32, 3, {128, 128, 128}},
    {"10007", EPI_C2C, EPI_F32, 1, {10007}},
    {"65537", EPI_C2C, EPI_F32, 1, {65537}},
};

/* ---- In a new process: the module's tables, with a count and a clock put in front ---- */

static gpu_target target, watched_target;
static epi_driver driver, watched_driver;
static int compiles;
static double vendor_seconds;

/* Of this thread's own processor time, which other load does not change. */
static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static epi_status end_vendor_call(epi_status status)
{
    vendor_seconds += now();
    return status;
}
#define IN_VENDOR(call) (vendor_seconds -= now(), end_vendor_call(call))

static epi_status compile(const gpu_device *device, const gpu_source *source, gpu_binary *binary)
{
    compiles++;
    return target.compile(device, source, binary);
}

static epi_status kernel_create(gpu_device *device, const gpu_source *source,
                                const gpu_binary *binary, void **kernel)
{
    return IN_VENDOR(target.kernel_create(device, source, binary, kernel));
}

static epi_status memory_create(void *device, epi_allocation *allocation)
{
    return IN_VENDOR(driver.memory_create(device, allocation));
}

static epi_status queue_create(void *device, void **queue)
{
    return IN_VENDOR(driver.queue_create(device, queue));
}

static epi_status queue_finish(void *queue)
{
    return IN_VENDOR(driver.queue_finish(queue));
}

static epi_status upload(void *queue, epi_ref to, const void *from, int64_t bytes)
{
    return IN_VENDOR(driver.upload(queue, to, from, bytes));
}

static void watch(epi_context *context)
{
    gpu_device *device = context->device;
    watched_target = target = *device->target;
    watched_driver = driver = *target.driver;
    watched_target.compile = target.compile ? compile : NULL;
    watched_target.kernel_create = kernel_create;
    watched_target.driver = &watched_driver;
    watched_driver.memory_create = context->driver.memory_create = memory_create;
    watched_driver.queue_create = queue_create;
    watched_driver.queue_finish = queue_finish;
    watched_driver.upload = upload;
    device->target = &watched_target;
}

static void must(epi_status status)
{
    if (status == EPI_OK) return;
    fprintf(stderr, "%s\n", epi_last_error());
    _exit(MOST_COUNTED + 1);
}

/* A fused pipeline and a signal operation, whose kernels come from other writers. */
static void do_other_work(epi_context *context)
{
    static float values[32];
    epi_plan *plan;
    must(epi_plan_convolve(context,
                           EPI_CONVOLVE(.type = EPI_F32, .mode = EPI_CONVOLVE_CIRCULAR, .rank = 1,
                                        .n = {32}, .filter_n = {5}, .batch = 1, .filter = values),
                           &plan));
    must(epi_prepare(plan, epi_context_queue(context), EPI_FORWARD, EPI_OUT_OF_PLACE));
    epi_plan_destroy(plan);
    const epi_view *all = EPI_ARRAY(EPI_F32, values, 32);
    must(epi_sqr(epi_context_queue(context), all, all, NULL));
}

/* Exits with the number of times that it compiled. */
__attribute__((constructor)) static void work_if_asked(void)
{
    const char *work = getenv(WORK_VARIABLE);
    if (!work) return;
    long i = strtol(work, NULL, 10);
    epi_fft_desc desc = EPI_FFT(.kind = transforms[i].kind, .precision = transforms[i].precision,
                                .rank = transforms[i].rank, .batch = 4);
    for (int d = 0; d < desc.rank; d++) desc.n[d] = transforms[i].n[d];
    epi_context *context;
    epi_queue *queue;
    epi_plan *plan;
    must(epi_context_create(NULL, &context));
    must(epi_queue_create(context, &queue));
    watch(context);

    double start = now();
    must(epi_plan_fft(context, &desc, &plan));
    must(epi_prepare(plan, queue, EPI_FORWARD, EPI_OUT_OF_PLACE));
    double ours = now() - start - vendor_seconds;
    if (i == 0)
        do_other_work(context);
    else if (getenv(IS_WARM_VARIABLE))
        printf("%s: %.2f ms in Epicycle, %.2f ms in the vendor's driver\n", transforms[i].name,
               1e3 * ours, 1e3 * vendor_seconds);
    fflush(stdout);
    _exit(compiles < MOST_COUNTED ? compiles : MOST_COUNTED);
}

/* ---- The test ---- */

static int compiles_in_new_process(int transform)
{
    char work[16], name[] = "warm-cache";
    snprintf(work, sizeof work, "%d", transform);
    pid_t child;
    int status = 0;
    ck_assert(setenv(WORK_VARIABLE, work, 1) == 0 &&
              posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){name, NULL}, environ) ==
                  0 &&
              waitpid(child, &status, 0) == child);
    ck_assert(WIFEXITED(status) && WEXITSTATUS(status) <= MOST_COUNTED);
    return WEXITSTATUS(status);
}

static void check_transform(int transform, int least_kernels)
{
    ck_assert_int_eq(setenv("EPICYCLE_CACHE_DIR", enter_new_folder(), 1), 0);
    int cold = compiles_in_new_process(transform);
    ck_assert(cold >= least_kernels && count_files("kernels/*") >= cold);
    ck_assert(setenv(IS_WARM_VARIABLE, "1", 1) == 0 && compiles_in_new_process(transform) == 0);
}

TEST(a_second_process_compiles_no_transform_pipeline_or_operation)
{
    check_transform(0, 3);
}

/* On opencl this only times, since the compiler is the vendor's. */
FULL_TEST_EACH(nor_any_of_these_transforms, COUNT_OF(transforms) - 1)
{
    const char *backend = getenv("EPICYCLE_BACKEND");
    check_transform(_i + 1, backend && strcmp(backend, "opencl") == 0 ? 0 : 1);
}
