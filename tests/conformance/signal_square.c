/* The square, in all of NPP's variants, and flip in MtxVec's forms. */
#include "signal_case.h"
#include "signal_values.h"

#include <math.h>
#include <stdlib.h>

static const struct known_square {
    epi_type type;
    int count;
    double in[3];
    int32_t scale;
    epi_rounding rounding;
    double out[3];
} known_squares[] = {
    {EPI_U8, 2, {255, 128}, 8, EPI_ROUND_AWAY, {254, 64}},
    {EPI_I16, 1, {200}, 0, EPI_ROUND_AWAY, {32767}},
    {EPI_I16, 1, {200}, 1, EPI_ROUND_AWAY, {20000}},
    {EPI_I16, 3, {1, 3, 5}, 1, EPI_ROUND_AWAY, {1, 5, 13}},
    {EPI_I16, 3, {1, 3, 5}, 1, EPI_ROUND_EVEN, {0, 4, 12}},
    {EPI_CI16, 1, {2, 3}, 1, EPI_ROUND_AWAY, {-3, 6}},
    {EPI_CI16, 1, {2, 3}, 1, EPI_ROUND_EVEN, {-2, 6}},
    {EPI_CI16, 1, {2, 3}, 1, EPI_ROUND_ZERO, {-2, 6}},
    {EPI_CI16, 1, {-32768, -32768}, 17, EPI_ROUND_AWAY, {0, 16384}},
    {EPI_U16, 3, {0, 1, 65535}, 1000, EPI_ROUND_AWAY, {0, 0, 0}},
    {EPI_U16, 3, {0, 1, 65535}, -1000, EPI_ROUND_AWAY, {0, 65535, 65535}},
    {EPI_CI16, 1, {1, -2}, -1000, EPI_ROUND_AWAY, {-32768, -32768}},
    {EPI_CI16, 1, {7, 7}, INT32_MIN, EPI_ROUND_AWAY, {0, 32767}},
    {EPI_F32, 2, {-1.5, 0x1p64}, 0, EPI_ROUND_AWAY, {2.25, INFINITY}},
    {EPI_F64, 2, {-1.5, 0x1p64}, 0, EPI_ROUND_AWAY, {2.25, 0x1p128}},
    {EPI_CF32, 1, {2, 3}, 0, EPI_ROUND_AWAY, {-5, 12}},
    {EPI_CF64, 1, {2, -3}, 0, EPI_ROUND_AWAY, {-5, -12}},
};

TEST(square_gives_the_known_answers_in_place_and_out_of_place)
{
    for (int k = 0; k < COUNT_OF(known_squares); k++) {
        const struct known_square *known = &known_squares[k];
        if (!device_takes(EPI_OP_SQR, known->type)) continue;
        const int scalars = known->count * parts_of(known->type);
        double in[3], apart[3];
        for (int i = 0; i < scalars; i++) set_scalar(known->type, in, i, known->in[i]);
        for (int in_place = 0; in_place < 2; in_place++) {
            double *out = in_place ? in : apart;
            EXPECT_OK(epi_sqr(test_queue(), EPI_ARRAY(known->type, in, known->count),
                              EPI_ARRAY(known->type, out, known->count),
                              EPI_OP_OPTIONS(.scale = known->scale, .rounding = known->rounding)));
            for (int i = 0; i < scalars; i++)
                EXPECT(scalar_at(known->type, out, i) == known->out[i],
                       "answer %d has %Lg and not %g", k, scalar_at(known->type, out, i),
                       known->out[i]);
        }
    }
}

/* A square below 2^32 times a power of two is exact in a double, so C's own roundings serve. */
static double scaled_square(double x, double factor, epi_rounding rounding, double greatest)
{
    const double exact = x * x * factor;
    const double rounded = rounding == EPI_ROUND_AWAY   ? round(exact)
                           : rounding == EPI_ROUND_EVEN ? rint(exact)
                                                        : trunc(exact);
    return rounded > greatest ? greatest : rounded;
}

TEST_EACH(square_is_exact_on_every_small_integer, 4)
{
    const epi_type type = (epi_type[]){EPI_U8, EPI_I8, EPI_U16, EPI_I16}[_i];
    const double least = (double)facts_of(type).least, greatest = (double)facts_of(type).greatest;
    const int count = (int)(greatest - least) + 1;
    void *in = test_alloc(2 * count), *out = test_alloc(2 * count);
    for (int i = 0; i < count; i++) set_scalar(type, in, i, least + i);
    for (int32_t scale = -16; scale <= 32; scale++) {
        const double factor = ldexp(1, -scale);
        for (epi_rounding rounding = EPI_ROUND_AWAY; rounding <= EPI_ROUND_ZERO; rounding++) {
            EXPECT_OK(epi_sqr(test_queue(), EPI_ARRAY(type, in, count), EPI_ARRAY(type, out, count),
                              EPI_OP_OPTIONS(.scale = scale, .rounding = rounding)));
            for (int i = 0; i < count; i++)
                EXPECT(scalar_at(type, out, i) ==
                           scaled_square(least + i, factor, rounding, greatest),
                       "%s %g at scale %d, rounding %d, gives %Lg", epi_type_name(type), least + i,
                       scale, rounding, scalar_at(type, out, i));
        }
    }
    free(in);
    free(out);
}

