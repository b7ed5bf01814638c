/* The six transforms in one dimension, at lengths with no prime factor past 13. */
#include "transform_case.h"

static const epi_type precisions[] = {EPI_F32, EPI_F64};

/* The low bits of `variety` choose among kinds, precisions, placements, directions and scalings. */
static void check_variety(int64_t n, int variety)
{
    transform_case spec = line_case((epi_kind)(variety % 3), precisions[variety / 3 % 2], n);
    spec.placement = (epi_placement)(variety / 6 % 2);
    spec.direction = (epi_direction)(variety / 12 % 2);
    spec.desc.scaling = (epi_scaling)(variety % 5 % 4);
    spec.desc.factor = variety % 5 == 4 ? -0.3 : 0;
    check_transform(spec);
}

TEST_EACH(every_kind_precision_and_placement, 12)
{
    check_variety(240, _i);
}

TEST_EACH(every_scaling_in_both_directions, 10)
{
    transform_case spec = line_case(EPI_C2C, EPI_F32, 12);
    spec.direction = (epi_direction)(_i % 2);
    spec.desc.scaling = (epi_scaling)(_i / 2 % 4);
    spec.desc.factor = _i / 2 == 4 ? 1.0 / 12 : 0;
    check_transform(spec);
}

/* A backend that compiles kernels gets one variety of each length, and the others get them all. */
static void check_length(int64_t n, int index)
{
    int count = compiles_kernels() || n > 20000 ? 1 : 24;
    for (int i = 0; i < count; i++) check_variety(n, (index * 7 + i) % 24);
}

TEST_EACH(powers_of_two, 18)
{
    check_length((int64_t)1 << _i, _i);
}

static const int64_t mixed[] = {3,   5,    7,    11,   13,   30,    81,    143,
                                625, 1000, 1920, 2187, 2401, 15015, 44100, 371293};

TEST_EACH(mixed_radices, COUNT_OF(mixed))
{
    check_length(mixed[_i], _i);
}

TEST(a_million_points)
{
    check_variety(1000000, 0);
}

static const int64_t longest[] = {1 << 20, 1 << 22, 4782969, 1 << 24, 1 << 24, 15375360};

FULL_TEST_EACH(up_to_two_to_the_24, COUNT_OF(longest))
{
    static const int varieties[] = {4, 8, 1, 9, 1, 2};
    check_variety(longest[_i], varieties[_i]);
}

TEST_EACH(any_kind_of_memory_at_any_alignment, 2 * MEMORY_KINDS * 2)
{
    transform_case spec = line_case(EPI_C2R, EPI_F32, 240);
    spec.placement = (epi_placement)(_i % 2);
    spec.is_misaligned = _i / 2 % 2;
    spec.memory = (memory_kind)(_i / 4);
    check_transform(spec);
}

TEST_EACH(fewer_rows_than_planned, 2)
{
    transform_case spec = line_case(EPI_C2C, EPI_F32, _i ? 1 << 15 : 240);
    spec.unused_rows = 3;
    spec.brings_scratch = true;
    check_transform(spec);
}
