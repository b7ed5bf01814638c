/* What every test program shares: its main function, the registration of tests, contexts and
 * seeded random numbers.
 *
 * A program runs the tests whose "^file/name" contains one of its arguments, or all of them, and
 * ends with the line "N passed, N failed, N skipped". An argument that starts with '-' leaves such
 * tests out. Outside the full suite, EPICYCLE_TEST_SAMPLE=N runs one in N of each test's cases.
 *
 * Each case runs in a process of its own. With Check's CK_FORK=no they all run in one process and
 * share test_context(), which saves the time that a GPU takes to start. */
#ifndef EPICYCLE_TESTS_HARNESS_H
#define EPICYCLE_TESTS_HARNESS_H

#include <check.h>
#include <epicycle/epicycle.h>
#include <stdbool.h>

#ifndef COUNT_OF
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#endif

/* TEST(name) { ... } defines a test. TEST_EACH runs one `count` times, with `_i` counting from 0.
 *
 * The _IF forms register only the cases that apply. Their condition is evaluated before any test
 * runs, and may use `_i`, test_device() and the questions below that are built on it. The FULL_
 * forms apply only when EPICYCLE_TEST_FULL=1. */
#define TEST(name) TEST_EACH_IF(name, 1, true)
#define TEST_EACH(name, count) TEST_EACH_IF(name, count, true)
#define TEST_IF(name, condition) TEST_EACH_IF(name, 1, condition)
#define FULL_TEST(name) TEST_EACH_IF(name, 1, is_full_run())
#define FULL_TEST_EACH(name, count) TEST_EACH_IF(name, count, is_full_run())

#define TEST_EACH_IF(name, count, condition)                                                       \
    static void name##_body(int _i);                                                               \
    static void name##_run(int _i)                                                                 \
    {                                                                                              \
        harness_run(#name, name##_body, _i);                                                       \
    }                                                                                              \
    static bool name##_applies(__attribute__((unused)) int _i)                                     \
    {                                                                                              \
        return condition;                                                                          \
    }                                                                                              \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        static const TTest test = {#name, name##_run, __FILE__, __LINE__};                         \
        harness_add(&test, count, name##_applies);                                                 \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) int _i)

void harness_add(const TTest *test, int count, bool (*applies)(int index));
void harness_run(const char *name, void (*body)(int index), int index);
bool is_full_run(void);

/* Ends the case, from any depth of its own thread, and counts it as skipped for this reason. It is
 * for a case that applies to the backend but needs something that this machine or device lacks. */
#define SKIP(...) harness_skip(__VA_ARGS__)
__attribute__((format(printf, 1, 2), noreturn)) void harness_skip(const char *format, ...);

/* ck_assert_msg makes a system call each time that it passes; this does not, so it suits loops. */
#define EXPECT(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))

#define EXPECT_OK(call) expect_status(call, EPI_OK, NULL, #call, __FILE__, __LINE__)
/* The call fails with this status, and its message contains `words`. */
#define EXPECT_ERROR(call, status, words)                                                          \
    expect_status(call, status, words, #call, __FILE__, __LINE__)
void expect_status(epi_status actual, epi_status expected, const char *words, const char *call,
                   const char *file, int line);

/* Contexts on EPICYCLE_BACKEND and on reference, opened at first use and closed after the test. */
epi_context *test_context(void);
epi_context *reference_context(void);
const epi_device_info *test_device(void);

bool on_backend(const char *name);

/* Whether the device can compute in this type, or convert it when it is only stored. */
bool device_has_type(epi_type type);

/* Whether the device promises to keep the subnormals of this type, or of the one that it is
 * computed in. */
bool keeps_subnormals(epi_type type);

/* Skips the case unless device_has_type(type). */
void need_type(epi_type type);

/* Whether the backend under test compiles kernels, which makes each new plan slow. */
static inline bool compiles_kernels(void)
{
    return test_device()->kind != EPI_DEVICE_HOST;
}

/* calloc that fails the test rather than return NULL. */
void *test_alloc(int64_t bytes);

typedef struct random_source {
    uint64_t state; /* the seed, to begin with */
} random_source;

uint64_t random_bits(random_source *source);
int64_t random_between(random_source *source, int64_t least, int64_t most);
double random_unit(random_source *source); /* uniform in (-1, 1) */

#endif
