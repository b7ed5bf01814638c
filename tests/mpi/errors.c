/* One rank's fault is the same error on every rank, and none is left waiting. */
#include "distributed_case.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#define LAST_RANK (rank_count - 1)
#define IS_LAST (my_rank == LAST_RANK)
enum { ROWS = 12, COLUMNS = 6, DEPTH = 4, SCALARS = 2 * ROWS * COLUMNS * DEPTH };

static epi_mpi_fft_desc slabs(void)
{
    epi_mpi_fft_desc desc = EPI_MPI_FFT(.rank = 3, .n = {ROWS, COLUMNS, DEPTH});
    set_boxes(&desc, epi_mpi_slab, 0, 0);
    return desc;
}

static epi_status try_planning(epi_context *context, const epi_mpi_fft_desc *desc)
{
    epi_mpi_plan *plan = (epi_mpi_plan *)context;
    const epi_status status = epi_mpi_plan_fft(context, MPI_COMM_WORLD, desc, &plan);
    EXPECT(!plan, "planning gave a plan");
    return status;
}

/* The last rank alone makes the change to good slabs. */
#define EXPECT_REFUSED(change, status, ...)                                                        \
    do {                                                                                           \
        epi_mpi_fft_desc desc = slabs();                                                           \
        if (IS_LAST) (change);                                                                     \
        EXPECT_SHARED_ERROR(try_planning(cpu, &desc), status, __VA_ARGS__);                        \
    } while (0)

TEST_IF(rank_count > 1, boxes_that_overlap)
{
    const int first = ROWS - ROWS / rank_count - 1;
    EXPECT_REFUSED(desc.in.first[0]--, EPI_ERROR_OVERLAP,
                   "rank %d: its input box overlaps that of rank %d, from element [%d, 0, 0]",
                   LAST_RANK - 1, LAST_RANK, first);
    EXPECT_REFUSED(desc.out.first[0] = 0, EPI_ERROR_OVERLAP,
                   "rank 0: its output box overlaps that of rank %d", LAST_RANK);
}

TEST(boxes_that_leave_a_gap)
{
    const int rows = ROWS / rank_count;
    EXPECT_REFUSED(desc.in.extent[2]--, EPI_ERROR_SIZE,
                   "input boxes leave a gap: no rank holds element [%d, 0, 3] of an array of shape "
                   "[12, 6, 4], and %d in all",
                   ROWS - rows, rows * COLUMNS);
    EXPECT_REFUSED(desc.out = (epi_mpi_box){0}, EPI_ERROR_SIZE,
                   "output boxes leave a gap: no rank holds element [%d, 0, 0]", ROWS - rows);
}

TEST(boxes_outside_the_array)
{
    EXPECT_REFUSED(desc.in.extent[1]++, EPI_ERROR_RANGE,
                   "input box of rank %d has first[1] = 0 and extent[1] = 7", LAST_RANK);
    EXPECT_REFUSED(desc.out.first[2] = -1, EPI_ERROR_RANGE, "first[2] = -1");
    EXPECT_REFUSED(desc.out.first[2] = INT64_MAX, EPI_ERROR_RANGE, "output box");
    EXPECT_REFUSED(desc.in.extent[0] = INT64_MIN, EPI_ERROR_RANGE, "input box");

    epi_mpi_fft_desc unhalved = slabs();
    unhalved.kind = EPI_R2C;
    EXPECT_SHARED_ERROR(try_planning(cpu, &unhalved), EPI_ERROR_RANGE, "that axis's 3 values");
}

TEST_IF(rank_count > 1, ranks_that_disagree_on_the_plan)
{
    EXPECT_REFUSED(desc.n[1] = 5, EPI_ERROR_ARGUMENT,
                   "rank %d: the ranks disagree on the plan: this one has n[1] = 5, and rank 0 has "
                   "n[1] = 6",
                   LAST_RANK);
    EXPECT_REFUSED(desc.kind = EPI_C2R, EPI_ERROR_ARGUMENT, "has kind = EPI_C2R");
    EXPECT_REFUSED(desc.precision = EPI_F64, EPI_ERROR_ARGUMENT, "has precision = f64");
    EXPECT_REFUSED(desc.rank = 2, EPI_ERROR_ARGUMENT, "has rank = 2");
    EXPECT_REFUSED(desc.axis_count = 1, EPI_ERROR_ARGUMENT, "has axes = {0},");
    EXPECT_REFUSED(desc.scaling = EPI_SCALE_ORTHO, EPI_ERROR_ARGUMENT, "EPI_SCALE_ORTHO");
    EXPECT_REFUSED(desc.factor = 0.75, EPI_ERROR_ARGUMENT, "has factor = 3 * 2^-2");
    EXPECT_REFUSED((desc.transposed = 1, desc.out = (epi_mpi_box){0}), EPI_ERROR_ARGUMENT,
                   "has transposed = 1");

    epi_mpi_fft_desc real = EPI_MPI_FFT(.kind = EPI_R2C, .rank = 2, .n = {2, 2}, .axis_count = 2,
                                        .axes = {IS_LAST, !IS_LAST});
    EXPECT_SHARED_ERROR(try_planning(cpu, &real), EPI_ERROR_ARGUMENT, "halving axis 0, and rank 0");
}

