/* The cpu backend under each cap on its instruction set. Every set has kernels of its own, and its
 * vectors' width decides which of them a length takes. */
#include "transform_case.h"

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
