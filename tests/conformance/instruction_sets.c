/* The cpu backend under each cap on its instruction set. Every set has kernels of its own, and its
 * vectors' width decides which of them a length takes. */
#include "pipeline_case.h"
#include "transform_case.h"

#include <stdlib.h>
#include <string.h>

static const char *const sets[] = {"baseline", "avx2", "avx512"};

static bool can_run(int set)
{
    /* A cpu device's version is the best set that it has. */
    int best = COUNT_OF(sets) - 1;
    while (best > 0 && strcmp(test_device()->version, sets[best]) != 0) best--;
    return set <= best;
}

static epi_context *capped_context(int set)
{
    epi_context *context;
    EXPECT_OK(
        epi_context_create(&EPI_CONTEXT_OPTIONS(.cpu_isa = sets[set], .threads = 2), &context));
    return context;
}

/* The low bits of `variety` choose the direction, placement, scaling and alignment. */
static void check_variety(epi_context *context, epi_fft_desc desc, int variety)
{
    desc.scaling = variety / 4 % 2 ? EPI_SCALE_ORTHO : EPI_SCALE_NONE;
    check_transform((transform_case){desc, (epi_direction)(variety % 2),
                                     (epi_placement)(variety / 2 % 2),
                                     .is_misaligned = variety % 3 == 0, .context = context});
}

/* Each pair of radices, so each kernel in each place. The batch leaves the last vector, and the
 * last block of rows, partly empty. */
TEST_EACH_IF(products_of_two_radices, 2 * COUNT_OF(sets), on_backend("cpu"))
{
    if (!can_run(_i / 2)) SKIP("this processor has no %s", sets[_i / 2]);
    epi_context *context = capped_context(_i / 2);
    epi_fft_desc desc = {.precision = _i % 2 ? EPI_F64 : EPI_F32, .rank = 1};
    bool is_done[16 * 16 + 1] = {0};
    for (int a = 1, variety = _i; a <= 16; a++) {
        for (int b = 1; b <= a; b++) {
            if (is_done[a * b]) continue;
            is_done[a * b] = true;
            desc.n[0] = a * b;
            desc.batch = (ENOUGH_VALUES / desc.n[0] + 1) | 1;
            check_variety(context, desc, variety++);
        }
    }
    epi_context_destroy(context);
}

static const epi_fft_desc shapes[] = {
    {.rank = 1, .n = {2048}, .batch = 3},
    {.rank = 1, .n = {1 << 15}, .batch = 1},
    {.rank = 1, .n = {44100}, .batch = 1},
    {.rank = 1, .n = {127}, .batch = 35},
    {.rank = 1, .n = {1009}, .batch = 5},
    {.rank = 1, .n = {10007}, .batch = 1},
    {.rank = 1, .n = {6298}, .batch = 1},
    {.rank = 3, .n = {15, 16, 35}, .batch = 1},
    {.rank = 3, .n = {14, 13, 24}, .batch = 1},
    {.rank = 2, .n = {99, 50}, .batch = 1},
    {.kind = EPI_R2C, .rank = 1, .n = {100}, .batch = 43},
    {.kind = EPI_C2R, .rank = 1, .n = {4100}, .batch = 1},
    {.kind = EPI_R2C, .rank = 2, .n = {64, 75}, .batch = 1},
    {.kind = EPI_C2R, .rank = 2, .n = {20, 512}, .batch = 1},
    {.kind = EPI_DCT2, .rank = 2, .n = {8, 600}, .batch = 1},
};

TEST_EACH_IF(every_way_to_meet_the_lanes, 2 * COUNT_OF(sets), on_backend("cpu"))
{
    if (!can_run(_i / 2)) SKIP("this processor has no %s", sets[_i / 2]);
    epi_context *context = capped_context(_i / 2);
    for (int i = 0; i < COUNT_OF(shapes); i++) {
        epi_fft_desc desc = shapes[i];
        desc.precision = _i % 2 ? EPI_F64 : EPI_F32;
        check_variety(context, desc, _i + i);
    }
    epi_context_destroy(context);
}

/* Rows are along the last axis of two, and neighbouring lines along the first. */
TEST_EACH_IF(short_lines_of_every_kind, 2 * COUNT_OF(sets), on_backend("cpu"))
{
    if (!can_run(_i / 2)) SKIP("this processor has no %s", sets[_i / 2]);
    epi_context *context = capped_context(_i / 2);
    epi_fft_desc desc = {.precision = _i % 2 ? EPI_F64 : EPI_F32, .rank = 2, .axis_count = 1};
    int variety = _i;
    for (desc.kind = EPI_C2C; desc.kind <= EPI_DST4; desc.kind++) {
        const bool is_halved = desc.kind == EPI_R2C || desc.kind == EPI_C2R;
        const int64_t longest = desc.kind == EPI_C2C ? 64 : is_halved ? 512 : 32;
        for (int64_t n = 2; n <= longest; n += n < 18 ? 1 : n < 32 ? 7 : n) {
            for (int axis = is_halved; axis < 2; axis++, variety++) {
                desc.axes[0] = axis;
                desc.n[axis] = n;
                desc.n[!axis] = (int64_t[]){16, 3, 9, 8, 6}[variety / 2 % 5];
                check_variety(context, desc, variety / 2 + axis);
            }
        }
    }
    epi_context_destroy(context);
}