TEST(one_rank_s_wrong_description)
{
    EXPECT_REFUSED(desc.size = 0, EPI_ERROR_ARGUMENT, "desc->size is 0");
    EXPECT_REFUSED(desc.kind = EPI_DCT2, EPI_ERROR_ARGUMENT, "kind is 4");
    EXPECT_REFUSED(desc.precision = EPI_F16, EPI_ERROR_TYPE, "precision is f16");
    EXPECT_REFUSED(desc.rank = 4, EPI_ERROR_SIZE, "2 or 3 dimensions");
    EXPECT_REFUSED(desc.n[2] = 0, EPI_ERROR_SIZE, "n[2] is 0");
    EXPECT_REFUSED(desc.n[2] = INT64_MAX, EPI_ERROR_SIZE, "overflows");
    EXPECT_REFUSED(desc.scaling = (epi_scaling)9, EPI_ERROR_ARGUMENT, "scaling is 9");
    EXPECT_REFUSED(desc.factor = NAN, EPI_ERROR_ARGUMENT, "finite");
    EXPECT_REFUSED(desc.axis_count = 4, EPI_ERROR_ARGUMENT, "axis_count is 4");
    EXPECT_REFUSED(desc.axis_count = 2, EPI_ERROR_ARGUMENT, "repeats axis 0");
    EXPECT_REFUSED((desc.axis_count = 1, desc.axes[0] = 3), EPI_ERROR_ARGUMENT, "axes[0] is 3");
    EXPECT_REFUSED(desc.transposed = 1, EPI_ERROR_ARGUMENT, "transposed and out");

    struct {
        epi_mpi_fft_desc known;
        int64_t unknown;
    } newer = {slabs(), IS_LAST};
    newer.known.size = sizeof newer;
    EXPECT_SHARED_ERROR(try_planning(cpu, &newer.known), EPI_ERROR_UNSUPPORTED, "newer library");

    const epi_mpi_fft_desc good = slabs();
    epi_mpi_plan *plan;
    EXPECT_SHARED_ERROR(try_planning(cpu, IS_LAST ? NULL : &good), EPI_ERROR_NULL, "desc is NULL");
    EXPECT_SHARED_ERROR(epi_mpi_plan_fft(cpu, MPI_COMM_WORLD, &good, IS_LAST ? NULL : &plan),
                        EPI_ERROR_NULL, "plan is NULL");
    EXPECT_SHARED_ERROR(epi_mpi_plan_fft(cpu, MPI_COMM_NULL, &good, &plan), EPI_ERROR_NULL,
                        "MPI_COMM_NULL");
    EXPECT_SHARED_ERROR(epi_mpi_slab(MPI_COMM_WORLD, 2, good.n, 2, &newer.known.in),
                        EPI_ERROR_ARGUMENT, "axis is 2");
}

TEST(one_rank_cannot_open_its_backend)
{
    const epi_context_options missing = EPI_CONTEXT_OPTIONS(.backend = IS_LAST ? "cpu:7" : "cpu");
    const epi_context_options misspelt = EPI_CONTEXT_OPTIONS(.backend = IS_LAST ? "cpy" : "cpu");
    epi_context *context = cpu;
    EXPECT_SHARED_ERROR(epi_mpi_context_create(MPI_COMM_WORLD, &missing, &context),
                        EPI_ERROR_NO_DEVICE, "backend cpu cannot start: there is no device 7");
    EXPECT(!context, "a rank kept its context");
    EXPECT_SHARED_ERROR(epi_mpi_context_create(MPI_COMM_WORLD, &misspelt, &context),
                        EPI_ERROR_BACKEND, "unknown backend \"cpy\"");

    /* A program that opens its own contexts, and does not look. */
    const epi_mpi_fft_desc desc = slabs();
    EXPECT_SHARED_ERROR(try_planning(IS_LAST ? NULL : cpu, &desc), EPI_ERROR_NULL,
                        "context is NULL");
}

