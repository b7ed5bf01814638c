/* What every test program shares: its main function, the registration of tests, contexts and
 * seeded random numbers.
 *
 * A program runs the tests whose "file/name" contains one of its arguments, or all of them, each
 * in a process of its own, and ends with the line "N passed, N failed, N skipped". An argument
 * that starts with '-' leaves such tests out. Outside the full suite, EPICYCLE_TEST_SAMPLE=N runs
 * one in N of each test's cases. */
#ifndef EPICYCLE_TESTS_HARNESS_H
#define EPICYCLE_TESTS_HARNESS_H

#include <check.h>
#include <epicycle/epicycle.h>
#include <stdbool.h>

#ifndef COUNT_OF
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#endif

/* TEST(name) { ... } defines a test. TEST_EACH runs one `count` times, with `_i` counting from 0.
 * The FULL_ forms exist only when EPICYCLE_TEST_FULL=1. */
#define TEST(name) DEFINE_TEST(name, 1, true)
#define TEST_EACH(name, count) DEFINE_TEST(name, count, true)
#define FULL_TEST(name) DEFINE_TEST(name, 1, is_full_run())
#define FULL_TEST_EACH(name, count) DEFINE_TEST(name, count, is_full_run())

#define DEFINE_TEST(name, count, enabled)                                                          \
    static void name##_body(int _i);                                                               \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        static const TTest test = {#name, name##_body, __FILE__, __LINE__};                        \
        if (enabled) harness_add(&test, count);                                                    \
    }                                                                                              \
    static void name##_body(__attribute__((unused)) int _i)

void harness_add(const TTest *test, int count);
bool is_full_run(void);

/* Leaves the test's own function, and counts it as skipped for this reason. */
#define SKIP(...)                                                                                  \
    do {                                                                                           \
        harness_skip(__func__, __VA_ARGS__);                                                       \
        return;                                                                                    \
    } while (0)
__attribute__((format(printf, 2, 3))) void harness_skip(const char *test, const char *format, ...);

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
