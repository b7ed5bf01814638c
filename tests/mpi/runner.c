/* The main function of the MPI tests, and their view of the library's calls to MPI. */
#include "runner.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int rank_count, my_rank;
epi_context *cpu, *reference;
mpi_usage usage;

static struct test {
    const char *name;
    bool (*exists)(void);
    void (*body)(void);
} tests[64];
static const char *present = "start";
static int test_count, skipped, live_handles;

void add_test(const char *name, bool (*exists)(void), void (*body)(void))
{
    if (test_count == COUNT_OF(tests)) abort();
    tests[test_count++] = (struct test){name, exists, body};
}

bool is_full_run(void)
{
    const char *full = getenv("EPICYCLE_TEST_FULL");
    return full && strcmp(full, "1") == 0;
}

void skip(const char *reason)
{
    if (my_rank == 0) printf("SKIP %s: %s\n", strrchr(present, '/') + 1, reason);
    skipped++;
}

void fail_at(const char *file, int line, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: %s, on rank %d of %d: %s\n", file, line, present, my_rank, rank_count,
            text);
    MPI_Abort(MPI_COMM_WORLD, 1);
    abort();
}

void expect_shared_error(const char *file, int line, epi_status actual, epi_status expected,
                         const char *words, ...)
{
    char wanted[256], first[1024];
    va_list arguments;
    va_start(arguments, words);
    vsnprintf(wanted, sizeof wanted, words, arguments);
    va_end(arguments);
    snprintf(first, sizeof first, "%s", epi_last_error());
    if (actual != expected || !strstr(first, wanted))
        fail_at(file, line, "got %s, \"%s\"; expected %s with \"%s\"", epi_status_name(actual),
                first, epi_status_name(expected), wanted);
    MPI_Bcast(first, sizeof first, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (strcmp(first, epi_last_error()) != 0)
        fail_at(file, line, "got \"%s\", and rank 0 \"%s\"", epi_last_error(), first);
}

void *test_alloc(int64_t bytes)
{
    void *memory = calloc((size_t)bytes + 1, 1);
    EXPECT(memory, "out of memory");
    return memory;
}

/* ---- MPI's profiling interface ---- */

int MPI_Alltoallw(const void *sent, const int counts[], const int starts[],
                  const MPI_Datatype types[], void *received, const int received_counts[],
                  const int received_starts[], const MPI_Datatype received_types[], MPI_Comm comm)
{
    int size;
    MPI_Comm_size(comm, &size);
    usage.exchanges++;
    for (int rank = 0; rank < size; rank++) {
        MPI_Count bytes, start, span;
        MPI_Type_size_x(types[rank], &bytes);
        MPI_Type_get_true_extent_x(types[rank], &start, &span);
        EXPECT(span == bytes, "a message is not one run of memory, which makes MPI slow");
        usage.sent_bytes += counts[rank] * bytes;
    }
    return PMPI_Alltoallw(sent, counts, starts, types, received, received_counts, received_starts,
                          received_types, comm);
}

int MPI_Type_create_struct(int count, const int lengths[], const MPI_Aint starts[],
                           const MPI_Datatype types[], MPI_Datatype *made)
{
    for (int i = 0; i < count; i++)
        if (lengths[i] > usage.largest_count) usage.largest_count = lengths[i];
    live_handles++;
    return PMPI_Type_create_struct(count, lengths, starts, types, made);
}

int MPI_Type_free(MPI_Datatype *type)
{
    live_handles--;
    return PMPI_Type_free(type);
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *made)
{
    live_handles++;
    return PMPI_Comm_dup(comm, made);
}

int MPI_Comm_split_type(MPI_Comm comm, int type, int key, MPI_Info info, MPI_Comm *made)
{
    live_handles++;
    return PMPI_Comm_split_type(comm, type, key, info, made);
}

int MPI_Comm_free(MPI_Comm *comm)
{
    live_handles--;
    return PMPI_Comm_free(comm);
}

/* ---- Running ---- */

static bool is_chosen(const char *name, char **words)
{
    bool any_wanted = false, is_wanted = false;
    for (; *words; words++) {
        if (**words == '-' && strstr(name, *words + 1)) return false;
        any_wanted |= **words != '-';
        is_wanted |= **words != '-' && strstr(name, *words);
    }
    return is_wanted || !any_wanted;
}

static void run_tests(char **words)
{
    int run = 0;
    for (const struct test *each = tests; each < tests + test_count; each++) {
        if (!each->exists() || !is_chosen(each->name, words)) continue;
        present = each->name;
        each->body();
        EXPECT(live_handles == 0, "%d datatypes or communicators were not freed", live_handles);
        MPI_Barrier(MPI_COMM_WORLD);
        run++;
    }
    EXPECT(run > 0, "no test has such a name");
    if (my_rank == 0) printf("%d passed, 0 failed, %d skipped\n", run - skipped, skipped);
}

int main(int argc, char **argv)
{
    epi_status early = epi_mpi_context_create(MPI_COMM_WORLD, NULL, &cpu);
    int level;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    MPI_Comm_rank(MPI_COMM_WORLD, &my_rank);
    EXPECT_SHARED_ERROR(early, EPI_ERROR_ARGUMENT, "MPI_Init");
    EXPECT_OK(epi_mpi_context_create(MPI_COMM_WORLD, &EPI_CONTEXT_OPTIONS(.backend = "cpu"), &cpu));
    EXPECT_OK(epi_context_create(&EPI_CONTEXT_OPTIONS(.backend = "reference"), &reference));
    run_tests(argv + 1);

    /* A plan may outlive MPI, as one in a C++ program's static object does. */
    epi_mpi_fft_desc desc = EPI_MPI_FFT(.rank = 2, .n = {6, 6}, .transposed = 1);
    epi_mpi_plan *survivor;
    EXPECT_OK(epi_mpi_slab(MPI_COMM_WORLD, 2, desc.n, 0, &desc.in));
    EXPECT_OK(epi_mpi_plan_fft(cpu, MPI_COMM_WORLD, &desc, &survivor));
    MPI_Finalize();
    double values[36] = {0};
    const epi_status late = epi_mpi_exec_host(survivor, EPI_FORWARD, values, values);
    epi_mpi_plan_destroy(survivor);
    epi_context_destroy(reference);
    epi_context_destroy(cpu);
    return late != EPI_ERROR_ARGUMENT;
}