TEST_IF(rank_count > 1, agreeing_names_the_first_rank_to_fail_once)
{
    EXPECT_OK(epi_mpi_agree(MPI_COMM_WORLD, EPI_OK));
    epi_set_last_error(my_rank == 1 ? "100%s mine" : "another's");
    const epi_status mine = my_rank == 1 ? EPI_ERROR_LIMIT : my_rank ? EPI_ERROR_TYPE : EPI_OK;
    const epi_status again = epi_mpi_agree(MPI_COMM_WORLD, epi_mpi_agree(MPI_COMM_WORLD, mine));
    EXPECT(again == EPI_ERROR_LIMIT && !strcmp(epi_last_error(), "rank 1: 100%s mine"), "%s",
           epi_last_error());
}

/* ---- Memory ---- */

/* The last rank sends all to the first, so it alone needs work memory. */
static epi_mpi_fft_desc from_last_to_first(int64_t rows)
{
    epi_mpi_fft_desc desc = EPI_MPI_FFT(.rank = 3, .n = {rows, 4096, 4096});
    const epi_mpi_box all = {.extent = {rows, 4096, 4096}};
    if (IS_LAST) desc.in = all;
    if (my_rank == 0) desc.out = all;
    return desc;
}

/* Leaves the last rank 32 MiB more than it has mapped. Returns the limit to restore. */
static struct rlimit starve_last_rank(void)
{
    struct rlimit before;
    char pages[32] = "";
    FILE *statistics = fopen("/proc/self/statm", "r");
    EXPECT(statistics && fgets(pages, sizeof pages, statistics), "cannot read /proc/self/statm");
    fclose(statistics);
    getrlimit(RLIMIT_AS, &before);
    const rlim_t limit = strtoul(pages, NULL, 10) * sysconf(_SC_PAGESIZE) + (32 << 20);
    if (IS_LAST) setrlimit(RLIMIT_AS, &(struct rlimit){limit, before.rlim_max});
    return before;
}

TEST_IF(rank_count > 1, one_rank_cannot_allocate)
{
    const epi_mpi_fft_desc huge = from_last_to_first(1 << 20), large = from_last_to_first(1);
    EXPECT_SHARED_ERROR(try_planning(cpu, &huge), EPI_ERROR_LIMIT, "rank %d: cannot allocate",
                        LAST_RANK);

    struct rlimit before = starve_last_rank();
    EXPECT_SHARED_ERROR(try_planning(cpu, &large), EPI_ERROR_MEMORY,
                        "rank %d: cannot allocate the plan's work memory", LAST_RANK);
    setrlimit(RLIMIT_AS, &before);

    /* In a run: what it receives into a device buffer must pass through pinned memory. */
    epi_mpi_fft_desc back = large;
    back.in = large.out;
    back.out = large.in;
    epi_mpi_plan *plan;
    epi_buffer *values;
    EXPECT_OK(epi_mpi_plan_fft(cpu, MPI_COMM_WORLD, &back, &plan));
    EXPECT_OK(epi_buffer_create(cpu, EPI_MEMORY_DEVICE, INT64_C(8) << 24, &values));
    before = starve_last_rank();
    EXPECT_SHARED_ERROR(epi_mpi_exec(plan, epi_context_queue(cpu), EPI_FORWARD, values, values),
                        EPI_ERROR_MEMORY, "rank %d: cannot allocate pinned memory", LAST_RANK);
    setrlimit(RLIMIT_AS, &before);
    epi_buffer_destroy(values);
    epi_mpi_plan_destroy(plan);
}

/* ---- Runs ---- */

/* The spectrum of ones is one spike. */
static void expect_plan_works(epi_mpi_plan *plan)
{
    float values[SCALARS];
    for (int i = 0; i < SCALARS; i++) values[i] = 1;
    EXPECT_OK(epi_mpi_exec_host(plan, EPI_FORWARD, values, values));
    for (int i = 0; i < SCALARS / rank_count; i++)
        EXPECT(fabsf(values[i] - (my_rank == 0 && i < 2 ? SCALARS / 2.0f : 0)) < 1e-3, "at %d", i);
}

