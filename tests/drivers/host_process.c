/* What a GPU backend, and the vendor's code behind it, may do to the program's process. */
#include "fixture.h"
#include "gpu/runtime/vendor.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

/* ---- Signals ---- */

static volatile sig_atomic_t signals_caught;

static void catch_signal(int number)
{
    (void)number;
    signals_caught++;
}

static void ignore_device(void *user, const epi_device_info *info, const char *problem)
{
    (void)user, (void)info, (void)problem;
}

static void expect_handlers(const struct sigaction *expected, const char *after)
{
    for (int number = 1; number < SIGRTMIN; number++) {
        struct sigaction now = {0};
        sigaction(number, NULL, &now);
        EXPECT(now.sa_handler == expected[number].sa_handler, "%s changed the handler of %s", after,
               strsignal(number));
    }
}

TEST(the_programs_signal_handlers_stay)
{
    struct sigaction before[NSIG] = {0};
    stack_t stack_before, stack_after;
    ck_assert(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = catch_signal}, NULL) == 0);
    for (int number = 1; number < SIGRTMIN; number++) sigaction(number, NULL, &before[number]);
    sigaltstack(NULL, &stack_before);

    EXPECT_OK(epi_list_devices(NULL, ignore_device, NULL));
    expect_handlers(before, "listing devices");
    transform_an_impulse(test_context(), 48);
    expect_handlers(before, "a transform");
    sigaltstack(NULL, &stack_after);
    ck_assert_ptr_eq(stack_after.ss_sp, stack_before.ss_sp);
    ck_assert(raise(SIGUSR1) == 0 && signals_caught == 1);
}

/* A handler that appears while the vendor's code runs may be another thread's doing. */
static epi_status install_handler(void *unused)
{
    (void)unused;
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = catch_signal}, NULL);
    return EPI_OK;
}

TEST(a_handler_that_the_program_installs_meanwhile_stays)
{
    ck_assert(gpu_call_vendor(install_handler, NULL) == EPI_OK);
    ck_assert(raise(SIGUSR2) == 0 && signals_caught == 1);
}

/* ---- A small stack ---- */

static epi_status use_a_mebibyte_and_fail(void *unused)
{
    (void)unused;
    volatile char frame[1 << 20];
    for (size_t i = 0; i < sizeof frame; i++) frame[i] = 1;
    return FAIL(EPI_ERROR_DRIVER, "it used %zu", sizeof frame * frame[0]);
}

static void *work_from_scratch(void *unused)
{
    (void)unused;
    epi_context *context;
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.cache_dir = "off"), &context));
    transform_an_impulse(context, 1009);
    add_and_sum(context);
    epi_context_destroy(context);

    catch_driver_messages();
    DRIVER_ERROR(gpu_call_vendor(use_a_mebibyte_and_fail, NULL), EPI_ERROR_DRIVER,
                 "it used 1048576");
    return NULL;
}

/* That is the size of musl's threads. */
TEST(a_first_compile_fits_a_stack_of_128_kib)
{
    setenv("POCL_KERNEL_CACHE", "0", 1);
    pthread_attr_t small;
    pthread_t thread;
    pthread_attr_init(&small);
    ck_assert(pthread_attr_setstacksize(&small, 128 << 10) == 0 &&
              pthread_attr_setguardsize(&small, 1 << 20) == 0 &&
              pthread_create(&thread, &small, work_from_scratch, NULL) == 0 &&
              pthread_join(thread, NULL) == 0);
    pthread_attr_destroy(&small);
}

/* ---- Compilers that start too early, or too late ---- */

/* A software device's compiler adds to this with each kernel. */
static unsigned long executable_bytes(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    ck_assert_ptr_nonnull(maps);
    unsigned long total = 0;
    for (char line[4096], *rest; fgets(line, sizeof line, maps);) {
        unsigned long first = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (rest[3] == 'x') total += end - first;
    }
    fclose(maps);
    return total;
}

TEST_EACH_IF(the_first_run_of_a_prepared_plan_compiles_nothing, 2,
             test_device()->kind == EPI_DEVICE_SOFTWARE)
{
    const int64_t rows = _i ? 1 << 17 : 3, n = 20 + 4 * _i;
    epi_queue *queue = epi_context_queue(test_context());
    epi_plan *plan;
    epi_buffer *data;
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, 8 * rows * n, &data));
    EXPECT_OK(epi_plan_fft(test_context(), &EPI_FFT(.rank = 1, .n = {n}, .batch = rows), &plan));
    const unsigned long planned = executable_bytes();
    EXPECT_OK(epi_prepare(plan, queue, EPI_FORWARD, EPI_IN_PLACE));
    const unsigned long prepared = executable_bytes();
    EXPECT_OK(epi_exec(plan, queue, EPI_FORWARD, data, data));
    ck_assert_uint_gt(prepared, planned);
    ck_assert_uint_eq(executable_bytes(), prepared);
    epi_plan_destroy(plan);
    epi_buffer_destroy(data);
}

static int libraries_with(const char *word)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    ck_assert_ptr_nonnull(maps);
    int count = 0;
    for (char line[4096]; fgets(line, sizeof line, maps);) count += strstr(line, word) != NULL;
    fclose(maps);
    return count;
}

TEST_IF(without_a_gpu_the_default_context_starts_no_compiler,
        !on_backend("cuda") && !gpu_has_device_file())
{
    unsetenv("EPICYCLE_BACKEND");
    ck_assert_str_eq(test_device()->backend, "cpu");
    ck_assert_int_gt(libraries_with("/libepicycle-"), 0);
    ck_assert_int_eq(libraries_with("LLVM"), 0);
}
