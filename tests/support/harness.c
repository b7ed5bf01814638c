/* The main function of every test program, and what its tests share. */
#include "harness.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TESTS 1024
#define TIMEOUT_SECONDS 1800

static struct entry {
    const TTest *test;
    int count;
    bool (*applies)(int index);
} entries[MAX_TESTS];
static int entry_count;

/* Shared with the child processes. */
static struct {
    int skipped;
    epi_device_info device; /* its size is 0 until a child has described it */
} * shared;

static bool is_registering;
static const char *running_test;
static jmp_buf end_of_case;
static epi_context *tested, *reference;

void harness_add(const TTest *test, int count, bool (*applies)(int index))
{
    if (entry_count == MAX_TESTS) abort();
    entries[entry_count++] = (struct entry){test, count, applies};
}

void harness_run(const char *name, void (*body)(int index), int index)
{
    running_test = name;
    if (!setjmp(end_of_case)) body(index);
}

bool is_full_run(void)
{
    const char *value = getenv("EPICYCLE_TEST_FULL");
    return value && !strcmp(value, "1");
}

void harness_skip(const char *format, ...)
{
    printf("SKIP %s: ", running_test);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
    fflush(stdout);
    shared->skipped++;
    longjmp(end_of_case, 1);
}

void expect_status(epi_status actual, epi_status expected, const char *words, const char *call,
                   const char *file, int line)
{
    EXPECT(actual == expected, "%s:%d: %s gave %s (%s), not %s", file, line, call,
           epi_status_name(actual), actual == EPI_OK ? "" : epi_last_error(),
           epi_status_name(expected));
    EXPECT(!words || strstr(epi_last_error(), words), "%s:%d: the message \"%s\" lacks \"%s\"",
           file, line, epi_last_error(), words);
}

epi_context *test_context(void)
{
    if (!tested) EXPECT_OK(epi_context_create(NULL, &tested));
    return tested;
}

epi_context *reference_context(void)
{
    epi_context_options options = EPI_CONTEXT_OPTIONS(.backend = "reference", .validate = EPI_OFF);
    if (!reference) EXPECT_OK(epi_context_create(&options, &reference));
    return reference;
}

/* A GPU's driver does not survive fork(), so the process that forks the tests must not start it. */
static void describe_device_in_child(void)
{
    const pid_t child = fork();
    if (child == 0) {
        epi_context *context;
        epi_device_info info = EPI_DEVICE_INFO();
        if (epi_context_create(NULL, &context) == EPI_OK &&
            epi_context_device(context, &info) == EPI_OK)
            shared->device = info;
        else
            fprintf(stderr, "cannot open the device under test: %s\n", epi_last_error());
        _exit(EXIT_SUCCESS);
    }
    if (child < 0 || waitpid(child, NULL, 0) != child || !shared->device.size) exit(EXIT_FAILURE);
}

const epi_device_info *test_device(void)
{
    if (is_registering) {
        if (!shared->device.size) describe_device_in_child();
        return &shared->device;
    }
    static epi_device_info info = {.size = sizeof info};
    EXPECT_OK(epi_context_device(test_context(), &info));
    return &info;
}

bool on_backend(const char *name)
{
    return strcmp(test_device()->backend, name) == 0;
}

bool device_has_type(epi_type type)
{
    return epi_type_scalar(type) != EPI_F64 || test_device()->features & EPI_FEATURE_F64;
}

bool keeps_subnormals(epi_type type)
{
    const bool is_double = epi_type_scalar(type) == EPI_F64;
    return test_device()->features &
           (is_double ? EPI_FEATURE_F64_SUBNORMALS : EPI_FEATURE_F32_SUBNORMALS);
}

void need_type(epi_type type)
{
    if (!device_has_type(type)) SKIP("the device has no %s", epi_type_name(epi_type_scalar(type)));
}

static void close_contexts(void)
{
    epi_context_destroy(tested);
    epi_context_destroy(reference);
    tested = reference = NULL;
}

void *test_alloc(int64_t bytes)
{
    void *memory = calloc((size_t)bytes + (bytes == 0), 1);
    EXPECT(memory, "out of memory for %lld bytes", (long long)bytes);
    return memory;
}

/* SplitMix64, by Steele, Lea and Flood. */
uint64_t random_bits(random_source *source)
{
    uint64_t bits = source->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

int64_t random_between(random_source *source, int64_t least, int64_t most)
{
    return least + (int64_t)(random_bits(source) % (uint64_t)(most - least + 1));
}

double random_unit(random_source *source)
{
    return ((double)(random_bits(source) >> 11) + 0.5) * 0x1p-52 - 1;
}

static bool is_selected(const TTest *test, int argc, char **argv)
{
    const char *slash = strrchr(test->file, '/'), *file = slash ? slash + 1 : test->file;
    char name[256];
    snprintf(name, sizeof name, "^%.*s/%s", (int)strcspn(file, "."), file, test->name);
    bool any_wanted = false, wanted = false;
    for (int i = 1; i < argc; i++) {
        bool excludes = argv[i][0] == '-', matches = strstr(name, argv[i] + excludes) != NULL;
        if (excludes && matches) return false;
        any_wanted |= !excludes;
        wanted |= matches;
    }
    return wanted || !any_wanted;
}

/* A sample takes one case from each run of so many, at a place that moves on from run to run, so
 * that it does not fall in step with a test's own cycle of kinds or precisions. */
static void add_cases(TCase *tests, const struct entry *entry)
{
    const char *sample = is_full_run() ? NULL : getenv("EPICYCLE_TEST_SAMPLE");
    const int asked = sample ? (int)strtol(sample, NULL, 10) : 1, step = asked > 1 ? asked : 1;
    for (int run = 0; run * step < entry->count; run++) {
        const int index = run * step + run % step;
        if (index < entry->count && entry->applies(index))
            tcase_add_loop_test(tests, entry->test, index, index + 1);
    }
}

int main(int argc, char **argv)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) return EXIT_FAILURE;
    TCase *tests = tcase_create("epicycle");
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    is_registering = true;
    for (const struct entry *entry = entries; entry < entries + entry_count; entry++)
        if (is_selected(entry->test, argc, argv)) add_cases(tests, entry);
    is_registering = false;
    Suite *suite = suite_create(argv[0]);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    if (srunner_fork_status(runner) == CK_FORK)
        tcase_add_checked_fixture(tests, NULL, close_contexts);
    srunner_run_all(runner, CK_ENV);
    close_contexts();
    int run = srunner_ntests_run(runner), failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    printf("%d passed, %d failed, %d skipped\n", run - failed - shared->skipped, failed,
           shared->skipped);
    return failed || run == 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