/* Kernels take the last few rows of a run by other code. Threads and streams cut runs anywhere, so
 * that code must give the same bits. */
TEST_EACH_IF(equal_short_rows_have_equal_bits, 2 * COUNT_OF(sets), on_backend("cpu"))
{
    if (!can_run(_i / 2)) SKIP("this processor has no %s", sets[_i / 2]);
    enum { ROWS = 201, PITCH = 80 };
    epi_context *context = capped_context(_i / 2);
    const epi_type type = _i % 2 ? EPI_F64 : EPI_F32;
    static double in[2 * PITCH], out[ROWS][2 * PITCH];
    fill_randomly(&(random_source){2}, type, in, COUNT_OF(in));
    for (int i = 0; i < 4 * 31; i++) {
        const epi_kind kind = (epi_kind[]){EPI_C2C, EPI_R2C, EPI_C2R, EPI_DCT2}[i % 4];
        const int64_t element = epi_type_size(type) * (kind <= EPI_R2C ? 2 : 1);
        epi_fft_desc desc =
            EPI_FFT(.kind = kind, .precision = type, .rank = 1, .n = {2 + i / 4}, .batch = ROWS,
                    .scaling = EPI_SCALE_ORTHO, .in = EPI_LAYOUT(.stride = {1}, .repeats = 1),
                    .out = EPI_LAYOUT(.distance = (int64_t)sizeof *out / element));
        epi_plan *plan;
        EXPECT_OK(epi_plan_fft(context, &desc, &plan));
        EXPECT_OK(epi_exec_host(plan, kind == EPI_C2R ? EPI_INVERSE : EPI_FORWARD, in, out));
        EXPECT(!memcmp((char *)out[0], (char *)out[ROWS - 1], sizeof *out), "kind %d of %d points",
               kind, 2 + i / 4);
        epi_plan_destroy(plan);
    }
    epi_context_destroy(context);
}

/* A run of all the rows has passes of its own, in which the batch merges with the lines. */
TEST_EACH_IF(interleaved_batches_whole_and_in_part, 2 * COUNT_OF(sets), on_backend("cpu"))
{
    if (!can_run(_i / 2)) SKIP("this processor has no %s", sets[_i / 2]);
    epi_context *context = capped_context(_i / 2);
    for (int i = 0; i < 8; i++) {
        const int64_t batch = i / 4 ? 3 : 18, n = 48;
        const epi_layout *layout = EPI_LAYOUT(.stride = {n * batch, batch}, .distance = 1);
        check_transform((transform_case){{.precision = _i % 2 ? EPI_F64 : EPI_F32,
                                          .rank = 2,
                                          .n = {45, n},
                                          .batch = batch,
                                          .in = layout,
                                          .out = layout},
                                         (epi_direction)(i / 4),
                                         (epi_placement)(i / 2 % 2),
                                         .unused_rows = i % 2,
                                         .context = context});
    }
    epi_context_destroy(context);
}

/* Between them the lengths have each first and last radix, and columns that are not whole vectors.
 */
TEST_EACH_IF(split_rows, 2 * COUNT_OF(sets), on_backend("cpu"))
{
    if (!can_run(_i / 2)) SKIP("this processor has no %s", sets[_i / 2]);
    epi_context *context = capped_context(_i / 2);
    static const int64_t lengths[] = {13, 64, 100, 288, 400, 720, 1001, 1024, 1200, 2048, 4320};
    for (int i = 0; i < 2 * COUNT_OF(lengths); i++) {
        const int64_t n = lengths[i / 2];
        epi_fft_desc desc = {.precision = _i % 2 ? EPI_F64 : EPI_F32,
                             .rank = 1,
                             .n = {n},
                             .in = EPI_LAYOUT(.split = 1),
                             .out = EPI_LAYOUT(.split = 1),
                             .schedule = EPI_SCHEDULE(.lines = i % 2)};
        check_variety(context, desc, i / 2 + _i);
    }
    epi_context_destroy(context);
}

