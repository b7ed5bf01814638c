/* Cosine and sine transforms, types I to IV. */
#include "transform_case.h"

#define KINDS 8

static void check_kind(int kind, int64_t n, int variety)
{
    transform_case spec =
        line_case((epi_kind)(EPI_DCT1 + kind), variety % 2 ? EPI_F64 : EPI_F32, n);
    spec.desc.scaling = (epi_scaling)(variety / 2 % 4);
    spec.placement = (epi_placement)(variety % 3 == 1);
    spec.direction = (epi_direction)(variety % 5 == 2);
    check_transform(spec);
}

TEST_EACH(every_type_at_even_and_odd_lengths, KINDS)
{
    check_kind(_i, 32, 6 + _i % 2);
    check_kind(_i, 15, _i);
    for (int n = _i ? 1 : 2; n <= 40 && !compiles_kernels(); n++) check_kind(_i, n, n + _i);
}

TEST_EACH(several_axes, 2)
{
    check_transform((transform_case){.desc = {.kind = _i ? EPI_DST3 : EPI_DCT2,
                                              .rank = 2,
                                              .n = {8, 12},
                                              .scaling = EPI_SCALE_ORTHO},
                                     .placement = (epi_placement)_i});
}

TEST(a_long_row)
{
    check_kind(1, 1 << 17, 0);
}

FULL_TEST_EACH(short_awkward_and_long_lengths, KINDS)
{
    static const int64_t lengths[] = {1, 2, 3, 254, 1009, 100000, 50021};
    for (int i = _i ? 0 : 1; i < COUNT_OF(lengths); i++) check_kind(_i, lengths[i], _i + i);
}