/* Backends take shorter ways for some roundings and scales. */
TEST_EACH(products_of_small_integers_round_each_way_at_every_scale, 4)
{
    const epi_type type = (epi_type[]){EPI_U8, EPI_U16, EPI_I16, EPI_CI16}[_i];
    for (int i = 0; i < 3 * 33; i++) {
        op_case test = {.op = EPI_OP_SQR,
                        .type = type,
                        .n = 1201,
                        .scale = i / 3,
                        .rounding = (epi_rounding)(i % 3),
                        .seed = (uint64_t)i};
        check_op(&test);
        test.op = EPI_OP_MUL;
        if (!compiles_kernels()) check_op(&test);
    }
}

enum { ROWS = 3, COLUMNS = 5, ELEMENTS = ROWS * COLUMNS };

/* Element k is k + (100 + k)i, plus `base` in each part. */
static epi_buffer *numbered_buffer(float base)
{
    float values[ELEMENTS][2];
    for (int k = 0; k < ELEMENTS; k++) {
        values[k][0] = base + (float)k;
        values[k][1] = base + 100 + (float)k;
    }
    epi_buffer *buffer;
    EXPECT_OK(epi_buffer_create(test_context(), EPI_MEMORY_DEVICE, sizeof values, &buffer));
    EXPECT_OK(epi_upload(test_queue(), buffer, 0, values, sizeof values));
    return buffer;
}

/* Elements [to, to + count) are flips of the numbered ones from `from`, and the rest as they were.
 */
static void expect_flipped(epi_buffer *buffer, float base, int to, int from, int count, float sign)
{
    float values[ELEMENTS][2];
    EXPECT_OK(epi_download(test_queue(), values, buffer, 0, sizeof values));
    for (int k = 0; k < ELEMENTS; k++) {
        const bool is_flipped = k >= to && k < to + count;
        const float source = (float)(k - to + from);
        ck_assert_float_eq(values[k][0], is_flipped ? 100 + source : base + (float)k);
        ck_assert_float_eq(values[k][1], is_flipped ? sign * source : base + 100 + (float)k);
    }
}

TEST_EACH(flip_takes_wholes_and_ranges_in_place_and_from_another, 2)
{
    __typeof__(epi_flip) *flip = _i ? epi_flip_conj : epi_flip;
    for (int form = 0; form < 6; form++) {
        const bool in_place = form % 2, is_range = form / 2 == 1, is_matrix = form / 2 == 2;
        const float base = in_place ? 0 : 1000;
        epi_buffer *source = numbered_buffer(0),
                   *target = in_place ? source : numbered_buffer(base);
        const int from = is_range ? 3 : 0, to = in_place || !is_range ? from : 7,
                  count = is_range ? 8 : ELEMENTS;
        epi_view in = *EPI_RANGE(EPI_CF32, source, from, count);
        if (is_matrix)
            in = *EPI_VIEW(.type = EPI_CF32, .buffer = source, .rank = 2, .shape = {ROWS, COLUMNS});
        epi_view out = in;
        out.buffer = target;
        out.offset = to * epi_type_size(EPI_CF32);

        EXPECT_OK(flip(test_queue(), &in, &out, NULL));
        expect_flipped(target, base, to, from, count, _i ? -1 : 1);
        if (!in_place) {
            expect_flipped(source, 0, 0, 0, 0, 1);
            epi_buffer_destroy(target);
        }
        epi_buffer_destroy(source);
    }
}

TEST(flip_refuses_overruns_and_unequal_lengths)
{
    epi_buffer *source = numbered_buffer(0), *target = numbered_buffer(1000);
    const epi_view *fits = EPI_RANGE(EPI_CF32, source, 0, 8),
                   *overruns = EPI_RANGE(EPI_CF32, target, 8, 8);
    EXPECT_ERROR(epi_flip(test_queue(), fits, overruns, NULL), EPI_ERROR_RANGE,
                 "out takes bytes 64 up to 128");
    EXPECT_ERROR(epi_flip_conj(test_queue(), overruns, fits, NULL), EPI_ERROR_RANGE,
                 "in takes bytes");
    EXPECT_ERROR(epi_flip(test_queue(), overruns, overruns, NULL), EPI_ERROR_RANGE, "has 120");
    EXPECT_ERROR(epi_flip(test_queue(), fits, EPI_RANGE(EPI_CF32, target, 0, 9), NULL),
                 EPI_ERROR_SIZE, "out has shape 9, but these inputs give 8");
    EXPECT_ERROR(epi_flip(test_queue(), EPI_RANGE(EPI_CF32, source, 0, 1),
                          EPI_RANGE(EPI_CF32, target, 0, 9), NULL),
                 EPI_ERROR_SIZE, "give 1");
    expect_flipped(source, 0, 0, 0, 0, 1);
    expect_flipped(target, 1000, 0, 0, 0, 1);
    epi_buffer_destroy(source);
    epi_buffer_destroy(target);
}