/* One array a call, which small plans run with no scratch but the stack. */
static void check_single_calls(epi_context *context, epi_fft_desc desc)
{
    const epi_direction direction =
        desc.kind == EPI_C2R || (desc.kind == EPI_C2C && desc.n[0] % 3 == 1) ? EPI_INVERSE
                                                                             : EPI_FORWARD;
    const int64_t n = desc.n[0] * (desc.rank == 2 ? desc.n[1] : 1), calls = ENOUGH_VALUES / n + 1;
    const int64_t whole = desc.kind == EPI_C2C ? 2 * n : n, half = 2 * (n / 2 + 1);
    const int64_t in_count = desc.kind == EPI_C2R ? half : whole;
    const int64_t out_count = desc.kind == EPI_R2C ? half : whole;
    const int64_t size = epi_type_size(desc.precision);
    char *in = test_alloc(calls * in_count * size), *out = test_alloc(calls * out_count * size);
    double *expected = test_alloc(calls * out_count * (int64_t)sizeof(double));
    fill_randomly(&(random_source){(uint64_t)n}, desc.precision, in, calls * in_count);

    epi_plan *plan, *reference;
    EXPECT_OK(epi_plan_fft(context, &desc, &plan));
    EXPECT_OK(epi_prepare(plan, epi_context_queue(context), direction, EPI_OUT_OF_PLACE));
    epi_fft_desc all = desc;
    all.batch = calls;
    all.in = EPI_LAYOUT(.storage = desc.precision);
    all.precision = EPI_F64;
    EXPECT_OK(epi_plan_fft(reference_context(), &all, &reference));
    EXPECT_OK(epi_exec_host(reference, direction, in, expected));
    for (int64_t i = 0; i < calls; i++) {
        char *row = in + i * in_count * size;
        /* All ones is a NaN, in an imaginary part that C2R ignores. */
        if (desc.kind == EPI_C2R) memset(row + size, 0xff, (size_t)size);
        if (desc.kind == EPI_C2R && n % 2 == 0) memset(row + (half - 1) * size, 0xff, (size_t)size);
        EXPECT_OK(epi_exec_host(plan, direction, row, out + i * out_count * size));
    }
    const double error = relative_error(desc.precision, out, expected, calls * out_count);
    EXPECT(error <= error_bound(&desc), "kind %d of %d points is off by %g", desc.kind, (int)n,
           error);
    epi_plan_destroy(plan);
    epi_plan_destroy(reference);
    free(in);
    free(out);
    free(expected);
}

TEST_EACH_IF(one_short_array_a_call, 2 * COUNT_OF(sets), on_backend("cpu"))
{
    if (!can_run(_i / 2)) SKIP("this processor has no %s", sets[_i / 2]);
    epi_context *context = capped_context(_i / 2);
    static const int64_t lengths[] = {2,  3,  4,  7,   8,   12,  16,  17,  30,   32,
                                      44, 48, 64, 100, 128, 256, 360, 512, 1024, 4096};
    static const epi_kind kinds[] = {EPI_C2C, EPI_R2C, EPI_C2R, EPI_DCT2};
    for (int i = 0; i < COUNT_OF(lengths) * COUNT_OF(kinds); i++) {
        epi_fft_desc desc =
            EPI_FFT(.kind = kinds[i % COUNT_OF(kinds)], .precision = _i % 2 ? EPI_F64 : EPI_F32,
                    .rank = 1, .n = {lengths[i / COUNT_OF(kinds)], 8}, .batch = 1,
                    .scaling = i % 3 ? EPI_SCALE_NONE : EPI_SCALE_ORTHO);
        check_single_calls(context, desc);
        desc.rank = 2;
        if (desc.n[0] <= 32 && desc.kind != EPI_R2C && desc.kind != EPI_C2R)
            check_single_calls(context, desc);
    }
    epi_context_destroy(context);
}

/* The second plan's tables are the first's. The third takes the heap memory that they would have
 * left. */
TEST_IF(shared_tables_outlive_the_plan_that_made_them, on_backend("cpu"))
{
    enum { N = 2039 };
    static double in[2 * N], first[2 * N], second[2 * N];
    fill_randomly(&(random_source){1}, EPI_F64, in, COUNT_OF(in));
    epi_fft_desc desc = EPI_FFT(.precision = EPI_F64, .rank = 1, .n = {N}, .batch = 1);
    epi_plan *plans[3];
    for (int i = 0; i < 3; i++) {
        EXPECT_OK(epi_plan_fft(test_context(), &desc, &plans[i]));
        EXPECT_OK(
            epi_exec_host(plans[i], i < 2 ? EPI_FORWARD : EPI_INVERSE, in, i ? second : first));
        if (i == 1) epi_plan_destroy(plans[0]);
    }
    EXPECT_OK(epi_exec_host(plans[1], EPI_FORWARD, in, second));
    ck_assert_mem_eq(first, second, sizeof first);
    epi_plan_destroy(plans[1]);
    epi_plan_destroy(plans[2]);
}