TEST(one_rank_s_wrong_run_writes_nothing_and_leaves_the_plan_usable)
{
    const epi_mpi_fft_desc desc = slabs();
    epi_mpi_plan *plan;
    EXPECT_OK(epi_mpi_plan_fft(cpu, MPI_COMM_WORLD, &desc, &plan));
    float in[SCALARS + 2] = {1}, out[SCALARS + 1] = {0};
    EXPECT_SHARED_ERROR(epi_mpi_exec_host(plan, EPI_FORWARD, IS_LAST ? NULL : in, out),
                        EPI_ERROR_NULL, "in is NULL");
    EXPECT_SHARED_ERROR(epi_mpi_exec_host(plan, EPI_FORWARD, in, (char *)out + IS_LAST),
                        EPI_ERROR_ALIGNMENT, "out is not aligned");
    EXPECT_SHARED_ERROR(epi_mpi_exec_host(plan, EPI_FORWARD, in, IS_LAST ? in + 2 : out),
                        EPI_ERROR_OVERLAP, "8 bytes");
    EXPECT_SHARED_ERROR(epi_mpi_exec_host(plan, IS_LAST ? 2 : EPI_FORWARD, in, out),
                        EPI_ERROR_ARGUMENT, "direction is 2");
    if (rank_count > 1)
        EXPECT_SHARED_ERROR(epi_mpi_exec_host(plan, IS_LAST ? EPI_INVERSE : EPI_FORWARD, in, out),
                            EPI_ERROR_ARGUMENT, "disagree on the direction");

    epi_buffer *wrapped;
    EXPECT_OK(epi_buffer_wrap(cpu, out, SCALARS * 4 / rank_count - IS_LAST, &wrapped));
    EXPECT_SHARED_ERROR(epi_mpi_exec(plan, epi_context_queue(cpu), EPI_FORWARD, wrapped, wrapped),
                        EPI_ERROR_RANGE, "its box takes %d", SCALARS * 4 / rank_count);
    EXPECT_SHARED_ERROR(epi_mpi_exec(plan, NULL, EPI_FORWARD, wrapped, wrapped), EPI_ERROR_NULL,
                        "queue is NULL");
    epi_buffer_destroy(wrapped);
    for (int i = 0; i < SCALARS; i++) EXPECT(out[i] == 0, "a refused run wrote at %d", i);
    expect_plan_works(plan);
    epi_mpi_plan_destroy(plan);
}

/* An output of another context is first touched by the one exchange, or by the step after it. */
TEST(a_failure_in_any_step_of_a_run_reaches_every_rank)
{
    for (int failing = 0; failing < 2; failing++) {
        epi_mpi_fft_desc desc = slabs();
        set_boxes(&desc, epi_mpi_slab, 0, 1);
        epi_mpi_plan *plan;
        epi_buffer *buffer[2];
        const float zeros[SCALARS] = {0};
        EXPECT_OK(epi_mpi_plan_fft(cpu, MPI_COMM_WORLD, &desc, &plan));
        for (int i = 0; i < 2; i++) {
            epi_context *owner = IS_LAST && i == failing ? reference : cpu;
            EXPECT_OK(epi_buffer_create(owner, EPI_MEMORY_DEVICE, sizeof zeros, &buffer[i]));
            EXPECT_OK(epi_upload(epi_context_queue(owner), buffer[i], 0, zeros, sizeof zeros));
        }
        EXPECT_SHARED_ERROR(
            epi_mpi_exec(plan, epi_context_queue(cpu), EPI_FORWARD, buffer[0], buffer[1]),
            EPI_ERROR_CONTEXT, "another context");
        for (int i = 0; i < 2; i++) epi_buffer_destroy(buffer[i]);
        epi_mpi_plan_destroy(plan);
    }
}

TEST(a_real_transform_runs_one_way)
{
    epi_mpi_fft_desc desc = EPI_MPI_FFT(.kind = EPI_R2C, .rank = 2, .n = {1, 1});
    set_boxes(&desc, epi_mpi_slab, 0, 0);
    epi_mpi_plan *plan;
    float values[2] = {0};
    EXPECT_OK(epi_mpi_plan_fft(cpu, MPI_COMM_WORLD, &desc, &plan));
    EXPECT_SHARED_ERROR(epi_mpi_exec_host(plan, EPI_INVERSE, values, values), EPI_ERROR_ARGUMENT,
                        "runs only forward");
    epi_mpi_plan_destroy(plan);
}
