/* The core's overlap tests against marking every byte. */
#include "core/base/region.h"
#include "harness.h"

#include <string.h>

enum { MIDDLE = 4096 };

static region draw_region(random_source *random)
{
    static const epi_type types[] = {EPI_U8, EPI_I16, EPI_F32, EPI_CF32};
    region area = {.type = types[random_between(random, 0, 3)],
                   .rank = (int)random_between(random, 0, 3)};
    for (int d = 0; d < area.rank; d++) {
        area.shape[d] = random_between(random, 1, 5);
        area.stride[d] = random_between(random, -20, 20);
    }
    ck_assert(region_measure("area", &area) == EPI_OK);
    return area;
}

/* Sets `bit` in the region's bytes, and says whether any of them had a bit of `others` already. */
static bool mark(const region *area, unsigned char *origin, int bit, int others)
{
    bool met = false;
    for (int64_t i = 0; i < area->count; i++)
        for (int byte = 0; byte < epi_type_size(area->type); byte++) {
            unsigned char *at = origin + region_offset(area, i) + byte;
            met |= *at & others;
            *at |= bit;
        }
    return met;
}

TEST(overlap_is_exact)
{
    random_source random = {1};
    for (int round = 0; round < 20000; round++) {
        static unsigned char bytes[2 * MIDDLE];
        memset(bytes, 0, sizeof bytes);
        region a = draw_region(&random), b = draw_region(&random);
        int64_t distance = random_between(&random, -100, 100);
        EXPECT(mark(&a, bytes + MIDDLE, 1, 1) == (region_check_distinct("a", &a) != EPI_OK),
               "round %d", round);
        EXPECT(mark(&b, bytes + MIDDLE + distance, 2, 1) == regions_overlap(&a, &b, distance),
               "round %d", round);
    }
}

TEST(long_interleaved_arrays_are_told_apart)
{
    region even = {
        .type = EPI_F32, .rank = 2, .shape = {1 << 20, 1 << 20}, .stride = {(1 << 21) + 6, 2}};
    ck_assert(region_measure("even", &even) == EPI_OK);
    ck_assert(!regions_overlap(&even, &even, 4));
    ck_assert(regions_overlap(&even, &even, 8));
}
