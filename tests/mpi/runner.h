/* Tests that every rank runs together. Check forks for each test, which MPI does not survive, so
 * these share a process, and the first failure ends the job.
 *
 * The program runs the tests whose "file/name" contains one of its arguments, or all of them. An
 * argument that starts with '-' leaves such tests out. */
#ifndef EPICYCLE_TESTS_MPI_RUNNER_H
#define EPICYCLE_TESTS_MPI_RUNNER_H

#include <epicycle/epicycle.h>
#include <epicycle/mpi.h>
#include <stdbool.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

extern int rank_count, my_rank;

/* A test exists only where `condition` holds, which may depend on rank_count and is_full_run(). */
#define TEST(name) TEST_IF(true, name)
#define TEST_IF(condition, name)                                                                   \
    static void name(void);                                                                        \
    static bool name##_exists(void)                                                                \
    {                                                                                              \
        return condition;                                                                          \
    }                                                                                              \
    __attribute__((constructor)) static void name##_register(void)                                 \
    {                                                                                              \
        add_test(__FILE__ "/" #name, name##_exists, name);                                         \
    }                                                                                              \
    static void name(void)
void add_test(const char *name, bool (*exists)(void), void (*body)(void));
bool is_full_run(void);

/* Counts the present test as skipped. Every rank must call it, and then leave the test. */
void skip(const char *reason);

#define EXPECT(condition, ...) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))
#define EXPECT_OK(call) EXPECT((call) == EPI_OK, "%s: %s", #call, epi_last_error())
__attribute__((noreturn, format(printf, 3, 4))) void fail_at(const char *file, int line,
                                                             const char *format, ...);

/* The call fails on every rank with this status, and with one message, which contains `words`. */
#define EXPECT_SHARED_ERROR(call, status, ...)                                                     \
    expect_shared_error(__FILE__, __LINE__, call, status, __VA_ARGS__)
__attribute__((format(printf, 5, 6))) void expect_shared_error(const char *file, int line,
                                                               epi_status actual,
                                                               epi_status expected,
                                                               const char *words, ...);

/* Contexts on cpu and on reference, which last as long as the program. */
extern epi_context *cpu, *reference;

/* calloc that fails the test rather than return NULL. */
void *test_alloc(int64_t bytes);

/* What this rank has asked of MPI, as seen through its profiling interface. */
typedef struct mpi_usage {
    int exchanges, largest_count;
    int64_t sent_bytes;
} mpi_usage;
extern mpi_usage usage;

#endif
