/* Transforms over any choice of an array's axes. */
#include "transform_case.h"

static const transform_case cases[] = {
    {.desc = {.kind = EPI_C2C, .rank = 2, .n = {64, 48}}},
    {.desc = {.kind = EPI_C2C,
              .precision = EPI_F64,
              .rank = 3,
              .n = {12, 17, 10},
              .scaling = EPI_SCALE_ORTHO},
     .direction = EPI_INVERSE,
     .placement = EPI_IN_PLACE},
    {.desc = {.kind = EPI_R2C, .rank = 2, .n = {64, 48}}},
    {.desc = {.kind = EPI_C2R, .rank = 2, .n = {64, 48}}, .brings_scratch = true},
    {.desc = {.kind = EPI_R2C, .precision = EPI_F64, .rank = 3, .n = {6, 5, 9}},
     .placement = EPI_IN_PLACE},
    {.desc = {.kind = EPI_C2R, .rank = 3, .n = {6, 5, 9}, .scaling = EPI_SCALE_INVERSE},
     .placement = EPI_IN_PLACE},
    /* A middle axis alone, between batch axes. */
    {.desc = {.kind = EPI_C2C, .rank = 3, .n = {3, 100, 7}, .axis_count = 1, .axes = {-2}}},
    /* The halved axis is the last one listed, wherever it lies. */
    {.desc = {.kind = EPI_R2C, .rank = 3, .n = {10, 3, 8}, .axis_count = 2, .axes = {2, 0}}},
    {.desc = {.kind = EPI_C2R, .rank = 2, .n = {22, 5}, .axis_count = 1, .axes = {0}},
     .placement = EPI_IN_PLACE},
    {.desc = {.kind = EPI_C2C,
              .rank = 8,
              .n = {2, 3, 2, 4, 1, 3, 2, 5},
              .axis_count = 3,
              .axes = {6, 1, 3}},
     .unused_rows = 1},
    /* Strided axes too long for one tile. */
    {.desc = {.kind = EPI_C2C, .rank = 2, .n = {40000, 5}, .axis_count = 1, .axes = {0}}},
    {.desc = {.kind = EPI_C2C, .rank = 2, .n = {4099, 3}, .axis_count = 1, .axes = {0}},
     .placement = EPI_IN_PLACE},
};

TEST_EACH(chosen_axes, COUNT_OF(cases))
{
    check_transform(cases[_i]);
}

static const transform_case large[] = {
    {.desc = {.kind = EPI_C2C, .rank = 8, .n = {2, 3, 4, 5, 2, 3, 4, 5}}},
    {.desc = {.kind = EPI_C2C, .rank = 2, .n = {1080, 1920}}},
    {.desc = {.kind = EPI_R2C, .rank = 3, .n = {128, 128, 128}}, .placement = EPI_IN_PLACE},
    {.desc = {.kind = EPI_C2R, .precision = EPI_F64, .rank = 2, .n = {3, 200000}},
     .brings_scratch = true},
    {.desc = {.kind = EPI_C2R, .rank = 2, .n = {100000, 6}}, .brings_scratch = true},
};

FULL_TEST_EACH(large_arrays, COUNT_OF(large))
{
    check_transform(large[_i]);
}
