/* Strides of either sign, offsets, split complex data, padding and cropping. */
#include "transform_case.h"

#include <string.h>

static transform_case with_layouts(epi_kind kind, int64_t n, const epi_layout *in,
                                   const epi_layout *out)
{
    transform_case spec = line_case(kind, EPI_F32, n);
    spec.desc.in = in;
    spec.desc.out = out;
    return spec;
}

TEST(negative_strides_and_offsets)
{
    check_transform(with_layouts(EPI_C2C, 60,
                                 EPI_LAYOUT(.offset = 177, .stride = {-3}, .distance = 200),
                                 EPI_LAYOUT(.offset = -5, .stride = {2}, .distance = -121)));
}

TEST(rows_that_interleave)
{
    transform_case spec = with_layouts(EPI_R2C, 64, EPI_LAYOUT(.stride = {130}, .distance = 1),
                                       EPI_LAYOUT(.stride = {131}, .distance = 1));
    spec.desc.batch = 130;
    spec.memory = IN_PLAIN;
    check_transform(spec);
}

TEST(input_rows_may_overlap)
{
    check_transform(with_layouts(EPI_R2C, 64, EPI_LAYOUT(.distance = 17), NULL));
}

TEST_EACH(split_complex, 4)
{
    const epi_layout *split = EPI_LAYOUT(.split = 1);
    transform_case spec = with_layouts(_i == 3 ? EPI_C2R : EPI_C2C, 96, _i == 2 ? NULL : split,
                                       _i == 3 ? NULL : split);
    spec.placement = _i == 1 ? EPI_IN_PLACE : EPI_OUT_OF_PLACE;
    spec.memory = _i == 1 ? IN_PLAIN : IN_DEVICE;
    check_transform(spec);
}

/* An RGBA-like element holds two complex signals, which a last batch axis of 2 tells apart. */
TEST(two_signals_in_one_element)
{
    check_transform(
        (transform_case){.desc = {.rank = 3, .n = {16, 32, 2}, .axis_count = 2, .axes = {0, 1}}});
}

TEST(one_of_two_signals_leaves_the_other_alone)
{
    const epi_layout *second = EPI_LAYOUT(.offset = 1, .stride = {2});
    transform_case spec = with_layouts(EPI_C2C, 32, second, second);
    spec.placement = EPI_IN_PLACE;
    spec.memory = IN_WRAPPED;
    check_transform(spec);
}

TEST(in_place_between_different_layouts)
{
    transform_case spec =
        with_layouts(EPI_C2C, 64, NULL, EPI_LAYOUT(.stride = {64}, .distance = 1));
    spec.desc.batch = 64;
    spec.placement = EPI_IN_PLACE;
    check_transform(spec);
}

TEST_EACH(zero_padding_and_cropping, 4)
{
    static const epi_kind kinds[] = {EPI_C2C, EPI_R2C, EPI_C2R, EPI_C2C};
    check_transform(with_layouts(kinds[_i], _i == 3 ? 50000 : 200,
                                 EPI_LAYOUT(.first = {_i}, .extent = {77}),
                                 EPI_LAYOUT(.first = {9}, .extent = {_i == 3 ? 30001 : 51})));
}

TEST_EACH(padding_and_cropping_on_several_axes, 3)
{
    const epi_layout *crop = _i == 1 ? NULL : EPI_LAYOUT(.first = {2, 3}, .extent = {11, 7});
    check_transform((transform_case){.desc = {.kind = (epi_kind)_i,
                                              .rank = 2,
                                              .n = {16, 24},
                                              .in = EPI_LAYOUT(.first = {1, 0}, .extent = {9, 10}),
                                              .out = crop}});
}

TEST(embedded_arrays_as_cufft_describes_them)
{
    epi_layout layout = {.size = sizeof layout};
    EXPECT_OK(epi_layout_embed(3, (int64_t[]){99, 6, 9}, 2, 1000, &layout));
    ck_assert(!memcmp(layout.stride, (int64_t[]){108, 18, 2}, 3 * sizeof(int64_t)));
    ck_assert_int_eq(layout.distance, 1000);
    check_transform((transform_case){.desc = {.rank = 3, .n = {4, 4, 8}, .in = &layout}});
}

TEST(real_rows_are_padded_only_in_place)
{
    epi_plan *plan;
    epi_slot_info in = EPI_SLOT_INFO(), out = EPI_SLOT_INFO();
    EXPECT_OK(epi_plan_fft(test_context(),
                           &EPI_FFT(.kind = EPI_R2C, .rank = 2, .n = {3, 10}, .batch = 2), &plan));
    EXPECT_OK(epi_plan_layout(plan, EPI_SLOT_IN, EPI_OUT_OF_PLACE, &in));
    ck_assert(in.type == EPI_F32 && in.rank == 3 && in.bytes == 240);
    ck_assert(!memcmp(in.stride, (int64_t[]){30, 10, 1}, 3 * sizeof(int64_t)));
    EXPECT_OK(epi_plan_layout(plan, EPI_SLOT_IN, EPI_IN_PLACE, &in));
    ck_assert(!memcmp(in.stride, (int64_t[]){36, 12, 1}, 3 * sizeof(int64_t)));
    EXPECT_OK(epi_plan_layout(plan, EPI_SLOT_OUT, EPI_IN_PLACE, &out));
    ck_assert(out.type == EPI_CF32 && out.shape[2] == 6 && out.bytes == 288);
    ck_assert(!memcmp(out.stride, (int64_t[]){18, 6, 1}, 3 * sizeof(int64_t)));
    epi_plan_destroy(plan);
}
